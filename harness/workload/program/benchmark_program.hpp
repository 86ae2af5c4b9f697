// The program of a collective job.
#pragma once

#include "workload/program/program.hpp"

namespace pcclab {

/// Collectives one after another, each again and again, as nccl-tests runs them.
struct CollectiveBenchmark {
    /// The hosts of each of the groups that run a collective side by side. No host is in two.
    using Groups = std::vector<std::vector<HostId>>;

    struct Stage {
        auto operator<=>(const Stage&) const = default;

        Operation operation;
        Bytes size;
        std::uint32_t root = 0;
        /// An index into `groupings`.
        std::uint32_t grouping = 0;
    };

    /// No stage comes twice.
    std::vector<Stage> stages;
    /// No grouping comes twice, and there are fewer than `max_communicator_ids`. Each group has two hosts or
    /// more.
    std::vector<Groups> groupings;
    std::shared_ptr<const AllToAllSplits> splits;
    /// Every stage is a dispatch or a combine of this, if it is set.
    std::shared_ptr<const ExpertExchange> exchange;
    std::uint32_t iterations = 1;
};

/// Fills an empty program with the benchmark, and makes a member of each of `hosts`, which hold all of the
/// groups. Each member's first collectives are those of the stages, in order.
Program program_of(const CollectiveBenchmark& benchmark, Program program, const std::vector<HostId>& hosts);

}  // namespace pcclab
