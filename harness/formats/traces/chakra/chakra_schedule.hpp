// List scheduling of a graph of tasks, which gives Chakra's nodes the order in which they are replayed.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace pcclab::chakra {

struct TaskGraph {
    struct Task {
        /// A free resource takes the ready task with the lowest priority.
        std::uint64_t priority = 0;
        /// This is in seconds, since the tasks may add up to more than a Time holds.
        double seconds = 0;
        /// A resource does one task at a time. Resources are numbered from 0.
        std::optional<std::uint32_t> resource;
    };

    struct Edge {
        auto operator<=>(const Edge&) const = default;

        std::uint32_t earlier;
        std::uint32_t later;
    };

    std::vector<Task> tasks;
    std::vector<Edge> edges;
};

struct TaskOrder {
    /// The place of each task in the order in which they start.
    std::vector<std::uint32_t> places;
    /// If some tasks can never start, each of these waits for the next, and the last for the first.
    std::vector<std::uint32_t> cycle;
};

TaskOrder order_of(TaskGraph graph);

}  // namespace pcclab::chakra
