#include "backend/packet/packet_backend.hpp"

#include "backend/common/outcomes.hpp"
#include "backend/packet/hpcc_queue_sampler.hpp"
#include "backend/packet/memory_estimate.hpp"
#include "backend/packet/recorder.hpp"
#include "backend/packet/rtl_cores.hpp"
#include "backend/packet/stats_collector.hpp"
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
    return {static_cast<std::uint32_t>(
        std::clamp<std::size_t>(scenario.wiring->ports() / ports_for_each, 1, most))};
}

}  // namespace

RunRecord run_packets(const Scenario& scenario, const RunOptions& options, const SkipperMaker& make_skipper) {
    runs_that_fit(scenario, available_memory());
    Deployment deployment{scenario, thread_options_for(scenario, options)};
    fabric::FaultTimetable faults{deployment.fabric(), scenario.faults};
    DelaySampler sampler{deployment, options.samples_closely};
    Recorder recorder{deployment, sampler, options.watcher};
    StatsCollector statistics{deployment};
    HpccQueueSampler queues{deployment.fabric(), scenario.hpcc};

    fabric::RunLimits limits{
        .duration = scenario.duration, .stall_after = scenario.stall_after, .window = options.window};
    if (options.progress) {
        limits.keep_running = [&, done = ProgressEstimate{scenario}](Time now) {
            return options.progress(now, done(now, recorder.delivered()));
        };
    }

    std::vector<fabric::Observer*> observers{&faults,     &recorder, &sampler,
                                             &statistics, &queues,   &deployment.control_network()};
    // The skipper comes after the faults and the statistics, so that it sees what they have changed.
    const std::unique_ptr<Skipper> skipper = make_skipper ? make_skipper(deployment) : nullptr;
    if (skipper) {
        deployment.set_skipper(*skipper);
        observers.push_back(skipper.get());
    }
    std::vector<std::unique_ptr<Instrument>> instruments;
    if (auto cores = attach_rtl_cores(deployment, scenario.core, options.waves)) {
        instruments.push_back(std::move(cores));
    }
    for (const InstrumentMaker& make : options.instruments) {
        if (auto instrument = make(deployment)) {
            observers.push_back(instruments.emplace_back(std::move(instrument)).get());
        }
    }
    if (!instruments.empty()) deployment.fabric().keep_to_one_thread();

    fabric::Run run{deployment.fabric(), limits, observers};
    options.kernel(run);

    RunRecord record = statistics.gather(run.ending());
    recorder.finish(run.now(), record);
    sampler.finish(record);
    record.queue_histograms = queues.finish();
    if (skipper) skipper->finish(record);
    for (const auto& instrument : instruments) instrument->finish(record);
    return record;
}

}  // namespace pcclab
