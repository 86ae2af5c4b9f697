#include "backend/packet/packet_backend.hpp"

#include "backend/common/outcomes.hpp"
#include "backend/packet/checkpointing.hpp"
#include "backend/packet/hpcc_queue_sampler.hpp"
#include "backend/packet/memory_estimate.hpp"
#include "backend/packet/recorder.hpp"
#include "backend/packet/rtl_cores.hpp"
#include "backend/packet/stats_collector.hpp"
#include "backend/packet/time_estimate.hpp"
#include "fabric/fault_timetable.hpp"
#include "fabric/run.hpp"
#include "system/memory.hpp"
#include "system/process.hpp"

namespace pcclab {
namespace {

/// Each thread needs enough ports, or it spends more on handing packets to the others than it saves.
fabric::ThreadOptions thread_options_for(const Scenario& scenario, const RunOptions& options) {
    constexpr std::size_t ports_for_each = 192;
    if (options.threading) return *options.threading;
    if (scenario.threads != 0) return {scenario.threads};
    const std::size_t most = std::max<std::size_t>(1, options.most_threads.value_or(usable_cores()));
    const std::size_t ports =
        scenario.wiring->ports() / (options.link != nullptr ? options.link->count() : 1);
    return {static_cast<std::uint32_t>(std::clamp<std::size_t>(ports / ports_for_each, 1, most))};
}

/// Each process counts its share of its machine's memory.
std::optional<Bytes> memory_of_all(ProcessLink* link) {
    const std::optional<Bytes> here = available_memory();
    if (link == nullptr) return here;
    const std::optional<Bytes> least =
        std::ranges::min(Processes{link}.collect(here ? std::optional{*here / link->count_here()} : here));
    return least ? std::optional{*least * link->count()} : least;
}

/// Returns the simulated seconds by which the jobs that have programs may have ended, or 0 if none has one.
double least_program_time_s(const Scenario& scenario) {
    double seconds = 0;
    for (const auto& job : scenario.jobs) {
        if (job->rank_program() != nullptr)
            seconds = std::max(seconds, to_seconds(job->header().start) + least_time_s(scenario, *job));
    }
    return seconds;
}

}  // namespace

RunRecord run_packets(const Scenario& scenario, const RunOptions& options, const SkipperMaker& make_skipper) {
    runs_that_fit(scenario, memory_of_all(options.link));
    Deployment deployment{scenario, thread_options_for(scenario, options), options.link};
    fabric::FaultTimetable faults{deployment.fabric(), scenario.faults};
    DelaySampler sampler{deployment, options.samples_closely};
    Recorder recorder{deployment, sampler, options.watcher};
    StatsCollector statistics{deployment};
    HpccQueueSampler queues{deployment.fabric(), scenario.hpcc};

    fabric::RunLimits limits{
        .duration = scenario.duration, .stall_after = scenario.stall_after, .window = options.window};
    const double steps_s = make_skipper ? least_program_time_s(scenario) : 0;
    limits.keep_running = [&, estimate = ProgressEstimate{scenario}](Time now) {
        put_heap_on_huge_pages();
        if (!options.progress) return true;
        // Where most bytes are skipped, about half of the work is in stepping through the ranks' programs.
        const double done = estimate(now, recorder.delivered());
        const double steps_done = steps_s == 0 ? 0 : std::min(1.0, to_seconds(now) / steps_s);
        return options.progress(now, std::max(done, (done + steps_done) / 2));
    };

    std::vector<fabric::Observer*> observers{&faults,
                                             &recorder,
                                             &sampler,
                                             &statistics,
                                             &queues,
                                             &deployment.control_network(),
                                             &deployment.job_logs()};
    // The skipper comes after the faults and the statistics, so that it sees what they have changed.
    const std::unique_ptr<Skipper> skipper = make_skipper ? make_skipper(deployment) : nullptr;
    if (skipper) {
        deployment.set_skipper(*skipper);
        observers.push_back(skipper.get());
    }
    fabric::Run run{deployment.fabric(), limits, observers};
    std::vector<std::unique_ptr<Instrument>> instruments;
    if (auto cores = attach_rtl_cores(deployment, scenario.core, options.waves)) {
        if (scenario.core.kind != CoreChoice::Kind::fast) observers.push_back(cores.get());
        instruments.push_back(std::move(cores));
    }
    Checkpointing checkpointing{deployment, run, observers, options.checkpoints};
    checkpointing.resume();
    if (options.samples_closely) recorder.choose_flows_again();
    for (const InstrumentMaker& make : options.instruments) {
        if (auto instrument = make(deployment)) run.add(*instruments.emplace_back(std::move(instrument)));
    }
    if (!instruments.empty()) deployment.fabric().keep_to_one_thread();

    options.kernel(run);

    recorder.end_at(run.now());
    RunRecord record = statistics.gather(run.ending());
    record.queue_histograms = queues.finish();
    record.exchanges = deployment.fabric().exchange_totals();
    if (skipper) skipper->finish(record);
    // Instruments read the devices once the record has its flows.
    statistics.gather_flows(record, /*may_free=*/instruments.empty());
    if (deployment.processes().is_first()) {
        recorder.finish(record);
        sampler.finish(record);
    }
    for (const auto& instrument : instruments) instrument->finish(record);
    return record;
}

}  // namespace pcclab
