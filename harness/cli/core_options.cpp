#include "cli/core_options.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/console.hpp"
#include "results/run_record.hpp"
#include "support/text.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {
namespace {

Time read_time(const char* option, const std::string& text) {
    const std::optional<Time> time = parse_quantity<Time>(text);
    if (!time)
        throw InputError({option}, in_quotes(text) + " is not a time",
                         fmt::format("write {}", quantity_hint<Time>()));
    return *time;
}

}  // namespace

void add_core_options(const Command& command, ScenarioRequest& request) {
    const auto set_core = [&request](const std::string& name) {
        request.shorthands.push_back("core=" + name);
    };
    const auto set_hosts = [&request](const std::string& list) {
        if (list.empty() || list.find_first_not_of("0123456789-, ") != std::string::npos) {
            throw InputError({"--core-hosts"}, in_quotes(list) + " is not a list of hosts",
                             "write one such as 0,4-7");
        }
        request.shorthands.push_back("core_hosts=[\"" + join(split(list, ','), "\",\"") + "\"]");
    };
    command
        .option("--core", set_core, "NAME",
                "What runs the handlers: the fast engine, the SystemVerilog core, or both, compared")
        .one_of(names_in(CoreChoice::kinds));
    command.option("--core-hosts", set_hosts, "LIST",
                   "The hosts that --core is for, such as 0,4-7; by default all");
}

WaveRequest WaveOptions::request() const {
    if (file.empty() && (host >= 0 || !from.empty() || !span.empty())) {
        throw InputError({}, "--waves-host, --waves-from and --waves-for need a file for the waves",
                         "add --waves FILE.fst");
    }
    WaveRequest waves{file};
    if (host >= 0) waves.host = static_cast<fabric::HostId>(host);
    if (!from.empty()) waves.from = read_time("--waves-from", from);
    if (!span.empty()) waves.span = read_time("--waves-for", span);
    check_waves(waves);
    return waves;
}

void add_wave_options(const Command& command, WaveOptions& options) {
    command.option("--waves", options.file, "FILE.fst",
                   "Write every signal of one NIC's RTL cores, for GTKWave");
    command.option("--waves-host", options.host, "N", "Whose NIC; by default 0, or the first of --core-hosts")
        .within(0, INT32_MAX);
    command.option("--waves-from", options.from, "TIME", "When the waves start; by default at 0");
    command.option("--waves-for", options.span, "TIME",
                   "How long they last; by default " + exact_text(WaveRequest{}.span));
}

void say_rtl_work(const RunRecord& record, const WaveRequest& waves) {
    const auto file = record.files.find(std::string{rtl_work_file});
    if (file == record.files.end()) return;
    const Json work = json_from(file->second);
    say(work.value("core", ""),
        fmt::format("{} {} in {} on {}",
                    work["core"] == "lockstep" ? "the engines agreed on" : "the RTL core ran",
                    counted(work["instructions"], "instruction"), counted(work["handlers"], "handler"),
                    counted(work["nics"], "NIC")));
    if (!work.contains("waves")) return;
    const Json& drawn = work["waves"];
    const std::string text = fmt::format("{} holds {} of host {}, from {} to {}", waves.file,
                                         counted(drawn["handlers"], "handler"), drawn.value("host", 0),
                                         rounded_text(waves.from), rounded_text(waves.from + waves.span));
    if (drawn["handlers"] == 0) {
        say("warning", text + "; only a sender runs handlers, so try another --waves-host or --waves-from");
    } else {
        say("waves", text);
    }
}

}  // namespace pcclab
