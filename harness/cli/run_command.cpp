#include <fmt/core.h>

#include <thread>

#include "backend/testbed/control/testbed_backend.hpp"
#include "backend/testbed/launch/launcher_world.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/core_options.hpp"
#include "cli/firmware_debug_options.hpp"
#include "cli/monitoring.hpp"
#include "cli/scenario_options.hpp"
#include "experiment/runner/mpi_run.hpp"
#include "experiment/runner/resumption.hpp"
#include "experiment/runner/single_run.hpp"
#include "results/staged_folder.hpp"
#include "scenario/keys.hpp"
#include "support/text.hpp"
#include "system/machine.hpp"
#include "system/process.hpp"
#include "system/shell.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {
namespace {

struct RunCommandOptions : ScenarioOptions {
    bool has_tools() const {
        return debug.any() || !monitor.capture.ports.empty() || !waves.request().file.empty();
    }

    WaveOptions waves;
    MonitorOptions monitor;
    DebugOptions debug;
    std::string checkpoint_every;
    std::string resume;
    std::string at;
};

/// Returns the first time at which one of the tools sees anything.
Time watched_from(const RunCommandOptions& options, const Scenario& scenario) {
    const WaveRequest waves = options.waves.request();
    const CaptureOptions& capture = options.monitor.capture;
    return std::min({options.debug.any() ? options.debug.filter.from : never,
                     waves.file.empty() ? never : waves.from,
                     capture.ports.empty() ? never : first_captured_send(capture, scenario)});
}

RunPlan plan_of(const RunCommandOptions& options) {
    RunRequest request{options.request, options.resume, options.at, options.out};
    if (options.has_tools())
        request.watched_from = [&](const Scenario& scenario) { return watched_from(options, scenario); };
    RunPlan plan = plan_run(request);
    check_runnable(plan.scenario, options.debug.any() || !options.waves.request().file.empty());
    return plan;
}

Time checkpoint_interval(const RunCommandOptions& options, const Scenario& scenario) {
    if (options.checkpoint_every.empty()) return never;
    const Origin origin{"--checkpoint-every"};
    if (!scenario.backend->simulates_packets)
        throw InputError(origin, fmt::format("the {} back end keeps no checkpoints", scenario.backend->name),
                         "leave it out");
    if (options.debug.uses_gdb())
        throw InputError(origin, "gdb may change the run, so that it would not be its scenario's",
                         "leave out one of the two");
    return Section::read<Time>(Value{options.checkpoint_every, origin}, "the interval", positive_time);
}

SingleRunOptions run_options_of(const RunCommandOptions& options, const RunPlan& plan) {
    const Time interval = checkpoint_interval(options, plan.scenario);
    const WaveRequest waves = options.waves.request();
    CaptureOptions capture = options.monitor.capture;
    capture.flows = options.debug.flows;
    return {.out = plan.out,
            .tools = {.instruments = {debug_instrument(options.debug)}, .waves = waves},
            .capture = capture,
            .live_file = options.monitor.live_file,
            .keeps_checkpoints = !options.debug.uses_gdb(),
            .checkpoint_every = interval,
            .source = plan.source,
            .note = [](const std::string& text) { say("note", text); }};
}

FinishedRun run_under_bar(const Scenario& scenario, SingleRunOptions options,
                          const std::function<void()>& after_run) {
    ProgressBar bar;
    options.tools.progress = [&](Time now, double done) {
        if (bar.is_due())
            bar.draw(done, rounded_text(now) + (scenario.backend->uses_real_nics ? "" : " simulated"));
        return true;
    };
    return run_and_store(scenario, options, after_run);
}

/// Shows only the first lines, so that a printf in firmware is seen without flooding the terminal.
void show_log(const std::string& log) {
    constexpr std::size_t shown = 10;
    const std::vector<std::string> lines = split(log, '\n');
    for (std::size_t i = 0; i + 1 < lines.size() && i < shown; ++i) say("firmware", trim(lines[i]));
    if (lines.size() - 1 > shown) say("firmware", "the rest is in the result's firmware.log");
}

/// Returns the run from which a branch sets out, if that has a future to compare with.
std::vector<StoredRun> original_of(const RunCommandOptions& options, const RunPlan& plan) {
    if (!plan.is_branch || StagedFolder::is_unfinished(options.resume)) return {};
    std::vector<StoredRun> runs{StoredRun::load(options.resume)};
    runs[0].label = "original";
    return runs;
}

void print_result(const RunCommandOptions& options, std::vector<StoredRun> runs, const StoredRun& run) {
    if (options.json) {
        fmt::print("{}", to_text(run.summary));
        for (const Json& finding : run.summary["findings"]) {
            if (finding["kind"] == "idle" || finding["kind"] == "unmeasured")
                say("note", finding.value("text", ""));
        }
        return;
    }
    runs.push_back(run);
    if (runs.size() > 1) runs.back().label = "branch";
    print_runs(runs);
    fmt::print("\nReport: {}\n",
               printable((fs::path{run.summary["host"].value("result", "")} / "report.html").string()));
}

int run_and_report(const RunCommandOptions& options, const RunPlan& plan, SingleRunOptions run_options,
                   const std::function<void()>& after_run) {
    say_remarks({&plan.scenario, 1});
    ScenarioRequest repeated = options.request;
    if (!options.resume.empty()) repeated.file = options.resume;
    const RepeatCheck repeat{repeated};
    std::vector<StoredRun> original = original_of(options, plan);
    const std::unique_ptr<MetricsServer> server = start_metrics(options.monitor.metrics);
    run_options.metrics = server.get();
    catch_interrupts();
    const auto [record, run, saving, can_resume] = run_under_bar(plan.scenario, run_options, after_run);
    if (const auto difference = repeat.difference(run)) say("note", *difference);
    say_rtl_work(record, run_options.tools.waves);
    show_log(record.log);
    print_result(options, std::move(original), run);
    hold_metrics(options.monitor.metrics);
    Conclusion conclusion = conclude({&run, 1}).add(saving);
    if (can_resume)
        conclusion.add("note",
                       "to go on: " + printable(shell_line({"pcclab", "run", "--resume",
                                                            run.summary["host"].value("result", "")})));
    return say_conclusion(conclusion);
}

void check_shareable(const RunCommandOptions& options, const Scenario& scenario) {
    if (!scenario.backend->runs_every_packet()) {
        throw InputError(
            {"--mpi"},
            fmt::format("only the packet back end shares a run among processes, and this is the {} one",
                        scenario.backend->name),
            "leave out --mpi, or use --backend packet");
    }
    if (options.has_tools() || options.monitor.metrics.address.port >= 0 ||
        !options.monitor.live_file.empty()) {
        throw InputError({"--mpi"},
                         "--gdb, --watch, --record, --waves, --pcap, --live and --metrics-port need the "
                         "whole fabric in one process",
                         "leave them out, and look at the result afterwards with --resume on one process");
    }
}

/// The first process prints and stores the result. A failure in any of them ends them all.
int run_on_mpi(const RunCommandOptions& options) {
    std::unique_ptr<ProcessLink> link = start_mpi();
    const bool is_first = link->rank() == 0;
    std::optional<RunPlan> plan;
    SingleRunOptions run_options;
    const auto failure = prepare_together(*link, [&] {
        plan = plan_of(options);
        check_shareable(options, plan->scenario);
        if (is_first) StagedFolder::check(plan->out);
        run_options = run_options_of(options, *plan);
        return SharedWork{&plan->scenario,
                          {{"--checkpoint-every", exact_text(run_options.checkpoint_every)}}};
    });
    if (failure && is_first) report_error(options.json, *failure);
    if (failure) return is_first ? failure->status : exit_status::done;

    run_options.tools.link = link.get();
    run_options.tools.most_threads =
        std::clamp<std::size_t>(std::thread::hardware_concurrency() / link->count_here(), 1, usable_cores());
    try {
        if (is_first) return run_and_report(options, *plan, run_options, [&] { link.reset(); });
        catch_interrupts();
        run_for_first_process(plan->scenario, run_options);
    } catch (const std::exception&) {
        if (!link) throw;
        const CommandError error = current_error();
        say("error", fmt::format("process {} on {}: {}", link->rank(), machine_name(), error.message));
        link->abort(error.status);
    }
    return exit_status::done;
}

int run_command(const RunCommandOptions& options) {
    if (options.request.is_shared) return run_on_mpi(options);
    const RunPlan plan = plan_of(options);
    const SingleRunOptions run_options = run_options_of(options, plan);
    if (const std::optional<int> status = serve_launched_rank(plan.scenario)) return *status;
    if (const auto world = LauncherWorld::of_this_process();
        world && world->rank == 0 && !plan.scenario.testbed) {
        say("note",
            fmt::format("{} started {} processes, and each makes a whole run by itself. To share one run "
                        "among them, add --mpi",
                        world->launcher, world->size));
    }
    StagedFolder::check(plan.out);
    return run_and_report(options, plan, run_options, [] {});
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
                    command.option("--checkpoint-every", options.checkpoint_every, "TIME",
                                   "Keep checkpoints in the result, this far apart in simulated time; an "
                                   "interrupt always writes one");
                    command.option("--resume", options.resume, "RESULT",
                                   "Go on from the result's last checkpoint; with other firmware, parameters "
                                   "or faults, branch there");
                    command.option(
                        "--at", options.at, "TIME",
                        "Go on from the last checkpoint up to this time of the run, and branch at it");
                    command.flag("--mpi", options.request.is_shared,
                                 "Share the run among the processes that mpirun or srun has started");
                    add_debug_options(command, options.debug);
                    add_wave_options(command, options.waves);
                    add_monitor_options(command, options.monitor);
                });
}

}  // namespace pcclab
