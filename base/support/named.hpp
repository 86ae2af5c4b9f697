// Tables that keep a name beside the value that it stands for.
#pragma once

#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pcclab {

/// The least row of such a table. The functions below take any rows that have these two members.
template <class T>
struct Named {
    T value;
    std::string_view name;
};

/// Returns the row with this name, or null.
template <class Table>
constexpr auto row_named(const Table& table, std::string_view name) -> decltype(&*std::begin(table)) {
    for (const auto& row : table) {
        if (row.name == name) return &row;
    }
    return nullptr;
}

/// Returns the row of a value. Every value must have one.
template <class Table, class T>
constexpr const auto& row_of(const Table& table, T value) {
    for (const auto& row : table) {
        if (row.value == value) return row;
    }
    std::abort();
}

template <class Table, class T>
constexpr std::string_view name_in(const Table& table, T value) {
    return row_of(table, value).name;
}

template <class Table>
constexpr auto value_in(const Table& table, std::string_view name) {
    const auto* row = row_named(table, name);
    return row != nullptr ? std::optional{row->value} : std::nullopt;
}

template <class Table>
std::vector<std::string> names_in(const Table& table) {
    std::vector<std::string> names;
    names.reserve(std::size(table));
    for (const auto& row : table) names.emplace_back(row.name);
    return names;
}

}  // namespace pcclab
