#pragma once

#include "workload/training/training.hpp"

namespace pcclab {

/// A training rank's communicators.
namespace slot {

/// The streams that run a group's collectives, each on a communicator of its own.
enum class Lane : std::uint8_t { main, gradients, overlap };

constexpr std::uint32_t of(Parallelism group, Lane lane) {
    return static_cast<std::uint32_t>(static_cast<std::size_t>(lane) * parallelism_names.size() +
                                      static_cast<std::size_t>(group));
}
constexpr Parallelism parallelism_of(std::uint32_t slot) {
    return static_cast<Parallelism>(slot % parallelism_names.size());
}

/// `mirror` joins the two ranks that hold the same stages of a bidirectional pipeline.
enum : std::uint32_t {
    send_rising = 3 * parallelism_names.size(),
    send_falling,
    receive_rising,
    receive_falling,
    mirror,
    count
};

}  // namespace slot

/// The program of each stage.
std::vector<RankRole> stage_roles(const Training& training);

}  // namespace pcclab
