// HPCC's files about flows: their list, the distribution of their sizes, and their completion times.
#pragma once

#include <vector>

#include "system/files.hpp"
#include "workload/flow.hpp"

namespace pcclab {

struct FlowFile {
    /// The flows' ends are the topology file's node ids, and their start times count from `origin`.
    std::vector<Flow> flows;
    /// The line of the file that gave each flow.
    std::vector<std::size_t> lines;
    /// The last whole second before the first flow, which in HPCC's files is usually 2 s.
    Time origin{};
    /// How many rows follow those that the header counts. They are not read.
    std::size_t surplus_rows = 0;
};

/// Reads HPCC's or ConWeave's flows, or those of htsim's connection matrix without its triggers. Throws
/// InputError.
FlowFile read_flow_file(const fs::path& path);
/// Throws InputError.
SizeDistribution read_size_distribution(const fs::path& path);

}  // namespace pcclab
