// Collectives cut into messages as NCCL's Simple protocol cuts them.
#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "workload/communicator.hpp"

namespace pcclab {

enum class Operation : std::uint8_t { allreduce, allgather, reducescatter, alltoall, sendrecv };

inline constexpr std::array<std::string_view, 5> operation_names{"allreduce", "allgather", "reducescatter",
                                                                 "alltoall", "sendrecv"};
constexpr std::string_view name_of(Operation operation) {
    return operation_names[static_cast<std::size_t>(operation)];
}
constexpr bool is_ring(Operation operation) {
    return operation < Operation::alltoall;
}

/// nccl-tests' ratio of bus bandwidth to algorithm bandwidth, which is also the share of the size that each
/// rank sends.
double bus_factor(Operation operation, std::uint32_t ranks);

/// What one of a rank's thread blocks does: it goes through its slices in order, and for each waits for the
/// receive, if there is one, and then for a free slot to send it on, if it is sent.
struct Lane {
    struct Slice {
        bool received;
        bool sent;
        Bytes size;
    };

    std::uint64_t slices() const {
        return static_cast<std::uint64_t>(divide_up(share.count(), chunk.count())) * stages *
               slices_per_chunk;
    }
    Slice slice(std::uint64_t index) const;
    Bytes sent() const { return out ? share * std::max(1U, stages - 1) : Bytes{}; }

    std::optional<Connection> in;
    std::optional<Connection> out;
    /// What passes through each stage, a chunk at a time. Of several stages, the first only sends and the
    /// last only receives.
    Bytes share;
    Bytes chunk;
    std::uint32_t slices_per_chunk = 1;
    std::uint32_t stages = 1;
    /// Slices that may be outstanding on each connection.
    std::uint32_t slots = 1;
};

struct Collective {
    /// Channels run side by side. Each runs its batches one after another, and a batch's lanes side by side.
    std::uint32_t channels() const;
    /// Empty past the channel's last batch.
    std::vector<Lane> batch(HostId host, std::uint32_t channel, std::uint32_t index) const;
    /// Messages that must follow one another.
    std::uint32_t steps() const;

    auto operator<=>(const Collective&) const = default;

    Operation operation;
    /// As nccl-tests means it.
    Bytes size;
    /// Of two ranks or more.
    const Communicator* group;
};

}  // namespace pcclab
