#include "backend/flow/flow_backend.hpp"

#include <algorithm>

#include "backend/common/outcomes.hpp"
#include "backend/common/sampled_series.hpp"
#include "backend/flow/fluid_delays.hpp"
#include "backend/flow/fluid_transport.hpp"
#include "workload/program/program.hpp"

namespace pcclab {
namespace {

using fabric::Ending;

/// Each job's goodput, in intervals that double as the run grows.
class GoodputSeries {
public:
    explicit GoodputSeries(const Scenario& scenario)
        : scenario_(scenario),
          origin_(scenario.origin()),
          tracks_(std::min(scenario.jobs.size(), most_jobs)) {}

    Time next_sample() const { return origin_ + interval_ * (std::ssize(times_) + 1); }

    void sample(const FluidNetwork& network) {
        for (std::uint32_t job = 0; job < tracks_.size(); ++job)
            tracks_[job].sample(times_.size(), network.delivered(job));
        times_.push_back(network.now());
        if (times_.size() < most_intervals) return;
        for (SampledSeries& track : tracks_) track.halve();
        for (std::size_t i = 0; i < most_intervals / 2; ++i) times_[i] = times_[2 * i + 1];
        times_.resize(most_intervals / 2);
        interval_ *= 2;
    }

    Series finish(const FluidNetwork& network) {
        if (network.now() > (times_.empty() ? origin_ : times_.back())) sample(network);
        return so_far();
    }

    Series so_far() const {
        Panel panel{"goodput", "Goodput of each job", "Gb/s"};
        for (std::size_t job = 0; job < tracks_.size(); ++job) {
            panel.lines.push_back(
                tracks_[job].line(scenario_.jobs[job]->header().name, 8 / 1e9, origin_, times_));
        }
        return {times_, {panel}};
    }

private:
    static constexpr std::size_t most_intervals = 1000;
    static constexpr std::size_t most_jobs = 24;

    const Scenario& scenario_;
    Time origin_;
    Time interval_ = 1us;
    std::vector<Time> times_;
    std::vector<SampledSeries> tracks_;
};

class FlowRun final : Waiter {
public:
    FlowRun(const Scenario& scenario, const SeriesWatcher& watcher)
        : scenario_(scenario),
          watcher_(watcher),
          network_(scenario),
          transport_(scenario, network_),
          series_(scenario),
          from_(std::max(scenario.measure_from, scenario.origin())) {
        const Callback agent_finished{transport_.add_waiter(*this)};
        for (const auto& job : scenario.jobs) {
            if (const Program* program = job->rank_program()) {
                for (const Collective& one : program->collectives())
                    joins_ += static_cast<double>(program->times_run(one)) * one.group->size();
            }
            const AgentFactory make_agent = job->begin();
            for (HostId host = 0; host < scenario.topology().hosts; ++host) {
                if (auto agent = make_agent(host, transport_, agent_finished))
                    agents_.emplace_back(job->header().index, std::move(agent));
            }
        }
    }

    RunRecord run(const RunOptions& options) {
        RunRecord record{.ending = {.kind = advance(options.progress), .time = network_.now()},
                         .measure_from = from_};
        if (record.ending.kind == Ending::Kind::stalled) record.ending.message = why_stalled();
        record.jobs.resize(scenario_.jobs.size());
        for (const auto& [job, agent] : agents_) record.jobs[job].merge(agent->outcome());
        conclude_jobs(scenario_, record);
        gather_flows(record);
        network_.settle_times();
        add_fluid_delays(scenario_, network_, options.samples_closely, record);
        record.series = series_.finish(network_);
        return record;
    }

private:
    void resume(std::uint32_t /*token*/) override { ++finished_; }

    std::string why_stalled() const {
        const std::optional<fabric::EndpointPair> qp = network_.failed_qp();
        if (!qp) return "nothing can move: ranks wait for one another, or for a link that stays down";
        return fabric::describe_exhausted_qp(*scenario_.wiring, *qp, network_.now()) +
               "\n  a link or switch on its path was down at each retry";
    }

