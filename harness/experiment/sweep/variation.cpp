#include "experiment/sweep/variation.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "document/key_paths.hpp"
#include "document/toml_text.hpp"
#include "scenario/parameters.hpp"
#include "support/text.hpp"
#include "units/count_of.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {
namespace {

/// Splits the text at commas, except for those inside quotes, lists and tables.
std::vector<std::string> split_values(std::string_view text) {
    std::vector<std::string> values(1);
    int depth = 0;
    char quote = 0;
    bool is_escaped = false;
    for (const char c : text) {
        if (quote != 0) {
            if (c == quote && !is_escaped) quote = 0;
            is_escaped = !is_escaped && quote == '"' && c == '\\';
        } else if (c == '"' || (c == '\'' && (depth > 0 || trim(values.back()).empty()))) {
            quote = c;
        } else if (c == ',' && depth == 0) {
            values.emplace_back();
            continue;
        } else {
            depth += int{c == '[' || c == '{'} - int{c == ']' || c == '}'};
        }
        values.back() += c;
    }
    for (std::string& value : values) value = std::string{trim(value)};
    return values;
}

void parse_range(Variation& variation, std::string_view text) {
    const std::vector<std::string> parts = split(text, ':');
    const std::size_t dots = parts[0].find("..");
    variation.low = trim(std::string_view{parts[0]}.substr(0, dots));
    variation.high = trim(std::string_view{parts[0]}.substr(dots + 2));
    for (const std::string& part : std::span{parts}.subspan(1)) {
        const double steps = parse_number(part).value_or(0);
        if (part == "log" || part == "linear") {
            variation.logarithmic = part == "log";
        } else if (steps >= 2 && steps <= most_experiment_runs && steps == std::floor(steps)) {
            variation.steps = static_cast<std::size_t>(steps);
        } else {
            throw InputError(
                variation.origin, in_quotes(part) + " is neither a number of steps nor a scale",
                fmt::format("after the range write :2 to :{}, :log or :linear", most_experiment_runs));
        }
    }
}

/// Makes `unit` read and write this kind of quantity. Returns whether both ends of the range are of that
/// kind.
template <class Quantity, class Unit>
bool take_quantity(Unit& unit, const Variation& variation) {
    unit.read = [](const std::string& text) {
        const auto quantity = parse_quantity<Quantity>(text);
        return quantity ? std::optional{count_of(*quantity)} : std::nullopt;
    };
    unit.write = [](double amount) { return exact_text(Quantity{static_cast<std::int64_t>(amount)}); };
    return unit.read(variation.low) && unit.read(variation.high);
}

std::vector<std::string> parameter_keys(const Scenario* scenario) {
    std::vector<std::string> keys;
    if (scenario == nullptr) return keys;
    for (const cores::Parameter& parameter : scenario->firmware[0]->algorithm().parameters)
        keys.push_back(std::string{parameter_prefix} + parameter.description.name);
    return keys;
}

/// Returns the keys whose values a variation replaces. A table is merged, so it stands for its members.
std::vector<std::string> replaced_keys(const Variation& variation) {
    std::vector<std::string> keys;
    if (variation.values.empty()) keys.push_back(variation.key);
    for (const std::string& text : variation.values) {
        if (!text.starts_with('{')) {
            if (std::ranges::count(keys, variation.key) == 0) keys.push_back(variation.key);
            continue;
        }
        visit_keys(parse_option_value(text, variation.origin),
                   [&](const std::string& key, const Value& value) {
                       const bool is_table = value.as<Value::Table>() != nullptr;
                       if (!is_table) keys.push_back(variation.key + '.' + key);
                       return is_table;
                   });
    }
    return keys;
}

/// Gives a key one spelling. A list of one table needs no index, and a parameter's name has no case.
std::string canonical_key(const std::string& key) {
    std::string text = upper_case(key);
    std::erase(text, '"');
    for (std::size_t index = 0; (index = text.find(".0.")) != std::string::npos;) text.erase(index, 2);
    return text;
}

void check_not_hidden(const Variation& earlier, const Variation& later) {
    const std::vector<std::string> replaced = replaced_keys(later);
    for (const std::string& key : replaced_keys(earlier)) {
        const auto hides_it = [own = canonical_key(key)](const std::string& other) {
            return key_matches(own, canonical_key(other));
        };
        if (std::ranges::none_of(replaced, hides_it)) continue;
        throw InputError(later.origin,
                         fmt::format("this replaces {}, which an earlier --vary sets", in_quotes(key)),
                         "vary that key in one place, and after any list that holds it");
    }
}

}  // namespace

