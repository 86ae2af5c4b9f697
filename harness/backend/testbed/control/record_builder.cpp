#include "backend/testbed/control/record_builder.hpp"

#include "backend/common/outcomes.hpp"
#include "backend/packet/firmware_report.hpp"
#include "backend/testbed/control/rank_log.hpp"
#include "scenario/qp_planner.hpp"

namespace pcclab {

RecordBuilder::RecordBuilder(const Scenario& scenario, TestbedRecord testbed)
    : scenario_(scenario),
      testbed_(std::move(testbed)),
      record_{.measure_from = std::max(scenario.measure_from, scenario.origin())},
      samples_(scenario.origin(), testbed_.ranks.size()),
      ranks_(testbed_.ranks.size(), {std::vector<Time>(scenario.jobs.size(), never)}),
      unfinished_(ranks_.size()),
      running_(ranks_.size()) {
    for (const auto& job : scenario.jobs) {
        const Program* program = programs_.emplace_back(job->rank_program());
        logs_.push_back(program != nullptr ? std::make_shared<ProgramLog>(*program) : nullptr);
        record_.jobs.push_back({.log = logs_.back()});
    }
}

void RecordBuilder::add(HostId rank, const protocol::Progress& progress) {
    RankState& state = ranks_[rank];
    state.finishes = progress.finishes;
    const bool has_finished = std::ranges::count(state.finishes, never) == 0;
    if (has_finished && !std::exchange(state.has_finished, true)) --unfinished_;
    if ((has_finished || progress.has_reached_duration) && !std::exchange(state.is_over, true)) --running_;
    for (const SendQpCounts& counts : progress.qp_counts) {
        delivered_ += counts.delivered - std::exchange(state.qp_counts[counts.index], counts).delivered;
    }
    for (const auto& [job, collective, run, part] : progress.parts) {
        logs_.at(job)->take(
            {.kind = ProgramLog::Entry::Kind::ran, .part = part, .subject = collective, .run = run});
    }
    samples_.add(rank, progress);
}

void RecordBuilder::add(HostId rank, protocol::FinalReport report) {
    for (std::size_t job = 0; job < logs_.size(); ++job) {
        const protocol::JobReport& job_report = report.jobs.at(job);
        std::ranges::copy(job_report.waiting, std::back_inserter(record_.jobs[job].waiting));
        if (logs_[job]) merge_rank_log(*programs_[job], job_report, *logs_[job]);
    }
    add_firmware(rank, report);
    TestbedRank& known = testbed_.ranks[rank];
    report.rank.place = known.place;
    report.rank.clock_error = known.clock_error;
    report.rank.lost = false;
    known = std::move(report.rank);
}

void RecordBuilder::add_firmware(HostId rank, const protocol::FinalReport& report) {
    FirmwareCounts& all = record_.firmware;
    const FirmwareCounts& own = report.firmware;
    std::ranges::transform(all.events, own.events, all.events.begin(), std::plus{});
    for (const auto count : {&FirmwareCounts::merged, &FirmwareCounts::dropped, &FirmwareCounts::instructions,
                             &FirmwareCounts::cycles, &FirmwareCounts::rate_changes}) {
        all.*count += own.*count;
    }
    all.busiest = std::max(all.busiest, own.busiest);
    all.saturated = std::max(all.saturated, own.saturated);

    const cores::Algorithm& algorithm =
        scenario_.firmware_of(scenario_.topology().nic_owner(rank)).algorithm();
    std::map<std::string, cores::CounterType> types;
    for (const auto& [id, type] : algorithm.counter_types) types[algorithm.counters[id].name] = type;
    for (const auto& [name, value] : report.rank.pcc_counters.value_or(own.counters)) {
        std::uint64_t& total = all.counters[name];
        if (!types.contains(name)) {
            total += value;
        } else if (value != 0 &&
                   (total == 0 || (value > total) == (types[name] == cores::CounterType::max))) {
            total = value;
        }
    }
    for (const auto& warning : report.warnings) {
        if (std::ranges::count(record_.firmware_warnings, warning) == 0)
            record_.firmware_warnings.push_back(warning);
    }
    printed_[rank] = report.log;
    if (!report.fault.empty()) record_.files.try_emplace("fault.replay", report.fault);
}

/// A flow's ideal time, and so its slowdown, comes from the scenario's topology and not from the real one.
void RecordBuilder::gather_flows() {
    const std::vector<std::size_t> first_of_job = list_flow_entries(scenario_, record_);
    const QpPlanner planner{scenario_};
    for (const RankState& rank : ranks_) {
        for (const auto& [index, counts] : rank.qp_counts) {
            const Connection& connection = counts.connection;
            FlowRecord& flow =
                connection.one_sided
                    ? record_.flows.at(first_of_job.at(connection.job) + connection.id)
                    : record_.flows.emplace_back(FlowRecord{connection.job, connection.id, counts.qp,
                                                            connection.from, connection.to, counts.posted});
            flow.start = counts.first_post;
            flow.delivered = counts.delivered;
            flow.measured = counts.measured;
            const bool has_all = connection.one_sided ? counts.posted == flow.size
                                                      : record_.jobs.at(connection.job).finish != never;
            if (counts.closed ? counts.delivered != Bytes{}
                              : has_all && counts.messages_completed == counts.messages_posted) {
                flow.finish = counts.last_completion;
            }
            std::optional<fabric::Path> path;
            if (!stays_in_server(scenario_.topology(), connection))
                path = planner.path(planner.data_qp(connection, counts.qp, *scenario_.routes));
            set_ideal_time(scenario_, flow, path);
        }
    }
    std::ranges::stable_sort(record_.flows, {}, &FlowRecord::job);
}

void RecordBuilder::gather_signals() {
    const auto count = [&](CounterMeaning meaning, Time from) -> std::optional<std::uint64_t> {
        const std::optional<double> total = samples_.counted(meaning, from);
        return total ? std::optional<std::uint64_t>{std::llround(*total)} : std::nullopt;
    };
    using enum CounterMeaning;
    const Time origin = scenario_.origin();
    CountedSignals& signals = testbed_.signals;
    signals = {count(mark, origin),
               count(cnp_sent, origin),
               count(nack, origin),
               count(timeout, origin),
               count(CounterMeaning::pause, origin),
               count(pause_frame_sent, origin)};
    if (!record_.measured()) return;
    signals.pauses = count(CounterMeaning::pause, record_.measure_from);
    if (const auto microseconds = count(paused_microseconds, record_.measure_from))
        signals.paused = 1us * *microseconds;
}

RunRecord RecordBuilder::finish(fabric::Ending ending) {
    for (const RankState& rank : ranks_) {
        for (std::size_t job = 0; job < logs_.size(); ++job) {
            record_.jobs[job].finish = std::max(record_.jobs[job].finish, rank.finishes.at(job));
        }
    }
    record_.ending = std::move(ending);
    conclude_jobs(scenario_, record_);
    record_.ending.time = record_.end;
    if (record_.files.contains("fault.replay")) record_.ending.message += fault_replay_hint;
    gather_flows();
    gather_signals();
    for (const auto& lines : printed_) record_.log += lines.second;
    record_.series = samples_.series(record_.end);
    record_.testbed = std::make_shared<TestbedRecord>(std::move(testbed_));
    return std::move(record_);
}

}  // namespace pcclab
