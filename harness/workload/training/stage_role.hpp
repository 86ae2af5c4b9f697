// Builds the program of each pipeline stage from its order of passes.
#pragma once

#include "workload/training/training.hpp"

namespace pcclab {

/// The slots of a training rank's communicators.
namespace slot {

/// The streams that run a group's collectives, each on a communicator of its own.
enum class StreamKind : std::uint8_t { main, gradients, overlap };

/// A slot's number is its communicator's id, which the switches hash, so a stored scenario keeps its paths
/// only while these keep their numbers. The first slots hold a group of each kind up to `dp_ep`, for each
/// kind of stream. Then come those that join two ranks, and then the other groups.
inline constexpr std::uint32_t first_kinds = index_of(Parallelism::dp_ep) + 1;
inline constexpr std::uint32_t later_kinds = parallelism_names.size() - first_kinds;

/// `mirror` joins the two ranks that hold the same stages of a bidirectional pipeline.
enum : std::uint32_t {
    send_to_next = 3 * first_kinds,
    send_to_previous,
    receive_from_previous,
    receive_from_next,
    mirror,
    later_groups,
    count = later_groups + 3 * later_kinds
};

constexpr bool is_group(std::uint32_t slot) {
    return slot < send_to_next || slot >= later_groups;
}

constexpr std::uint32_t of(Parallelism group, StreamKind stream) {
    const auto kind = static_cast<std::uint32_t>(index_of(group));
    const auto row = static_cast<std::uint32_t>(stream);
    return kind < first_kinds ? row * first_kinds + kind
                              : later_groups + row * later_kinds + kind - first_kinds;
}
constexpr Parallelism parallelism_of(std::uint32_t slot) {
    return static_cast<Parallelism>(slot < later_groups ? slot % first_kinds
                                                        : first_kinds + (slot - later_groups) % later_kinds);
}

}  // namespace slot

/// Returns the role of each stage, in order.
std::vector<RankRole> stage_roles(const TrainingConfig& training);

}  // namespace pcclab
