#include "analysis/capacity_graph.hpp"

#include <numeric>

namespace pcclab::fabric {

CapacityGraph::CapacityGraph(const Wiring& wiring, Parts parts, std::vector<HostId> gpus)
    : hosts_(wiring.topology().hosts), gpus_(std::move(gpus)), leaving_(wiring.topology().nodes()) {
    const Topology& topology = wiring.topology();
    if (gpus_.empty()) {
        gpus_.resize(hosts_);
        std::iota(gpus_.begin(), gpus_.end(), 0);
    }
    for (NodeId node = 0; node < topology.nodes(); ++node)
        levels_.push_back(is_gpu(node) ? 0 : wiring.tier(node) + 1);

    // For each node of the topology, this has the node of this graph at which its links end.
    constexpr NodeId nowhere = UINT32_MAX;
    std::vector<NodeId> ends(topology.nodes(), nowhere);
    std::iota(ends.begin() + hosts_, ends.end(), hosts_);
    std::vector<NodeId> nvswitches(topology.servers(), nowhere);
    for (const HostId gpu : gpus_) {
        const HostId owner = topology.nic_owner(gpu);
        if (ends[owner] == nowhere) ends[owner] = topology.gpus_per_nic == 1 ? owner : add_node();
        if (const double rate = wiring.node_rate(owner).gbps(); ends[owner] != gpu)
            add_edge(gpu, ends[owner], rate, rate);
        if (parts == Parts::network || topology.gpus_per_server == 1) continue;
        NodeId& nvswitch = nvswitches[topology.server_of(gpu)];
        if (nvswitch == nowhere) nvswitch = add_node();
        add_edge(gpu, nvswitch, topology.nvlink.rate.gbps(), topology.nvlink.rate.gbps());
    }
    for (const Link& link : topology.links) {
        if (ends[link.a] != nowhere && ends[link.b] != nowhere)
            add_edge(ends[link.a], ends[link.b], link.rate.gbps(), link.one_way ? 0 : link.rate.gbps());
    }
}

NodeId CapacityGraph::add_node() {
    levels_.push_back(1);
    leaving_.emplace_back();
    return static_cast<NodeId>(nodes() - 1);
}

void CapacityGraph::add_edge(NodeId a, NodeId b, double there, double back) {
    if (leaving_[b].size() < leaving_[a].size()) {
        std::swap(a, b);
        std::swap(there, back);
    }
    const auto known = std::ranges::find_if(leaving_[a], [&](ArcId arc) { return arcs_[arc].to == b; });
    if (known != leaving_[a].end()) {
        arcs_[*known].gbps += there;
        arcs_[*known ^ 1].gbps += back;
        return;
    }
    leaving_[a].push_back(static_cast<ArcId>(arcs_.size()));
    leaving_[b].push_back(static_cast<ArcId>(arcs_.size() + 1));
    arcs_.insert(arcs_.end(), {{b, there}, {a, back}});
}

bool CapacityGraph::is_duplex() const {
    for (std::size_t arc = 0; arc < arcs_.size(); arc += 2) {
        if (arcs_[arc].gbps != arcs_[arc + 1].gbps) return false;
    }
    return true;
}

}  // namespace pcclab::fabric
