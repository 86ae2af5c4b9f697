#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "experiment/sweep/sweep_files.hpp"
#include "experiment/topology-search/search_files.hpp"
#include "experiment/tune/tune_files.hpp"
#include "results/report.hpp"
#include "results/staged_folder.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

struct ReportOptions {
    bool json = false;
    std::string folder;
};

Json read_experiment(const fs::path& file) {
    Json json = read_json(file);
    if (number_at(json, "format").value_or(INFINITY) <= experiment_format) return json;
    throw InputError(
        {file},
        fmt::format("this pcclab reads formats up to {}, and this file has none of them", experiment_format),
        "use a newer pcclab");
}

std::string page_of(const fs::path& folder) {
    if (fs::exists(folder / "sweep.json")) return sweep_page(read_experiment(folder / "sweep.json"));
    if (fs::exists(folder / "tune.json")) return tune_page(read_experiment(folder / "tune.json"));
    if (fs::exists(folder / "search.json")) return search_page(read_experiment(folder / "search.json"));
    std::vector<StoredRun> runs;
    if (fs::exists(folder / "compare.json")) {
        for (const std::string& label : comparison_labels(folder)) {
            runs.emplace_back(StoredRun::load(folder / folder_name(label))).label = label;
        }
    }
    if (runs.empty()) runs.push_back(StoredRun::load(folder));
    return report_page(runs);
}

int report_command(const ReportOptions& options) {
    const fs::path page = fs::absolute(options.folder) / "report.html";
    replace_file(page, page_of(options.folder));
    fmt::print("{}", options.json ? to_text({{"report", page.string()}})
                                  : "Report: " + printable(page.string()) + '\n');
    return exit_status::done;
}

}  // namespace

void add_report_command(const Command& program) {
    program.add("report", "Write a result's report.html again", report_command,
                [](const Command& command, ReportOptions& options) {
                    command
                        .option("RESULT", options.folder, "",
                                "The folder of a run, a comparison, a sweep, a tuning or a search")
                        .required();
                });
}

}  // namespace pcclab
