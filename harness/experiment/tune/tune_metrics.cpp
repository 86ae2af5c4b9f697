#include "experiment/tune/tune_metrics.hpp"

namespace pcclab {

std::vector<PrometheusMetric> leader_metrics(const TunePlan& plan, const Score& start,
                                             const Candidate& leader) {
    PrometheusMetric objectives{"pcclab_tune_objective",
                                "Each objective, for the start and for the leading candidate."};
    for (const auto& [name, score] : {std::pair{"start", &start}, {"best", &leader.score}}) {
        for (std::size_t k = 0; k < score->values.size(); ++k) {
            objectives.samples.push_back(
                {{{"figure", plan.objectives[k].metric}, {"candidate", name}}, score->values[k]});
        }
    }
    PrometheusMetric positions{"pcclab_tune_setting_ratio",
                               "Where the leading candidate has each setting, from 0 to 1 of its range."};
    for (std::size_t i = 0; i < plan.space.size(); ++i) {
        positions.samples.push_back(
            {{{"key", plan.space[i].key()}},
             leader.set.empty() ? plan.search.start[i] : plan.space[i].position_of(leader.set[i].value)});
    }
    return {objectives,
            positions,
            {"pcclab_tune_within_limits",
             "1 if the leading candidate keeps the scenario's expectations.",
             {{{}, leader.score.feasible() ? 1.0 : 0.0}}}};
}

}  // namespace pcclab
