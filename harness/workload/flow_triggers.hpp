// Flows that start when others finish.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

namespace pcclab {

/// The triggers of one job, whose flows they name by index. A flow fires at most one trigger when it
/// finishes, and waits for at most one. All the flows of a trigger have the same sender, because a host hears
/// only of its own flows.
struct FlowTriggers {
    struct Trigger {
        /// If this is set, each firing starts the next of the flows. Otherwise firing number `count` starts
        /// all.
        bool starts_one = false;
        std::uint32_t count = 1;
        std::vector<std::uint32_t> flows;
    };
    /// How often each trigger has fired in a run.
    using Firings = std::map<std::uint32_t, std::uint32_t>;

    bool waits(std::uint32_t flow) const { return flow < waiting.size() && waiting[flow]; }

    /// Records that the flow has finished, and returns the flows that start.
    std::span<const std::uint32_t> finish(std::uint32_t flow, Firings& firings) const {
        const auto found = fired_by.find(flow);
        if (found == fired_by.end()) return {};
        const Trigger& trigger = triggers[found->second];
        const std::uint32_t firing = ++firings[found->second];
        const std::span<const std::uint32_t> flows = trigger.flows;
        if (!trigger.starts_one) return flows.first(firing == trigger.count ? flows.size() : 0);
        return firing <= flows.size() ? flows.subspan(firing - 1, 1) : flows.first(0);
    }

    std::vector<Trigger> triggers;
    /// Maps a flow to the index of the trigger that it fires.
    std::map<std::uint32_t, std::uint32_t> fired_by;
    /// Marks the flows that a trigger starts. Their own start times mean nothing.
    std::vector<bool> waiting;
};

}  // namespace pcclab
