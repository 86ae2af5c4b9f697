#include "validation/validation.hpp"

#include <fmt/core.h>

#include <cmath>

#include "results/report.hpp"
#include "results/staged_folder.hpp"
#include "results/summary.hpp"
#include "support/text.hpp"
#include "system/embedded.hpp"
#include "system/process.hpp"
#include "validation/expected_verdicts.hpp"

namespace pcclab::validation {
namespace {

constexpr auto axis_names = std::to_array<Named<Plot::Axis>>({
    {Plot::Axis::microseconds, "microseconds"},
    {Plot::Axis::bytes, "bytes"},
    {Plot::Axis::count, "count"},
});

std::vector<Check> chosen_checks(const fs::path& traces, const ValidationRequest& request) {
    std::vector<Check> checks;
    std::vector<std::string> names;
    for (const auto group : {ns3_checks, fluid_checks, start_checks, incast_checks, collective_checks,
                             training_checks, topology_checks, fault_checks, nccl_checks, nic_checks,
                             hybrid_checks, inference_checks, uet_checks}) {
        for (Check& check : group(traces)) {
            names.push_back(check.name);
            if (check.name.find(request.only) != std::string::npos && (check.quick || !request.quick)) {
                checks.push_back(std::move(check));
            }
        }
    }
    if (checks.empty()) {
        throw InputError({"--only"},
                         "no check that would run has " + in_quotes(request.only) + " in its name",
                         suggest(request.only, names));
    }
    return checks;
}

RunFigures figures_of(const Json& summary, const Json& series) {
    RunFigures run;
    const Json flat = summary.flatten();
    for (const auto& item : flat.items()) {
        if (const auto value = number_at(item.value(), "")) {
            run.figures[join(split(item.key().substr(1), '/'), ".")] = *value;
        }
    }
    const Json& times = series["time_us"];
    for (const Json& panel : series["panels"]) {
        for (const Json& line : panel["lines"]) {
            Curve& curve = run.panels[panel["id"]].emplace_back();
            for (std::size_t i = 0; i < times.size(); ++i) {
                curve.points.push_back({times[i], number_at(line["values"][i], "").value_or(NAN)});
            }
        }
    }
    return run;
}

void add_check(Json& document, const std::string& check, const CheckResult& result,
               const ExpectedVerdicts& expected) {
    for (const auto& [claim, committed] : expected.compare(check, result.claims)) {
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
    for (const Plot& plot : result.plots) {
        Json curves = Json::array();
        for (const Curve& curve : plot.curves) {
            curves.push_back({{"name", curve.name}, {"points", curve.points}});
        }
        document["plots"].push_back({{"check", check},
                                     {"title", plot.title},
                                     {"unit", plot.unit},
                                     {"axis", name_in(axis_names, plot.axis)},
                                     {"curves", curves}});
    }
}

std::string markdown(const Json& claims) {
    const Table table =
        claims_table(claims, {"check", "claim", "reference", "ours", "band", "verdict", "note"});
    std::string text;
    for (const auto& row : table.rows) {
        text += "| " + join(row, " | ") + (text.empty() ? " |\n|---|---|---|---|---|---|---|\n" : " |\n");
    }
    return text;
}

}  // namespace

Validation::Validation(ValidationRequest request) : request_(std::move(request)) {
    compile_each_firmware_once();
    unpack_embedded("traces/", scratch_.path());
    checks_ = chosen_checks(scratch_.path() / "traces", request_);
}

std::vector<std::string> Validation::identity() const {
    std::vector<std::string> words = request_.settings;
    words.push_back(fmt::format("{} {}", request_.quick, request_.only));
    return words;
}

std::size_t Validation::planned_runs() const {
    std::size_t runs = 0;
    for (const Check& check : checks_) {
        for (const CheckCase& check_case : check.cases) runs += check_case.seeds;
    }
    return runs;
}

/// Adds the case's runs to `runs`, seed by seed.
void Validation::prepare(const CheckCase& check_case, const Experiment& experiment,
                         std::vector<ExperimentRun>& runs) const {
    ScenarioRequest request = check_case.request;
    request.settings.insert(request.settings.end(), request_.settings.begin(), request_.settings.end());
    request.shares_parameters = !request_.settings.empty();
    for (std::size_t seed = 0; seed < check_case.seeds && !interrupted(); ++seed) {
        const Scenario scenario = load_scenario(request);
        runs.push_back(experiment.prepare(scenario, ResultDetail::series));
        request.seed = std::to_string((scenario.fabric.seed + 1) & INT64_MAX);
    }
}

std::optional<ValidationResult> Validation::run(Experiment& experiment, const fs::path& out) const {
    const ExpectedVerdicts expected;
    std::vector<ExperimentRun> runs;
    for (const Check& check : checks_) {
        for (const CheckCase& check_case : check.cases) prepare(check_case, experiment, runs);
    }
    if (!experiment.run_all(runs)) return std::nullopt;

    Json document{
        {"format", result_format}, {"passed", true}, {"claims", Json::array()}, {"plots", Json::array()}};
    auto next = runs.begin();
    for (const Check& check : checks_) {
        std::vector<FiguresBySeed> cases;
        for (const CheckCase& check_case : check.cases) {
            std::vector<RunFigures>& seeds = cases.emplace_back().seeds;
            for (; seeds.size() < check_case.seeds; ++next)
                seeds.push_back(figures_of(next->summary, read_json(experiment.result_of(*next).series())));
        }
        add_check(document, check.name, check.judge(cases), expected);
    }

    StagedFolder folder{out, "validation"};
    folder.write("report.html", build_page("validation.js", document));
    document.erase("plots");
    folder.write("validation.json", to_text(document));
    folder.write("validation.md", markdown(document["claims"]));
    folder.commit();
    return ValidationResult{std::move(document), folder.final_path("report.html")};
}

Table claims_table(const Json& claims, const std::vector<std::string>& columns) {
    Table table{{columns}};
    for (const Json& claim : claims) {
        std::vector<std::string>& row = table.rows.emplace_back();
        for (const std::string& column : columns) row.push_back(claim[column]);
    }
    return table;
}

}  // namespace pcclab::validation
