#include "document/value.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "support/text.hpp"
#include "system/input_file.hpp"

namespace pcclab {
namespace {

bool is_index(const std::string& part) {
    return !part.empty() && part.size() < 9 && part.find_first_not_of("0123456789") == std::string::npos;
}

/// Splits a path at its dots, except for those inside quotes.
std::vector<std::string> parts_of(std::string_view path) {
    std::vector<std::string> parts(1);
    bool quoted = false;
    for (const char c : path) {
        if (c == '"') {
            quoted = !quoted;
        } else if (c == '.' && !quoted) {
            parts.emplace_back();
        } else {
            parts.back() += c;
        }
    }
    return parts;
}

}  // namespace

const Value* Value::find(std::string_view name) const {
    const auto found = std::ranges::find(children, name, &Value::key);
    return found == children.end() || as<Table>() == nullptr ? nullptr : &*found;
}

Value* Value::find(std::string_view name) {
    return const_cast<Value*>(std::as_const(*this).find(name));
}

Value& Value::put(std::string_view name, Value value) {
    value.key = name;
    Value* old = find(name);
    return old != nullptr ? *old = std::move(value) : append(std::move(value));
}

Value& Value::ensure(std::string_view name, Content fresh) {
    Value* old = find(name);
    return old != nullptr ? *old : put(name, Value{std::move(fresh), {origin.source}});
}

void Value::erase(std::string_view name) {
    children.remove_if([&](const Value& child) { return child.key == name; });
}

void Value::set_path(std::string_view path, Value value) {
    constexpr std::size_t deepest = 16;
    const std::vector<std::string> parts = parts_of(path);
    if (parts.size() > deepest) {
        throw InputError(value.origin, "this key has too many parts", "write one such as nic.cores");
    }
    Value* here = this;
    for (std::size_t i = 0; i < parts.size(); ++i) {
        const std::string& part = parts[i];
        const bool holds_list = i + 1 < parts.size() && is_index(parts[i + 1]);
        const Value fresh{holds_list ? Content{Array{}} : Content{Table{}}, value.origin};
        // A list is never merged with a lower layer's, so a change to one entry makes all of it the user's.
        if (here->as<Array>() != nullptr && here->basis != Basis::given) here->mark(Basis::given);
        if (here->as<Array>() != nullptr && !is_index(part) && here->children.size() == 1 &&
            here->children.front().as<Table>() != nullptr) {
            here = &here->children.front();
        }
        if (here->as<Table>() != nullptr) {
            here = here->find(part) != nullptr ? here->find(part) : &here->put(part, fresh);
        } else if (here->as<Array>() == nullptr) {
            throw InputError(
                value.origin,
                fmt::format("{} is a plain value, with no {} in it", parts[i - 1], in_quotes(part)),
                "set it as a whole");
        } else if (!is_index(part) || std::stoul(part) > here->children.size()) {
            throw InputError(value.origin,
                             fmt::format("{} is a list of {}, with no entry {}", parts[i - 1],
                                         here->children.size(), in_quotes(part)),
                             fmt::format("count from 0, as in {}.0", parts[i - 1]));
        } else {
            here = std::stoul(part) == here->children.size()
                       ? &here->append(fresh)
                       : &*std::next(here->children.begin(), std::stol(part));
        }
    }
    // A table adds to the one that is there, as it would in a file.
    value.fill_from(*here);
    value.key = here->key;
    *here = std::move(value);
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the tables nest, which the readers limit
void Value::fill_from(const Value& lower) {
    if (as<Table>() == nullptr || lower.as<Table>() == nullptr) return;
    for (const Value& child : lower.children) {
        if (Value* own = find(child.key)) {
            own->fill_from(child);
        } else {
            append(child);
        }
    }
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the tables nest, which the readers limit
void Value::mark(Basis all) {
    basis = all;
    for (Value& child : children) child.mark(all);
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the tables nest, which the readers limit
void Value::erase_all(Basis unwanted) {
    children.remove_if(
        [&](const Value& child) { return child.basis == unwanted && child.as<Table>() == nullptr; });
    for (Value& child : children) child.erase_all(unwanted);
}

fs::path Value::base_folder() const {
    const bool has_no_folder = origin.source.starts_with("--") || is_pipe(origin.source);
    return has_no_folder ? fs::path{} : fs::path{origin.source}.parent_path();
}

}  // namespace pcclab
