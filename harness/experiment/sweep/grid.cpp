#include "experiment/sweep/grid.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <exception>
#include <map>
#include <set>

#include "experiment/runner/firmware_in_play.hpp"
#include "results/summary.hpp"
#include "runtime/fault.hpp"
#include "support/text.hpp"
#include "system/process.hpp"

namespace pcclab {
namespace {

/// Loads the scenario under each firmware, with nothing else varied. One that does not load so is left out.
std::vector<Scenario> unvaried(ScenarioRequest request, const std::vector<std::string>& firmware) {
    std::vector<Scenario> scenarios;
    for (const std::string& source : firmware) {
        request.firmware = source;
        try {
            scenarios.push_back(load_scenario(request));
        } catch (const std::runtime_error&) {
            // If the error matters, the grid's own runs will raise it again.
        }
    }
    return scenarios;
}

std::vector<Grid::Axis> axes_of(const GridPlan& plan, ScenarioRequest& base) {
    std::vector<Variation> variations = parse_variations(plan.variations);
    const auto add = [&](Variation variation, const char* option) {
        if (std::ranges::count(variations, variation.key, &Variation::key) != 0) {
            throw InputError({option}, variation.key + " is given by --vary too", "keep one of the two");
        }
        variations.push_back(std::move(variation));
    };
    if (!plan.firmware.empty()) {
        // As a temporary, this draws a false -Wmaybe-uninitialized from GCC 12 at -Og.
        Variation candidates{"firmware.source", {"--firmware"}};
        candidates.values = plan.firmware;
        add(candidates, "--firmware");
    }
    const auto sources = std::ranges::find(variations, "firmware.source", &Variation::key);
    const std::vector<std::string> firmware =
        sources != variations.end() ? sources->values : std::vector{base.firmware};
    base.shares_parameters = firmware.size() > 1;
    const std::vector<Scenario> scenarios = unvaried(base, firmware);
    if (plan.seeds != 0) {
        Variation seeds{"seed", {"--seeds"}};
        const std::uint64_t first = scenarios.empty() ? 1 : scenarios[0].fabric.seed;
        for (std::uint64_t i = 0; i < static_cast<std::uint64_t>(plan.seeds); ++i)
            seeds.values.push_back(std::to_string(first + i));
        add(seeds, "--seeds");
    }

    std::vector<Grid::Axis> axes;
    for (const Variation& variation : variations) {
        const auto knows_it = std::ranges::find_if(
            scenarios, [&](const Scenario& one) { return find_setting(one, variation.key) != nullptr; });
        const Scenario* scenario = knows_it != scenarios.end() ? &*knows_it
                                   : scenarios.empty()         ? nullptr
                                                               : scenarios.data();
        axes.push_back({variation.key, Dimension{variation, scenario}.values()});
    }
    std::ranges::stable_sort(axes, {}, [](const Grid::Axis& axis) {
        return int{axis.key == "seed"} - int{axis.key == "firmware.source"};
    });
    return axes;
}

std::vector<ExperimentRun> combinations(const ScenarioRequest& base, std::span<const Grid::Axis> axes) {
    double count = 1;
    for (const Grid::Axis& axis : axes) count *= static_cast<double>(axis.values.size());
    if (count > most_experiment_runs) {
        throw InputError(
            {}, fmt::format("this grid has {:.0f} runs, and the limit is {}", count, most_experiment_runs),
            "vary less, or let `pcclab tune` search it");
    }
    std::vector<ExperimentRun> runs;
    for (std::size_t index = 0; index < static_cast<std::size_t>(count); ++index) {
        Settings set(axes.size());
        for (std::size_t axis = axes.size(), rest = index; axis-- > 0; rest /= axes[axis].values.size()) {
            set[axis] = {axes[axis].key, axes[axis].values[rest % axes[axis].values.size()]};
        }
        runs.emplace_back(base, std::move(set));
    }
    return runs;
}

/// Loads runs until each value has been seen to work, and hands each scenario to `look`.
void prove_values(std::span<const ExperimentRun> runs, const std::function<void(Scenario)>& look) {
    using Pair = std::pair<std::string, std::string>;
    std::set<Pair> proven;
    std::map<Pair, std::exception_ptr> refusals;
    std::exception_ptr fault;
    bool any_loaded = false;
    for (const ExperimentRun& run : runs) {
        if (std::ranges::all_of(run.set, [&](const Setting& one) {
                return proven.contains({one.key, one.value});
            }))
            continue;
        try {
            look(load_scenario(run.request));
            any_loaded = true;
        } catch (const InputError&) {
            for (const Setting& one : run.set)
                refusals.try_emplace({one.key, one.value}, std::current_exception());
            continue;
        } catch (const cores::FirmwareFault&) {
            fault = std::current_exception();
        }
        for (const Setting& one : run.set) proven.emplace(one.key, one.value);
    }
    for (const auto& [setting, refusal] : refusals) {
        if (!proven.contains(setting)) std::rethrow_exception(refusal);
    }
    if (!any_loaded) std::rethrow_exception(fault);
}

}  // namespace

Grid::Grid(const GridPlan& plan) {
    compile_each_firmware_once();
    ScenarioRequest base = plan.base;
    axes = axes_of(plan, base);
    if (axes.empty())
        throw InputError({}, "nothing is varied", "give --vary KEY=A,B,C, several --firmware, or --seeds N");
    runs = combinations(base, axes);

    std::set<std::string> unproven{plan.metrics.begin(), plan.metrics.end()};
    std::map<std::string, const Limitation*> idle_somewhere;
    std::set<std::string> effective_somewhere;
    prove_values(runs, [&](Scenario scenario) {
        for (const Axis& axis : axes) {
            const Limitation* reason = axis.values.size() > 1 ? why_no_effect(scenario, axis.key) : nullptr;
            if (reason != nullptr) idle_somewhere[axis.key] = reason;
            if (reason == nullptr) effective_somewhere.insert(axis.key);
        }
        check_expectations(scenario);
        std::erase_if(unproven, [&](const std::string& metric) {
            try {
                check_metric(scenario, metric, {});
                return true;
            } catch (const InputError&) {
                return false;
            }
        });
        // One sample for each firmware is enough, and a large fabric's scenario takes much memory.
        const auto has_same_firmware = [&](const Scenario& other) {
            return other.firmware[0]->file().sha256 == scenario.firmware[0]->file().sha256;
        };
        if (std::ranges::none_of(samples, has_same_firmware)) samples.push_back(std::move(scenario));
    });
    for (const std::string& metric : unproven) check_metric(samples[0], metric, {"--metric"});
    check_shared_parameters(runs[0].request, samples, "sweep");
    warn_of_shared_parameters(samples);
    for (const auto& [key, reason] : idle_somewhere) {
        if (!effective_somewhere.contains(key)) throw no_effect_error(key, *reason);
        samples[0].warnings.push_back(fmt::format("{} changes nothing in some of these runs, because {}",
                                                  printable(key), reason->problem));
    }
}

std::vector<std::string> Grid::identity() const {
    std::vector<std::string> words;
    for (const Scenario& sample : samples) words.push_back(run_identity(sample));
    for (const Axis& axis : axes) words.push_back(axis.key + '=' + join(axis.values, ","));
    return words;
}

void Grid::run(Experiment& experiment) {
    for (ExperimentRun& run : runs) {
        if (!interrupted()) experiment.prepare(run);
    }
    experiment.run(runs);
}

void check_metric(Scenario& scenario, const std::string& metric, const Origin& origin) {
    std::vector<Expectation> own =
        std::exchange(scenario.expectations, {{.metric = metric, .origin = origin}});
    try {
        check_expectations(scenario);
    } catch (const InputError&) {
        scenario.expectations = std::move(own);
        throw;
    }
    scenario.expectations = std::move(own);
}

}  // namespace pcclab
