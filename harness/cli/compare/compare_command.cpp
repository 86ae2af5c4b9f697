#include <fmt/core.h>

#include <algorithm>

#include "backend/testbed/testbed_summary.hpp"
#include "cli/batch.hpp"
#include "cli/commands.hpp"
#include "cli/compare/compare_options.hpp"
#include "cli/console.hpp"
#include "experiment/runner/firmware_in_play.hpp"
#include "experiment/runner/trial.hpp"
#include "results/prediction.hpp"
#include "results/report.hpp"
#include "results/staged_folder.hpp"
#include "results/summary.hpp"
#include "results/tables.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

constexpr std::size_t most_runs = 16;

/// Numbers the labels that come more than once.
std::vector<std::string> made_distinct(const std::vector<std::string>& labels) {
    std::vector<std::string> distinct = labels;
    for (std::size_t i = 0; i < labels.size(); ++i) {
        if (std::ranges::count(labels, labels[i]) > 1) distinct[i] += fmt::format("-{}", i + 1);
    }
    return distinct;
}

int finish(std::span<const StoredRun> runs, StagedFolder& folder, bool json) {
    const std::string page = folder.final_path("report.html");
    Json document{{"format", result_format},
                  {"runs", Json::array()},
                  {"differences", differences_json(differences_table(runs))},
                  {"report", page}};
    for (const StoredRun& run : runs) {
        document["runs"].push_back({{"label", run.label}, {"summary", run.summary}});
    }
    if (const auto prediction = Prediction::of(runs)) document["prediction"] = prediction->to_json();
    folder.write("compare.json", to_text(document));
    folder.write("report.html", report_page(runs));
    folder.commit();
    if (json) {
        fmt::print("{}", to_text(document));
    } else {
        print_runs(runs);
        fmt::print("\nReport: {}\n", printable(page));
    }
    return exit_status::done;
}

constexpr std::string_view needs_one_of_each =
    "write `pcclab compare SIMULATED MEASURED`, with results of one scenario, one of them from --backend "
    "verbs";

int judge_prediction(const Prediction& prediction, double most_error) {
    std::fflush(stdout);
    int status = exit_status::done;
    for (const PredictedFigure& figure : prediction.jobs) {
        const std::optional<double> error = figure.error();
        if (error && 100 * std::abs(*error) <= most_error) continue;
        say("failed",
            error ? fmt::format("{} of {} is off by {:+.1f}%, and may be by {}%", figure.metric, figure.job,
                                100 * *error, most_error)
                  : fmt::format("{} of {} is missing from one of the results", figure.metric, figure.job));
        status = exit_status::check_failed;
    }
    return status;
}

int compare_results(const std::vector<std::string>& folders, const CompareOptions& output) {
    std::vector<StoredRun> runs;
    std::vector<std::string> labels;
    for (const std::string& folder : folders) {
        labels.push_back(runs.emplace_back(StoredRun::load(folder)).label);
        if (!output.out.empty() &&
            !fs::relative(folder, fs::absolute(output.out)).string().starts_with("..")) {
            throw InputError({output.out}, "writing the comparison here would replace " + in_quotes(folder),
                             "give --out another folder");
        }
    }
    // Runs of one firmware go by their folders' names.
    if (made_distinct(labels) != labels) {
        std::ranges::transform(folders, labels.begin(), [](const std::string& folder) {
            return printable(fs::canonical(folder).filename().string());
        });
    }
    labels = made_distinct(labels);
    for (std::size_t i = 0; i < runs.size(); ++i) runs[i].label = labels[i];
    const std::optional<Prediction> prediction = Prediction::of(runs);
    const bool judges = output.most_error >= 0;
    if (judges && (!prediction || !prediction->mismatch.empty())) {
        throw InputError({"--fail-above"},
                         prediction ? prediction->mismatch : "there is no prediction to judge",
                         needs_one_of_each);
    }
    if (prediction && !prediction->mismatch.empty())
        say("note", "no error is given, since " + prediction->mismatch);
    StagedFolder::check(output.out);
    StagedFolder folder{output.out, "compare"};
    finish(runs, folder, output.json);
    return judges ? judge_prediction(*prediction, output.most_error) : exit_status::done;
}

int compare_firmware(ScenarioRequest request, const std::vector<std::string>& firmware,
                     const OutputOptions& output) {
    const auto loaded = load_for_each(std::move(request), firmware);
    const std::vector<Scenario>& scenarios = loaded.first;
    const std::vector<std::string>& labels = loaded.second;
    StagedFolder::check(output.out);
    say_remarks(scenarios);

    StagedFolder folder{output.out, scenarios[0].name + "-compare"};
    run_batch(scenarios, [&](std::size_t index, const RunRecord& record) {
        store_run(scenarios[index], record, folder.path() / labels[index]);
    });
    std::vector<StoredRun> runs;
    for (const std::string& label : labels) runs.push_back(adopt_run(folder, label));
    finish(runs, folder, output.json);
    return conclude(runs);
}

