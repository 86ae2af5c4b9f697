#include "experiment/runner/firmware_in_play.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "scenario/parameter_owners.hpp"
#include "scenario/setting_lookup.hpp"
#include "support/text.hpp"

namespace pcclab {

bool runs_firmware(const Scenario& scenario) {
    return !why_no_firmware(scenario);
}

InputError no_effect_error(std::string_view key, const Limitation& reason) {
    return {
        {printable(key)}, "each value of this key would do the same, because " + reason.problem, reason.cure};
}

void warn_of_shared_parameters(std::span<Scenario> scenarios) {
    std::map<std::string, std::vector<const Scenario*>> takers;
    for (const Scenario& scenario : scenarios) {
        for (const Value& value : find_setting(scenario, "firmware.params")->children) {
            if (value.basis != Value::Basis::given) continue;
            std::vector<const Scenario*>& others = takers[std::string{parameter_prefix} + value.key];
            const auto is_alike = [&](const Scenario* other) {
                return is_same_algorithm(other->firmware[0]->algorithm(), scenario.firmware[0]->algorithm());
            };
            if (std::ranges::none_of(others, is_alike)) others.push_back(&scenario);
        }
    }
    for (const auto& [key, all] : takers) {
        if (all.size() < 2) continue;
        std::vector<std::string> meanings;
        for (const Scenario* scenario : all) {
            meanings.push_back(fmt::format("{} takes it as {}", scenario->firmware[0]->file().name,
                                           in_quotes(find_parameter(*scenario, key)->description.text)));
        }
        scenarios[0].warnings.push_back(fmt::format(
            "{} goes to each firmware that has this name: {}; to keep it to one, give it in a file with that "
            "firmware's source",
            printable(key), join(meanings, ", and ")));
    }
}

InputError no_firmware_error(const Scenario& scenario, const Origin& origin) {
    const auto [problem, cure] = why_no_firmware(scenario).value();
    return {origin, scenario.name + ' ' + problem, cure};
}

}  // namespace pcclab
