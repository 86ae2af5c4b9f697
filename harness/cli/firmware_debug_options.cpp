#include "cli/firmware_debug_options.hpp"

#include <fmt/core.h>

#include "cli/console.hpp"
#include "scenario/keys.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

void say_debug_report(const DebugOptions& options, const DebugReport& report) {
    const auto say_idle = [](const char* option) {
        say("warning",
            fmt::format(
                "{} saw no handler: check --host, --flow, --from and --until, and that the host sends",
                option));
    };
    for (const std::string& text : report.unmatched) say("warning", text);
    if (options.uses_gdb() && !report.gdb_stopped) say_idle("--gdb");
    if (report.watched) {
        say("watch",
            "the report plots these, and the result's watch.csv has each change\n" + report.watched->text(2));
    } else if (!options.watch.empty()) {
        say_idle("--watch");
    }
    for (const std::string& text : report.watch_omissions) say("note", text);
    if (options.record && report.recordings.empty()) say_idle("--record");
    for (const std::string& name : report.recordings) say("recorded", "the result's " + name);
}

template <class T>
T read_option(const std::string& text, const char* name, Range<T> range) {
    return Section::read<T>(Value{text, {name}}, "its value", range);
}

}  // namespace

void add_flow_option(const Command& command, std::vector<std::string>& flows) {
    command.option("--flow", flows, "FLOW",
                   "Only these flows: SRC:DST with * for any host, job=NAME, a tag such as 0x43fab099, or a "
                   "number on the NIC");
}

void add_replay_debug_options(const Command& command, DebugOptions& options) {
    HandlerFilter& filter = options.filter;
    command
        .option("--gdb", options.gdb_port, "PORT",
                "Stop at the first handler, and serve gdb-multiarch on loopback; 0 takes a free port")
        .within(0, 65535);
    command.option("--watch", options.watch, "FIELD",
                   "Follow results.rate, a field of the flow's context such as rtt.latest, or a global");
    add_flow_option(command, options.flows);
    command.option(
        "--from", [&filter](const std::string& text) { filter.from = read_option(text, "--from", any_time); },
        "TIME", "Only handlers from this time on");
    command.option(
        "--until",
        [&filter](const std::string& text) { filter.until = read_option(text, "--until", any_time); }, "TIME",
        "Only handlers before this time");
}

void add_debug_options(const Command& command, DebugOptions& options) {
    command.flag("--record", options.record,
                 "Save a NIC's events for `firmware replay`; by default host 0's");
    add_replay_debug_options(command, options);
    command.option(
        "--host",
        [&options](const std::string& text) {
            options.filter.host = read_option<std::uint32_t>(text, "--host", {0, fabric::max_hosts});
        },
        "N", "Only this host. It, --flow, --from and --until narrow --gdb, --watch and --record");
    command.only_with({"--host", "--from", "--until"}, {"--gdb", "--watch", "--record"});
    command.only_with({"--flow"}, {"--gdb", "--watch", "--record", "--pcap"});
}

InstrumentMaker debug_instrument(const DebugOptions& options) {
    return [options](Deployment& deployment) {
        return attach_debug_tools(
            deployment, options,
            {.gdb_waits = [](const std::string& text) { say("gdb", text); },
             .finished = [options](const DebugReport& report) { say_debug_report(options, report); }});
    };
}

}  // namespace pcclab
