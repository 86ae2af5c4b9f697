#include "formats/models/config_keys.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "support/text.hpp"

namespace pcclab {
namespace {

constexpr std::size_t most_values = 200'000;
constexpr std::size_t deepest_key = 3;
constexpr std::size_t longest_key = 200;
/// These may have an entry for each tensor or label, and say nothing of the shape.
constexpr std::array<std::string_view, 5> long_objects{"quantization_config", "quantization",
                                                       "compression_config", "id2label", "label2id"};

}  // namespace

std::pair<std::string, std::size_t> ConfigKeys::current_path() const {
    std::string path;
    std::size_t level = 0;
    for (; !key(level).empty(); ++level) {
        if (level == deepest_key || std::ranges::count(long_objects, key(level)) != 0) return {};
        path.append(level == 0 ? "" : ".").append(key(level).substr(0, longest_key));
    }
    return {path, level};
}

ConfigKeys::Entry& ConfigKeys::add(const std::string& path, std::string_view text) {
    if (++items_ > most_values) {
        throw InputError(origin(), "there are over " + with_commas(most_values) + " values",
                         "check that it is a model's config.json");
    }
    return entries_.try_emplace(path, Entry{std::string{text}, line()}).first->second;
}

void ConfigKeys::on_value(std::string_view text) {
    const auto [path, levels] = current_path();
    if (path.empty()) return;
    const bool is_item = levels != depth();
    Entry& entry = add(path, is_item ? "[]" : text);
    if (entry.text != (is_item ? "[]" : text)) {
        throw InputError(origin(),
                         fmt::format("{} has another value on line {}", in_quotes(path), entry.line),
                         "give it once");
    }
    if (is_item) entry.items.emplace_back(text);
}

void ConfigKeys::on_close() {
    const std::string path = current_path().first;
    if (path.empty()) return;
    const auto member = entries_.lower_bound(path + ".");
    add(path, member != entries_.end() && member->first.starts_with(path + ".") ? "{}" : "[]");
}

bool ConfigKeys::has(Names names) const {
    return std::ranges::any_of(
        names, [&](std::string_view name) { return entries_.contains(scope_ + std::string{name}); });
}

const ConfigKeys::Entry* ConfigKeys::take(std::string_view name) {
    const auto found = entries_.find(scope_ + std::string{name});
    if (found == entries_.end()) return nullptr;
    found->second.is_read = true;
    return found->second.text == "null" ? nullptr : &found->second;
}

std::int64_t ConfigKeys::whole(std::string_view name, const std::string& text, std::int64_t most) const {
    const double value = parse_number(text).value_or(-1);
    if (value < 0 || value > static_cast<double>(most) || value != std::floor(value))
        fail({name}, "is " + in_quotes(text), "write a whole number up to " + with_commas(most));
    return static_cast<std::int64_t>(value);
}

std::int64_t ConfigKeys::count(Names names, std::int64_t fallback, std::int64_t most) {
    std::optional<std::int64_t> result;
    std::string_view first;
    for (const std::string_view name : names) {
        const Entry* entry = take(name);
        if (entry == nullptr) continue;
        const std::int64_t value = whole(name, entry->text, most);
        if (result && *result != value)
            fail({name}, fmt::format("is {}, and {} is {}", value, first, *result),
                 "keep the one that is right");
        result = value;
        first = name;
    }
    return result.value_or(has(names) ? 0 : fallback);
}

std::int64_t ConfigKeys::need(Names names, std::int64_t fallback, std::int64_t most) {
    const std::int64_t value = count(names, fallback, most);
    if (value == 0)
        fail(names, has(names) ? "is 0 or null" : "is missing",
             "give it a whole number from 1 to " + with_commas(most));
    return value;
}

std::optional<bool> ConfigKeys::flag(std::string_view name) {
    const std::string value = text(name);
    if (value.empty()) return std::nullopt;
    if (value == "true" || value == "1") return true;
    if (value != "false" && value != "0") fail({name}, "is " + in_quotes(value), "write true or false");
    return false;
}

std::string ConfigKeys::text(std::string_view name) {
    const Entry* entry = take(name);
    return entry == nullptr ? "" : entry->text;
}

std::optional<std::vector<std::string>> ConfigKeys::list(std::string_view name) {
    const Entry* entry = take(name);
    if (entry == nullptr) return std::nullopt;
    if (entry->text != "[]") fail({name}, "is " + in_quotes(entry->text), "write a list in [ ]");
    return entry->items;
}

std::optional<std::vector<std::int64_t>> ConfigKeys::numbers(std::string_view name, std::int64_t most) {
    const auto items = list(name);
    if (!items) return std::nullopt;
    std::vector<std::int64_t> values;
    for (const std::string& item : *items) values.push_back(whole(name, item, most));
    return values;
}

void ConfigKeys::pass_over(Names names) {
    for (const std::string_view name : names) take(name);
}

std::vector<std::string> ConfigKeys::unread() const {
    std::vector<std::string> names;
    for (const auto& [path, entry] : entries_) {
        const bool is_nothing = entry.items.empty() && (entry.text == "null" || entry.text == "false" ||
                                                        entry.text == "[]" || parse_number(entry.text) == 0);
        if (!entry.is_read && !is_nothing && path.starts_with(scope_))
            names.push_back(path.substr(scope_.size()));
    }
    return names;
}

Origin ConfigKeys::origin_of(Names names) const {
    for (const std::string_view name : names) {
        const auto found = entries_.find(scope_ + std::string{name});
        if (found != entries_.end()) return {origin().source, found->second.line};
    }
    return {origin().source};
}

void ConfigKeys::fail(Names names, std::string_view problem, std::string_view cure) const {
    const auto* given = std::ranges::find_if(names, [&](std::string_view name) { return has({name}); });
    throw InputError(origin_of(names),
                     fmt::format("{} {}", given == names.end() ? *names.begin() : *given, problem), cure);
}

}  // namespace pcclab
