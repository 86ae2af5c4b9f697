#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/experiment_session.hpp"
#include "experiment/tune/tune_files.hpp"
#include "experiment/tune/tune_metrics.hpp"
#include "support/text.hpp"
#include "system/process.hpp"

namespace pcclab {
namespace {

struct TuneOptions : ExperimentOptions {
    TuneRequest tuning;
};

std::string tune_text(const Json& tuning, const fs::path& folder) {
    std::string text =
        fmt::format("{}: {}\n{}", plain_text(tuning.at("name")), tune_verdict(tuning), tune_reasons(tuning));
    for (const auto& [title, table] : tune_tables(tuning))
        text += fmt::format("\n{}\n{}", title,
                            table.text(title == "Settings" || title == "On the suite" ? 2 : 1));
    if (!tuning.contains("files")) return text;
    std::vector<std::string> names;
    for (const auto& file : tuning.at("files").items()) names.push_back(file.key());
    text += fmt::format("\nTo run it:\n  {}\n", plain_text(tuning.at("command")));
    for (const auto& [title, table] : deployment_tables(tuning))
        text += fmt::format("\n{}\n{}", title, table.text());
    return text + fmt::format("\nTo deploy in the job's environment\n{}\nFiles:  {} in {}",
                              tuning.at("files").at("nccl.conf").get<std::string>(), join(names, ", "),
                              folder.string());
}

int tune_command(const TuneOptions& options) {
    TuneRequest request = options.tuning;
    request.base = options.request;
    const TunePlan plan{std::move(request)};
    say_remarks(plan.scenarios);
    if (const Minutes search = time_on_packets(plan.scenarios[0]) * plan.request.budget;
        plan.scenarios[0].backend->runs_every_packet() && search > long_run) {
        say("note", fmt::format("the search takes some {:.0f} minutes on two cores; with --backend hybrid it "
                                "skips what settles or repeats, and checks its winner on packets",
                                search.count()));
    }

    std::vector<std::string> figures;
    for (const Objective& objective : plan.objectives) figures.push_back(objective.metric);
    ExperimentSession session{options,
                              "tune",
                              plan.own_scenarios == 0 ? "suite" : plan.scenarios[0].name,
                              plan.identity(),
                              Tuner::planned_runs(plan),
                              figures};
    std::optional<Score> start;
    const TuneResult tuning = Tuner{
        plan, session.experiment(), [&](const Candidate& leader) {
            if (!start) start = leader.score;
            session.set_metrics(leader_metrics(plan, *start, leader));
        }}.run();

    const Json document = tune_document(plan, tuning);
    write_settings_files(document, plan.scenarios[0], session.experiment());
    session.finish(document, tune_csv(document), tune_page(document),
                   tune_text(document, session.experiment().output_folder()));
    for (const Json& caveat : document.value("caveats", Json::array())) say("note", plain_text(caveat));
    if (interrupted()) return exit_status::interrupted;
    if (!tuning.winner_holds()) say("failed", tune_verdict(document));
    hold_metrics(options.metrics);
    return tuning.winner_holds() ? exit_status::done : exit_status::check_failed;
}

}  // namespace

void add_tune_command(const Command& program) {
    program.add(
        "tune", "Search for the settings that do best", tune_command,
        [](const Command& command, TuneOptions& options) {
            TuneRequest& tuning = options.tuning;
            command
                .option("FILE", tuning.files, "",
                        "One scenario or several, whose [expect] lines are the limits")
                .scenario();
            command.option("--vary", tuning.variations, "KEY[=RANGE]",
                           "Any scenario key, with a range (10us..1ms) or a list (1,2,4). A parameter with "
                           "neither takes the firmware's range. By default, all parameters");
            command.option("--minimize", tuning.minimize, "METRIC",
                           "A figure of the summary; several give a Pareto front");
            command.option("--maximize", tuning.maximize, "METRIC",
                           "The same, for a figure that should be high");
            command.option("--budget", tuning.budget, "RUNS", "For the search; the checks come on top")
                .within(1, int{most_experiment_runs})
                .show_default();
            command.option("--firmware", options.request.firmware, "SOURCE", firmware_help());
            command.option("--against", tuning.other_firmware, "SOURCE",
                           "Other firmware to set beside the winner in the checks");
            command.option("--cut", tuning.cut, "KEY=VALUE",
                           "Search on a smaller job; the winner is then checked without this setting");
            command.option("--seeds", tuning.seeds, "N", "Seeds for each candidate")
                .within(1, 100)
                .show_default();
            command
                .option("--check-seeds", tuning.check_seeds, "N", "Unseen seeds on which to check the winner")
                .within(0, 100)
                .show_default();
            command
                .option("--packet-minutes", tuning.packet_minutes, "MINUTES",
                        "After a search on the hybrid back end, check the winner on packets if that takes "
                        "about this long at most")
                .at_least(0)
                .show_default();
            command.flag("--suite", tuning.suite,
                         "Hold every candidate to the suite too. With no FILE, tune for the suite itself");
            command
                .option("--suite-tolerance", tuning.suite_tolerance, "PERCENT",
                        "How much worse than at the start a case of the suite may become")
                .at_least(0)
                .show_default();
            command.only_with({"--suite-tolerance"}, {"--suite"});
            command.flag("--random", tuning.at_random, "Search at random, as a baseline");
            command
                .option("--batch", tuning.batch, "N",
                        "Candidates that are run side by side; by default 6 to 18")
                .within(1, 1000);
            command.option("--search-seed", tuning.search_seed, "N", "For the search's own choices")
                .within(0, INT32_MAX)
                .show_default();
            add_experiment_options(command, options);
        });
}

}  // namespace pcclab