Variation Variation::parse(const std::string& text) {
    const std::size_t equals = text.find('=');
    Variation variation{std::string{trim(std::string_view{text}.substr(0, equals))},
                        {"--vary " + printable(text)}};
    if (variation.key == "firmware") variation.key = "firmware.source";
    if (equals == std::string::npos && variation.key.starts_with("firmware.params")) return variation;
    if (equals == std::string::npos || variation.key.empty()) {
        throw InputError(variation.origin, "this gives no key and values",
                         "write KEY=A,B,C or KEY=LOW..HIGH, as in nic.cores=1,2,4");
    }
    const std::string_view right = trim(std::string_view{text}.substr(equals + 1));
    const std::vector<std::string> values = split_values(right);
    // A path may have two dots too.
    if (values.size() == 1 && right.find("..") < right.find(':') &&
        right.find("../") == std::string_view::npos && right.find_first_of("0123456789.-+") == 0) {
        parse_range(variation, right);
        if (!variation.low.empty() && !variation.high.empty()) return variation;
        throw InputError(variation.origin, "this range lacks an end", "write LOW..HIGH");
    }
    if (std::ranges::count(values, "") != 0)
        throw InputError(variation.origin, "a value is missing", "write KEY=A,B,C");
    variation.values = values;
    return variation;
}

std::vector<Variation> parse_variations(const std::vector<std::string>& texts) {
    std::vector<Variation> variations;
    for (const std::string& text : texts) {
        Variation variation = Variation::parse(text);
        if (std::ranges::any_of(variations, [&](const Variation& other) {
                return equal_ignoring_case(other.key, variation.key);
            })) {
            throw InputError(variation.origin, in_quotes(variation.key) + " is varied twice",
                             "give all its values in one place");
        }
        // In a tuning, `firmware.params` without values stands for the parameters that are not named.
        if (!variation.values.empty() || !variation.low.empty()) {
            for (const Variation& earlier : variations) check_not_hidden(earlier, variation);
        }
        variations.push_back(std::move(variation));
    }
    return variations;
}

Dimension::Unit Dimension::unit_of(const Variation& variation, const Scenario* scenario) {
    if (const cores::Parameter* found =
            scenario != nullptr ? find_parameter(*scenario, variation.key) : nullptr) {
        return {[parameter = *found, variation](const std::string& text) {
                    return parameter_word(parameter, parse_option_value(text, variation.origin),
                                          variation.key);
                },
                [parameter = *found](double word) {
                    return parameter_text(parameter, static_cast<std::uint32_t>(word));
                }};
    }
    Unit unit{parse_number, [](double amount) { return fmt::format("{:.15g}", amount); }};
    const Value* now = scenario != nullptr ? find_setting(*scenario, variation.key) : nullptr;
    const bool is_size =
        now != nullptr && now->as<std::string>() != nullptr && parse_quantity<Bytes>(*now->as<std::string>());
    if (!is_size && unit.read(variation.low) && unit.read(variation.high)) {
        unit.whole = (variation.low + variation.high).find_first_of(".eE") == std::string::npos &&
                     (now == nullptr || now->as<double>() == nullptr);
        return unit;
    }
    if (take_quantity<Time>(unit, variation) || take_quantity<Bytes>(unit, variation) ||
        take_quantity<Rate>(unit, variation) || take_quantity<Frequency>(unit, variation)) {
        return unit;
    }
    throw InputError(variation.origin, "the ends of this range are not numbers of one kind",
                     "write one such as 1..8, 10us..1ms or 50KB..2MB");
}

