// Collectives cut into messages as NCCL cuts them.
#pragma once

#include <memory>
#include <vector>

#include "workload/collective/communicator.hpp"
#include "workload/collective/operation.hpp"

namespace pcclab {

namespace fabric {
struct TreePacking;
}

/// An AlltoAll whose ranks do not all send each other the same.
struct Splits {
    /// Each rank's share of what every rank sends. They sum to 1.
    std::vector<double> shares;
    /// The way back: a rank sends each other what it had from it.
    bool returning = false;
    /// In place of shares, a row for each sender.
    std::vector<std::vector<Bytes>> matrix;
};

struct Method {
    Algorithm algorithm = Algorithm::ring;
    Protocol protocol = Protocol::simple;
    /// For sends and receives, those to each peer.
    std::uint32_t channels = 1;
    /// The kernel's launch, and the software's part in each step.
    Time overhead{};
    /// For tree-packing: a tree for each channel, over the group's ranks.
    std::shared_ptr<const fabric::TreePacking> packing;
};

/// What one of a rank's thread blocks does. It goes through its slices in order. For each it waits for every
/// receive, if the slice is received, and then for a free slot on every connection that sends it on.
struct Lane {
    struct Slice {
        bool received;
        /// What is received is added to the rank's buffer, and does not replace it.
        bool reduced;
        bool sent;
        /// In the rank's buffer.
        Bytes offset;
        Bytes size;
    };

    std::uint64_t slices() const {
        return static_cast<std::uint64_t>(divide_up(share.count(), chunk.count())) * stages *
               slices_per_chunk;
    }
    Slice slice(std::uint64_t index) const;
    /// On each connection of `out`.
    Bytes sent() const { return share * std::max(1U, stages - 1); }

    std::vector<Connection> in;
    std::vector<Connection> out;
    /// The lane's part of the buffer starts here, and is `blocks` blocks of `share`.
    Bytes offset;
    Bytes share;
    Bytes chunk;
    std::uint32_t slices_per_chunk = 1;
    /// Slices that may be outstanding on each connection.
    std::uint32_t slots = 1;
    /// A chunk of a block passes through each stage: `first_block` through the first, and the block before it
    /// through the next. Of several stages, the first only sends and the last only receives.
    std::uint32_t stages = 1;
    std::uint32_t reducing_stages = 0;
    std::uint32_t blocks = 1;
    std::uint32_t first_block = 0;
};

struct Collective {
    /// Channels run side by side. Each runs its batches one after another, and a batch's lanes side by side.
    std::uint32_t channels() const;
    std::uint32_t batches() const;
    /// Empty if the rank sits it out.
    std::vector<Lane> batch(HostId host, std::uint32_t channel, std::uint32_t index) const;
    /// For a direct operation, between two ranks of the group.
    Bytes size_between(std::uint32_t from, std::uint32_t to) const;
    /// With the protocol's flags.
    Bytes on_wire(Bytes payload) const;

    Operation operation;
    /// As nccl-tests means it.
    Bytes size;
    /// Of two ranks or more.
    const Communicator* group;
    Method method;
    /// A rank of the group.
    std::uint32_t root = 0;
    std::shared_ptr<const Splits> splits;
    Parallelism parallelism = Parallelism::dp;
    /// The job's index, and the collective's among the job's distinct ones, for tables.
    std::uint32_t job = 0;
    std::uint32_t id = 0;
};

}  // namespace pcclab
