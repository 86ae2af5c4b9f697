#include "document/section.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>

#include "document/toml_text.hpp"
#include "support/text.hpp"
#include "system/input_stream.hpp"

namespace pcclab {
namespace {

[[noreturn]] void refuse(const Value& value, const std::string& name, std::string_view wanted) {
    constexpr std::size_t longest = 80;
    const std::string text = to_inline_toml(value);
    throw InputError(value.origin,
                     fmt::format("{} is {}{}", name, printable(text.substr(0, longest)),
                                 text.size() > longest ? "..." : ""),
                     fmt::format("write {}", wanted));
}

/// A number in quotes is still a number.
std::optional<double> number_in(const Value& value) {
    if (const auto* integer = value.as<std::int64_t>()) return static_cast<double>(*integer);
    if (const auto* text = value.as<std::string>()) return parse_number(trim(*text));
    const auto* number = value.as<double>();
    return number != nullptr && std::isfinite(*number) ? std::optional{*number} : std::nullopt;
}

template <class T>
T read_integer(const Value& value, const std::string& name, Range<T> range) {
    if (const auto* exact = value.as<std::int64_t>();
        exact != nullptr && *exact >= range.least && *exact <= range.most) {
        return static_cast<T>(*exact);
    }
    const std::optional<double> number = number_in(value);
    if (!number || *number != std::floor(*number) || *number < static_cast<double>(range.least) ||
        *number > std::min(static_cast<double>(range.most), 0x1p53)) {
        refuse(value, name, fmt::format("a whole number from {} to {}", range.least, range.most));
    }
    return static_cast<T>(*number);
}

template <class T>
T read_quantity(const Value& value, const std::string& name, Range<T> range) {
    const auto* text = value.as<std::string>();
    const std::optional<T> quantity =
        parse_quantity<T>(text != nullptr ? with_plain_spaces(*text) : to_inline_toml(value));
    if (!quantity) refuse(value, name, quantity_hint<T>());
    if (range.most != T{} && (*quantity < range.least || *quantity > range.most)) {
        refuse(value, name,
               fmt::format("a value from {} to {}", exact_text(range.least), exact_text(range.most)));
    }
    return *quantity;
}

}  // namespace

template <class T>
T Section::read(const Value& value, const std::string& name, Range<T> range) {
    if constexpr (std::is_same_v<T, bool>) {
        if (const auto* flag = value.as<bool>()) return *flag;
        const std::optional<double> number = number_in(value);
        if (number.value_or(-1) != 0 && number.value_or(-1) != 1) refuse(value, name, "true or false");
        return number == 1;
    } else if constexpr (std::is_same_v<T, std::string>) {
        if (value.as<std::int64_t>() != nullptr) return to_inline_toml(value);
        if (value.as<std::string>() == nullptr) refuse(value, name, "text in quotes");
        return *value.as<std::string>();
    } else if constexpr (std::is_integral_v<T>) {
        return read_integer(value, name, range);
    } else if constexpr (std::is_same_v<T, double>) {
        const std::optional<double> number = number_in(value);
        if (!number) refuse(value, name, "a number");
        if (range.most != 0 && (*number < range.least || *number > range.most)) {
            refuse(value, name, fmt::format("a number from {} to {}", range.least, range.most));
        }
        return *number;
    } else {
        return read_quantity(value, name, range);
    }
}

template bool Section::read(const Value&, const std::string&, Range<bool>);
template std::string Section::read(const Value&, const std::string&, Range<std::string>);
template std::uint32_t Section::read(const Value&, const std::string&, Range<std::uint32_t>);
template std::int64_t Section::read(const Value&, const std::string&, Range<std::int64_t>);
template double Section::read(const Value&, const std::string&, Range<double>);
template Time Section::read(const Value&, const std::string&, Range<Time>);
template Bytes Section::read(const Value&, const std::string&, Range<Bytes>);
template Rate Section::read(const Value&, const std::string&, Range<Rate>);
template Frequency Section::read(const Value&, const std::string&, Range<Frequency>);

Section::Section(const Value* given, Value& resolved, std::string path, const Origin& where)
    : given_(given),
      resolved_(&resolved),
      path_(std::move(path)),
      where_(given != nullptr ? given->origin : where) {
    if (given != nullptr && given->as<Value::Table>() == nullptr) {
        refuse(*given, path_, "a table of keys and values");
    }
}

const std::list<Value>& Section::members() const {
    static const std::list<Value> none;
    return given_ != nullptr ? given_->children : none;
}

const Value* Section::take(std::string_view key) {
    if (std::ranges::find(known_, key) == known_.end()) known_.emplace_back(key);
    return has(key) ? given(key) : nullptr;
}

bool Section::has(std::string_view key) const {
    std::vector<std::string>& asked = resolved_->asked;
    if (std::ranges::find(asked, key) == asked.end()) asked.emplace_back(key);
    return given(key) != nullptr;
}

Value& Section::record_content(std::string_view key, Value::Content content) {
    const Value* source = given(key);
    // The key goes last, so that the order does not depend on which keys an earlier look found given.
    resolved_->erase(key);
    Value& recorded = resolved_->put(key, Value{std::move(content), origin(key)});
    recorded.basis = source != nullptr ? source->basis : Value::Basis::derived;
    return recorded;
}

std::size_t Section::choose_index(std::string_view key, std::size_t fallback,
                                  const std::vector<std::string>& names) {
    assert(fallback < names.size() && "the default must be one of the choices");
    const std::string name = get<std::string>(key, names[fallback]);
    const auto found = std::ranges::find_if(
        names, [&](const std::string& known) { return equal_ignoring_case(known, name); });
    if (found == names.end()) fail(key, "is " + in_quotes(name), suggest(name, names));
    record(key, *found).is_default = *found == names[fallback];
    return static_cast<std::size_t>(found - names.begin());
}

std::optional<std::vector<std::uint32_t>> Section::find_numbers(std::string_view key,
                                                                Range<std::uint32_t> range) {
    const Value* list = take(key);
    if (list == nullptr) return std::nullopt;
    std::vector<std::uint32_t> numbers;
    const auto add = [&](const Value& entry) {
        const auto* text = entry.as<std::string>();
        const std::size_t dash = text == nullptr ? std::string::npos : text->find('-', 1);
        const auto end = [&](const std::string& part) {
            return read_integer(Value{part, entry.origin}, "an entry of " + name_of(key), range);
        };
        const std::uint32_t first = dash == std::string::npos
                                        ? read_integer(entry, "an entry of " + name_of(key), range)
                                        : end(text->substr(0, dash));
        const std::uint32_t last = dash == std::string::npos ? first : end(text->substr(dash + 1));
        if (last < first) refuse(entry, "an entry of " + name_of(key), "the lower number first");
        for (std::uint32_t number = first; number <= last; ++number) numbers.push_back(number);
        if (numbers.size() > std::size_t{range.most} + 2) {
            fail(key, "lists more numbers than its range holds", "list each number once");
        }
    };
    if (list->as<Value::Array>() == nullptr) add(*list);
    for (const Value& entry : list->children) add(entry);
    resolved_->put(key, *list);
    return numbers;
}

std::vector<std::string> Section::texts(std::string_view key) {
    const Value* list = take(key);
    if (list == nullptr) return {};
    if (list->as<Value::Array>() == nullptr) return {read<std::string>(*list, name_of(key), {})};
    std::vector<std::string> result;
    for (const Value& entry : list->children) result.push_back(read<std::string>(entry, name_of(key), {}));
    return result;
}

Section Section::table(std::string_view key) {
    return {take(key), resolved_->ensure(key, Value::Table{}), name_of(key), where_};
}

std::vector<Section> Section::tables(std::string_view key) {
    const Value* list = take(key);
    std::vector<Section> sections;
    const auto add = [&](const Value& entry) {
        Value& resolved = resolved_->ensure(key, Value::Array{});
        resolved.basis = list->basis;
        sections.emplace_back(&entry, resolved.append(Value{}),
                              fmt::format("{}.{}", name_of(key), sections.size()), where_);
    };
    if (list != nullptr && list->as<Value::Array>() == nullptr) {
        add(*list);
    } else if (list != nullptr) {
        for (const Value& entry : list->children) add(entry);
    }
    return sections;
}

Origin Section::origin(std::string_view key) const {
    return given(key) != nullptr ? given(key)->origin : where_;
}

void Section::fail(std::string_view key, std::string_view problem, std::string_view cure) const {
    throw InputError(origin(key), fmt::format("{} {}", name_of(key), problem), cure);
}

void Section::fail_missing(std::string_view key, std::string_view example) const {
    // A key is most often missing because it is misspelt, and the misspelling is more useful to report.
    for (const Value& child : members()) {
        const std::string cure = suggest(child.key, {std::string{key}});
        if (cure.ends_with('?') && std::ranges::find(known_, child.key) == known_.end()) {
            throw InputError(child.origin, "unknown key " + in_quotes(name_of(child.key)), cure);
        }
    }
    fail(key, "is missing", fmt::format("add {}", example));
}

void Section::finish() const {
    for (const Value& child : members()) {
        if (std::ranges::find(known_, child.key) == known_.end()) {
            throw InputError(child.origin, "unknown key " + in_quotes(name_of(child.key)),
                             suggest(child.key, known_));
        }
    }
}

}  // namespace pcclab
