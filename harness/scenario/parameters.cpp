#include "scenario/parameters.hpp"

#include <fmt/core.h>

#include "document/section.hpp"
#include "document/toml_text.hpp"
#include "support/text.hpp"
#include "units/count_of.hpp"

namespace pcclab {
namespace {

/// Returns the word that stands for 1 under a tag such as "fxp16", and nothing under any other tag.
std::optional<double> fixed_point_one(const std::string& unit) {
    const std::optional<double> bits = unit.starts_with("fxp") ? parse_number(unit.substr(3)) : std::nullopt;
    return bits >= 0 && bits <= 32 ? std::optional{std::exp2(*bits)} : std::nullopt;
}

/// Returns one of the tag's units, if the tag is a unit of this quantity.
template <class Quantity>
std::optional<Quantity> one_of(const std::string& unit) {
    if (unit.empty() || std::isalpha(static_cast<unsigned char>(unit[0])) == 0) return std::nullopt;
    return parse_quantity<Quantity>(unit == "bytes" ? "1B" : '1' + unit);
}

template <class Quantity>
std::optional<double> in_units(const std::string& unit, const Value& value, const std::string& name) {
    const std::optional<Quantity> one = one_of<Quantity>(unit);
    return one ? std::optional{count_of(Section::read<Quantity>(value, name, {})) / count_of(*one)}
               : std::nullopt;
}

double amount_of(const std::string& unit, const Value& value, const std::string& name) {
    if (unit == "bool") return Section::read<bool>(value, name, {}) ? 1 : 0;
    if (const auto one = fixed_point_one(unit)) {
        return std::round(Section::read<double>(value, name, {}) * *one);
    }
    // A plain number counts in the tag's unit.
    if (const auto* text = value.as<std::string>(); text != nullptr && !parse_number(*text)) {
        for (const auto convert : {in_units<Time>, in_units<Rate>, in_units<Bytes>}) {
            if (const auto amount = convert(unit, value, name)) return *amount;
        }
    }
    if (const auto* flag = value.as<bool>()) return *flag ? 1 : 0;
    return Section::read<double>(value, name, {});
}

}  // namespace

std::uint32_t parameter_word(const cores::Parameter& parameter, const Value& value, const std::string& name) {
    const std::string& unit = parameter.description.unit;
    const double amount = amount_of(unit, value, name);
    const std::string problem = fmt::format("{} is {}", name, printable(to_inline_toml(value)));
    if (amount != std::floor(amount)) {
        throw InputError(value.origin, problem,
                         unit.empty() ? "write a whole number: the firmware gives this parameter no unit tag"
                                      : "write a whole number of " + unit);
    }
    // A firmware may declare a default outside its own range, and a stored scenario repeats the default.
    if (amount != parameter.initial && (amount < parameter.min || amount > parameter.max)) {
        throw InputError(value.origin, problem,
                         fmt::format("write a value from {} to {}", parameter_text(parameter, parameter.min),
                                     parameter_text(parameter, parameter.max)));
    }
    if (amount != parameter.initial && !parameter.writable) {
        throw InputError(value.origin, name + " is read-only", "remove it");
    }
    return static_cast<std::uint32_t>(amount);
}

std::optional<Time> time_unit(const cores::Parameter& parameter) {
    return one_of<Time>(parameter.description.unit);
}

std::optional<std::uint32_t> find_parameter(const cores::Algorithm& algorithm, const std::string& name) {
    std::optional<std::uint32_t> near;
    for (std::uint32_t id = 0; id < algorithm.parameters.size(); ++id) {
        const std::string& known = algorithm.parameters[id].description.name;
        if (known == name) return id;
        if (!near && equal_ignoring_case(known, name)) near = id;
    }
    return near;
}

std::uint32_t need_parameter(const cores::Algorithm& algorithm, const Value& value,
                             const std::string& owner) {
    if (const auto id = find_parameter(algorithm, value.key)) return *id;
    std::vector<std::string> names;
    for (const cores::Parameter& parameter : algorithm.parameters)
        names.push_back(parameter.description.name);
    throw InputError(value.origin, fmt::format("{} has no parameter {}", owner, in_quotes(value.key)),
                     suggest(value.key, names));
}

Value parameter_value(const cores::Parameter& parameter, std::uint32_t word) {
    const std::string& unit = parameter.description.unit;
    if (unit == "bool" && word <= 1) return Value{word == 1};
    if (const auto one = fixed_point_one(unit)) {
        double rounded = 0;
        for (double scale = 1; std::round(rounded * *one) != word; scale *= 10) {
            rounded = std::round(word / *one * scale) / scale;
        }
        return Value{rounded};
    }
    const bool has_unit = one_of<Time>(unit) || one_of<Rate>(unit) || one_of<Bytes>(unit);
    return has_unit && word != 0 ? Value{fmt::format("{}{}", word, unit == "bytes" ? "B" : unit)}
                                 : Value{std::int64_t{word}};
}

std::string parameter_text(const cores::Parameter& parameter, std::uint32_t word) {
    const Value value = parameter_value(parameter, word);
    return value.as<std::string>() != nullptr ? *value.as<std::string>() : to_inline_toml(value);
}

}  // namespace pcclab
