// The vocabulary of collectives: operations, algorithms, protocols and kinds of parallelism, each with its
// name.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "support/named.hpp"

namespace pcclab {

/// In `sendrecv` each rank sends to the next. In `send` the root of a pair sends to the other. `dispatch`
/// and `combine` are DeepEP's, and the others NCCL's.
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
    dispatch,
    combine,
};

struct OperationRow {
    Operation value;
    std::string_view name;
    /// NCCL makes the operation of sends and receives, and uses no ring or tree.
    bool direct = false;
    bool rooted = false;
    /// The operation's size is the sum of the ranks' shares, and NCCL counts the elements of one share.
    bool shared_out = false;
    bool is_exchange = false;
};

inline constexpr auto operation_names = std::to_array<OperationRow>({
    {.value = Operation::allreduce, .name = "allreduce"},
    {.value = Operation::allgather, .name = "allgather", .shared_out = true},
    {.value = Operation::reducescatter, .name = "reducescatter", .shared_out = true},
    {.value = Operation::broadcast, .name = "broadcast", .rooted = true},
    {.value = Operation::reduce, .name = "reduce", .rooted = true},
    {.value = Operation::alltoall, .name = "alltoall", .direct = true, .shared_out = true},
    {.value = Operation::sendrecv, .name = "sendrecv", .direct = true},
    {.value = Operation::gather, .name = "gather", .direct = true, .rooted = true, .shared_out = true},
    {.value = Operation::scatter, .name = "scatter", .direct = true, .rooted = true, .shared_out = true},
    {.value = Operation::send, .name = "send", .direct = true, .rooted = true},
    {.value = Operation::dispatch, .name = "dispatch", .is_exchange = true},
    {.value = Operation::combine, .name = "combine", .is_exchange = true},
});

/// The table has DeepEP's operations last.
inline constexpr auto nccl_operation_names = std::span{operation_names}.first<operation_names.size() - 2>();

enum class Algorithm : std::uint8_t {
    ring,
    tree,
    nvls,
    nvls_tree,
    pat,
    halving_doubling,
    hierarchical,
    tree_packing,
    direct,
    deepep
};
inline constexpr auto algorithm_names = std::to_array<Named<Algorithm>>({
    {Algorithm::ring, "ring"},
    {Algorithm::tree, "tree"},
    {Algorithm::nvls, "nvls"},
    {Algorithm::nvls_tree, "nvls-tree"},
    {Algorithm::pat, "pat"},
    {Algorithm::halving_doubling, "halving-doubling"},
    {Algorithm::hierarchical, "hierarchical"},
    {Algorithm::tree_packing, "tree-packing"},
    {Algorithm::direct, "direct"},
    {Algorithm::deepep, "deepep"},
});

enum class Protocol : std::uint8_t { ll, ll128, simple };
inline constexpr auto protocol_names = std::to_array<Named<Protocol>>({
    {Protocol::ll, "ll"},
    {Protocol::ll128, "ll128"},
    {Protocol::simple, "simple"},
});

/// The kind of group that a collective serves: tensor, data, expert, pipeline or context parallel. `dp_ep`
/// and `etp` are the data-parallel and tensor-parallel groups of one expert, and count as `dp` and `tp` in a
/// summary.
enum class Parallelism : std::uint8_t { tp, dp, ep, pp, dp_ep, cp, etp };
inline constexpr auto parallelism_names = std::to_array<Named<Parallelism>>({
    {Parallelism::tp, "tp"},
    {Parallelism::dp, "dp"},
    {Parallelism::ep, "ep"},
    {Parallelism::pp, "pp"},
    {Parallelism::dp_ep, "dp_ep"},
    {Parallelism::cp, "cp"},
    {Parallelism::etp, "etp"},
});
/// The classes into which a summary divides traffic.
inline constexpr std::array traffic_classes{Parallelism::tp, Parallelism::dp, Parallelism::ep,
                                            Parallelism::pp, Parallelism::cp};
/// SimAI knows no context parallelism.
inline constexpr auto simai_classes = std::span{traffic_classes}.first<traffic_classes.size() - 1>();

/// One value for each kind of parallelism, at index_of(kind).
template <class T>
using ByParallelism = std::array<T, parallelism_names.size()>;
constexpr std::size_t index_of(Parallelism parallelism) {
    return static_cast<std::size_t>(parallelism);
}

constexpr std::string_view name_of(Operation operation) {
    return name_in(operation_names, operation);
}
constexpr std::string_view name_of(Algorithm algorithm) {
    return name_in(algorithm_names, algorithm);
}
constexpr std::string_view name_of(Protocol protocol) {
    return name_in(protocol_names, protocol);
}
constexpr std::string_view name_of(Parallelism parallelism) {
    return name_in(parallelism_names, parallelism);
}
constexpr Parallelism class_of(Parallelism parallelism) {
    if (parallelism == Parallelism::etp) return Parallelism::tp;
    return parallelism == Parallelism::dp_ep ? Parallelism::dp : parallelism;
}

constexpr bool is_direct(Operation operation) {
    return row_of(operation_names, operation).direct;
}
constexpr bool is_exchange(Operation operation) {
    return row_of(operation_names, operation).is_exchange;
}
constexpr bool has_root(Operation operation) {
    return row_of(operation_names, operation).rooted;
}
constexpr bool is_shared_out(Operation operation) {
    return row_of(operation_names, operation).shared_out;
}
/// A chain is one pass along a ring, from the root or to it.
constexpr bool is_chain(Operation operation) {
    return has_root(operation) && !is_direct(operation);
}

constexpr bool uses_nvls(Algorithm algorithm) {
    return algorithm == Algorithm::nvls || algorithm == Algorithm::nvls_tree;
}

/// Returns nccl-tests' ratio of bus bandwidth to algorithm bandwidth.
constexpr double bus_factor(Operation operation, std::uint32_t ranks) {
    const double others = (ranks - 1.0) / ranks;
    return operation == Operation::allreduce ? 2 * others : (is_shared_out(operation) ? others : 1);
}

}  // namespace pcclab
