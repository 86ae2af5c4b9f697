// A parsed scenario before it is checked: a tree like TOML's, in which each value records where it came from.
#pragma once

#include <list>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "support/error.hpp"
#include "system/files.hpp"

namespace pcclab {

// NOLINTNEXTLINE(misc-no-recursion): a tree copies its children
class Value {
public:
    struct Table {};
    struct Array {};
    using Content = std::variant<Table, Array, bool, std::int64_t, double, std::string>;
    /// A value was given by the user, or imported from another simulator's configuration, or derived as a
    /// default or from a preset.
    enum class Basis : std::uint8_t { given, imported, derived };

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
    /// Returns the member, after adding it as `fresh` if it is missing.
    Value& ensure(std::string_view name, Content fresh);
    Value& append(Value value) { return children.emplace_back(std::move(value)); }
    void erase(std::string_view name);

    /// Sets a path such as "nic.cores" or "job.0.size", and adds the tables and lists that lead to it. Throws
    /// InputError if the path goes through a plain value, or past the end of a list. A list of one table
    /// needs no index.
    void set_path(std::string_view path, Value value);
    /// Takes from `lower` what this table lacks, at any depth.
    void fill_from(const Value& lower);

    /// Gives this value, and all that it holds, the basis.
    void mark(Basis all);
    /// Removes each value and each list of this basis, at any depth. Tables stay, even if they become empty.
    void erase_all(Basis unwanted);

    /// Returns the folder that a relative path in this value starts from. That is the folder of the value's
    /// file, or the working folder if the value came from an option.
    fs::path base_folder() const;

    Content content;
    Origin origin;
    /// The value's key in the table that holds it.
    std::string key;
    /// The children are in a list, so that a reference to one stays valid when another is added.
    std::list<Value> children;

    Basis basis = Basis::given;
    /// A Section sets this on a value that it records, if the key's default is the same.
    bool is_default = false;
    /// A Section lists here, in the table that it records to, each key that it is asked for.
    std::vector<std::string> asked;
};

}  // namespace pcclab
