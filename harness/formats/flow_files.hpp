// HPCC's list of flows, and its distribution of flow sizes.
#pragma once

#include <vector>

#include "system/files.hpp"
#include "workload/flow.hpp"

namespace pcclab {

struct FlowFile {
    /// Between the topology file's node ids. They start counting from `origin`.
    std::vector<Flow> flows;
    std::vector<std::size_t> lines;
    /// The whole second before the first flow: 2 s, by HPCC's custom.
    Time origin{};
    std::size_t surplus_rows = 0;
};

FlowFile read_flow_file(const fs::path& path);
SizeDistribution read_size_distribution(const fs::path& path);

}  // namespace pcclab
