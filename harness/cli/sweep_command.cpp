#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/experiment_session.hpp"
#include "experiment/sweep/sweep_files.hpp"
#include "experiment/sweep/sweep_verdict.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

struct SweepOptions : ExperimentOptions {
    GridPlan grid;
};

int sweep_command(const SweepOptions& options) {
    constexpr std::size_t most_rows = 60, usual_columns = 5;
    GridPlan plan = options.grid;
    plan.base = options.request;
    Grid grid{plan};
    say_remarks(grid.samples);

    const std::string& name = grid.samples[0].name;
    ExperimentSession session{options,         "sweep",          name,
                              grid.identity(), grid.runs.size(), wanted_metrics(grid, plan.metrics)};
    grid.run(session.experiment());

    const Json sweep = sweep_document(grid, plan.metrics);
    Table table = sweep_table(sweep, plan.metrics.empty() ? usual_columns : plan.metrics.size());
    const std::size_t left_out = table.rows.size() - std::min(table.rows.size(), most_rows + 1);
    table.rows.resize(table.rows.size() - left_out);
    session.finish(sweep, sweep_csv(sweep), sweep_page(sweep),
                   fmt::format("{}: {}\n\n{}{}\n{}", name, counted(grid.runs.size(), "run"), table.text(),
                               left_out != 0 ? fmt::format("  and {}\n", counted(left_out, "more row")) : "",
                               sweep_verdict_text(sweep, session.experiment().output_folder())));
    const int status = say_conclusion(conclude_sweep(grid));
    hold_metrics(options.metrics);
    return status;
}

}  // namespace

void add_sweep_command(const Command& program) {
    program.add(
        "sweep", "Run every combination of some settings, firmware and seeds", sweep_command,
        [](const Command& command, SweepOptions& options) {
            GridPlan& grid = options.grid;
            command.option("FILE", options.request.file, "", "A TOML scenario or an HPCC configuration")
                .scenario();
            command.option(
                "--vary", grid.variations, "KEY=VALUES",
                "Any scenario key, with a list (1,2,4), whole numbers (1..8) or steps (10us..1ms:5:log)");
            command.option("--firmware", grid.firmware, "SOURCE",
                           firmware_help() + "; give several to sweep them");
            command.option("--seeds", grid.seeds, "N", "Run each combination with this many seeds")
                .within(1, int{most_experiment_runs});
            command.option("--metric", grid.metrics, "METRIC",
                           "A figure of the summary to show first, such as jobs.0.time_s");
            add_experiment_options(command, options);
        });
}

}  // namespace pcclab
