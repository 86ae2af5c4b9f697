// The cores of one NIC, which run the firmware's handlers and take time over them.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>

#include "cluster/cluster_settings.hpp"
#include "cluster/dispatcher.hpp"
#include "runtime/instance.hpp"
#include "support/working_set.hpp"
#include "units/units.hpp"

namespace pcclab::cores {

struct ClusterStats {
    ClusterStats& operator+=(const ClusterStats& other) {
        std::ranges::transform(handled, other.handled, handled.begin(), std::plus{});
        merged += other.merged;
        dropped += other.dropped;
        return *this;
    }

    std::array<std::uint64_t, event_types.size()> handled{};
    std::uint64_t merged = 0;
    std::uint64_t dropped = 0;
};

/// A handler runs whole when it is dispatched. Its core then stays busy, and its result is held back, for as
/// long as its cycles take.
class Cluster {
public:
    struct Decision {
        FlowId flow;
        CcResult result;
    };

    Cluster(const ClusterSettings& settings, std::shared_ptr<const Firmware> firmware);

    FlowId add_flow();
    /// Packs what is kept of idle flows. Call it between events.
    void tidy();
    bool takes(EventType type) const { return running_ && instance_.firmware().takes(type); }

    /// Hands an event to the cores. Only ideal cores return a result at once; the others give it through
    /// complete(). Throws FirmwareFault.
    std::optional<CcResult> raise(Time now, FlowId flow, const Event& event);

    Time next_completion() const { return handlers_.empty() ? never : handlers_.back().end; }
    /// Ends the handler that is due at next_completion(), and gives its core the next event. Throws
    /// FirmwareFault.
    Decision complete();

    /// Makes a host's call to the firmware, which takes no time and no core. Throws FirmwareFault.
    void take(Time now, const HostCall& call);

    /// Takes no more events, and forgets those that wait or run.
    void stop(Time now);
    /// Runs `firmware` from its beginning, with every context zero.
    void start(Time now, std::shared_ptr<const Firmware> firmware);

    /// Sums the busy time of all cores.
    Time busy_time(Time now) const;
    /// Returns for how long all cores were busy at once.
    Time saturated_time(Time now) const {
        return saturated_ + (idle_cores_.empty() ? now - saturated_since_ : Time{});
    }
    const ClusterStats& stats() const { return stats_; }
    Instance& instance() { return instance_; }
    const Instance& instance() const { return instance_; }

    void list_state(auto& state) {
        state(running_, contexts_, handlers_, idle_cores_, busy_, saturated_, saturated_since_, dispatcher_,
              stats_, instance_);
    }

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
    PackingTable<Context> contexts_;
    /// These handlers are running. The one that ends first, and among equals has the lowest core, is last.
    TrackedVector<Handler> handlers_;
    /// The lowest idle core is last.
    TrackedVector<std::uint32_t> idle_cores_;
    /// This includes the whole time of each handler that has started.
    Time busy_{};
    Time saturated_{};
    Time saturated_since_{};
    Dispatcher dispatcher_;
    ClusterStats stats_;
    Instance instance_;
};

}  // namespace pcclab::cores
