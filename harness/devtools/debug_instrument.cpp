#include "devtools/debug_instrument.hpp"

#include <fmt/core.h>

#include <algorithm>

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
        filter.choose_flows(options.flows, &deployment);
        filter_ = filter;

        std::vector<const FirmwareFile*> files;
        std::set<const cores::Image*> debugged;
        for (const auto& choice : scenario.firmware) {
            files.push_back(&choice->file());
            debugged.insert(choice->file().debugged_image().get());
        }
        if (!options.watch.empty()) {
            attach(deployment, filter,
                   watcher_.emplace(files, scenario.fabric.nic.cluster.algo_slot, options.watch, filter));
        }
        if (options.uses_gdb()) {
            debugger_.emplace(options.gdb_port, filter, debugged, listener.gdb_waits);
            // The debugger is attached to every NIC, because `monitor all` can widen its filter.
            for (const auto& server : deployment.fabric().servers()) {
                for (const auto& nic : server->nics()) debugger_->attach_to(nic->cluster().instance());
            }
        }
        if (options.record) {
            // Every NIC has a flow of each number, so a number does not narrow the hosts.
            if (!filter.host && std::ranges::all_of(options.flows, ChosenFlows::is_number)) filter.host = 0;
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
            report.watch_omissions = watcher_->omissions();
        }
        if (recorder_) {
            std::map<std::string, std::string> files = recorder_->files();
            for (const auto& file : files) report.recordings.push_back(file.first);
            record.files.merge(files);
        }
        report.unmatched = filter_.unmatched();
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
    HandlerFilter filter_;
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
