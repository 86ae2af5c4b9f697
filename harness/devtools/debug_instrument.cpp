#include "devtools/debug_instrument.hpp"

#include <fmt/core.h>

#include "backend/packet/deployment.hpp"
#include "devtools/field_watcher.hpp"
#include "devtools/gdb/debugger.hpp"
#include "devtools/replay/event_recorder.hpp"

namespace pcclab {
namespace {

class DebugInstrument final : public Instrument {
public:
    DebugInstrument(Deployment& deployment, const DebugOptions& options, const DebugListener& listener)
        : finished_(listener.finished) {
        const Scenario& scenario = deployment.scenario();
        HandlerFilter filter = options.filter;
        if (filter.host >= scenario.topology().hosts) {
            throw InputError({"--host"}, fmt::format("there is no host {}", *filter.host),
                             fmt::format("write 0 to {}", scenario.topology().hosts - 1));
        }
        if (filter.host) filter.host = scenario.topology().nic_owner(*filter.host);
        if (!options.watch.empty()) {
            const auto image =
                (filter.host ? scenario.firmware_of(*filter.host) : *scenario.firmware[0]).file().image;
            attach(
                deployment, filter,
                watcher_.emplace(
                    image, find_fields(image, scenario.fabric.nic.cluster.algo_slot, options.watch), filter));
        }
        if (options.uses_gdb()) {
            // The debugger is attached to every NIC, because `monitor all` can widen its filter.
            attach(deployment, {}, debugger_.emplace(options.gdb_port, filter, listener.gdb_waits));
        }
        if (options.record) {
            if (!filter.host && !filter.flow_tag) filter.host = 0;
            attach(deployment, filter, recorder_.emplace(scenario, filter));
        }
    }

    void finish(RunRecord& record) override {
        DebugReport report;
        if (debugger_)
            report.gdb_stopped =
                debugger_->finish(record.ending.kind == fabric::Ending::Kind::firmware_fault);
        if (watcher_) {
            watcher_->add_to(record);
            if (Table table = watcher_->table(); table.rows.size() > 1) report.watched = std::move(table);
        }
        if (recorder_) {
            std::map<std::string, std::string> files = recorder_->files();
            for (const auto& file : files) report.recordings.push_back(file.first);
            record.files.merge(files);
        }
        finished_(report);
    }

private:
    static void attach(Deployment& deployment, const HandlerFilter& filter, cores::FirmwareMonitor& monitor) {
        for (const auto& server : deployment.fabric().servers()) {
            for (const auto& nic : server->nics()) {
                if (filter.matches_nic(nic->cluster().instance())) nic->cluster().instance().attach(monitor);
            }
        }
    }

    std::function<void(const DebugReport&)> finished_;
    std::optional<FieldWatcher> watcher_;
    std::optional<Debugger> debugger_;
    std::optional<EventRecorder> recorder_;
};

}  // namespace

std::unique_ptr<Instrument> attach_debug_tools(Deployment& deployment, const DebugOptions& options,
                                               const DebugListener& listener) {
    return options.any() ? std::make_unique<DebugInstrument>(deployment, options, listener) : nullptr;
}

}  // namespace pcclab
