#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "results/report.hpp"
#include "results/staged_folder.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

struct ReportOptions {
    bool json = false;
    std::string folder;
};

int report_command(const ReportOptions& options) {
    const std::string& folder = options.folder;
    std::vector<StoredRun> runs;
    if (fs::exists(fs::path{folder} / "compare.json")) {
        for (const std::string& label : comparison_labels(folder)) {
            runs.emplace_back(StoredRun::load(fs::path{folder} / folder_name(label))).label = label;
        }
    }
    if (runs.empty()) runs.push_back(StoredRun::load(folder));
    const fs::path page = fs::absolute(folder) / "report.html";
    const TemporaryFolder staging{fs::absolute(folder) / ".pcclab-partial-"};
    write_file(staging.path() / "report.html", report_page(runs));
    fs::rename(staging.path() / "report.html", page);
    fmt::print("{}", options.json ? to_text({{"report", page.string()}})
                                  : "Report: " + printable(page.string()) + '\n');
    return exit_status::done;
}

}  // namespace

void add_report_command(const Command& program) {
    program.add("report", "Write a result's report.html again", report_command,
                [](const Command& command, ReportOptions& options) {
                    command.option("RESULT", options.folder, "", "The folder of a run").required();
                });
}

}  // namespace pcclab
