#include "formats/fabrics/topology_export.hpp"

#include <fmt/core.h>

#include "support/text.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {
namespace {

using namespace fabric;

/// Writes a number with no exponent, because ns-3 reads neither exponents nor terabits.
std::string plain_decimal(std::int64_t billionths) {
    constexpr std::int64_t billion = 1'000'000'000;
    std::string text = fmt::format("{}.{:09}", billionths / billion, billionths % billion);
    text.erase(text.find_last_not_of('0') + 1);
    if (text.ends_with('.')) text.pop_back();
    return text;
}

std::string link_row(std::uint32_t a, std::uint32_t b, Rate rate, Time delay, double loss) {
    return fmt::format("{} {} {}Gbps {}ms {}\n", a, b, plain_decimal(rate.bps()),
                       plain_decimal(delay.count()), loss);
}

/// Writes the switches' ids and the links, with `nvswitches` ids left free between the hosts and the
/// switches.
std::string table_body(const Topology& topology, std::uint32_t nvswitches, const Origin& origin) {
    if (std::ranges::any_of(topology.links, &Link::one_way))
        throw InputError(origin, "this format has no one-way links",
                         "export it for Graphviz, or leave out directed");
    if (topology.gpus_per_nic > 1)
        throw InputError(origin, "this format cannot say that GPUs share a NIC",
                         "add --set topology.gpus_per_nic=1");
    std::vector<std::string> ids;
    for (NodeId id = topology.hosts; id < topology.nodes() + nvswitches; ++id)
        ids.push_back(std::to_string(id));
    std::string text = join(ids, " ") + '\n';
    for (HostId host = 0; nvswitches != 0 && host < topology.hosts; ++host)
        text += link_row(host, topology.hosts + topology.server_of(host), topology.nvlink.rate,
                         topology.nvlink.delay / 2, 0);
    const auto id_of = [&](NodeId node) { return topology.is_switch(node) ? node + nvswitches : node; };
    for (const Link& link : topology.links)
        text += link_row(id_of(link.a), id_of(link.b), link.rate, link.delay, link.loss);
    return text;
}

}  // namespace

std::string simai_topology_text(const Topology& topology, std::string_view gpu_type, const Origin& origin) {
    const std::uint32_t nvswitches = topology.gpus_per_server > 1 ? topology.servers() : 0;
    return fmt::format("{} {} {} {} {} {}\n{}", topology.nodes() + nvswitches, topology.gpus_per_server,
                       nvswitches, topology.switches,
                       topology.links.size() + (nvswitches == 0 ? 0 : topology.hosts), upper_case(gpu_type),
                       table_body(topology, nvswitches, origin));
}

std::string hpcc_topology_text(const Topology& topology, const Origin& origin) {
    return fmt::format("{} {} {}\n{}", topology.nodes(), topology.switches, topology.links.size(),
                       table_body(topology, 0, origin));
}

std::string graphviz_text(const Topology& topology) {
    std::string text = "graph fabric {\n  rankdir=BT\n";
    for (NodeId node = 0; node < topology.nodes(); ++node) {
        const bool in_server = !topology.is_switch(node) && topology.gpus_per_server > 1;
        if (in_server && node % topology.gpus_per_server == 0)
            text +=
                fmt::format("  subgraph cluster_{0} {{\n  label=\"server {0}\"\n", topology.server_of(node));
        text += fmt::format("  {} [shape={}]\n", topology.id_of(node),
                            topology.is_switch(node) ? "box" : "circle");
        if (in_server && ((node + 1) % topology.gpus_per_server == 0 || node + 1 == topology.hosts))
            text += "  }\n";
    }
    for (const Link& link : topology.links) {
        text +=
            fmt::format("  {} -- {} [tooltip=\"{}, {}\"{}]\n", topology.id_of(link.a), topology.id_of(link.b),
                        exact_text(link.rate), exact_text(link.delay), link.one_way ? " dir=forward" : "");
    }
    return text + "}\n";
}

}  // namespace pcclab
