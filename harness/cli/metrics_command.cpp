#include <fmt/core.h>

#include <ctime>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "observe/metrics/run_metrics.hpp"
#include "results/data_files.hpp"
#include "results/stored_run.hpp"
#include "support/text.hpp"
#include "system/shell.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {
namespace {

struct ExportOptions {
    bool json = false;
    std::string result;
    std::string out;
    std::string label;
    /// 0 chooses.
    double stretch = 0;
    double end = static_cast<double>(std::time(nullptr));
};

int metrics_command(const ExportOptions& options) {
    constexpr double latest_end = 1e11;
    const StoredRun run = StoredRun::load(options.result);
    const Series series = series_from_json(run.series);
    if (series.times.empty())
        throw InputError({options.result}, "this run recorded no time series",
                         "export one that ran for longer");
    const StretchedAxis axis{options.end,
                             options.stretch != 0 ? options.stretch : fitting_stretch(series.times)};
    const double start = axis.end_s - axis.stretch * to_seconds(series.times.back());
    if (!(axis.stretch > 0 && start >= 0 && axis.end_s < latest_end)) {
        throw InputError({}, "this puts the run outside Unix time",
                         "give --stretch a positive factor, and --end a time in seconds since 1970");
    }
    if (fs::exists(options.out) && !fs::is_empty(options.out) &&
        !read_file(options.out).ends_with("# EOF\n")) {
        throw InputError({options.out}, "this exists and is not an OpenMetrics file", "name a new file");
    }
    const std::string label =
        options.label.empty() ? run.summary.value("name", "") + '-' + run.label : options.label;
    write_file(options.out, openmetrics_text(metric_histories(series, Time{}, label), series.times, axis));
    if (options.json) {
        fmt::print("{}", to_text({{"file", options.out},
                                  {"run", label},
                                  {"stretch", axis.stretch},
                                  {"start_s", start},
                                  {"end_s", axis.end_s}}));
    } else {
        fmt::print(
            "Wrote {}. A second stands for {} of the run, which spans {:.1f} s up to Unix time {:.0f}.\n"
            "Load it with: promtool tsdb create-blocks-from openmetrics {} DATA-FOLDER\n",
            printable(options.out), rounded_text(from_seconds(std::min(1e6, 1 / axis.stretch))),
            axis.end_s - start, axis.end_s, printable(shell_word(options.out)));
    }
    return exit_status::done;
}

}  // namespace

void add_metrics_command(const Command& program) {
    program.add(
        "metrics", "Export a finished run as OpenMetrics, for Prometheus's backfill", metrics_command,
        [](const Command& command, ExportOptions& options) {
            command.option("RESULT", options.result, "", "The folder of a run").required();
            command.option("-o,--out", options.out, "FILE", "Where to write").required();
            command.option("--stretch", options.stretch, "FACTOR",
                           "Seconds for each of the run's; by default, enough for a sample or more a second");
            command.option("--end", options.end, "UNIX-TIME", "When the run is to end; by default now");
            command.option("--label", options.label, "TEXT",
                           "The `run` label; by default the scenario's and firmware's names");
        });
}

}  // namespace pcclab
