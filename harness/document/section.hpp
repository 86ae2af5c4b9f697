// Checked reading of the keys of a scenario, or of any other TOML document.
#pragma once

#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "document/value.hpp"
#include "support/named.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {

/// Both ends are included.
template <class T>
struct Range {
    T least{};
    T most{};
};

/// Reads one table of a scenario. It checks each value, knows which keys were asked for, and writes every
/// value that it hands out, defaults too, to a second table. So the scenario that a result stores cannot miss
/// a setting. T is bool, std::string, std::uint32_t, std::int64_t, double, or one of the quantities.
class Section {
public:
    /// `given` is null if the scenario lacks the table; `where` then says where it belongs.
    Section(const Value* given, Value& resolved, std::string path, const Origin& where);

    template <class T>
    std::optional<T> find(std::string_view key, Range<T> range = {}) {
        const Value* value = take(key);
        if (value == nullptr) return std::nullopt;
        const T result = read<T>(*value, name_of(key), range);
        record(key, result);
        return result;
    }

    template <class T>
    T get(std::string_view key, T fallback, std::type_identity_t<Range<T>> range = {}) {
        T result = find<T>(key, range).value_or(fallback);
        record(key, result).is_default = result == fallback;
        return result;
    }

    /// Reads the key into `setting`, which holds its default.
    template <class T>
    void update(std::string_view key, T& setting, std::type_identity_t<Range<T>> range = {}) {
        setting = get<T>(key, setting, range);
    }

    /// Reads a key that has no default. `example` shows the user how to add it.
    template <class T>
    T need(std::string_view key, std::string_view example, Range<T> range = {}) {
        if (!has(key)) fail_missing(key, example);
        return *find<T>(key, range);
    }

    /// Returns the row of `table` that the key names, or the one named `fallback` if the key is absent.
    template <class Table>
    const auto& choose_row(std::string_view key, const Table& table, std::string_view fallback) {
        const auto index = static_cast<std::size_t>(row_named(table, fallback) - std::data(table));
        return std::data(table)[choose_index(key, index, names_in(table))];
    }

    /// Sets `setting`, which holds its default, to the value that the key names.
    template <class T, class Table = std::initializer_list<Named<T>>>
    void choice(std::string_view key, T& setting, const Table& table) {
        setting = choose_row(key, table, name_in(table, setting)).value;
    }

    /// Reads a list of whole numbers, in which "0-7" stands for eight of them.
    std::optional<std::vector<std::uint32_t>> find_numbers(std::string_view key, Range<std::uint32_t> range);
    /// Reads one string or a list of them, and does not record it.
    std::vector<std::string> texts(std::string_view key);
    Section table(std::string_view key);
    /// Returns each `[[key]]`, or a lone `[key]`.
    std::vector<Section> tables(std::string_view key);

    bool has(std::string_view key) const;
    /// Returns the members as they were given, for a table whose keys the user chooses.
    const std::list<Value>& members() const;
    /// Marks the key as known, and returns its value or null. The caller reads and records it.
    const Value* take(std::string_view key);

    /// The recorded value has the origin and basis of the given one, and is derived if none was given.
    template <class T>
    Value& record(std::string_view key, const T& value) {
        if constexpr (std::is_same_v<T, std::uint32_t>) {
            return record_content(key, std::int64_t{value});
        } else if constexpr (std::is_constructible_v<Value::Content, T>) {
            return record_content(key, value);
        } else {
            return record_content(key, exact_text(value));
        }
    }
    Value& resolved() { return *resolved_; }

    /// Returns where the key was given, or where the table was if it lacks the key.
    Origin origin(std::string_view key = {}) const;
    /// Returns a full name such as "nic.cores", or "nic" for an empty key.
    std::string name_of(std::string_view key) const {
        return path_ + (path_.empty() || key.empty() ? "" : ".") + std::string{key};
    }
    /// Throws an InputError in which `problem` follows the key's name.
    [[noreturn]] void fail(std::string_view key, std::string_view problem, std::string_view cure) const;
    [[noreturn]] void fail_missing(std::string_view key, std::string_view example) const;
    /// Throws InputError for a key that nobody asked for.
    void finish() const;

    /// Throws InputError unless the value is a T within the range. An empty range allows any T but an
    /// integer.
    template <class T>
    static T read(const Value& value, const std::string& name, Range<T> range);

private:
    const Value* given(std::string_view key) const { return given_ == nullptr ? nullptr : given_->find(key); }
    Value& record_content(std::string_view key, Value::Content content);
    std::size_t choose_index(std::string_view key, std::size_t fallback,
                             const std::vector<std::string>& names);

    const Value* given_;
    Value* resolved_;
    std::string path_;
    Origin where_;
    std::vector<std::string> known_;
};

}  // namespace pcclab
