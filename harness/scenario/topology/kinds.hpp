// The keys of each kind of generated topology.
#pragma once

#include "scenario/keys.hpp"
#include "topology/generators.hpp"

namespace pcclab {

inline constexpr Range<Rate> link_rates{fabric::slowest_link, fabric::fastest_link};
inline constexpr Range<Time> link_delays{fabric::shortest_delay, fabric::longest_delay};
inline constexpr Range<std::uint32_t> host_counts{1, fabric::max_hosts};

// Each of these changes the defaults that `plant` holds.

/// `hosts`, which must be there.
void read_hosts(Section& keys, fabric::LinkParameters& link_parameters);
/// The servers and their NVLink, and the links' delay.
void read_servers(Section& keys, fabric::LinkParameters& link_parameters);
void read_shared_nics(Section& keys, fabric::LinkParameters& link_parameters);
/// `uplink_rate` is `link_rate` unless there is a default for it.
void read_link_rates(Section& keys, fabric::LinkParameters& link_parameters,
                     std::optional<Rate> uplink_rate = {});
void read_uplinks(Section& keys, fabric::LinkParameters& link_parameters);

/// Throws InputError past the limits.
void check_size(const Section& keys, std::int64_t switches, std::int64_t links);

using TopologyKind = fabric::Topology(Section& keys, fabric::LinkParameters link_parameters);
TopologyKind read_star, read_leaf_spine, read_fat_tree;
TopologyKind read_spectrum_x, read_dcn_plus, read_hpn, read_rail_optimized, read_rail_only;
TopologyKind read_zcube, read_partial_zcube, read_bcube, read_dragonfly, read_torus;
TopologyKind read_atop, read_graph;

}  // namespace pcclab