    Ending::Kind advance(const std::function<bool(Time, double)>& progress) {
        constexpr std::uint64_t steps_between_reports = 1024;
        const ProgressEstimate share_done{scenario_};
        const bool runs_to_the_end = scenario_.last_endless_flow() == never;
        for (std::uint64_t step = 1; finished_ < agents_.size(); ++step) {
            const Time next = network_.next_event();
            if (next == never && !runs_to_the_end) return Ending::Kind::stalled;
            const Time time =
                std::min({next, series_.next_sample(), scenario_.duration, measuring_ ? never : from_});
            network_.advance(time, transport_);
            if (network_.failed_qp()) return Ending::Kind::stalled;
            if (time == series_.next_sample()) {
                series_.sample(network_);
                if (watcher_) watcher_([&] { return series_.so_far(); });
            }
            if (time == from_ && !std::exchange(measuring_, true)) {
                for (const FluidFlow& fluid : network_.flows())
                    unmeasured_.push_back(network_.progress(fluid));
            }
            if (time == scenario_.duration && finished_ < agents_.size()) return Ending::Kind::duration;
            if (progress && step % steps_between_reports == 0 &&
                !progress(time, joins_ == 0
                                    ? share_done(time, delivered())
                                    : std::min(share_done(time, INFINITY), transport_.joins() / joins_)))
                return Ending::Kind::interrupted;
        }
        return Ending::Kind::finished;
    }

    double delivered() const {
        double total = 0;
        for (std::uint32_t job = 0; job < scenario_.jobs.size(); ++job) total += network_.delivered(job);
        return total;
    }

    /// Makes a record for each flow and each QP. A collective's QP may be in several fluid flows, which add
    /// up.
    void gather_flows(RunRecord& record) const {
        const std::vector<std::size_t> first_of_job = list_flow_entries(scenario_, record);
        std::map<std::tuple<std::uint32_t, HostId, HostId, std::uint32_t, std::uint32_t>, std::size_t> places;
        const auto place_of = [&](const Connection& connection, std::uint32_t qp) {
            const auto [entry, added] = places.try_emplace(
                {connection.job, connection.from, connection.to, connection.id, qp}, record.flows.size());
            if (added)
                record.flows.push_back({connection.job, connection.id, qp, connection.from, connection.to});
            return entry->second;
        };
        std::size_t index = 0;
        for (const FluidFlow& fluid : network_.flows()) {
            const double done = network_.progress(fluid);
            const double before = index < unmeasured_.size() ? unmeasured_[index] : 0;
            ++index;
            for (const auto& [connection, size] : fluid.phase.transfers) {
                if (!connection.one_sided &&
                    (stays_in_server(scenario_.topology(), connection) || fluid.first_start == never))
                    continue;
                for (std::uint32_t qp = 0; qp < connection.qps; ++qp) {
                    const std::size_t place = connection.one_sided
                                                  ? first_of_job[connection.job] + connection.id
                                                  : place_of(connection, qp);
                    add_progress(record.flows[place], record, fluid, {connection, size}, done, before);
                }
            }
        }
        std::ranges::stable_sort(record.flows, {}, &FlowRecord::job);
    }

    /// `done` and `before` are the fluid flow's progress at the end and at measure_from.
    void add_progress(FlowRecord& flow, const RunRecord& record, const FluidFlow& fluid,
                      const CollectivePhase::Transfer& transfer, double done, double before) const {
        const Connection& connection = transfer.connection;
        const double bytes = static_cast<double>(transfer.size.count()) / connection.qps;
        flow.delivered += Bytes{std::llround(bytes * done)};
        flow.measured += Bytes{std::llround(bytes * (done - before))};
        flow.start = std::min(flow.start, fluid.first_start);
        if (!connection.one_sided) flow.size = flow.delivered;
        const bool is_over = connection.one_sided
                                 ? !fluid.solver_id && done > 0 && fluid.last_end <= record.ending.time
                                 : record.jobs[connection.job].finish != never;
        if (is_over) flow.finish = std::max(flow.finished() ? flow.finish : Time{}, fluid.last_end);
        set_path_and_ideal_time(flow, connection);
    }

    void set_path_and_ideal_time(FlowRecord& flow, const Connection& connection) const {
        const QpPlanner& planner = network_.routes().planner();
        std::optional<fabric::Path> path;
        if (!stays_in_server(scenario_.topology(), connection))
            path = planner.path(planner.data_qp(connection, flow.qp, *scenario_.routes));
        set_ideal_time(scenario_, flow, path);
    }

    const Scenario& scenario_;
    const SeriesWatcher& watcher_;
    FluidNetwork network_;
    FluidTransport transport_;
    GoodputSeries series_;
    Time from_;
    bool measuring_ = false;
    /// Each fluid flow's progress at measure_from.
    std::vector<double> unmeasured_;
    std::vector<std::pair<std::uint32_t, std::unique_ptr<Agent>>> agents_;
    std::size_t finished_ = 0;
    /// How often ranks will join collectives. That is what the run spends its time on, so it measures
    /// progress.
    double joins_ = 0;
};

}  // namespace

RunRecord run_flows(const Scenario& scenario, const RunOptions& options) {
    return FlowRun{scenario, options.watcher}.run(options);
}

}  // namespace pcclab
