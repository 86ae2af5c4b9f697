#include <fmt/core.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/console.hpp"
#include "cli/firmware/firmware_tools.hpp"
#include "cli/firmware_debug_options.hpp"
#include "devtools/replay/replay_comparison.hpp"
#include "devtools/replay/replay_server.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

struct ReplayOptions : ScenarioOptions {
    std::string file;
    std::vector<std::string> firmware;
    bool print = false;
    DebugOptions debug;
};

ReplayRequest request_of(const ReplayOptions& options) {
    ReplayRequest request = load_replay(options.file, options.firmware, [&](const std::string& source) {
        return obtain_with_notes(firmware_request(source, options.request, FirmwareRole::reaction_point))
            .image;
    });
    request.reports_events = options.print;
    request.debug = options.debug;
    return request;
}

void print_event(const ReplayedEvent& event, bool names_build) {
    std::string text = fmt::format("{} -> {} # {} cycles", event.event, keys_of(event.result), event.cycles);
    for (const auto& [name, value] : event.watched) text += fmt::format(", {}={}", name, value);
    fmt::print("{}{}\n", text, names_build ? " in " + event.build : "");
}

std::string report_text(const ReplayReport& report, const std::string& path) {
    if (report.passed()) {
        return fmt::format("Replayed {}{}.\n", counted(report.events, "event"),
                           report.compared == 0 ? ""
                                                : fmt::format(": {} gives the same answers as {}",
                                                              report.sources[1], report.sources[0]));
    }
    if (const auto& difference = report.difference) {
        Table answers;
        for (const ReplayAnswer& answer : difference->answers)
            answers.rows.push_back({answer.source, answer.text});
        return fmt::format("{}:{}: the first difference is at event {}:\n\n  {}\n\n{}\n{}", path,
                           difference->line, with_commas(report.events), difference->event, answers.text(2),
                           difference->context.text());
    }
    std::string text;
    for (const auto& [line, answer] : report.starvations) {
        text += fmt::format("{}:{}: alone on an idle path, {} leaves the flow at {} for good.\n", path, line,
                            answer.source, answer.text);
    }
    return text;
}

int replay_file(const ReplayOptions& options) {
    std::vector<ReplayedEvent> events;
    ReplayListener listener;
    listener.gdb_waits = [](const std::string& text) { say("gdb", text); };
    listener.logged = [](const std::string& text) { say("firmware", trim(text)); };
    listener.skipped = [](const Origin& step, const std::string& build) {
        say("note",
            fmt::format("{}: {} has nothing of that name, so it runs without this line", step.text(), build));
    };
    listener.replayed = [&](const ReplayedEvent& event) {
        if (options.json) {
            events.push_back(event);
        } else {
            print_event(event, options.firmware.size() == 2);
        }
    };
    const ReplayReport report = compare_replay(request_of(options), listener);
    for (const std::string& warning : report.warnings) say("warning", warning);
    fmt::print("{}", options.json ? to_text(replay_json(report, events))
                                  : printable(report_text(report, options.file)));
    return report.passed() ? exit_status::done : exit_status::check_failed;
}

int replay_command(const ReplayOptions& options) {
    if (options.firmware.size() > 2)
        throw InputError({"--firmware"}, "a replay compares two builds at most", "give it once or twice");
    if (options.file != "-") return replay_file(options);
    if (options.firmware.size() != 1)
        throw InputError({}, "a session on standard input runs one firmware", "give --firmware once");
    // The compiler's notes are not printed, because they would land among a test's own output.
    serve_replay(
        obtain_firmware(firmware_request(options.firmware[0], options.request, FirmwareRole::reaction_point)),
        std::cin, std::cout);
    return exit_status::done;
}

}  // namespace

void add_firmware_replay_command(const Command& group) {
    group.add(
        "replay",
        "Feed recorded events to firmware with no fabric, and show the first at which two builds differ",
        replay_command, [](const Command& command, ReplayOptions& options) {
            command
                .option("FILE", options.file, "",
                        "A recording, or - to answer lines from standard input one by one")
                .required();
            command.option(
                "--firmware", options.firmware, "SOURCE",
                "Give it once to compare with the recorded answers, or twice to compare two builds");
            command.flag("--print", options.print, "Show each event with its answer and cycles");
            add_replay_debug_options(command, options.debug);
            command.only_with({"--flow", "--from", "--until"}, {"--gdb", "--watch", "--print"});
            add_compiler_options(command, options.request);
        });
}

}  // namespace pcclab
