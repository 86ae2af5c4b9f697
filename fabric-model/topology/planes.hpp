// Fabrics of several planes, which share only their hosts.
#pragma once

#include "topology/topology.hpp"

namespace pcclab::fabric {

/// Copies the switches and links, so that each host has a link to each copy. The hosts must have one link
/// each, to a switch. Plane p has the switches that follow those of plane p - 1.
inline Topology with_planes(Topology topology, std::uint32_t planes) {
    const std::size_t links = topology.links.size();
    for (std::uint32_t plane = 1; plane < planes; ++plane) {
        for (std::size_t index = 0; index < links; ++index) {
            Link link = topology.links[index];
            for (NodeId* end : {&link.a, &link.b})
                *end += topology.is_switch(*end) ? plane * topology.switches : 0;
            topology.links.push_back(link);
        }
    }
    topology.switches *= planes;
    topology.planes = planes;
    return topology;
}

}  // namespace pcclab::fabric
