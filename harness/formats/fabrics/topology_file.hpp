// Other simulators' topology files. Each format has a reader of its own, and this chooses among them.
#pragma once

#include <string>
#include <vector>

#include "formats/file_format.hpp"
#include "topology/topology.hpp"

namespace pcclab {

struct TopologyFile {
    fabric::Topology topology;
    /// Only SimAI's format names the type of GPU.
    std::string gpu_type;
    /// How many links follow those that the header counts. As in ns-3, they are not read.
    std::size_t surplus_rows = 0;
    /// These say how the file was understood, and what of it is not modelled. Each names the file.
    std::vector<std::string> notes;
    std::vector<std::string> warnings;
};

bool is_topology_format(const FileFormat& format);

/// Reads a file of any of the formats. Throws InputError, as the readers below do.
TopologyFile read_topology_file(const fs::path& path);

/// Reads the table of links of HPCC, ConWeave, ns3-datacenter or SimAI. Hosts are numbered from 0 in the
/// order of their ids.
TopologyFile read_ns3_topology(const fs::path& path);
TopologyFile read_htsim_topology(const fs::path& path);
TopologyFile read_astra_network(const fs::path& path);

/// Describes the size of a fabric and the rates of its links, wherever it came from.
FileDescription describe_fabric_size(const fabric::Topology& topology);
FileDescription describe_topology_file(const TopologyFile& file);

extern const FileFormat hpcc_topology_format;
extern const FileFormat simai_topology_format;
extern const FileFormat htsim_topology_format;
extern const FileFormat astra_network_format;

}  // namespace pcclab
