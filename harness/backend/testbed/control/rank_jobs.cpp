#include "backend/testbed/control/rank_jobs.hpp"

#include <fmt/core.h>

#include <numeric>

#include "backend/packet/firmware_report.hpp"
#include "backend/testbed/control/counter_sampler.hpp"
#include "backend/testbed/control/rank_log.hpp"
#include "recording/recording.hpp"
#include "support/text.hpp"
#include "workload/program/rank_agent.hpp"

namespace pcclab {
namespace {

/// The most jobs that get a line in the charts, and the most flows over all ranks.
constexpr std::uint32_t most_lines = 24;

std::optional<FirmwareLoop> firmware_for(const Scenario& scenario, HostId rank, std::size_t qps, Bytes mtu) {
    if (scenario.testbed->control != RateControl::firmware) return std::nullopt;
    return std::optional<FirmwareLoop>{std::in_place, scenario, rank, qps, mtu};
}

}  // namespace

RankJobs::RankJobs(const Scenario& scenario, HostId rank, std::span<const PlannedQp> qps, QueuePairs& pairs,
                   const PayloadMemory& memory, Bytes mtu)
    : scenario_(scenario),
      rank_(rank),
      firmware_(firmware_for(scenario, rank, qps.size(), mtu)),
      transport_(scenario, qps, pairs, memory, mtu, firmware()),
      next_sample_(scenario.origin()) {
    const WaiterId id = transport_.add_waiter(*this);
    for (const auto& job : scenario.jobs) {
        const std::uint32_t index = job->header().index;
        OwnJob& own = jobs_.emplace_back();
        own.program = job->rank_program();
        if (own.program != nullptr) {
            own.log =
                std::make_shared<ProgramLog>(*own.program, [this, index](const ProgramLog::Entry& entry) {
                    if (entry.kind == ProgramLog::Entry::Kind::ran)
                        parts_.push_back({index, entry.subject, entry.run, entry.part});
                });
        }
        const AgentFactory make_agent =
            own.log ? begin_ranks(*own.program, job->header(), own.log) : job->begin();
        own.agent = make_agent(rank, transport_, {id, index});
        finishes_.push_back(own.agent ? never : Time{});
    }
    choose_columns(qps);
}

void RankJobs::choose_columns(std::span<const PlannedQp> qps) {
    for (std::size_t job = 0; job < std::min<std::size_t>(jobs_.size(), most_lines); ++job) {
        rows_.columns.push_back({"goodput", scenario_.jobs[job]->header().name});
    }
    const std::uint32_t to_follow =
        rank_ < most_lines ? std::max(1U, most_lines / scenario_.topology().hosts) : 0;
    for (std::uint32_t qp = 0; qp < qps.size() && followed_.size() < to_follow; ++qp) {
        if (!qps[qp].sends) continue;
        const std::string name = fmt::format("{}→{} #{}", rank_, qps[qp].peer(), followed_.size());
        followed_.push_back(qp);
        rows_.columns.push_back({"flow_goodput", name});
        if (firmware_) rows_.columns.push_back({"flow_rate", name});
    }
    if (!firmware_) return;
    for (const char* name : {"handled", "merged while waiting", "dropped"})
        rows_.columns.push_back({"events", name});
}

/// Adds a row of values, in the order in which choose_columns() made the columns.
void RankJobs::sample() {
    const auto add = [&](auto value) { rows_.values.push_back(static_cast<double>(value)); };
    rows_.times.push_back(std::min(now(), scenario_.duration));
    for (std::uint32_t job = 0; job < std::min<std::size_t>(jobs_.size(), most_lines); ++job)
        add(transport_.delivered_by_job(job).count());
    for (const std::uint32_t qp : followed_) {
        add(transport_.streams().delivered(qp).count());
        if (firmware_) add(transport_.streams().has_messages(qp) ? firmware_->rate_gbps(qp) : NAN);
    }
    if (firmware_) {
        const cores::ClusterStats& stats = firmware_->cluster().stats();
        add(std::accumulate(stats.handled.begin(), stats.handled.end(), std::uint64_t{0}));
        add(stats.merged);
        add(stats.dropped);
    }
    next_sample_ = now() + sample_interval(now() - scenario_.origin());
}

Time RankJobs::step(const RunClock& clock) {
    const Time next = transport_.step(clock);
    if (now() >= next_sample_) sample();
    return next;
}

void RankJobs::resume(std::uint32_t token) {
    finishes_[token] = now();
    has_just_finished_ = std::ranges::count(finishes_, never) == 0;
}

protocol::Progress RankJobs::take_progress() {
    if (now() > scenario_.origin()) sample();
    has_just_finished_ = false;
    const bool has_completed =
        std::exchange(reported_completions_, transport_.completions()) != transport_.completions();
    return {finishes_,
            has_completed || transport_.has_timers(),
            now() >= scenario_.duration,
            transport_.take_qp_counts(),
            std::exchange(parts_, {}),
            std::exchange(rows_, {})};
}

void RankJobs::report(protocol::FinalReport& report) const {
    report.rank.work = transport_.work();
    for (const OwnJob& job : jobs_) {
        protocol::JobReport& job_report = report.jobs.emplace_back();
        if (!job.agent) continue;
        job_report.waiting = job.agent->outcome().waiting;
        if (job.log) export_rank_log(*job.program, *job.log, rank_, job_report);
    }
    if (firmware_) report_firmware(report);
}

void RankJobs::report_firmware(protocol::FinalReport& report) const {
    const cores::Cluster& cluster = firmware_->cluster();
    const cores::Instance& instance = cluster.instance();
    report.rank.loop = firmware_->timing();
    report.firmware = {cluster.stats().handled,
                       cluster.stats().merged,
                       cluster.stats().dropped,
                       instance.nic_state().instructions,
                       instance.nic_state().cycles,
                       firmware_->rate_changes(),
                       {},
                       cluster.busy_time(now()),
                       cluster.saturated_time(now())};
    instance.visit_counters([&](const cores::Algorithm& algorithm, std::span<const std::uint32_t> values) {
        for (std::size_t id = 0; id < values.size(); ++id)
            report.firmware.counters[algorithm.counters[id].name] += values[id];
    });

    if (rank_ == 0) {
        for (const cores::Log::Entry& entry : instance.firmware().log().entries)
            report.log += log_lines(entry, "start");
    }
    for (const cores::Log::Entry& entry : instance.log().entries)
        report.log += log_lines(entry, scenario_.topology().name_of(rank_));
    std::vector<cores::FirmwareWarning> warnings = find_static_warnings(instance.firmware(), instance.slot());
    warnings.insert(warnings.end(), instance.warnings().begin(), instance.warnings().end());
    for (const cores::ExplainedWarning& warning : cores::explain(warnings))
        report.warnings.emplace_back(warning.kind, warning.text);

    if (const cores::NicSnapshot* fault = instance.fault()) {
        Recording recording = Recording::of(*fault, scenario_.fabric.nic.probe);
        recording.firmware = stored_name(scenario_, fault->firmware->image());
        report.fault = recording.text();
    }
}

}  // namespace pcclab
