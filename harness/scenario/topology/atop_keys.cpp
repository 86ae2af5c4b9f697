#include <fmt/core.h>

#include <numeric>

#include "scenario/topology/kinds.hpp"
#include "topology/atop.hpp"

namespace pcclab {
namespace {

using namespace fabric;

constexpr std::size_t most_layers = 8, most_dimensions = 8;

std::uint32_t read_blocks(Section& keys, std::string_view key, std::uint32_t nodes) {
    const std::uint32_t blocks = keys.get(key, 1U, {1, nodes});
    std::uint32_t divisor = blocks;
    while (nodes % divisor != 0) --divisor;
    if (divisor != blocks)
        keys.fail(key, fmt::format("does not divide the layer's {} nodes", nodes),
                  fmt::format("write {}", divisor));
    return blocks;
}

AtopPlan::Between read_between(Section& keys, const AtopPlan& plan, const LinkParameters& params) {
    const auto top = static_cast<std::uint32_t>(plan.layers.size() - 1);
    if (top == 0)
        keys.fail("", "joins layers, and there is only that of the hosts",
                  "add layers = [4], the switches of each");
    AtopPlan::Between join{keys.need<std::uint32_t>("lower", "lower = 0, for the hosts", {0, top - 1})};
    join.upper =
        keys.need<std::uint32_t>("upper", "upper = 1, for the first switches", {join.lower + 1, top});
    join.lower_blocks = read_blocks(keys, "lower_blocks", plan.layers[join.lower]);
    join.upper_blocks = read_blocks(keys, "upper_blocks", plan.layers[join.upper]);
    if (join.upper_blocks > join.lower_blocks)
        keys.fail("upper_blocks", "is more than lower_blocks, so some would have no partner",
                  "lower it, or raise lower_blocks");
    join.fanout = keys.get("fanout", 1U, {1, plan.layers[join.upper] / join.upper_blocks});
    join.rate = keys.get("rate", join.lower == 0 ? params.link_rate : params.uplink_rate, link_rates);
    keys.finish();
    return join;
}

std::vector<std::int64_t> read_row(const Value& given, const std::string& name, std::size_t size) {
    if (given.as<Value::Array>() == nullptr || given.children.size() != size) {
        throw InputError(given.origin, fmt::format("{} does not have an entry for each dimension", name),
                         fmt::format("write a list of {}", size));
    }
    std::vector<std::int64_t> row;
    for (const Value& entry : given.children)
        row.push_back(
            Section::read<std::int64_t>(entry, "an entry of " + name, {-std::int64_t{max_hosts}, max_hosts}));
    return row;
}

/// By default, the rule at this index of the list steps along the dimension of the same index.
AtopPlan::Rule read_link_rule(Section& keys, const std::vector<std::uint32_t>& sizes, std::size_t index) {
    const std::vector<std::int64_t> zeros(sizes.size());
    AtopPlan::Rule rule{keys.get("links", 1U, {0, sizes[index] - 1}), zeros, {sizes.size(), zeros}, zeros};
    rule.step[index] = 1;
    for (std::size_t r = 0; r < sizes.size(); ++r) rule.matrix[r][r] = 1;
    const auto take = [&](std::string_view key) {
        const Value* value = keys.take(key);
        if (value != nullptr) keys.resolved().put(key, *value);
        return value;
    };
    if (const Value* step = take("step")) rule.step = read_row(*step, keys.name_of("step"), sizes.size());
    if (const Value* offset = take("offset"))
        rule.offset = read_row(*offset, keys.name_of("offset"), sizes.size());
    if (const Value* matrix = take("matrix")) {
        if (matrix->children.size() != sizes.size())
            keys.fail("matrix", "does not have a row for each dimension",
                      fmt::format("write a list of {} lists", sizes.size()));
        rule.matrix.clear();
        for (const Value& row : matrix->children)
            rule.matrix.push_back(read_row(row, keys.name_of("matrix"), sizes.size()));
    }
    keys.finish();
    return rule;
}

AtopPlan::Within read_within(Section& keys, const AtopPlan& plan, const LinkParameters& params) {
    const auto top = static_cast<std::uint32_t>(plan.layers.size() - 1);
    AtopPlan::Within grid{keys.need<std::uint32_t>("layer", "layer = 1, for the first switches", {0, top})};
    const std::uint32_t nodes = plan.layers[grid.layer];
    grid.sizes = keys.find_numbers("sizes", {1, nodes}).value_or(std::vector{nodes});
    if (grid.sizes.size() > most_dimensions ||
        std::accumulate(grid.sizes.begin(), grid.sizes.end(), 1.0, std::multiplies{}) != nodes ||
        grid.sizes.empty()) {
        keys.fail("sizes", fmt::format("do not make a grid of the layer's {} nodes", nodes),
                  fmt::format("give up to {} sizes with that product", most_dimensions));
    }
    grid.rate = keys.get("rate", grid.layer == 0 ? params.link_rate : params.uplink_rate, link_rates);
    std::vector<Section> rules = keys.tables("rules");
    if (rules.empty()) keys.fail_missing("rules", "rules = [{ links = 1 }], one for each dimension");
    if (rules.size() > grid.sizes.size())
        keys.fail("rules", "are more than the dimensions", "give at most one for each");
    for (Section& rule : rules) grid.rules.push_back(read_link_rule(rule, grid.sizes, grid.rules.size()));
    keys.finish();
    return grid;
}

}  // namespace

Topology read_atop(Section& keys, LinkParameters params) {
    read_hosts(keys, params);
    read_servers(keys, params);
    params.link_rate = 200_Gbps;
    read_link_rates(keys, params);
    AtopPlan plan{keys.find_numbers("layers", {1, max_switches}).value_or(std::vector<std::uint32_t>{})};
    if (plan.layers.size() > most_layers)
        keys.fail("layers", "are too many", fmt::format("keep to {}", most_layers));
    const std::int64_t switches = std::accumulate(plan.layers.begin(), plan.layers.end(), std::int64_t{0});
    plan.layers.insert(plan.layers.begin(), params.hosts);
    std::int64_t links = 0;
    for (Section& table : keys.tables("between")) {
        const AtopPlan::Between& join = plan.between.emplace_back(read_between(table, plan, params));
        links += std::int64_t{plan.layers[join.lower]} * join.fanout;
    }
    for (Section& table : keys.tables("within")) {
        const AtopPlan::Within& grid = plan.within.emplace_back(read_within(table, plan, params));
        for (const AtopPlan::Rule& rule : grid.rules)
            links += std::int64_t{plan.layers[grid.layer]} * rule.links;
    }
    check_size(keys, switches, links);
    return atop(params, plan);
}

}  // namespace pcclab
