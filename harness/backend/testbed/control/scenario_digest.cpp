#include "backend/testbed/control/scenario_digest.hpp"

#include <fmt/core.h>

#include "document/toml_text.hpp"
#include "system/sha256.hpp"

namespace pcclab {
namespace {

std::string brief_hash(std::string_view content) {
    return "sha256 " + sha256_of(content).substr(0, 16);
}

// NOLINTNEXTLINE(misc-no-recursion): three levels, as in job.0.size
void add_to_digest(const Value& value, const std::string& path, int levels, ScenarioDigest& digest) {
    constexpr std::size_t longest_text = 80;
    if (levels == 0 || value.children.empty()) {
        const std::string text = to_inline_toml(value);
        digest[path] = text.size() <= longest_text ? text : brief_hash(text);
        return;
    }
    std::size_t index = 0;
    for (const Value& child : value.children) {
        const std::string key = value.as<Value::Table>() != nullptr ? child.key : std::to_string(index++);
        if (path == "testbed" && (key == "device" || key == "port" || key == "gid_index")) continue;
        add_to_digest(child, path.empty() ? key : path + '.' + key, levels - 1, digest);
    }
}

}  // namespace

ScenarioDigest digest_of(const Scenario& scenario) {
    ScenarioDigest digest;
    add_to_digest(scenario.resolved, "", 3, digest);
    digest.erase("name");
    for (const auto& [name, content] : scenario.files) digest["the file " + name] = brief_hash(content);
    return digest;
}

std::string digest_difference(const ScenarioDigest& other, const ScenarioDigest& first) {
    const auto value_in = [](const ScenarioDigest& digest, const std::string& key) {
        return digest.contains(key) ? digest.at(key) : "absent";
    };
    for (const ScenarioDigest* digest : {&first, &other}) {
        for (const auto& entry : *digest) {
            const std::string& key = entry.first;
            if (value_in(other, key) == value_in(first, key)) continue;
            return fmt::format("{} is {} there and {} on rank 0", key, value_in(other, key),
                               value_in(first, key));
        }
    }
    return {};
}

}  // namespace pcclab
