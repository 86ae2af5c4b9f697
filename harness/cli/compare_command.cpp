// `compare` has four forms: firmware side by side, stored results side by side, firmware against a baseline
// over many seeds, and a ranking on the suite.
#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/experiment_session.hpp"
#include "experiment/compare/baseline_comparison.hpp"
#include "experiment/compare/side_by_side.hpp"
#include "experiment/compare/suite_comparison.hpp"
#include "support/text.hpp"
#include "system/output_file.hpp"
#include "system/places.hpp"

namespace pcclab {
namespace {

constexpr std::size_t most_side_by_side = 16;

struct CompareOptions : ScenarioOptions, LaunchOptions {
    /// Result folders, or scenarios.
    std::vector<std::string> inputs;
    std::vector<std::string> firmware;

    std::string baseline;
    /// The number of seeds is 0 if it is not given.
    int seeds = 0;
    std::vector<std::string> metrics;
    /// The tolerance is in percent.
    double tolerance = 1;
    bool fail_if_worse = false;
    bool robust = false;
    std::string rollout;
    std::string junit;
    std::string markdown;

    bool suite = false;
    /// The limit of --fail-above is in percent, and is negative if it is not given.
    double most_error = -1;
};

/// Calls `compare` with an experiment, and returns its result, which is empty after an interrupt.
template <class Compare>
auto with_experiment(const CompareOptions& options, const std::vector<std::string>& identity,
                     std::size_t planned_runs, const Compare& compare) {
    StagedFolder::check(options.out);
    if (!options.junit.empty() && !options.markdown.empty() &&
        real_place(options.junit) == real_place(options.markdown))
        throw InputError({options.junit}, "--junit and --markdown name the same file", "give each its own");
    check_output(options.junit);
    check_output(options.markdown);
    std::invoke_result_t<Compare, Experiment&> result;
    run_temporary_experiment(options, {"compare", options.out, identity, planned_runs},
                             [&](Experiment& experiment) {
                                 result = compare(experiment);
                                 return result && result->conclusion.status != exit_status::interrupted;
                             });
    return result;
}

int say_interrupted(std::string_view what_is_missing) {
    say("interrupted", fmt::format("there is no {}", what_is_missing));
    return exit_status::interrupted;
}

/// Ends every form of the command, after its tables.
int conclude_comparison(const Json& document, Conclusion conclusion, const CompareOptions& options) {
    const fs::path report = document.value("report", "");
    if (!options.json) fmt::print("\nReport: {}\n", printable(report.string()));
    conclusion.add_if_moved(options.out, report.parent_path());
    return say_conclusion(conclusion);
}

int print_side_by_side(const SideBySide& comparison, const CompareOptions& options) {
    if (options.json) {
        fmt::print("{}", to_text(comparison.document));
    } else {
        print_runs(comparison.runs);
    }
    return conclude_comparison(comparison.document, comparison.conclusion, options);
}

int print_tables(const TableReport& tables, const Json& document, Conclusion conclusion,
                 const CompareOptions& options) {
    conclusion.write_output(options.markdown, tables.markdown());
    fmt::print("{}", options.json ? to_text(document) : tables.text());
    return conclude_comparison(document, conclusion, options);
}

int compare_with_baseline(const CompareOptions& options) {
    const BaselineComparison comparison{{.base = options.request,
                                         .files = options.inputs,
                                         .suite = options.suite,
                                         .baseline = options.baseline,
                                         .firmware = options.firmware,
                                         .seeds = static_cast<std::size_t>(options.seeds),
                                         .metrics = options.metrics,
                                         .tolerance = options.tolerance,
                                         .robust = options.robust,
                                         .fail_if_worse = options.fail_if_worse,
                                         .rollout = options.rollout},
                                        say_remarks};
    std::optional<BaselineResult> result =
        with_experiment(options, comparison.identity(), comparison.planned_runs(),
                        [&](Experiment& runner) { return comparison.run(runner, options.out); });
    if (!result) return say_interrupted("verdict");
    result->conclusion.write_output(options.junit, result->verdicts.junit());
    return print_tables(result->verdicts.tables(), result->document, result->conclusion, options);
}

int compare_on_suite(const CompareOptions& options) {
    if (!options.inputs.empty() || !options.request.workload.empty() || options.fail_if_worse ||
        options.robust || !options.junit.empty() || !options.metrics.empty()) {
        throw InputError(
            {"--suite"}, "the suite's ranking has its own scenarios and figures, and gives no verdict",
            "write `pcclab compare --suite --firmware A --firmware B`, or add --baseline for verdicts");
    }
    const SuiteComparison comparison{options.request, options.firmware,
                                     static_cast<std::size_t>(options.seeds), say_remarks};
    const std::optional<SuiteResult> result =
        with_experiment(options, comparison.identity(), comparison.planned_runs(),
                        [&](Experiment& runner) { return comparison.run(runner, options.out); });
    if (!result) return say_interrupted("ranking");
    return print_tables(result->tables, result->document, result->conclusion, options);
}

constexpr std::string_view side_by_side_usage =
    "write `pcclab compare FILE --firmware A --firmware B`, or `pcclab compare RESULT RESULT`";

int compare_stored(const CompareOptions& options) {
    const auto refuse_if = [](bool is_given, std::string_view names) {
        if (!is_given) return;
        throw InputError({}, fmt::format("results have already run, so {} cannot change them", names),
                         side_by_side_usage);
    };
    refuse_if(!options.request.settings.empty() || !options.request.seed.empty(), "--set and --seed");
    const std::string other = first_option_of(options.request);
    refuse_if(!other.empty(), other);
    refuse_if(options.place != "local" || options.jobs != 0 || !options.sbatch.empty(),
              "--on, --jobs and --sbatch");
    const auto most_error = options.most_error >= 0 ? std::optional{options.most_error} : std::nullopt;
    return print_side_by_side(compare_results(options.inputs, most_error, options.out), options);
}

int compare_side_by_side(const CompareOptions& options) {
    if (options.firmware.size() < 2 || options.inputs.size() > 1) {
        throw InputError({},
                         "a comparison needs one scenario and two or more firmware, or two or more results",
                         side_by_side_usage);
    }
    ScenarioRequest request = options.request;
    if (!options.inputs.empty()) request.file = options.inputs[0];
    const FirmwareScenarios candidates{request, options.firmware};
    say_remarks(candidates.scenarios);
    const std::optional<SideBySide> result = with_experiment(
        options, comparison_identity(request, {}, options.firmware), candidates.scenarios.size(),
        [&](Experiment& runner) { return compare_firmware(candidates, runner, options.out); });
    return result ? print_side_by_side(*result, options) : say_interrupted("comparison");
}

int compare_command(const CompareOptions& options) {
    if (std::max(options.inputs.size(), options.firmware.size()) > most_side_by_side) {
        throw InputError({}, "there are too many runs to set side by side",
                         fmt::format("keep to {}", most_side_by_side));
    }
    if (options.most_error >= 0 &&
        (options.inputs.size() != 2 || !options.firmware.empty() || !options.baseline.empty())) {
        throw no_prediction_error();
    }
    if (options.suite && options.baseline.empty()) return compare_on_suite(options);
    if (!options.baseline.empty() || options.seeds != 0 || options.fail_if_worse || options.robust ||
        !options.metrics.empty() || !options.junit.empty() || !options.markdown.empty()) {
        return compare_with_baseline(options);
    }
    return options.firmware.empty() && options.inputs.size() > 1 ? compare_stored(options)
                                                                 : compare_side_by_side(options);
}

}  // namespace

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
            command.option("--rollout", options.rollout, "SHARE",
                           "Run each --firmware on only this share of the hosts, such as 50%; the others "
                           "keep the baseline");
            command.option("--junit", options.junit, "FILE", "Also write the verdicts as JUnit XML");
            command.option("--markdown", options.markdown, "FILE", "Also write the tables as Markdown");
            command.flag("--suite", options.suite,
                         "Rank the firmware, by default all that is built in, on the suite's scenarios. With "
                         "--baseline, give verdicts on them");
            command.only_with({"--tolerance", "--rollout"}, {"--baseline"});
            add_scenario_options(command, options);
            add_launch_options(command, options);
        });
}

}  // namespace pcclab
