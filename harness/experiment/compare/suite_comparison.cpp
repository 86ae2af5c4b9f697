#include "experiment/compare/suite_comparison.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "experiment/compare/ranking.hpp"
#include "results/report.hpp"
#include "results/summary.hpp"
#include "results/tables.hpp"
#include "system/process.hpp"

namespace pcclab {
namespace {

constexpr std::size_t default_suite_seeds = 3;

/// Writes a page of plots for each case, and the front page that links to them. `stored` has the first
/// seed's runs, case by case.
void write_pages(const StagedFolder& folder, TableReport front, std::span<const StoredRun> stored,
                 std::uint64_t seed) {
    const std::size_t firmwares = stored.size() / suite_cases().size();
    for (std::size_t i = 0; i < suite_cases().size(); ++i) {
        const std::span<const StoredRun> runs = stored.subspan(i * firmwares, firmwares);
        front.parts.push_back({fmt::format("{}, on seed {}", headline(runs[0]), seed), figures_table(runs), 1,
                               fmt::format("{}/report.html", suite_cases()[i].name)});
        folder.write(front.parts.back().link, report_page(runs, label_folders(runs)));
    }
    folder.write("report.html", front.page());
}

}  // namespace

SuiteComparison::SuiteComparison(ScenarioRequest base, std::vector<std::string> firmware, std::size_t seeds,
                                 const OnLoaded& on_loaded)
    : base_(std::move(base)),
      firmware_(firmware.empty() ? builtin_roce_firmware_names() : std::move(firmware)),
      seeds_(seeds != 0 ? seeds : default_suite_seeds) {
    compile_each_firmware_once();
    for (const SuiteCase& suite_case : suite_cases()) {
        FirmwareScenarios candidates = load(suite_case, base_.seed);
        std::ranges::move(candidates.scenarios, std::back_inserter(first_seed_));
        labels_ = candidates.labels;
    }
    on_loaded(first_seed_);
}

FirmwareScenarios SuiteComparison::load(const SuiteCase& suite_case, const std::string& seed) const {
    ScenarioRequest request = base_;
    request.file = files_.of(suite_case);
    request.seed = seed;
    return {request, firmware_};
}

/// Returns the runs seed by seed, and within a seed in the order of `first_seed_`.
std::vector<ExperimentRun> SuiteComparison::prepare(const Experiment& experiment) const {
    std::vector<ExperimentRun> runs;
    // Only the first seed's runs are plotted, so only they are kept whole.
    for (const Scenario& scenario : first_seed_)
        runs.push_back(experiment.prepare(scenario, ResultDetail::whole, runs.size()));
    for (std::size_t seed = 1; seed < seeds_ && !interrupted(); ++seed) {
        for (const SuiteCase& suite_case : suite_cases()) {
            const FirmwareScenarios candidates =
                load(suite_case, seed_after(first_seed_[0].fabric.seed, seed));
            for (const Scenario& scenario : candidates.scenarios)
                runs.push_back(experiment.prepare(scenario, ResultDetail::summary, runs.size()));
        }
    }
    return runs;
}

std::optional<SuiteResult> SuiteComparison::run(Experiment& experiment, const fs::path& out) const {
    std::vector<ExperimentRun> runs = prepare(experiment);
    if (!experiment.run_all(runs)) return std::nullopt;

    StagedFolder folder{out, "suite"};
    const std::uint64_t first_seed = first_seed_[0].fabric.seed;
    Ranking::Summaries summaries(suite_cases().size(), std::vector<std::vector<Json>>(labels_.size()));
    std::vector<StoredRun> plotted;
    std::vector<StoredRun> all;
    for (std::size_t i = 0; i < runs.size(); ++i) {
        const std::size_t seed = i / first_seed_.size();
        const std::size_t suite_case = i % first_seed_.size() / labels_.size();
        const std::size_t firmware = i % labels_.size();
        const char* const name = suite_cases()[suite_case].name;
        if (seed == 0)
            plotted.push_back(
                copy_result(experiment.result_of(runs[i]), folder, fs::path{name} / labels_[firmware]));
        summaries[suite_case][firmware].push_back(runs[i].summary);
        all.push_back({fmt::format("{} on {} with --seed {}", labels_[firmware], name, first_seed + seed),
                       std::move(runs[i].summary)});
    }

    const Ranking ranking{labels_, summaries};
    const Table differences = differences_table(std::span{plotted}.first(labels_.size()));
    SuiteResult result{ranking.tables(),
                       {{"format", result_format},
                        {"seeds", seeds_},
                        {"ranking", ranking.json()},
                        {"differences", differences_json(differences)},
                        {"report", folder.final_path("report.html")}},
                       conclude(all)};
    if (!differences.rows.empty())
        result.tables.parts.push_back({fmt::format("Settings, on {}", suite_cases()[0].name), differences});
    write_pages(folder, result.tables, plotted, first_seed);
    folder.write("suite.json", to_text(result.document));
    folder.commit();
    return result;
}

}  // namespace pcclab