Dimension::Dimension(const Variation& variation, const Scenario* scenario)
    : key_(variation.key), origin_(variation.origin), values_(variation.values) {
    if (!values_.empty()) {
        for (const std::string& value : values_) {
            if (std::ranges::count(values_, value) > 1)
                throw InputError(origin_, in_quotes(value) + " is listed twice", "list each value once");
        }
        return;
    }
    const cores::Parameter* parameter = scenario != nullptr ? find_parameter(*scenario, key_) : nullptr;
    if (parameter == nullptr && variation.low.empty())
        throw InputError(origin_, "the firmware declares no such parameter",
                         suggest(key_, parameter_keys(scenario)));
    unit_ = unit_of(variation, scenario);
    low_ = variation.low.empty() ? parameter->min : unit_.read(variation.low).value();
    high_ = variation.low.empty() ? parameter->max : unit_.read(variation.high).value();
    if (constexpr double largest = 1e15; std::max(-low_, high_) >= largest) {
        throw InputError(origin_, "an end of this range is too large to step from exactly",
                         "list the values instead");
    }
    if (low_ >= high_)
        throw InputError(origin_, "this range is empty", "write LOW..HIGH with LOW below HIGH");

    // A search goes by ratios over a wide range. Steps are even unless the user says otherwise.
    const bool is_wide = low_ > 0 ? high_ >= 20 * low_
                                  : low_ == 0 && parameter != nullptr && high_ > 1e4 &&
                                        !parameter->description.unit.starts_with("fxp");
    logarithmic_ = variation.logarithmic.value_or(is_wide && variation.steps == 0);
    if (logarithmic_ && (low_ < 0 || (low_ == 0 && parameter == nullptr))) {
        throw InputError(origin_, "a logarithmic range cannot hold 0", "start it higher");
    }
    // A default of 0 in a wide range mostly means "off" or "the port's rate", and is nothing like 1.
    zero_is_apart_ = variation.low.empty() && logarithmic_ && low_ == 0 && parameter->initial == 0;
    for (std::size_t step = 0; step < variation.steps; ++step) {
        const double amount = amount_at(static_cast<double>(step) / static_cast<double>(variation.steps - 1));
        const bool is_whole = std::abs(amount - std::round(amount)) < 1e-12 * amount;
        const std::string value = is_whole ? unit_.write(std::round(amount)) : rounded(amount);
        if (values_.empty() || values_.back() != value) values_.push_back(value);
    }
}

double Dimension::scaled(double amount) const {
    return logarithmic_ ? std::log(low_ == 0 ? amount + 1 : amount) : amount;
}

double Dimension::amount_at(double position) const {
    const double along = std::lerp(scaled(low_), scaled(high_), position);
    return logarithmic_ ? std::exp(along) - (low_ == 0 ? 1 : 0) : along;
}

std::string Dimension::rounded(double amount) const {
    constexpr double distinct_values = 200;
    const double resolution =
        (scaled(high_) - scaled(low_)) / distinct_values * (logarithmic_ ? std::max(amount, low_) : 1);
    const double quantum =
        std::max(std::pow(10.0, std::floor(std::log10(resolution))), unit_.whole ? 1 : 1e-15);
    return unit_.write(std::clamp(std::round(amount / quantum) * quantum, low_, high_));
}

std::string Dimension::value_at(double position) const {
    if (!values_.empty()) {
        return values_[std::min(values_.size() - 1,
                                static_cast<std::size_t>(position * static_cast<double>(values_.size())))];
    }
    if (zero_is_apart_) position = 2 * position - 1;
    if (position <= 0 || position >= 1) return unit_.write(position <= 0 ? low_ : high_);
    return rounded(amount_at(position));
}

double Dimension::position_of(const std::string& value) const {
    if (!values_.empty()) {
        const auto found = std::ranges::find(values_, value);
        return found == values_.end() ? 0.5
                                      : (static_cast<double>(found - values_.begin()) + 0.5) /
                                            static_cast<double>(values_.size());
    }
    const std::optional<double> amount = unit_.read(value);
    if (!amount) return 0.5;
    const double position =
        (scaled(std::clamp(*amount, low_, high_)) - scaled(low_)) / (scaled(high_) - scaled(low_));
    return !zero_is_apart_ ? position : *amount == 0 ? 0 : (1 + position) / 2;
}

std::vector<std::string> Dimension::values() const {
    constexpr double most_without_steps = 1000;
    if (!values_.empty()) return values_;
    if (!unit_.whole || high_ - low_ >= most_without_steps) {
        throw InputError(origin_, "a grid needs to know how many values to take from this range",
                         fmt::format("write {}={}..{}:5 for five even steps, and add :log for even ratios",
                                     printable(key_), unit_.write(low_), unit_.write(high_)));
    }
    std::vector<std::string> all;
    for (int step = 0; step <= high_ - low_; ++step) all.push_back(unit_.write(low_ + step));
    return all;
}

std::string Dimension::text() const {
    if (!values_.empty()) return join(values_, ",");
    return fmt::format("{}..{}{}", unit_.write(low_), unit_.write(high_), logarithmic_ ? ":log" : "");
}

}  // namespace pcclab
