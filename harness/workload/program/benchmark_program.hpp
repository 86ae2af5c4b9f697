// The program of a collective job.
#pragma once

#include "workload/program/program.hpp"

namespace pcclab {

/// One collective, again and again and at one size after another, as nccl-tests runs it.
struct CollectiveBenchmark {
    Operation operation;
    /// No size comes twice.
    std::vector<Bytes> sizes;
    std::uint32_t iterations = 1;
    std::uint32_t root = 0;
    std::shared_ptr<const AllToAllSplits> splits;
    /// What one iteration of each size took on real hardware. The list is empty if that is not known.
    std::vector<Time> measured;
};

/// Fills an empty program with the benchmark. Each member's first collectives are those of the sizes, in
/// order.
Program program_of(const CollectiveBenchmark& benchmark, Program program, const std::vector<HostId>& hosts);

}  // namespace pcclab
