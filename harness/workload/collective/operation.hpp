#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace pcclab {

/// In `sendrecv` each rank sends to the next. In `send` the root of a pair sends to the other.
enum class Operation : std::uint8_t {
    allreduce,
    allgather,
    reducescatter,
    broadcast,
    reduce,
    alltoall,
    sendrecv,
    gather,
    scatter,
    send,
};
inline constexpr std::array<std::string_view, 10> operation_names{
    "allreduce", "allgather", "reducescatter", "broadcast", "reduce",
    "alltoall",  "sendrecv",  "gather",        "scatter",   "send"};

enum class Algorithm : std::uint8_t { ring, tree, halving_doubling, hierarchical, tree_packing, direct };
inline constexpr std::array<std::string_view, 6> algorithm_names{
    "ring", "tree", "halving-doubling", "hierarchical", "tree-packing", "direct"};

enum class Protocol : std::uint8_t { ll, ll128, simple };
inline constexpr std::array<std::string_view, 3> protocol_names{"ll", "ll128", "simple"};

/// Whom a collective serves. `dp_ep` is the data-parallel group of one expert, and counts as `dp` in a
/// summary.
enum class Parallelism : std::uint8_t { tp, dp, ep, pp, dp_ep };
inline constexpr std::array<std::string_view, 5> parallelism_names{"tp", "dp", "ep", "pp", "dp_ep"};
inline constexpr std::array traffic_classes{Parallelism::tp, Parallelism::dp, Parallelism::ep,
                                            Parallelism::pp};

constexpr std::string_view name_of(Operation operation) {
    return operation_names[static_cast<std::size_t>(operation)];
}
constexpr std::string_view name_of(Algorithm algorithm) {
    return algorithm_names[static_cast<std::size_t>(algorithm)];
}
constexpr std::string_view name_of(Protocol protocol) {
    return protocol_names[static_cast<std::size_t>(protocol)];
}
constexpr std::string_view name_of(Parallelism parallelism) {
    return parallelism_names[static_cast<std::size_t>(parallelism)];
}
constexpr Parallelism class_of(Parallelism parallelism) {
    return parallelism == Parallelism::dp_ep ? Parallelism::dp : parallelism;
}

/// Made of sends and receives.
constexpr bool is_direct(Operation operation) {
    return operation >= Operation::alltoall;
}
/// One pass along a ring, from or to the root.
constexpr bool is_chain(Operation operation) {
    return operation == Operation::broadcast || operation == Operation::reduce;
}
constexpr bool has_root(Operation operation) {
    return is_chain(operation) || operation >= Operation::gather;
}
/// Its size is the sum of the ranks' shares, and NCCL counts the elements of one share.
constexpr bool is_shared_out(Operation operation) {
    return operation != Operation::allreduce && operation != Operation::sendrecv &&
           operation != Operation::send && !is_chain(operation);
}

/// nccl-tests' ratio of bus bandwidth to algorithm bandwidth.
constexpr double bus_factor(Operation operation, std::uint32_t ranks) {
    const double others = (ranks - 1.0) / ranks;
    return operation == Operation::allreduce ? 2 * others : (is_shared_out(operation) ? others : 1);
}

}  // namespace pcclab
