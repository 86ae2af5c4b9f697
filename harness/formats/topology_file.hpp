#pragma once

#include <string>

#include "system/files.hpp"
#include "topology/topology.hpp"

namespace pcclab {

struct TopologyFile {
    bool is_simai = false;
    fabric::Topology topology;
    /// SimAI's only.
    std::string gpu_type;
    /// Links beyond the header's count. The count rules, as it does in HPCC and SimAI.
    std::size_t surplus_rows = 0;
};

/// Reads HPCC's format, whose first line has three fields, or SimAI's, with six.
/// Hosts are numbered from 0 in the order of their ids.
TopologyFile read_topology_file(const fs::path& path);

}  // namespace pcclab
