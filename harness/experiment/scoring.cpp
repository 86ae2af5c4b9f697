#include "experiment/scoring.hpp"

#include <algorithm>
#include <cmath>

namespace pcclab {
namespace {

/// A share of the start's finished flows, below which completion times no longer compare.
constexpr double least_finished = 0.95;

bool counts_finished_flows_only(const Objective& objective) {
    return objective.metric.find("fct_us") != std::string::npos ||
           objective.metric.find("slowdown") != std::string::npos;
}

}  // namespace

Scorer::Scorer(std::vector<Objective> objectives, std::size_t scenarios, std::span<const Trial> start)
    : objectives_(std::move(objectives)) {
    for (std::size_t scenario = 0; scenario < scenarios; ++scenario) {
        const auto mean_of = [&](const std::string& metric) {
            double sum = 0;
            for (std::size_t i = scenario; i < start.size(); i += scenarios)
                sum += number_at(start[i].summary, metric).value_or(0);
            return sum * static_cast<double>(scenarios) / static_cast<double>(start.size());
        };
        Reference& reference = references_.emplace_back();
        for (const Objective& objective : objectives_) {
            const double scale = std::abs(mean_of(objective.metric));
            reference.scales.push_back(scenarios == 1 || scale == 0 ? 1 : scale);
        }
        if (std::ranges::any_of(objectives_, counts_finished_flows_only))
            reference.flows_finished = mean_of("flows.finished");
    }
}

double Scorer::violation_of(const Trial& trial, const Reference& reference) const {
    double violation = 0;
    for (const Json& line : trial.summary.at("expect")) {
        if (line.at("passed") == true) continue;
        const std::optional<double> value = number_at(line, "value");
        const double limit =
            value < number_at(line, "min") ? *number_at(line, "min") : number_at(line, "max").value_or(0);
        violation += value ? std::abs(*value - limit) / (limit == 0 ? 1 : std::abs(limit)) : 1;
    }
    // Where a run ends by the clock, starving the slow flows would otherwise be the way to short completion
    // times.
    const double missing =
        least_finished * reference.flows_finished - number_at(trial.summary, "flows.finished").value_or(0);
    if (missing > 0 && trial.summary.at("ending") == "duration")
        violation += missing / reference.flows_finished;
    return violation;
}

Score Scorer::score(std::span<const Trial> trials) const {
    Score score{std::vector<double>(objectives_.size())};
    const auto count = static_cast<double>(trials.size());
    for (std::size_t i = 0; i < trials.size(); ++i) {
        const Reference& reference = references_[i % references_.size()];
        if (!trials[i].completed()) return {};
        for (std::size_t k = 0; k < objectives_.size(); ++k) {
            const std::optional<double> value = number_at(trials[i].summary, objectives_[k].metric);
            if (!value) return {};
            score.values[k] += *value / reference.scales[k] / count;
        }
        score.violation += violation_of(trials[i], reference) / count;
    }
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
