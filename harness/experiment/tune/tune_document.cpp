#include <algorithm>

#include "backend/testbed/card/settings_export.hpp"
#include "document/toml_text.hpp"
#include "experiment/sweep/broken_limits.hpp"
#include "experiment/tune/nccl_environment.hpp"
#include "experiment/tune/tune_files.hpp"
#include "results/tables.hpp"
#include "support/text.hpp"
#include "system/shell.hpp"

namespace pcclab {
namespace {

/// A smaller change than this is not called an effect.
constexpr double least_effect = 0.01;

Json values_json(const Score& score) {
    return score.measured() ? Json(score.values) : Json{};
}

std::vector<std::string> limits_broken_by(const Candidate& candidate) {
    std::vector<std::string> limits;
    if (!candidate.score.measured() || candidate.score.feasible()) return limits;
    for (const ExperimentRun& run : candidate.runs) {
        for (std::string& limit : broken_limits(run.summary)) {
            if (std::ranges::count(limits, limit) == 0) limits.push_back(std::move(limit));
        }
    }
    if (!candidate.score.suite_failure.empty()) limits.emplace_back("the suite's tolerance");
    // The scorer has only one other rule.
    if (limits.empty()) limits.emplace_back("finishing nearly as many flows as the start");
    return limits;
}

Json candidate_json(const Candidate& candidate) {
    Json json{{"set", settings_json(candidate.set)},
              {"values", values_json(candidate.score)},
              {"within_limits", candidate.score.feasible()},
              {"broken_limits", limits_broken_by(candidate)}};
    const auto failed =
        std::ranges::find_if(candidate.runs, [](const ExperimentRun& run) { return !run.error.empty(); });
    json["error"] = candidate.score.measured() ? Json{} : Json("it lacks a figure");
    if (!json["broken_limits"].empty())
        json["error"] = "it broke the limit of " + plain_text(json["broken_limits"][0]);
    if (!candidate.score.suite_failure.empty()) json["error"] = candidate.score.suite_failure;
    if (failed != candidate.runs.end()) json["error"] = failed->error;
    json["result"] = candidate.runs[0].to_json()["result"];
    return json;
}

Json with_summary(const Candidate& candidate, std::size_t index) {
    Json json = candidate_json(candidate);
    json["candidate"] = index;
    json["summary"] = candidate.runs[0].summary;
    return json;
}

Json check_json(const TunePlan& plan, std::span<const Candidate> candidates) {
    Json json = Json::array();
    for (std::size_t i = 0; i < candidates.size(); ++i) {
        Json& entry = json.emplace_back(candidate_json(candidates[i]));
        entry["name"] = i == 0 ? "start" : i == 1 ? "best" : plan.request.other_firmware[i - 2];
        for (std::size_t seed = 0; seed < candidates[i].by_seed.size(); ++seed) {
            const Score& score = candidates[i].by_seed[seed];
            const Json run = candidates[i].runs[seed * plan.cut.size()].to_json();
            entry["seeds"].push_back({{"seed", run["set"]["seed"]},
                                      {"values", values_json(score)},
                                      {"within_limits", score.feasible()},
                                      {"result", run["result"]}});
        }
    }
    return json;
}

/// Returns how much worse each objective is without one change than the winner is on the same seeds. An
/// effect counts only if it has the same sign on every seed.
Json effect_json(const TunePlan& plan, const Candidate& without, const Candidate& winner) {
    const auto seeds = static_cast<double>(without.by_seed.size());
    std::vector<double> effects(plan.objectives.size());
    std::vector<double> signs(effects.size());
    bool breaks_limits = false;
    for (std::size_t seed = 0; seed < without.by_seed.size(); ++seed) {
        const Score& own = without.by_seed[seed];
        const Score& best = winner.by_seed[seed];
        if (!own.measured() || !best.measured())
            return {{"effects", nullptr}, {"verdict", best.measured() ? "needed" : "unknown"}};
        breaks_limits |= best.feasible() && !own.feasible();
        for (std::size_t k = 0; k < effects.size(); ++k) {
            const double worse = (own.values[k] - best.values[k]) * (plan.objectives[k].maximize ? -1 : 1);
            if (worse == 0) continue;
            effects[k] += worse / std::abs(best.values[k] != 0 ? best.values[k] : own.values[k]) / seeds;
            signs[k] += worse > 0 ? 1 : -1;
        }
    }
    bool helps = false;
    bool hurts = false;
    for (std::size_t k = 0; k < effects.size(); ++k) {
        helps |= signs[k] == seeds && effects[k] >= least_effect;
        hurts |= signs[k] == -seeds && effects[k] <= -least_effect;
    }
    const char* verdict = hurts ? "hurts" : "unclear";
    if (breaks_limits) verdict = "keeps-limits";
    return {{"effects", effects}, {"verdict", helps ? "matters" : verdict}};
}

Json importance_json(const TunePlan& plan, const TuneResult& tuning) {
    Json::array_t entries;
    for (const auto& [key, without] : tuning.reverted) {
        entries.push_back({{"key", key}});
        entries.back().update(effect_json(plan, without, tuning.unseen[1]));
    }
    std::ranges::stable_sort(entries, std::greater{}, [](const Json& entry) {
        return entry["effects"].is_null() ? INFINITY
                                          : std::ranges::max(entry["effects"].get<std::vector<double>>());
    });
    return entries;
}

/// Returns each case's figure, as a mean over the seeds, for the start and the winner.
Json suite_json(const TunePlan& plan, const Candidate& start, const Candidate& winner) {
    Json json = Json::array();
    for (std::size_t scenario = plan.own_scenarios; scenario < plan.cut.size(); ++scenario) {
        const SuiteCase& suite_case = suite_cases()[scenario - plan.own_scenarios];
        const auto mean_of = [&](const Candidate& candidate, std::string_view metric) {
            double total = 0;
            for (std::size_t i = scenario; i < candidate.runs.size(); i += plan.cut.size())
                total += number_at(candidate.runs[i].summary, metric).value_or(NAN);
            return total / static_cast<double>(candidate.by_seed.size());
        };
        json.push_back({{"scenario", suite_case.name},
                        {"metric", suite_case.metric},
                        {"values", {mean_of(start, suite_case.metric), mean_of(winner, suite_case.metric)}},
                        {"paused_s", {mean_of(start, "pfc.paused_s"), mean_of(winner, "pfc.paused_s")}}});
    }
    return json;
}

/// Other firmware brings its own preset, which may change more than the firmware.
Table differences_from_others(const TunePlan& plan, std::span<const Candidate> candidates) {
    std::vector<StoredRun> runs;
    for (std::size_t i = 1; i < candidates.size(); ++i) {
        const ExperimentRun& run = candidates[i].runs[0];
        if (run.summary.is_null()) continue;
        runs.push_back({i == 1 ? "best" : plan.request.other_firmware[i - 2],
                        run.summary,
                        {},
                        to_toml(load_scenario(run.request).resolved)});
    }
    return differences_table(runs);
}

void add_settings_files(Json& json, const TunePlan& plan, const Candidate& winner) {
    ScenarioRequest request = ExperimentRun{plan.whole[0], winner.set}.request;
    const Scenario tuned = load_scenario(request);
    if (plan.own_scenarios == 0) request.file = std::string{"suite/"} + suite_cases()[0].name;
    std::vector<std::string> keys;
    for (const Dimension& dimension : plan.space) keys.push_back(dimension.key());
    const NcclEnvironment nccl = nccl_environment(tuned, keys);
    std::vector<std::string> card_keys = keys;
    std::erase_if(card_keys, is_set_through_nccl);
    NicScripts scripts = nic_scripts(tuned, card_keys);
    scripts.caveats.insert(scripts.caveats.end(), nccl.caveats.begin(), nccl.caveats.end());
    json["command"] = shell_line(run_words(request));
    json["files"] = scripts.files;
    json["files"]["nccl.conf"] = join(nccl.lines, "\n") + '\n';
    json["files"]["tuned.toml"] = scenario_fragment(tuned, keys);
    json["caveats"] = scripts.caveats;
    json["deploy"]["nic"] = scripts.settings.rows;
    json["deploy"]["switch_ecn"] = switch_ecn_settings(tuned).rows;
    json["deploy"]["nccl"] = nccl.lines;
    json["switches"] = switch_changes(load_scenario(plan.whole[0]), tuned).rows;
}

}  // namespace

Json tune_document(const TunePlan& plan, const TuneResult& tuning) {
    std::vector<std::string> names;
    for (std::size_t i = 0; i < plan.scenarios.size(); ++i) {
        if (i < plan.own_scenarios || plan.own_scenarios == 0) names.push_back(plan.scenarios[i].name);
    }
    Json json{{"format", experiment_format},
              {"name", plan.own_scenarios == 0 ? "suite" : join(names, ", ")},
              {"scenarios", names},
              {"method", name_in(search_methods, plan.search.method)},
              {"budget", plan.request.budget},
              {"cut", plan.request.cut}};
    for (const Objective& objective : plan.objectives)
        json["objectives"].push_back({{"metric", objective.metric}, {"maximize", objective.maximize}});
    for (const Dimension& dimension : plan.space) {
        json["space"].push_back({{"key", dimension.key()},
                                 {"range", dimension.text()},
                                 {"start", setting_text(plan.scenarios[0], dimension.key())}});
    }
    const Candidate& winner = tuning.candidates[tuning.best];
    json["start"] = with_summary(tuning.candidates[0], 0);
    json["best"] = winner.score.measured() ? with_summary(winner, tuning.best) : Json{};
    json["front"] = Json::array();
    for (const std::size_t index : tuning.front)
        json["front"].push_back(with_summary(tuning.candidates[index], index));
    json["unseen"] = check_json(plan, tuning.unseen);
    json["whole"] = check_json(plan, tuning.whole);
    json["packets"] = check_json(plan, tuning.packets);
    if (plan.packet_check && !plan.checks_on_packets())
        json["packet_minutes_needed"] = std::llround(std::ceil(plan.packet_check->count()));
    json["importance"] = importance_json(plan, tuning);
    json["suite"] = tuning.unseen.empty() ? suite_json(plan, tuning.candidates[0], winner)
                                          : suite_json(plan, tuning.unseen[0], tuning.unseen[1]);
    json["differences"] = differences_from_others(plan, tuning.unseen).rows;
    if (winner.score.measured()) add_settings_files(json, plan, winner);

    Json candidates = Json::array();
    Json runs = Json::array();
    for (const Candidate& candidate : tuning.candidates) candidates.push_back(candidate_json(candidate));
    for (const std::vector<Candidate>* stage : {&tuning.candidates, &tuning.finalists}) {
        for (const Candidate& candidate : *stage) {
            for (const ExperimentRun& run : candidate.runs) runs.push_back(run.to_json());
        }
    }
    json["candidates"] = std::move(candidates);
    json["runs"] = std::move(runs);
    return json;
}

}  // namespace pcclab
