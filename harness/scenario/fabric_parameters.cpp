#include "scenario/fabric_parameters.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "routing/path.hpp"
#include "scenario/parameters.hpp"
#include "support/text.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {
namespace {

constexpr std::string_view rtt_word = "rtt";
constexpr std::string_view oversubscription_word = "oversubscription";

/// Returns the time in seconds, or nothing if the text is not "[FACTOR] rtt [+ TIME]".
std::optional<double> seconds_of(std::string_view text, Time round_trip) {
    const std::size_t at = text.find(rtt_word);
    const std::string_view before = trim(text.substr(0, at));
    const std::string_view after = trim(text.substr(at + rtt_word.size()));
    const std::optional<double> factor = before.empty() ? 1 : parse_number(before);
    std::optional<Time> extra = Time{};
    if (!after.empty())
        extra = after.starts_with('+') ? parse_quantity<Time>(trim(after.substr(1))) : std::nullopt;
    if (!factor || *factor < 0 || !extra) return std::nullopt;
    return *factor * to_seconds(round_trip) + to_seconds(*extra);
}

/// Returns the hosts' rates over those of the links up from the narrowest tier of switches, and at least 1.
double oversubscription_of(const fabric::Wiring& wiring) {
    std::map<std::uint32_t, double> up_from_tier;
    for (const fabric::Link& link : wiring.topology().links) {
        const std::uint32_t lower = std::min(wiring.tier(link.a), wiring.tier(link.b));
        if (wiring.tier(link.a) != wiring.tier(link.b)) up_from_tier[lower] += link.rate.gbps();
    }
    double ratio = 1;
    for (const auto& [tier, gbps] : up_from_tier)
        ratio = std::max(ratio, up_from_tier.begin()->second / gbps);
    return ratio;
}

}  // namespace

bool follows_fabric(const Value& value) {
    const std::string* text = value.as<std::string>();
    return text != nullptr && (text->find(rtt_word) != std::string::npos || *text == oversubscription_word);
}

std::uint32_t parameter_word_on(Scenario& scenario, const cores::Parameter& parameter, const Value& value,
                                const std::string& name) {
    if (!follows_fabric(value)) return parameter_word(parameter, value, name);
    const std::string& text = *value.as<std::string>();
    if (text == oversubscription_word) {
        constexpr double most = 1000;
        return parameter_word(
            parameter, Value{std::min(most, oversubscription_of(*scenario.wiring)), value.origin}, name);
    }
    const std::string problem = fmt::format("{} is {}", name, in_quotes(text));
    const std::optional<Time> unit = time_unit(parameter);
    if (!unit)
        throw InputError(value.origin, problem,
                         "only a parameter that is tagged as a time can count round trips");
    const Time round_trip = fabric::longest_round_trip(*scenario.routes, scenario.fabric.nic.largest_frame());
    const std::optional<double> seconds = seconds_of(text, round_trip);
    if (!seconds)
        throw InputError(value.origin, problem, R"(write a time such as "20us", "2 rtt" or "rtt + 20us")");

    const double wanted = std::round(*seconds / to_seconds(*unit));
    const double word = std::min<double>(std::max<double>(wanted, parameter.min), parameter.max);
    if (word != wanted) {
        scenario.warnings.push_back(
            fmt::format("{}: {}, which is out of its range where the round trip is {}, so it is held to {}",
                        value.origin.text(), problem, rounded_text(round_trip),
                        parameter_text(parameter, static_cast<std::uint32_t>(word))));
    }
    return parameter_word(parameter, Value{word, value.origin}, name);
}

}  // namespace pcclab
