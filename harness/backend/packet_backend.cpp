#include "backend/packet_backend.hpp"

#include "backend/outcomes.hpp"
#include "backend/queue_watch.hpp"
#include "backend/recorder.hpp"
#include "backend/tally.hpp"

namespace pcclab {

RunRecord run_packets(const Scenario& scenario, const PacketOptions& options) {
    Deployment deployment{scenario};
    fabric::FaultTimetable faults{deployment.fabric(), scenario.faults};
    Recorder recorder{deployment, options.watcher};
    Tally tally{deployment};
    QueueWatch queues{deployment.fabric(), scenario.hpcc};

    fabric::RunLimits limits{.duration = scenario.duration,
                             .stall_after = scenario.stall_after,
                             .window = options.window,
                             .backwards = options.backwards};
    if (options.progress) {
        limits.go_on = [&, done = ShareDone{scenario}](Time now) {
            return options.progress(now, done(now, recorder.delivered()));
        };
    }

    std::vector<fabric::Observer*> observers{&faults, &recorder, &tally, &queues};
    std::vector<std::unique_ptr<Instrument>> instruments;
    if (auto cores = attach_rtl_cores(deployment, scenario.core, options.waves)) {
        instruments.push_back(std::move(cores));
    }
    for (const InstrumentMaker& make : options.instruments) {
        if (auto instrument = make(deployment)) {
            observers.push_back(instruments.emplace_back(std::move(instrument)).get());
        }
    }

    fabric::Run run{deployment.fabric(), limits, observers};
    options.kernel(run);

    RunRecord record = tally.gather(run.ending());
    record.series = recorder.finish(run.now());
    record.queue_census = queues.finish();
    for (const auto& instrument : instruments) instrument->finish(record);
    return record;
}

}  // namespace pcclab
