// Reads the keys of each kind of generated topology. topology_keys.cpp has the table of kinds.
#pragma once

#include "scenario/keys.hpp"
#include "topology/generators.hpp"

namespace pcclab {

inline constexpr Range<Rate> link_rates{fabric::slowest_link, fabric::fastest_link};
inline constexpr Range<Time> link_delays{fabric::shortest_delay, fabric::longest_delay};
inline constexpr Range<std::uint32_t> host_counts{1, fabric::max_hosts};

// Each of these reads a group of keys into `params`, which holds their defaults.

/// Reads `hosts`, which is required.
void read_hosts(Section& keys, fabric::LinkParameters& params);
/// Reads the size of a server, its NVLink, and the links' delay.
void read_servers(Section& keys, fabric::LinkParameters& params);
void read_shared_nics(Section& keys, fabric::LinkParameters& params);
/// Without a default for `uplink_rate`, it defaults to `link_rate`.
void read_link_rates(Section& keys, fabric::LinkParameters& params, std::optional<Rate> uplink_rate = {});
void read_uplinks(Section& keys, fabric::LinkParameters& params);

/// Throws InputError if a topology of this size is past the limits.
void check_size(const Section& keys, std::int64_t switches, std::int64_t links);

/// Reads the keys of one kind, and generates its topology. `params` holds the defaults. Throws InputError.
using TopologyReader = fabric::Topology(Section& keys, fabric::LinkParameters params);
TopologyReader read_star, read_leaf_spine, read_fat_tree;
TopologyReader read_spectrum_x, read_dcn_plus, read_hpn, read_rail_optimized, read_rail_only;
TopologyReader read_zcube, read_partial_zcube, read_bcube, read_dragonfly, read_torus;
TopologyReader read_atop, read_graph;

}  // namespace pcclab
