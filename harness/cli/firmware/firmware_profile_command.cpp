#include <fmt/core.h>

#include "backend/packet/firmware_report.hpp"
#include "cli/console.hpp"
#include "cli/firmware/firmware_tools.hpp"
#include "cli/firmware_debug_options.hpp"
#include "devtools/profile/firmware_profile.hpp"
#include "experiment/runner/experiment_run.hpp"
#include "results/staged_folder.hpp"
#include "support/text.hpp"
#include "system/output_file.hpp"
#include "system/process.hpp"
#include "system/table.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {
namespace {

struct ProfileOptions : ScenarioOptions {
    std::string input;
    std::string lcov;
    std::vector<std::string> flows;
    int top = 10;
};

std::string whole(const Json& number) {
    return with_commas(static_cast<std::uint64_t>(std::llround(number.get<double>())));
}

template <class Name>
void print_ranking(const char* heading, const Json& entries, std::size_t top, Name name) {
    Table table{{{heading, "cycles", "share"}}};
    for (std::size_t i = 0; i < std::min(top, entries.size()); ++i) {
        table.rows.push_back({name(entries[i]), whole(entries[i]["cycles"]),
                              fmt::format("{:.1f}%", 100 * entries[i].value("share", 0.0))});
    }
    fmt::print("\n{}", table.text());
}

void print_capacity(const Json& profile) {
    const Json& demand = profile["demand"];
    Table table{{{"cores", "events/s sustained"}}};
    if (!demand.is_null()) table.rows[0].insert(table.rows[0].end(), {"mean demand", "peak demand"});
    for (const Json& entry : profile["capacity"]) {
        const double rate = entry.value("events_per_s", 0.0);
        auto& row = table.rows.emplace_back(
            std::vector{whole(entry["cores"]) + (entry["cores"] == profile["cores"] ? " (this run)" : ""),
                        fmt::format("{:.2f} M", rate / 1e6)});
        for (const Json& demanded : demand)
            row.push_back(fmt::format("{:.0f}%", 100 * demanded.get<double>() / rate));
    }
    fmt::print("\n{}", table.text());
    if (demand.is_null()) return;
    fmt::print(
        "\nThe busiest NIC was offered {:.2f} M events/s, and {:.2f} M/s in the busiest {}. Past 100%, "
        "events merge or are dropped.\n",
        demand.value("mean_events_per_s", 0.0) / 1e6, demand.value("peak_events_per_s", 0.0) / 1e6,
        rounded_text(peak_demand_interval));
}

void print_profile(const Json& profile, std::size_t top) {
    fmt::print("{}: {} and {} cycles. Each event also costs its core {} (nic.event_cycles).\n",
               profile.value("name", ""), counted(profile["events"], "event"), whole(profile["cycles"]),
               whole(profile["event_cycles"]));
    if (profile["events"] == 0) return;
    Table events{{{"event", "count", "instructions", "cycles", "most cycles"}}};
    for (const auto& [name, cost] : profile["by_event"].items()) {
        events.rows.push_back({name, whole(cost["events"]), whole(cost["mean_instructions"]),
                               whole(cost["mean_cycles"]), whole(cost["max_cycles"])});
    }
    fmt::print("\n{}", events.text());
    print_ranking("function", profile["by_function"], top,
                  [](const Json& entry) { return entry.value("function", ""); });
    print_ranking("line", profile["by_line"], top, [](const Json& entry) {
        return fmt::format("{}:{}", fs::path{entry.value("file", "")}.filename().string(),
                           entry.value("line", 0));
    });
    print_capacity(profile);
    const Json& worst = profile["worst"];
    fmt::print("\nThe worst handler took {} cycles: the {} event of flow {} on host {} at {}.\n",
               whole(worst["cycles"]), worst.value("event", ""), worst.value("flow", ""),
               worst.value("host", 0), rounded_text(from_seconds(worst.value("time_s", 0.0))));
    fmt::print("{} of {} lines ran.\n", whole(profile["coverage"]["covered"]),
               whole(profile["coverage"]["lines"]));
}

FirmwareProfile take_profile(const ProfileOptions& options) {
    if (names_recording(options.input)) {
        ScenarioRequest unused = options.request;
        unused.firmware.clear();
        unused.includes.clear();
        unused.defines.clear();
        if (const std::string option = first_option_of(unused); !option.empty())
            say("warning", option + " has no effect, since a recording holds all of its own settings");
        const Recording recording = Recording::read(options.input);
        const std::string source = options.request.firmware.empty() ? recording.firmware_beside(options.input)
                                                                    : options.request.firmware;
        return profile_recording(
            obtain_with_notes(firmware_request(source, options.request, FirmwareRole::reaction_point)),
            recording, options.input, options.flows);
    }
    const Scenario scenario =
        load_with_default_scenario(with_firmware_or_scenario(options.request, options.input));
    say_remarks({&scenario, 1});
    catch_interrupts();
    ProgressBar bar;
    return profile_scenario(scenario, options.flows, [&](Time now, double done) {
        if (bar.is_due()) bar.draw(done, rounded_text(now) + " simulated");
        return !interrupted();
    });
}

int profile_command(const ProfileOptions& options) {
    StagedFolder::check(options.out);
    check_output(options.lcov);
    FirmwareProfile profile = take_profile(options);
    for (const std::string& warning : profile.warnings) say("warning", warning);
    store_profile(profile, options.out);
    Conclusion conclusion;
    conclusion.add_if_moved(options.out, profile.json.value("result", ""));
    conclusion.write_output(options.lcov, profile.coverage);
    if (options.json) {
        fmt::print("{}", to_text(profile.json));
    } else {
        print_profile(profile.json, static_cast<std::size_t>(options.top));
        fmt::print("\nprofile.json, coverage.info and worst.replay are in {}\n",
                   printable(profile.json.value("result", "")));
    }

    using Kind = fabric::Ending::Kind;
    const Kind ending = profile.ending.kind;
    if (ending == Kind::interrupted) conclusion.status = exit_status::interrupted;
    if (ending == Kind::firmware_fault || ending == Kind::stalled) {
        conclusion.add("error", without_replay_hint(profile.ending.message),
                       ending == Kind::stalled ? exit_status::stalled : exit_status::firmware_fault);
    }
    return say_conclusion(conclusion);
}

}  // namespace

void add_firmware_profile_command(const Command& group) {
    group.add(
        "profile", "Cycles by event, function and line; the worst handler; coverage; what N cores sustain",
        profile_command, [](const Command& command, ProfileOptions& options) {
            command
                .option("INPUT", options.input, "",
                        "A scenario, a .replay file, or firmware, which runs its folder's "
                        "scenario.toml or else an 8:1 incast")
                .scenario();
            command.option("--firmware", options.request.firmware, "SOURCE", firmware_help());
            command.option("--scenario", options.request.file, "FILE", "The scenario, when INPUT is firmware")
                .scenario();
            add_flow_option(command, options.flows);
            command.option("--lcov", options.lcov, "FILE", "Also write the line coverage here");
            command.option("--top", options.top, "N", "How many functions and lines to print")
                .within(1, 100000)
                .show_default();
            add_scenario_options(command, options);
        });
}

}  // namespace pcclab
