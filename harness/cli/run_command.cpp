#include <fmt/core.h>

#include "backend/testbed/control/testbed_backend.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/core_options.hpp"
#include "cli/firmware_debug_options.hpp"
#include "cli/monitoring.hpp"
#include "cli/scenario_options.hpp"
#include "experiment/runner/single_run.hpp"
#include "results/staged_folder.hpp"
#include "support/text.hpp"
#include "system/process.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {
namespace {

struct RunCommandOptions : ScenarioOptions {
    WaveOptions waves;
    MonitorOptions monitor;
    DebugOptions debug;
};

FinishedRun run_under_bar(const Scenario& scenario, SingleRunOptions options) {
    ProgressBar bar;
    options.tools.progress = [&](Time now, double done) {
        if (bar.is_due())
            bar.draw(done, rounded_text(now) + (scenario.backend->uses_real_nics ? "" : " simulated"));
        return true;
    };
    return run_and_store(scenario, options);
}

/// Shows only the first lines, so that a printf in firmware is seen without flooding the terminal.
void show_log(const std::string& log) {
    constexpr std::size_t shown = 10;
    const std::vector<std::string> lines = split(log, '\n');
    for (std::size_t i = 0; i + 1 < lines.size() && i < shown; ++i) say("firmware", trim(lines[i]));
    if (lines.size() - 1 > shown) say("firmware", "the rest is in the result's firmware.log");
}

int run_command(const RunCommandOptions& options) {
    const WaveRequest waves = options.waves.request();
    const Scenario scenario = load_scenario(options.request);
    check_runnable(scenario, options.debug.any() || !waves.file.empty());
    if (const std::optional<int> status = serve_launched_rank(scenario)) return *status;
    StagedFolder::check(options.out);
    say_remarks({&scenario, 1});
    const RepeatCheck repeat{options.request};

    const std::unique_ptr<MetricsServer> server = start_metrics(options.monitor.metrics);
    CaptureOptions capture = options.monitor.capture;
    capture.flows = options.debug.flows;
    catch_interrupts();
    const auto [record, run, saving] =
        run_under_bar(scenario, {.out = options.out,
                                 .tools = {.instruments = {debug_instrument(options.debug)}, .waves = waves},
                                 .capture = capture,
                                 .metrics = server.get(),
                                 .live_file = options.monitor.live_file});
    if (const auto difference = repeat.difference(run)) say("note", *difference);
    say_rtl_work(record, waves);
    show_log(record.log);
    if (options.json) {
        fmt::print("{}", to_text(run.summary));
        for (const Json& finding : run.summary["findings"]) {
            if (finding["kind"] == "idle" || finding["kind"] == "unmeasured") {
                say("note", finding.value("text", ""));
            }
        }
    } else {
        print_runs({&run, 1});
        fmt::print("\nReport: {}\n",
                   printable((fs::path{run.summary["host"].value("result", "")} / "report.html").string()));
    }
    hold_metrics(options.monitor.metrics);
    return say_conclusion(conclude({&run, 1}).add(saving));
}

}  // namespace

void add_run_command(const Command& program) {
    program.add("run", "Run a scenario, an HPCC configuration, a SimAI workload or a trace", run_command,
                [](const Command& command, RunCommandOptions& options) {
                    command
                        .option("FILE", options.request.file, "",
                                "A TOML or ready scenario, an HPCC configuration, or a result to repeat")
                        .scenario();
                    command.option("--firmware", options.request.firmware, "SOURCE", firmware_help());
                    add_scenario_options(command, options);
                    add_debug_options(command, options.debug);
                    add_wave_options(command, options.waves);
                    add_monitor_options(command, options.monitor);
                });
}

}  // namespace pcclab
