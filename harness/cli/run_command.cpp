#include <fmt/core.h>

#include "backend/packet_backend.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "results/report.hpp"
#include "results/staged_folder.hpp"
#include "results/summary.hpp"
#include "support/text.hpp"
#include "system/process.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {
namespace {

RunRecord run_with_progress(const Scenario& scenario) {
    ProgressBar bar;
    return run_packets(scenario, {.progress = [&](Time now, double done) {
                           if (bar.is_due()) bar.draw(done, rounded_text(now) + " simulated");
                           return !interrupted();
                       }});
}

/// The first lines, so that a printf is seen without a flood.
void show_log(const std::string& log) {
    constexpr std::size_t shown = 10;
    const std::vector<std::string> lines = split(log, '\n');
    for (std::size_t i = 0; i + 1 < lines.size() && i < shown; ++i) say("firmware", trim(lines[i]));
    if (lines.size() - 1 > shown) say("firmware", "the rest is in the result's firmware.log");
}

}  // namespace

int run_command(const ScenarioRequest& request, const OutputOptions& output) {
    const Scenario scenario = load_scenario(request);
    check_expectations(scenario);
    StagedFolder::check(output.out);
    say_remarks({&scenario, 1});

    catch_interrupts();
    const RunRecord record = run_with_progress(scenario);
    show_log(record.log);
    const StoredRun run = store_run(scenario, record, output.out);
    if (output.json) {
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
    return conclude({&run, 1});
}

int report_command(const std::string& folder, bool json) {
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
    fmt::print("{}",
               json ? to_text({{"report", page.string()}}) : "Report: " + printable(page.string()) + '\n');
    return exit_status::done;
}

}  // namespace pcclab
