#include "experiment/compare/side_by_side.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "results/prediction.hpp"
#include "results/report.hpp"
#include "results/summary.hpp"
#include "results/tables.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

/// `places` has the path of each run's result, from the comparison's folder.
SideBySide write_comparison(std::vector<StoredRun> runs, const std::vector<std::string>& places,
                            StagedFolder& folder) {
    Json document{{"format", result_format},
                  {"runs", Json::array()},
                  {"differences", differences_json(differences_table(runs))},
                  {"report", folder.final_path("report.html")}};
    for (const StoredRun& run : runs) {
        document["runs"].push_back({{"label", run.label}, {"summary", run.summary}});
    }
    if (const auto prediction = Prediction::of(runs)) document["prediction"] = prediction->to_json();
    folder.write("compare.json", to_text(document));
    folder.write("report.html", report_page(runs, places));
    folder.commit();
    return {std::move(runs), std::move(document)};
}

std::vector<StoredRun> load_results(const std::vector<std::string>& folders, const fs::path& out) {
    std::vector<StoredRun> runs;
    std::vector<std::string> labels;
    for (const std::string& folder : folders) {
        labels.push_back(runs.emplace_back(StoredRun::load(folder)).label);
        if (!out.empty() && !fs::relative(folder, fs::absolute(out)).string().starts_with("..")) {
            throw InputError({out}, "writing the comparison here would replace " + in_quotes(folder),
                             "give --out another folder");
        }
    }
    // Runs of the same firmware are told apart by their folders' names.
    if (made_distinct(labels) != labels) {
        std::ranges::transform(folders, labels.begin(), [](const std::string& folder) {
            return printable(fs::canonical(folder).filename().string());
        });
    }
    labels = made_distinct(labels);
    for (std::size_t i = 0; i < runs.size(); ++i) runs[i].label = labels[i];
    return runs;
}

Conclusion judge_prediction(const Prediction& prediction, double most_error) {
    Conclusion conclusion;
    for (const PredictedFigure& figure : prediction.jobs) {
        const std::optional<double> error = figure.error();
        if (error && 100 * std::abs(*error) <= most_error) continue;
        conclusion.add(
            "failed",
            error ? fmt::format("{} of {} is off by {:+.1f}%, and may be by {}%", figure.metric, figure.job,
                                100 * *error, most_error)
                  : fmt::format("{} of {} is missing from one of the results", figure.metric, figure.job),
            exit_status::check_failed);
    }
    return conclusion;
}

}  // namespace

std::optional<SideBySide> compare_firmware(const FirmwareScenarios& candidates, Experiment& experiment,
                                           const fs::path& out) {
    std::vector<ExperimentRun> runs;
    for (const Scenario& scenario : candidates.scenarios)
        runs.push_back(experiment.prepare(scenario, ResultDetail::whole, runs.size()));
    const bool is_complete = experiment.run_all(runs);

    StagedFolder folder{out, candidates.scenarios[0].name + "-compare", interrupted_if(!is_complete)};
    std::vector<StoredRun> stored;
    for (std::size_t i = 0; i < runs.size(); ++i) {
        const ResultFiles result = experiment.result_of(runs[i]);
        if (fs::exists(result.summary())) stored.push_back(copy_result(result, folder, candidates.labels[i]));
    }
    if (stored.empty()) return std::nullopt;
    const std::vector<std::string> places = label_folders(stored);
    SideBySide comparison = write_comparison(std::move(stored), places, folder);
    comparison.conclusion = conclude(comparison.runs);
    if (!is_complete) comparison.conclusion.status = exit_status::interrupted;
    return comparison;
}

SideBySide compare_results(const std::vector<std::string>& folders, std::optional<double> most_error,
                           const fs::path& out) {
    std::vector<StoredRun> runs = load_results(folders, out);
    const std::optional<Prediction> prediction = Prediction::of(runs);
    if (most_error && !prediction) throw no_prediction_error();
    if (most_error && !prediction->mismatch.empty()) throw no_prediction_error(prediction->mismatch);
    StagedFolder::check(out);
    StagedFolder folder{out, "compare"};
    std::vector<std::string> places;
    for (const std::string& result : folders) places.push_back(fs::proximate(result, folder.final_path()));
    SideBySide comparison = write_comparison(std::move(runs), places, folder);
    if (most_error) comparison.conclusion = judge_prediction(*prediction, *most_error);
    if (prediction && !prediction->mismatch.empty())
        comparison.conclusion.add("note", "no error is given, since " + prediction->mismatch);
    return comparison;
}

InputError no_prediction_error(const std::string& reason) {
    return {
        {"--fail-above"},
        reason,
        "write `pcclab compare SIMULATED MEASURED`, with results of one scenario, one of them from --backend "
        "verbs"};
}

}  // namespace pcclab
