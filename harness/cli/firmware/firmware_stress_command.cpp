#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/console.hpp"
#include "cli/firmware/firmware_tools.hpp"
#include "devtools/stress.hpp"
#include "devtools/trial.hpp"
#include "results/staged_folder.hpp"
#include "results/summary.hpp"
#include "support/text.hpp"
#include "system/process.hpp"
#include "system/shell.hpp"

namespace pcclab {
namespace {

struct StressOptions : ScenarioOptions {
    int trials = 2000;
};

void print_finding(const StressFinding& finding, const std::string& file) {
    constexpr std::size_t shown = 8;
    const Recording& recording = finding.recording;
    fmt::print("{}: {}\n\n", finding.kind, printable(finding.text));
    for (std::size_t i = 0; i < std::min(shown, recording.steps.size()); ++i)
        fmt::print("    {}\n", line_of(recording.steps[i], recording.setup));
    if (recording.steps.size() > shown) fmt::print("    and {} more\n", recording.steps.size() - shown);
    fmt::print("\n  pcclab firmware replay {}\n\n", printable(shell_word(file)));
}

int stress_command(const StressOptions& options) {
    const Scenario scenario = load_with_default_scenario(options.request);
    StagedFolder::check(options.out);
    say_remarks({&scenario, 1});
    const FirmwareChoice& choice = *scenario.firmware[0];
    const fabric::NicSettings& nic = scenario.fabric.nic;
    const auto firmware = choice.started(choice.sample_ports());
    say_firmware_warnings(find_static_warnings(*firmware, nic.cluster.algo_slot));
    for (const cores::Parameter& parameter : choice.algorithm().parameters) {
        if (is_ablation(parameter))
            say("note", parameter.description.name + " is marked as an ablation, so only --set changes it");
    }
    Recording base{
        .firmware = "firmware.elf",
        .setup = {
            firmware->port_rates(), nic.cluster.algo_slot, nic.cluster.instruction_budget, {}, nic.probe}};
    for (const cores::HostCall& call : firmware->calls()) base.steps.push_back(step_of(call, *firmware));

    catch_interrupts();
    const StressResult result = [&] {
        ProgressBar bar;
        return stress(choice.file().image, base, scenario.fabric.seed,
                      static_cast<std::uint64_t>(options.trials), [&](std::uint64_t done) {
                          if (bar.is_due())
                              bar.draw(static_cast<double>(done) / options.trials, counted(done, "trial"));
                          return !interrupted();
                      });
    }();

    Json document{{"format", result_format},        {"name", choice.file().name},
                  {"sha256", choice.file().sha256}, {"seed", scenario.fabric.seed},
                  {"trials", result.trials},        {"events", result.events},
                  {"findings", Json::array()}};
    if (!result.findings.empty() || !options.out.empty()) {
        StagedFolder folder{options.out, choice.file().name + "-stress"};
        std::map<std::string, int> of_kind;
        for (const StressFinding& finding : result.findings) {
            const std::string name = fmt::format("{}-{}.replay", finding.kind, ++of_kind[finding.kind]);
            folder.write(name, finding.recording.text());
            document["findings"].push_back({{"kind", finding.kind},
                                            {"text", finding.text},
                                            {"trial", finding.trial},
                                            {"events", count_events(finding.recording)},
                                            {"replay", folder.final_path(name)}});
            if (!options.json) print_finding(finding, folder.target() / name);
        }
        folder.write(base.firmware, choice.file().image->file);
        folder.write("stress.json", to_text(document));
        folder.commit();
    }
    if (options.json) {
        fmt::print("{}", to_text(document));
    } else {
        fmt::print("{}: {} in {} and {}, from seed {}.\n", choice.file().name,
                   result.findings.empty() ? "nothing found" : counted(result.findings.size(), "finding"),
                   counted(result.trials, "trial"), counted(result.events, "event"), scenario.fabric.seed);
    }
    if (interrupted()) return exit_status::interrupted;
    return result.findings.empty() ? exit_status::done : exit_status::check_failed;
}

}  // namespace

void add_firmware_stress_command(const Command& group) {
    group.add(
        "stress", "Search for events and parameters that fault, starve a flow or break at a timestamp wrap",
        stress_command, [](const Command& command, StressOptions& options) {
            ScenarioRequest& request = options.request;
            command.option("SOURCE,--firmware", request.firmware, "", firmware_help()).required();
            command.option("--seed", request.seed, "N", "Another seed searches elsewhere; by default 1");
            command.option("--trials", options.trials, "N", "How many random runs")
                .within(1, 1'000'000'000)
                .show_default();
            command.option(
                "--set", request.settings, "KEY=VALUE",
                "A parameter to start from, or nic.algo_slot, nic.probe or nic.instruction_budget");
            command.option("--out", options.out, "DIR",
                           "The folder for the replays; by default a new one under results/");
            add_compiler_options(command, request);
        });
}

}  // namespace pcclab
