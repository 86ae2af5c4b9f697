#include <fmt/core.h>

#include <ctime>
#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "observe/metrics/backfill.hpp"
#include "support/text.hpp"
#include "system/shell.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {
namespace {

struct ExportOptions : BackfillRequest {
    bool json = false;
};

int metrics_command(const ExportOptions& options) {
    const Backfill backfill = write_backfill(options);
    if (options.json) {
        fmt::print("{}", to_text({{"file", options.out},
                                  {"run", backfill.label},
                                  {"stretch", backfill.stretch},
                                  {"start_s", backfill.start_s},
                                  {"end_s", backfill.end_s}}));
    } else {
        fmt::print(
            "Wrote {}. A second stands for {} of the run, which spans {:.1f} s up to Unix time {:.0f}.\n"
            "Load it with: promtool tsdb create-blocks-from openmetrics {} DATA-FOLDER\n",
            printable(options.out), rounded_text(from_seconds(std::min(1e6, 1 / backfill.stretch))),
            backfill.end_s - backfill.start_s, backfill.end_s, printable(shell_word(options.out)));
    }
    return exit_status::done;
}

}  // namespace

void add_metrics_command(const Command& program) {
    program.add(
        "metrics", "Export a finished run as OpenMetrics, for Prometheus's backfill", metrics_command,
        [](const Command& command, ExportOptions& options) {
            options.end_s = static_cast<double>(std::time(nullptr));
            command.option("RESULT", options.result, "", "The folder of a run").required();
            command.option("-o,--out", options.out, "FILE", "Where to write").required();
            command.option("--stretch", options.stretch, "FACTOR",
                           "Seconds for each of the run's; by default, enough for a sample or more a second");
            command.option("--end", options.end_s, "UNIX-TIME", "When the run is to end; by default now");
            command.option("--label", options.label, "TEXT",
                           "The `run` label; by default the scenario's and firmware's names");
        });
}

}  // namespace pcclab
