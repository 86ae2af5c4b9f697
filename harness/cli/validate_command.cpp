#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/batch.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/scenario_options.hpp"
#include "results/data_files.hpp"
#include "results/report.hpp"
#include "results/staged_folder.hpp"
#include "results/summary.hpp"
#include "support/text.hpp"
#include "system/embedded.hpp"
#include "system/process.hpp"
#include "system/table.hpp"
#include "validation/check.hpp"

namespace pcclab {
namespace {

using namespace validation;

constexpr std::array verdict_names{"pass",       "FAILED",         "known miss",
                                   "reproduced", "same direction", "not reproduced"};
constexpr std::array axis_names{"microseconds", "bytes", "count"};

struct ValidateOptions : OutputOptions {
    bool quick = false;
    /// Only the checks with this in their names.
    std::string only;
    /// KEY=VALUE, for every run.
    std::vector<std::string> settings;
};

std::vector<Check> chosen_checks(const fs::path& traces, const ValidateOptions& options) {
    std::vector<Check> checks;
    std::vector<std::string> names;
    for (const auto group : {ns3_checks, fluid_checks, incast_checks, collective_checks, training_checks,
                             topology_checks, fault_checks}) {
        for (Check& check : group(traces)) {
            names.push_back(check.name);
            if (check.name.find(options.only) != std::string::npos && (check.quick || !options.quick)) {
                checks.push_back(std::move(check));
            }
        }
    }
    if (checks.empty()) {
        throw InputError({"--only"},
                         "no check that would run has " + in_quotes(options.only) + " in its name",
                         suggest(options.only, names));
    }
    return checks;
}

Json record_json(const Scenario& scenario, const RunRecord& record) {
    Json summary = summarize(scenario, record);
    std::size_t kilobytes = 0;
    for (const QueueCensus& census : record.queue_census) {
        for (const auto& counts : census.ports) kilobytes = std::max(kilobytes, counts.size() - 1);
    }
    summary[sampled_queue_kb] = kilobytes;
    return {{"figures", summary.flatten()}, {"series", series_json(scenario, record)}};
}

Outcome outcome_of(const Json& json) {
    Outcome outcome;
    for (const auto& item : json["figures"].items()) {
        if (const auto value = number_at(item.value(), "")) {
            outcome.figures[join(split(item.key().substr(1), '/'), ".")] = *value;
        }
    }
    const Json& times = json["series"]["time_us"];
    for (const Json& panel : json["series"]["panels"]) {
        for (const Json& line : panel["lines"]) {
            Curve& curve = outcome.panels[panel["id"]].emplace_back();
            for (std::size_t i = 0; i < times.size(); ++i) {
                curve.points.push_back({times[i], number_at(line["values"][i], "").value_or(NAN)});
            }
        }
    }
    return outcome;
}

void add_judgement(Json& document, const std::string& check, const Judgement& judgement) {
    for (const Claim& claim : judgement.claims) {
        document["claims"].push_back({{"check", check},
                                      {"claim", claim.claim},
                                      {"reference", claim.reference},
                                      {"ours", claim.ours},
                                      {"verdict", verdict_names[static_cast<std::size_t>(claim.verdict)]},
                                      {"note", claim.verdict == Verdict::reproduced ? "" : claim.note}});
        if (claim.verdict == Verdict::fail) document["passed"] = false;
    }
    for (const Plot& plot : judgement.plots) {
        Json curves = Json::array();
        for (const Curve& curve : plot.curves) {
            curves.push_back({{"name", curve.name}, {"points", curve.points}});
        }
        document["plots"].push_back({{"check", check},
                                     {"title", plot.title},
                                     {"unit", plot.unit},
                                     {"axis", axis_names[static_cast<std::size_t>(plot.axis)]},
                                     {"curves", curves}});
    }
}

Table table_of(const Json& claims, const std::vector<std::string>& columns) {
    Table table{{columns}};
    for (const Json& claim : claims) {
        std::vector<std::string>& row = table.rows.emplace_back();
        for (const std::string& column : columns) row.push_back(claim[column]);
    }
    return table;
}

std::string markdown(const Json& claims) {
    const Table table = table_of(claims, {"check", "claim", "reference", "ours", "verdict", "note"});
    std::string text;
    for (const auto& row : table.rows) {
        text += "| " + join(row, " | ") + (text.empty() ? " |\n|---|---|---|---|---|---|\n" : " |\n");
    }
    return text;
}

void print(const Json& document, const fs::path& page) {
    const Table table = table_of(document["claims"], {"check", "claim", "reference", "ours", "verdict"});
    fmt::print("{}\n", table.text(table.rows[0].size()));
    std::map<std::string, int> counts;
    for (const Json& claim : document["claims"]) {
        ++counts[claim["verdict"]];
        if (!claim.value("note", "").empty()) {
            fmt::print("{}, {}: {}\n", claim.value("check", ""), claim.value("claim", ""),
                       claim.value("note", ""));
        }
    }
    std::vector<std::string> tally;
    for (const char* verdict : verdict_names) {
        if (counts.contains(verdict)) tally.push_back(fmt::format("{} {}", counts[verdict], verdict));
    }
    fmt::print("\nValidation {}: {}\nPlots: {}\n", document["passed"] == true ? "passed" : "FAILED",
               join(tally, ", "), printable(page.string()));
}

int validate_command(const ValidateOptions& options) {
    const TemporaryFolder scratch;
    unpack_embedded("traces/", scratch.path());
    const std::vector<Check> checks = chosen_checks(scratch.path() / "traces", options);
    std::vector<Scenario> scenarios;
    for (const Check& check : checks) {
        for (ScenarioRequest request : check.trials) {
            request.settings.insert(request.settings.end(), options.settings.begin(), options.settings.end());
            request.shares_parameters = !options.settings.empty();
            scenarios.push_back(load_scenario(request));
        }
    }
    StagedFolder::check(options.out);

    const auto file_of = [&](std::size_t index) { return scratch.path() / fmt::format("{}.json", index); };
    run_batch(scenarios, [&](std::size_t index, const RunRecord& record) {
        write_file(file_of(index), to_compact_text(record_json(scenarios[index], record)));
    });
    if (interrupted()) return exit_status::interrupted;

    Json document{
        {"format", result_format}, {"passed", true}, {"claims", Json::array()}, {"plots", Json::array()}};
    std::size_t index = 0;
    for (const Check& check : checks) {
        std::vector<Outcome> outcomes;
        while (outcomes.size() < check.trials.size()) {
            outcomes.push_back(outcome_of(read_json(file_of(index++))));
        }
        add_judgement(document, check.name, check.judge(outcomes));
    }

    StagedFolder folder{options.out, "validation"};
    folder.write("report.html", build_page("validation.js", document));
    document.erase("plots");
    folder.write("validation.json", to_text(document));
    folder.write("validation.md", markdown(document["claims"]));
    folder.commit();
    if (options.json) {
        fmt::print("{}", to_text(document));
    } else {
        print(document, folder.final_path("report.html"));
    }
    return document["passed"] == true ? exit_status::done : exit_status::check_failed;
}

}  // namespace

void add_validate_command(const Command& program) {
    program.add("validate", "Check the model against ns-3, the fluid models, and the Barre and ZCube papers",
                validate_command, [](const Command& command, ValidateOptions& options) {
                    command.flag("--quick", options.quick, "Only the checks that take a few seconds");
                    command.option("--only", options.only, "TEXT",
                                   "Only the checks with this in their names, such as ns3 or figure-15");
                    command.option("--set", options.settings, "KEY=VALUE",
                                   "A scenario key for every run, to see what the verdicts rest on");
                    command.option("--out", options.out, "DIR",
                                   "The folder for the table and plots; by default a new one under results/");
                });
}

}  // namespace pcclab
