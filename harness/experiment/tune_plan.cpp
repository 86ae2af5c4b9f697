#include "experiment/tune_plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <exception>

#include "experiment/grid.hpp"
#include "results/summary.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

constexpr std::size_t most_dimensions = 128, most_objectives = 4;

/// With "firmware.params" spelt out as every parameter that can be written and is not varied by name.
std::vector<Variation> variations_of(const TuneRequest& request, const Scenario& scenario) {
    std::vector<Variation> variations = parse_variations(request.variations);
    const auto means_all = [](const Variation& one) {
        return (one.key == "firmware.params" || one.key == "firmware.params.*") && one.values.empty() &&
               one.low.empty();
    };
    if (!variations.empty() && std::erase_if(variations, means_all) == 0) return variations;
    for (const cores::Parameter& parameter : scenario.firmware[0]->algorithm().parameters) {
        const std::string key = std::string{parameter_prefix} + parameter.description.name;
        const auto names_it = [&](const Variation& one) { return equal_ignoring_case(one.key, key); };
        if (parameter.writable && parameter.min < parameter.max &&
            find_parameter(scenario, key) == &parameter && std::ranges::none_of(variations, names_it)) {
            variations.push_back({key, {"--vary " + printable(key)}});
        }
    }
    return variations;
}

/// A value may need another key to move too, as a high kmin needs a high kmax. So it is tried with the others
/// as they are, all low, and all high.
void check_value(const TunePlan& plan, const ScenarioRequest& base, std::size_t dimension,
                 const std::string& value) {
    std::exception_ptr refusal;
    for (const int others : {-1, 0, 1}) {
        Settings set = others < 0 ? Settings{} : plan.settings_at(Point(plan.space.size(), others));
        set.push_back({plan.space[dimension].key(), value});
        try {
            load_scenario(Trial{base, set}.request);
            return;
        } catch (const InputError&) {
            if (!refusal) refusal = std::current_exception();
        }
    }
    std::rethrow_exception(refusal);
}

void check_space(const TunePlan& plan, std::span<const Variation> variations) {
    for (const ScenarioRequest& base : plan.cut) {
        for (std::size_t i = 0; i < variations.size(); ++i) {
            const Variation& variation = variations[i];
            // A firmware may refuse parts of the range that it declares, and the search steps round those.
            const std::vector<std::string> values =
                !variation.values.empty() ? variation.values
                : !variation.low.empty()  ? std::vector{plan.space[i].value_at(0), plan.space[i].value_at(1)}
                                          : std::vector{setting_text(plan.scenarios[0], variation.key)};
            for (const std::string& value : values) check_value(plan, base, i, value);
        }
    }
}

std::vector<Objective> objectives_of(const TuneRequest& request) {
    std::vector<Objective> objectives;
    for (const std::string& metric : request.minimize) objectives.push_back({metric, false});
    for (const std::string& metric : request.maximize) objectives.push_back({metric, true});
    if (objectives.empty() || objectives.size() > most_objectives) {
        throw InputError({}, fmt::format("a tuning takes 1 to {} objectives", most_objectives),
                         "give --minimize METRIC or --maximize METRIC, as in --minimize jobs.0.time_s");
    }
    return objectives;
}

}  // namespace

TunePlan::TunePlan(TuneRequest given) : request(std::move(given)), objectives(objectives_of(request)) {
    for (const std::string& file : request.files.empty() ? std::vector<std::string>(1) : request.files) {
        whole.emplace_back(request.base).file = file;
        ScenarioRequest& searched = cut.emplace_back(whole.back());
        searched.settings.insert(searched.settings.end(), request.cut.begin(), request.cut.end());
        if (!request.cut.empty()) load_scenario(whole.back());
        Scenario& scenario = scenarios.emplace_back(load_scenario(searched));
        check_expectations(scenario);
        for (const Objective& objective : objectives)
            check_metric(scenario, objective.metric, {objective.maximize ? "--maximize" : "--minimize"});
        for (const std::string& rival : request.rivals) {
            searched.shares_parameters = true;
            load_scenario(Trial{searched, {{"firmware.source", rival}}}.request);
            searched.shares_parameters = false;
        }
    }

    const std::vector<Variation> variations = variations_of(request, scenarios[0]);
    if (variations.empty() || variations.size() > most_dimensions) {
        throw InputError({},
                         fmt::format("there are {} keys to vary, and a tuning takes 1 to {}",
                                     variations.size(), most_dimensions),
                         "name them with --vary KEY=LOW..HIGH");
    }
    for (const Variation& variation : variations) {
        if (variation.key == "seed" || variation.key == "firmware.source") {
            throw InputError(variation.origin, "this is not a setting to search",
                             "use --seeds for more seeds, and --against for other firmware");
        }
        search.start.push_back(space.emplace_back(variation, scenarios.data())
                                   .position_of(setting_text(scenarios[0], variation.key)));
    }
    check_space(*this, variations);

    if (const std::size_t each = cut.size() * static_cast<std::size_t>(request.seeds);
        static_cast<std::size_t>(request.budget) < 2 * each) {
        throw InputError({"--budget"},
                         fmt::format("the start and each candidate take {}", counted(each, "run")),
                         fmt::format("allow at least {}", 2 * each));
    }
    using Method = SearchPlan::Method;
    search.method = request.at_random        ? Method::random
                    : objectives.size() == 1 ? Method::cmaes
                                             : Method::nsga2;
    search.objectives = objectives.size();
    search.batch = static_cast<std::size_t>(request.batch);
    search.seed = static_cast<std::uint32_t>(request.search_seed);
}

Settings TunePlan::settings_at(const Point& point) const {
    Settings settings;
    for (std::size_t i = 0; i < space.size(); ++i)
        settings.push_back({space[i].key(), space[i].value_at(point[i])});
    return settings;
}

}  // namespace pcclab
