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
#include "results/statistics.hpp"
#include "results/summary.hpp"
#include "support/text.hpp"
#include "system/embedded.hpp"
#include "system/process.hpp"
#include "system/table.hpp"
#include "validation/commitments.hpp"

namespace pcclab {
namespace {

using namespace validation;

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
    for (const auto group : {ns3_checks, fluid_checks, start_checks, incast_checks, collective_checks,
                             training_checks, topology_checks, fault_checks}) {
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
    std::vector<double> rates;
    for (const FlowRecord& flow : record.flows) rates.push_back(goodput_gbps(flow, record).value_or(0));
    if (!rates.empty()) {
        summary[slowest_flow_gbps] = std::ranges::min(rates);
        summary[fastest_flow_gbps] = std::ranges::max(rates);
    }
    return {{"figures", summary.flatten()}, {"series", series_json(scenario, record)}};
}

RunFigures figures_in(const Json& json) {
    RunFigures outcome;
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

void add_judgement(Json& document, const std::string& check, const Judgement& judgement,
                   const Commitments& commitments) {
    for (const auto& [claim, committed] : commitments.hold(check, judgement.claims)) {
        document["claims"].push_back({{"check", check},
                                      {"claim", claim.claim},
                                      {"reference", claim.reference},
                                      {"ours", claim.ours},
                                      {"value", claim.value},
                                      {"band", committed ? band_text(committed->band) : "none"},
                                      {"committed", committed ? name_of(committed->verdict) : "none"},
                                      {"verdict", name_of(claim.verdict)},
                                      {"note", claim.note}});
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
    const Table table = table_of(claims, {"check", "claim", "reference", "ours", "band", "verdict", "note"});
    std::string text;
    for (const auto& row : table.rows) {
        text += "| " + join(row, " | ") + (text.empty() ? " |\n|---|---|---|---|---|---|---|\n" : " |\n");
    }
    return text;
}

void print(const Json& document, const fs::path& page) {
    const Table table =
        table_of(document["claims"], {"check", "claim", "reference", "ours", "band", "verdict"});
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
    for (const Verdict verdict : all_verdicts()) {
        const std::string name{name_of(verdict)};
        if (counts.contains(name)) tally.push_back(fmt::format("{} {}", counts[name], name));
    }
    fmt::print("\nValidation {}: {}\nPlots: {}\n", document["passed"] == true ? "passed" : "FAILED",
               join(tally, ", "), printable(page.string()));
}

/// Each trial's runs, seed by seed.
std::vector<Scenario> load_runs(const Check& check, const std::vector<std::string>& settings) {
    std::vector<Scenario> scenarios;
    for (auto [request, seeds] : check.trials) {
        request.settings.insert(request.settings.end(), settings.begin(), settings.end());
        request.shares_parameters = !settings.empty();
        for (; seeds > 0; --seeds)
            request.seed =
                std::to_string((scenarios.emplace_back(load_scenario(request)).fabric.seed + 1) & INT64_MAX);
    }
    return scenarios;
}

int validate_command(const ValidateOptions& options) {
    compile_each_firmware_once();
    const TemporaryFolder scratch;
    unpack_embedded("traces/", scratch.path());
    const std::vector<Check> checks = chosen_checks(scratch.path() / "traces", options);
    std::vector<Scenario> scenarios;
    for (const Check& check : checks)
        std::ranges::move(load_runs(check, options.settings), std::back_inserter(scenarios));
    const Commitments commitments;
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
        for (const validation::Trial& trial : check.trials) {
            std::vector<RunFigures>& runs = outcomes.emplace_back().seeds;
            while (runs.size() < trial.seeds) runs.push_back(figures_in(read_json(file_of(index++))));
        }
        add_judgement(document, check.name, check.judge(outcomes), commitments);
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
