#include "experiment/tune/scoring.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>
#include <cmath>

namespace pcclab {
namespace {

/// Completion times cannot be compared if a run finishes less than this share of the flows that the start
/// did.
constexpr double least_finished = 0.95;

bool is_a_completion_time(const Objective& objective) {
    return objective.metric.find("fct_us") != std::string::npos ||
           objective.metric.find("slowdown") != std::string::npos;
}

}  // namespace

Scorer::Scorer(std::vector<Objective> objectives, ScoredScenarios scenarios,
               std::span<const ExperimentRun> start)
    : objectives_(std::move(objectives)), scenarios_(scenarios) {
    const std::size_t count = scenarios.count();
    for (std::size_t scenario = 0; scenario < count; ++scenario) {
        const auto mean_of = [&](const Objective& objective) {
            double sum = 0;
            for (std::size_t i = scenario; i < start.size(); i += count)
                sum += value_of(start[i], scenario, objective).value_or(0);
            return sum * static_cast<double>(count) / static_cast<double>(start.size());
        };
        Reference& reference = references_.emplace_back();
        for (const Objective& objective : objectives_) {
            const double scale = std::abs(mean_of(objective));
            reference.scales.push_back(scenarios.with_objectives() == 1 || scale == 0 ? 1 : scale);
        }
        if (std::ranges::any_of(objectives_, is_a_completion_time))
            reference.flows_finished = mean_of({"flows.finished"});
    }
    for (std::size_t i = 0; i < start.size(); ++i)
        start_scores_.push_back(suite_scores_of(start[i], i % count));
}

std::optional<double> Scorer::value_of(const ExperimentRun& run, std::size_t scenario,
                                       const Objective& objective) const {
    if (objective.metric != suite_objective) return number_at(run.summary, objective.metric);
    return suite_scores_of(run, scenario).figure;
}

SuiteScores Scorer::suite_scores_of(const ExperimentRun& run, std::size_t scenario) const {
    return scenario < scenarios_.own
               ? SuiteScores{}
               : SuiteScores::of(scenarios_.suite[scenario - scenarios_.own], run.summary);
}

void Scorer::hold_to_suite(std::span<const ExperimentRun> runs, std::size_t first, Score& score) const {
    double worst = 0;
    for (std::size_t i = 0; i < scenarios_.suite.size(); ++i) {
        std::vector<SuiteScores> starts;
        std::vector<SuiteScores> owns;
        for (std::size_t k = scenarios_.own + i; k < runs.size(); k += scenarios_.count()) {
            starts.push_back(start_scores_.at(first + k));
            owns.push_back(suite_scores_of(runs[k], scenarios_.own + i));
        }
        const SuiteScores start = SuiteScores::mean(starts);
        const SuiteScores own = SuiteScores::mean(owns);
        const auto hold = [&](std::string_view what, double before, double after) {
            const double loss = before == 0 ? 0 : 1 - after / before;
            if (loss <= scenarios_.suite_tolerance) return;
            score.violation += loss - scenarios_.suite_tolerance;
            if (loss <= worst) return;
            worst = loss;
            score.suite_failure = fmt::format("suite/{} is {:.0f}% worse than at the start in {}",
                                              scenarios_.suite[i].name, 100 * loss, what);
        };
        hold(scenarios_.suite[i].metric, start.figure, own.figure);
        hold("tail latency", start.tail.value_or(0), own.tail.value_or(0));
        hold("freedom from pauses", start.unpaused, own.unpaused);
    }
}

double Scorer::violation_of(const ExperimentRun& run, const Reference& reference) const {
    double violation = 0;
    for (const Json& line : run.summary.at("expect")) {
        if (line.at("passed") == true) continue;
        const std::optional<double> value = number_at(line, "value");
        const double limit =
            value < number_at(line, "min") ? *number_at(line, "min") : number_at(line, "max").value_or(0);
        violation += value ? std::abs(*value - limit) / (limit == 0 ? 1 : std::abs(limit)) : 1;
    }
    // Where a run ends by the clock, starving the slow flows would otherwise be the way to short completion
    // times.
    const double missing =
        least_finished * reference.flows_finished - number_at(run.summary, "flows.finished").value_or(0);
    if (missing > 0 && run.summary.at("ending") == "duration")
        violation += missing / reference.flows_finished;
    return violation;
}

Score Scorer::score(std::span<const ExperimentRun> runs, std::size_t first) const {
    assert(runs.size() % scenarios_.count() == 0 && "each seed has a run of every scenario");
    Score score{std::vector<double>(objectives_.size())};
    const double count = static_cast<double>(runs.size() * scenarios_.with_objectives()) /
                         static_cast<double>(scenarios_.count());
    for (std::size_t i = 0; i < runs.size(); ++i) {
        const std::size_t scenario = i % scenarios_.count();
        if (scenario >= scenarios_.with_objectives()) continue;
        const Reference& reference = references_[scenario];
        if (!runs[i].completed()) return {};
        for (std::size_t k = 0; k < objectives_.size(); ++k) {
            const std::optional<double> value = value_of(runs[i], scenario, objectives_[k]);
            if (!value) return {};
            score.values[k] += *value / reference.scales[k] / count;
        }
        score.violation += violation_of(runs[i], reference) / count;
    }
    hold_to_suite(runs, first, score);
    return score;
}

Costs Scorer::costs(const Score& score) const {
    // asinh keeps the order of values, and takes any double to within 711 of 0.
    constexpr double infeasible = 1000, failed = 2000;
    if (!score.feasible())
        return Costs(objectives_.size(),
                     score.measured() ? infeasible + std::asinh(score.violation) : failed);
    Costs costs;
    for (std::size_t k = 0; k < objectives_.size(); ++k)
        costs.push_back(std::asinh(objectives_[k].maximize ? -score.values[k] : score.values[k]));
    return costs;
}

}  // namespace pcclab
