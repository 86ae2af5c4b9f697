// The output of all_reduce_perf and its kin.
#pragma once

#include <optional>
#include <vector>

#include "system/files.hpp"
#include "workload/collective/operation.hpp"

namespace pcclab {

struct NcclTestsOutput {
    struct Row {
        Bytes size;
        /// Out of place.
        Time time;
    };

    /// Only recent versions name it. Otherwise it is told from the columns and the bus bandwidths, if they
    /// tell.
    std::optional<Operation> operation;
    /// 0 where the output does not tell.
    std::uint32_t ranks = 0;
    std::uint32_t gpus_per_server = 0;
    std::uint32_t root = 0;
    std::string gpu;
    /// Each size once, and none of 0.
    std::vector<Row> rows;
    std::vector<std::string> remarks;
};

bool is_nccl_tests_heading(std::string_view line);
NcclTestsOutput read_nccl_tests(const fs::path& path);

}  // namespace pcclab