int compare_command(const CompareOptions& options) {
    const std::vector<std::string>& inputs = options.inputs;
    const std::vector<std::string>& firmware = options.firmware;
    ScenarioRequest request = options.request;
    constexpr std::string_view usage =
        "write `pcclab compare FILE --firmware A --firmware B`, or `pcclab compare RESULT RESULT`";
    if (std::max(inputs.size(), firmware.size()) > most_runs) {
        throw InputError({}, "there are too many runs to set side by side",
                         fmt::format("keep to {}", most_runs));
    }
    if (options.most_error >= 0 && (inputs.size() != 2 || !firmware.empty() || !options.baseline.empty())) {
        throw InputError({"--fail-above"}, "there is no prediction to judge", needs_one_of_each);
    }
    if (options.suite && options.baseline.empty()) return compare_on_suite(options);
    if (!options.baseline.empty() || options.seeds != 0 || options.fail_if_worse || options.robust ||
        !options.metrics.empty() || !options.junit.empty() || !options.markdown.empty()) {
        return compare_with_baseline(options);
    }
    if (firmware.empty() && inputs.size() > 1) {
        if (!request.settings.empty() || !request.seed.empty()) {
            throw InputError({}, "results have already run, so --set and --seed cannot change them", usage);
        }
        if (!request.fragments.empty()) {
            throw InputError({}, "results have already run, so --with cannot change them", usage);
        }
        return compare_results(inputs, options);
    }
    if (firmware.size() < 2 || inputs.size() > 1) {
        throw InputError(
            {}, "a comparison needs one scenario and two or more firmware, or two or more results", usage);
    }
    if (!inputs.empty()) request.file = inputs[0];
    return compare_firmware(std::move(request), firmware, options);
}

}  // namespace

std::pair<std::vector<Scenario>, std::vector<std::string>> load_for_each(
    ScenarioRequest request, const std::vector<std::string>& firmware) {
    request.shares_parameters = true;
    std::vector<Scenario> scenarios;
    std::vector<std::string> labels;
    for (const std::string& source : firmware) {
        request.firmware = source;
        check_expectations(scenarios.emplace_back(load_scenario(request)));
        const Scenario& scenario = scenarios.back();
        labels.push_back(
            folder_name(scenario.testbed ? controller_name(scenario) : scenario.firmware[0]->file().name));
    }
    if (std::ranges::none_of(scenarios, runs_firmware)) throw no_firmware_error(scenarios[0], {"--firmware"});
    check_shared_parameters(request, scenarios, "comparison");
    return {std::move(scenarios), made_distinct(labels)};
}

StoredRun adopt_run(const StagedFolder& folder, const fs::path& place) {
    StoredRun run = StoredRun::load(folder.path() / place);
    run.label = place.filename();
    run.summary["host"]["result"] = folder.final_path(place);
    folder.write(place / "summary.json", to_text(run.summary));
    return run;
}

void add_compare_command(const Command& program) {
    program.add(
        "compare", "Set runs side by side, in one table and one report", compare_command,
        [](const Command& command, CompareOptions& options) {
            command
                .option("INPUT", options.inputs, "",
                        "One scenario to run under each firmware (with --baseline, one or more), or two "
                        "or more result folders")
                .scenario();
            command.option("--firmware", options.firmware, "SOURCE", firmware_help());
            command.option(
                "--baseline", options.baseline, "SOURCE",
                "Call each figure of each --firmware better or worse than this one's, or within noise");
            command
                .option("--seeds", options.seeds, "N",
                        "How many seeds each runs; by default 10, and 3 for the suite's ranking")
                .within(1, 1000);
            command.option("--metric", options.metrics, "PATH[:lower|:higher]",
                           "A figure of the summary to judge, in place of the usual ones");
            command
                .option("--tolerance", options.tolerance, "PERCENT",
                        "A change must surely be larger than this to count")
                .show_default();
            command.flag("--fail-if-worse", options.fail_if_worse,
                         "End with status 1 if any figure is worse");
            command
                .option("--fail-above", options.most_error, "PERCENT",
                        "Of a simulated and a measured result: end with status 1 if a job's error is larger")
                .at_least(0);
            command.flag("--robust", options.robust,
                         "Repeat it under other values of the NIC settings that are guesses");
            command.option("--junit", options.junit, "FILE", "Also write the verdicts as JUnit XML");
            command.option("--markdown", options.markdown, "FILE", "Also write the tables as Markdown");
            command.flag("--suite", options.suite,
                         "Rank the firmware, by default all that is built in, on the suite's scenarios. With "
                         "--baseline, give verdicts on them");
            add_scenario_options(command, options);
        });
}

}  // namespace pcclab
