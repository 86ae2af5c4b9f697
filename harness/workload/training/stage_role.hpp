// Builds the program of each pipeline stage from its order of passes.
#pragma once

#include "workload/training/training.hpp"

namespace pcclab {

/// The slots of a training rank's communicators.
namespace slot {

/// The streams that run a group's collectives, each on a communicator of its own.
enum class StreamKind : std::uint8_t { main, gradients, overlap };

/// The first slots hold a group of each kind of parallelism for each of the three kinds of stream.
inline constexpr std::uint32_t group_slots = 3 * parallelism_names.size();
constexpr bool is_group(std::uint32_t slot) {
    return slot < group_slots;
}

constexpr std::uint32_t of(Parallelism group, StreamKind stream) {
    return static_cast<std::uint32_t>(static_cast<std::size_t>(stream) * parallelism_names.size() +
                                      index_of(group));
}
constexpr Parallelism parallelism_of(std::uint32_t slot) {
    return static_cast<Parallelism>(slot % parallelism_names.size());
}

/// The other slots each join two ranks. `mirror` joins the two that hold the same stages of a bidirectional
/// pipeline.
enum : std::uint32_t {
    send_to_next = group_slots,
    send_to_previous,
    receive_from_previous,
    receive_from_next,
    mirror,
    count
};

}  // namespace slot

/// Returns the role of each stage, in order.
std::vector<RankRole> stage_roles(const TrainingConfig& training);

}  // namespace pcclab
