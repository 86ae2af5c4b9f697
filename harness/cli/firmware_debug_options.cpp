#include "cli/firmware_debug_options.hpp"

#include <fmt/core.h>

#include <charconv>

#include "backend/packet/deployment.hpp"
#include "cli/console.hpp"
#include "devtools/debugger.hpp"
#include "devtools/event_recorder.hpp"
#include "devtools/watcher.hpp"
#include "scenario/keys.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

class DebugInstrument final : public Instrument {
public:
    DebugInstrument(const DebugOptions& options, Deployment& deployment) {
        const Scenario& scenario = deployment.scenario();
        Focus focus = options.focus;
        if (focus.host >= scenario.topology().hosts) {
            throw InputError({"--host"}, fmt::format("there is no host {}", *focus.host),
                             fmt::format("write 0 to {}", scenario.topology().hosts - 1));
        }
        if (focus.host) focus.host = scenario.topology().nic_owner(*focus.host);
        if (!options.watch.empty()) {
            const auto image =
                (focus.host ? scenario.firmware_of(*focus.host) : *scenario.firmware[0]).file().image;
            attach(
                deployment, focus,
                watcher_.emplace(
                    image, find_fields(image, scenario.fabric.nic.cluster.algo_slot, options.watch), focus));
        }
        if (options.gdb_port >= 0) {
            // `monitor all` can widen its focus.
            attach(deployment, {}, debugger_.emplace(options.gdb_port, focus, [](const std::string& text) {
                say("gdb", text);
            }));
        }
        if (options.record) {
            if (!focus.host && !focus.flow_tag) focus.host = 0;
            attach(deployment, focus, recorder_.emplace(scenario, focus));
        }
    }

    void finish(RunRecord& record) override {
        const auto say_idle = [](const char* option) {
            say("warning",
                fmt::format(
                    "{} saw no handler: check --host, --flow, --from and --until, and that the host sends",
                    option));
        };
        if (debugger_ && !debugger_->finish(record.ending.kind == fabric::Ending::Kind::firmware_fault
                                                ? exit_status::firmware_fault
                                                : exit_status::done))
            say_idle("--gdb");
        if (watcher_) {
            watcher_->add_to(record);
            const Table table = watcher_->table();
            if (table.rows.size() == 1) {
                say_idle("--watch");
            } else {
                say("watch",
                    "the report plots these, and the result's watch.csv has each change\n" + table.text(2));
            }
        }
        if (!recorder_) return;
        std::map<std::string, std::string> files = recorder_->files();
        if (files.empty()) say_idle("--record");
        for (const auto& file : files) say("recorded", "the result's " + file.first);
        record.files.merge(files);
    }

private:
    static void attach(Deployment& deployment, const Focus& focus, cores::Monitor& monitor) {
        for (const auto& server : deployment.fabric().servers()) {
            for (const auto& nic : server->nics()) {
                if (focus.has_nic(nic->cluster().instance())) nic->cluster().instance().attach(monitor);
            }
        }
    }

    std::optional<Watcher> watcher_;
    std::optional<Debugger> debugger_;
    std::optional<EventRecorder> recorder_;
};

template <class T>
T read_option(const std::string& text, const char* name, Range<T> range) {
    return Section::read<T>(Value{text, {name}}, "its value", range);
}

void read_flow(const std::string& text, Focus& focus) {
    const bool is_tag = text.starts_with("0x");
    std::uint32_t value = 0;
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data() + (is_tag ? 2 : 0), end, value, is_tag ? 16 : 10);
    if (error != std::errc{} || stop != end) {
        throw InputError({"--flow"}, in_quotes(text) + " names no flow",
                         "write its number on its NIC, from 0, or its tag, such as 0x43fab099");
    }
    (is_tag ? focus.flow_tag : focus.flow_number) = value;
}

}  // namespace

void add_replay_debug_options(const Command& command, DebugOptions& options) {
    Focus& focus = options.focus;
    command
        .option("--gdb", options.gdb_port, "PORT",
                "Stop at the first handler, and serve gdb-multiarch on loopback; 0 takes a free port")
        .within(0, 65535);
    command.option("--watch", options.watch, "FIELD",
                   "Follow a field of the flow's context, or a global, such as rate or rtt.latest");
    command.option(
        "--flow", [&focus](const std::string& text) { read_flow(text, focus); }, "N|0xTAG",
        "Only this flow, by its number on its NIC or its tag");
    command.option(
        "--from", [&focus](const std::string& text) { focus.from = read_option(text, "--from", any_time); },
        "TIME", "Only handlers from this time on");
    command.option(
        "--until",
        [&focus](const std::string& text) { focus.until = read_option(text, "--until", any_time); }, "TIME",
        "Only handlers before this time");
}

void add_debug_options(const Command& command, DebugOptions& options) {
    command.flag("--record", options.record,
                 "Save a NIC's events for `firmware replay`; by default host 0's");
    add_replay_debug_options(command, options);
    command.option(
        "--host",
        [&options](const std::string& text) {
            options.focus.host = read_option<std::uint32_t>(text, "--host", {0, fabric::max_hosts});
        },
        "N", "Only this host. It, --flow, --from and --until narrow --gdb, --watch and --record");
}

InstrumentMaker debug_instrument(const DebugOptions& options) {
    return [options](Deployment& deployment) -> std::unique_ptr<Instrument> {
        return options.any() ? std::make_unique<DebugInstrument>(options, deployment) : nullptr;
    };
}

}  // namespace pcclab
