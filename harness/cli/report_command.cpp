#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "experiment/stored_report.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

struct ReportOptions {
    bool json = false;
    std::string folder;
};

int report_command(const ReportOptions& options) {
    const fs::path page = rewrite_report(options.folder);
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
