#include "document/key_paths.hpp"

#include <algorithm>

#include "document/toml_text.hpp"

namespace pcclab {
namespace {

template <class Node, class Visit>
// NOLINTNEXTLINE(misc-no-recursion): as deep as the tables nest, which the readers limit
void visit_under(Node& node, const std::string& prefix, const Visit& visit) {
    const bool is_list = std::holds_alternative<Value::Array>(node.content);
    std::size_t index = 0;
    for (Node& child : node.children) {
        const std::string key = prefix + (is_list ? std::to_string(index++) : child.key);
        if (visit(key, child) && holds_keys(child)) visit_under(child, key + '.', visit);
    }
}

std::string_view take_part(std::string_view& key) {
    const std::string_view part = key.substr(0, key.find('.'));
    key.remove_prefix(std::min(key.size(), part.size() + 1));
    return part;
}

}  // namespace

bool holds_keys(const Value& value) {
    return value.as<Value::Table>() != nullptr ||
           (!value.children.empty() && value.children.front().as<Value::Table>() != nullptr);
}

void visit_keys(Value& document, const std::function<bool(const std::string&, Value&)>& visit) {
    visit_under(document, "", visit);
}

void visit_keys(const Value& document, const std::function<bool(const std::string&, const Value&)>& visit) {
    visit_under(document, "", visit);
}

std::map<std::string, std::string> values_by_key(const Value& document) {
    if (!holds_keys(document)) return {{"", to_inline_toml(document)}};
    std::map<std::string, std::string> values;
    visit_keys(document, [&](const std::string& key, const Value& value) {
        if (!holds_keys(value)) values[key] = to_inline_toml(value);
        return true;
    });
    return values;
}

bool key_matches(std::string_view key, std::string_view pattern) {
    while (!pattern.empty()) {
        const std::string_view wanted = take_part(pattern);
        const std::string_view part = take_part(key);
        if (part.empty() || (wanted != "*" && wanted != part)) return false;
    }
    return true;
}

}  // namespace pcclab
