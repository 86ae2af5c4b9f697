#include "experiment/tune/tune_plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <exception>

#include "experiment/runner/experiment.hpp"
#include "experiment/runner/firmware_in_play.hpp"
#include "experiment/sweep/grid.hpp"
#include "results/summary.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

constexpr std::size_t most_dimensions = 128, most_objectives = 4;

/// Returns the variations, with "firmware.params" spelt out as every parameter that can be written and is not
/// varied by name.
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
void check_value(const TunePlan& plan, std::size_t scenario, std::size_t dimension,
                 const std::string& value) {
    std::exception_ptr refusal;
    for (const int others : {-1, 0, 1}) {
        Settings set = others < 0 ? Settings{} : plan.settings_at(Point(plan.space.size(), others));
        set.push_back({plan.space[dimension].key(), value});
        try {
            load_scenario(ExperimentRun{plan.cut[scenario], plan.settings_for(scenario, set)}.request);
            return;
        } catch (const InputError&) {
            if (!refusal) refusal = std::current_exception();
        }
    }
    std::rethrow_exception(refusal);
}

void check_space(const TunePlan& plan, std::span<const Variation> variations) {
    for (std::size_t scenario = 0; scenario < plan.budgeted_runs(); ++scenario) {
        for (std::size_t i = 0; i < variations.size(); ++i) {
            const Variation& variation = variations[i];
            // A firmware may refuse parts of the range that it declares, and the search steps round those.
            const std::vector<std::string> values =
                !variation.values.empty() ? variation.values
                : !variation.low.empty()  ? std::vector{plan.space[i].value_at(0), plan.space[i].value_at(1)}
                                          : std::vector{setting_text(plan.scenarios[0], variation.key)};
            for (const std::string& value : values) check_value(plan, scenario, i, value);
        }
    }
}

bool is_on_suite_alone(const TuneRequest& request) {
    return request.suite && request.files.empty() && request.base.workload.empty();
}

/// Whether the key means the same on any fabric. An override does not, since it names hosts or tiers.
bool holds_in_suite(std::string_view key) {
    return key.starts_with(parameter_prefix) || key.starts_with("nic.") ||
           (key.starts_with("switch.") && !key.starts_with("switch.override"));
}

/// Returns the request for running the suite with the tuned scenario's firmware, its parameters, and its
/// values of the varied keys.
ScenarioRequest suite_request_beside(const Scenario& own, std::span<const Variation> variations,
                                     const fs::path& folder) {
    const FirmwareChoice& choice = *own.firmware[0];
    ScenarioRequest request{.firmware = folder / "firmware.elf"};
    write_file(request.firmware, choice.file().image->file);
    std::vector<std::string> keys;
    for (const FirmwareChoice::Setting& setting : choice.settings()) {
        // The ELF file has its preset, whose values may follow the fabric.
        if (!setting.origin.source.starts_with("the preset"))
            keys.push_back(std::string{parameter_prefix} +
                           choice.algorithm().parameters[setting.id].description.name);
    }
    for (const Variation& variation : variations) {
        if (holds_in_suite(variation.key) && !variation.key.starts_with(parameter_prefix))
            keys.push_back(variation.key);
    }
    for (const std::string& key : keys) {
        if (const std::string text = setting_text(own, key); !text.empty())
            request.settings.push_back(key + '=' + text);
    }
    return request;
}

void check_firmware_runs(const TunePlan& plan, std::span<const Variation> variations) {
    for (const Scenario& scenario : plan.scenarios) {
        if (!runs_firmware(scenario) && !plan.request.other_firmware.empty())
            throw no_firmware_error(scenario, {"--against"});
        for (const Variation& variation : variations) {
            if (const Limitation* reason = why_unmodelled(scenario, variation.key))
                throw no_effect_error(variation.key, *reason);
        }
    }
}

std::vector<Objective> objectives_of(const TuneRequest& request) {
    std::vector<Objective> objectives;
    for (const std::string& metric : request.minimize) objectives.push_back({metric, false});
    for (const std::string& metric : request.maximize) objectives.push_back({metric, true});
    if (objectives.empty() && is_on_suite_alone(request))
        objectives.push_back({std::string{suite_objective}, true});
    if (objectives.empty() || objectives.size() > most_objectives) {
        throw InputError({}, fmt::format("a tuning takes 1 to {} objectives", most_objectives),
                         "give --minimize METRIC or --maximize METRIC, as in --minimize jobs.0.time_s");
    }
    return objectives;
}

