// The graph on which cuts and tree packings are found.
#pragma once

#include <span>
#include <vector>

#include "topology/wiring.hpp"

namespace pcclab::fabric {

/// A fabric reduced to bandwidth, in Gb/s, with parallel links merged. Its nodes are the topology's, followed
/// by one for each NVSwitch and each NIC that GPUs share.
class CapacityGraph {
public:
    /// Arcs 2e and 2e + 1 are the two directions of edge e.
    using ArcId = std::uint32_t;
    struct Arc {
        NodeId to;
        double gbps;
    };
    enum class Parts : std::uint8_t { network, with_nvlink };

    /// Includes all the hosts.
    CapacityGraph(const Wiring& wiring, Parts parts) : CapacityGraph(wiring, parts, {}) {}
    /// Includes only the hosts in `gpus`, or all of them if that is empty.
    CapacityGraph(const Wiring& wiring, Parts parts, std::vector<HostId> gpus);

    std::size_t nodes() const { return leaving_.size(); }
    const std::vector<HostId>& gpus() const { return gpus_; }
    bool is_gpu(NodeId node) const { return node < hosts_; }
    /// The level is 0 for a GPU, 1 for an NVSwitch or a shared NIC, and one more than its tier for a switch.
    std::uint32_t level(NodeId node) const { return levels_[node]; }

    std::span<const Arc> arcs() const { return arcs_; }
    NodeId tail(ArcId arc) const { return arcs_[arc ^ 1].to; }
    std::span<const ArcId> leaving(NodeId node) const { return leaving_[node]; }
    /// Returns whether every edge is as fast in one direction as in the other.
    bool is_duplex() const;

private:
    NodeId add_node();
    void add_edge(NodeId a, NodeId b, double there, double back);

    std::uint32_t hosts_;
    std::vector<HostId> gpus_;
    std::vector<std::uint32_t> levels_;
    std::vector<Arc> arcs_;
    std::vector<std::vector<ArcId>> leaving_;
};

}  // namespace pcclab::fabric
