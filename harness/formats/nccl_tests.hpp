// The output of all_reduce_perf and the other programs of nccl-tests.
#pragma once

#include <optional>
#include <vector>

#include "formats/file_format.hpp"
#include "workload/collective/operation.hpp"

namespace pcclab {

struct NcclTestsOutput {
    struct Row {
        Bytes size;
        /// The time of the out-of-place run.
        Time time;
    };

    /// Only recent versions name the operation. For others it is inferred from the columns and the bus
    /// bandwidths, where that is possible.
    std::optional<Operation> operation;
    /// These are 0 or empty where the output does not give them.
    std::uint32_t ranks = 0;
    std::uint32_t gpus_per_server = 0;
    std::uint32_t root = 0;
    std::string gpu;
    /// There is one row for each size above 0.
    std::vector<Row> rows;
    std::vector<std::string> remarks;
};

extern const FileFormat nccl_tests_format;

/// Throws InputError.
NcclTestsOutput read_nccl_tests(const fs::path& path);

}  // namespace pcclab