void add_scenario(TunePlan& plan, const ScenarioRequest& base, bool has_objectives) {
    const TuneRequest& request = plan.request;
    plan.whole.push_back(base);
    ScenarioRequest& searched = plan.cut.emplace_back(base);
    std::optional<Scenario> whole;
    if (has_objectives && !request.cut.empty()) {
        searched.settings.insert(searched.settings.end(), request.cut.begin(), request.cut.end());
        whole = load_scenario(base);
    }
    Scenario& scenario = plan.scenarios.emplace_back(load_scenario(searched));
    if (const Scenario& checked = whole ? *whole : scenario; checked.backend->skips_packets) {
        const auto runs = static_cast<double>(2 + request.other_firmware.size());
        plan.packet_check = plan.packet_check.value_or(Minutes{}) + runs * time_on_packets(checked);
    }
    check_expectations(scenario);
    for (const Objective& objective : plan.objectives) {
        if (has_objectives && !(objective.metric == suite_objective && is_on_suite_alone(request)))
            check_metric(scenario, objective.metric, {objective.maximize ? "--maximize" : "--minimize"});
    }
    for (const std::string& other : request.other_firmware) {
        searched.shares_parameters = true;
        load_scenario(ExperimentRun{searched, {{"firmware.source", other}}}.request);
        searched.shares_parameters = false;
    }
}

}  // namespace

TunePlan::TunePlan(TuneRequest given) : request(std::move(given)), objectives(objectives_of(request)) {
    compile_each_firmware_once();
    const auto add_suite = [&](ScenarioRequest base) {
        for (const SuiteCase& suite_case : suite_cases()) {
            base.file = suite_files->of(suite_case);
            add_scenario(*this, base, own_scenarios == 0);
        }
    };
    if (request.suite) suite_files = std::make_unique<SuiteFiles>();
    if (is_on_suite_alone(request)) {
        add_suite(request.base);
    } else {
        for (ScenarioRequest base = request.base;
             const std::string& file : request.files.empty() ? std::vector<std::string>(1) : request.files) {
            base.file = file;
            add_scenario(*this, base, true);
        }
        own_scenarios = scenarios.size();
    }

    const std::vector<Variation> variations = variations_of(request, scenarios[0]);
    check_firmware_runs(*this, variations);
    if (request.suite && own_scenarios != 0)
        add_suite(suite_request_beside(scenarios[0], variations, suite_files->folder()));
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
        if (own_scenarios == 0 && !holds_in_suite(variation.key)) {
            throw InputError(variation.origin, "the suite keeps its own fabrics and jobs",
                             "vary firmware.params, nic or switch keys, or name a scenario of your own");
        }
        search.start.push_back(space.emplace_back(variation, scenarios.data())
                                   .position_of(setting_text(scenarios[0], variation.key)));
    }
    check_space(*this, variations);

    if (const std::size_t each = budgeted_runs() * static_cast<std::size_t>(request.seeds);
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

std::vector<std::string> TunePlan::identity() const {
    std::vector<std::string> words{fmt::format("{} {} {} {}", name_in(search_methods, search.method),
                                               search.batch, search.seed, request.seeds)};
    for (ScenarioRequest searched : std::span{cut}.first(budgeted_runs())) {
        // The suite's files are in a folder with a random name.
        if (own_scenarios == 0) searched.file.clear();
        words.push_back(join(run_words(searched), "\n"));
    }
    for (const Scenario& scenario : scenarios) words.push_back(run_identity(scenario));
    if (request.suite) words.push_back(fmt::format("suite {}", request.suite_tolerance));
    for (const Dimension& dimension : space) words.push_back(dimension.key() + '=' + dimension.text());
    for (const Objective& objective : objectives)
        words.push_back((objective.maximize ? '+' : '-') + objective.metric);
    return words;
}

Settings TunePlan::settings_for(std::size_t scenario, Settings set) const {
    std::erase_if(set, [&](const Setting& one) {
        return scenario >= own_scenarios && one.key != "firmware.source" && !holds_in_suite(one.key);
    });
    return set;
}

Scorer TunePlan::scorer(std::span<const ExperimentRun> start) const {
    return {objectives,
            {own_scenarios, request.suite ? suite_cases() : std::span<const SuiteCase>{},
             request.suite_tolerance / 100},
            start};
}

Settings TunePlan::settings_at(const Point& point) const {
    Settings settings;
    for (std::size_t i = 0; i < space.size(); ++i)
        settings.push_back({space[i].key(), space[i].value_at(point[i])});
    return settings;
}

}  // namespace pcclab
