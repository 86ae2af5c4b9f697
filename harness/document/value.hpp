// A scenario before it is understood: a tree like TOML's, in which each value remembers where it came from.
#pragma once

#include <list>
#include <string>
#include <string_view>
#include <variant>

#include "support/error.hpp"
#include "system/files.hpp"

namespace pcclab {

// NOLINTNEXTLINE(misc-no-recursion): a tree copies its children
class Value {
public:
    struct Table {};
    struct Array {};
    using Content = std::variant<Table, Array, bool, std::int64_t, double, std::string>;

    Value() = default;
    explicit Value(Content initial, Origin where = {})
        : content(std::move(initial)), origin(std::move(where)) {}

    template <class T>
    const T* as() const {
        return std::get_if<T>(&content);
    }

    Value* find(std::string_view name);
    const Value* find(std::string_view name) const;
    /// Adds a member to a table, or replaces it.
    Value& put(std::string_view name, Value value);
    /// The member, which is added as `fresh` if it is missing.
    Value& ensure(std::string_view name, Content fresh);
    Value& append(Value value) { return children.emplace_back(std::move(value)); }
    void erase(std::string_view name);

    /// Sets "nic.cores" or "job.0.size", making what lies on the way. Throws InputError if something else is
    /// there.
    void set_path(std::string_view path, Value value);
    /// Takes from `lower` what this table lacks, at any depth.
    void fill_from(const Value& lower);

    /// What a relative path in this value counts from: its file's folder, or the working folder for an
    /// option.
    fs::path base_folder() const;

    Content content;
    Origin origin;
    /// Its name in the table above.
    std::string key;
    /// In order. A list, so that a reference to a child outlives the arrival of another.
    std::list<Value> children;
};

}  // namespace pcclab
