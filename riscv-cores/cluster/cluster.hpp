#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "cluster/cluster_settings.hpp"
#include "cluster/dispatcher.hpp"
#include "runtime/instance.hpp"
#include "units/units.hpp"

namespace pcclab::cores {

struct ClusterStats {
    std::array<std::uint64_t, event_types.size()> handled{};
    std::uint64_t merged = 0;
    std::uint64_t dropped = 0;
};

/// A NIC's cores. A handler runs whole when it is dispatched; its core and its verdict then wait out its
/// time.
class Cluster {
public:
    struct Decision {
        FlowId flow;
        CcResult verdict;
    };

    Cluster(const ClusterSettings& settings, std::shared_ptr<const Firmware> firmware);

    FlowId add_flow();
    bool takes(EventType type) const { return running_ && instance_.firmware().takes(type); }

    /// Only ideal cores answer at once. Throws FirmwareFault.
    std::optional<CcResult> raise(Time now, FlowId flow, const Event& event);

    Time next_completion() const { return handlers_.empty() ? never : handlers_.back().end; }
    /// Ends the handler that is due at next_completion(), and gives its core the next event. Throws
    /// FirmwareFault.
    Decision complete();

    /// It takes no time and no core. Throws FirmwareFault.
    void take(Time now, const HostCall& call);

    /// Takes no more events, and forgets those that wait or run.
    void stop(Time now);
    /// Runs `firmware` from its beginning, with every context zero.
    void start(Time now, std::shared_ptr<const Firmware> firmware);

    /// Summed over the cores.
    Time busy_time(Time now) const;
    /// With every core busy.
    Time saturated_time(Time now) const {
        return saturated_ + (idle_cores_.empty() ? now - saturated_since_ : Time{});
    }
    /// What any event touches, and what one of `flow` does besides.
    void outline(PrefetchList& footprint) const;
    void outline(PrefetchList& footprint, FlowId flow) const;
    const ClusterStats& stats() const { return stats_; }
    Instance& instance() { return instance_; }
    const Instance& instance() const { return instance_; }

private:
    struct Handler {
        Time end;
        std::uint32_t core;
        Decision decision;
    };

    void dispatch(Time now);
    void occupy_core(Time now, FlowId flow, const Event& event);
    Instance::Handled run(Time now, std::uint32_t core, FlowId flow, const Event& event);

    ClusterSettings settings_;
    Period cycle_;
    bool running_ = true;
    std::vector<Context> contexts_;
    /// The earliest end, and among equals the lowest core, is last.
    std::vector<Handler> handlers_;
    /// The lowest is last.
    std::vector<std::uint32_t> idle_cores_;
    /// With the whole of each handler that has started.
    Time busy_{};
    Time saturated_{};
    Time saturated_since_{};
    Dispatcher dispatcher_;
    ClusterStats stats_;
    Instance instance_;
};

}  // namespace pcclab::cores
