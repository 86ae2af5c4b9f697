// The topology files of HPCC and SimAI: a line of counts, the switches' ids, and a line for each link.
#pragma once

#include <string>

#include "formats/file_format.hpp"
#include "topology/topology.hpp"

namespace pcclab {

struct TopologyFile {
    bool is_simai = false;
    fabric::Topology topology;
    /// Only SimAI's format names the type of GPU.
    std::string gpu_type;
    /// How many links follow those that the header counts. As in HPCC and SimAI, they are not read.
    std::size_t surplus_rows = 0;
};

/// Reads HPCC's format, whose first line has three fields, or SimAI's, with six.
/// Hosts are numbered from 0 in the order of their ids. Throws InputError.
TopologyFile read_topology_file(const fs::path& path);

/// Describes the size of a fabric and the rates of its links, wherever it came from.
FileDescription describe_fabric_size(const fabric::Topology& topology);

extern const FileFormat hpcc_topology_format;
extern const FileFormat simai_topology_format;

}  // namespace pcclab
