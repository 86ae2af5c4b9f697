#include "results/expectations.hpp"

#include <fmt/core.h>

#include "results/figures.hpp"
#include "results/summary.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

std::vector<std::string> metric_names(const Json& summary) {
    std::vector<std::string> names;
    const Json flat = summary.flatten();
    for (const auto& item : flat.items()) {
        if (!item.value().is_string()) names.push_back(join(split(item.key().substr(1), '/'), "."));
    }
    return names;
}

}  // namespace

Json judge_expectations(const Scenario& scenario, const Json& summary) {
    Json verdicts = Json::array();
    for (const Expectation& expectation : scenario.expectations) {
        const std::optional<double> value = number_at(summary, expectation.metric);
        const bool passed =
            value && *value >= expectation.min.value_or(*value) && *value <= expectation.max.value_or(*value);
        verdicts.push_back({{"metric", expectation.metric},
                            {"min", or_null(expectation.min)},
                            {"max", or_null(expectation.max)},
                            {"value", or_null(value)},
                            {"passed", passed}});
    }
    return verdicts;
}

void check_expectations(const Scenario& scenario) {
    if (scenario.expectations.empty()) return;
    const Json blank = blank_summary(scenario);
    for (const Expectation& expectation : scenario.expectations) {
        const Json* value = find_path(blank, expectation.metric);
        if (value != nullptr && !value->is_structured() && !value->is_string()) continue;
        const std::string_view open = scenario.backend->open_figures;
        if (!open.empty() && expectation.metric.starts_with(open)) continue;
        const std::string cure = suggest(expectation.metric, metric_names(blank));
        throw InputError(
            expectation.origin,
            fmt::format("{} is not a figure of the summary", in_quotes(expectation.metric)),
            cure.ends_with('?')
                ? cure
                : "name one that `pcclab run --json` prints, such as flows.fct_us.p99 or jobs.0.time_s");
    }
}

}  // namespace pcclab
