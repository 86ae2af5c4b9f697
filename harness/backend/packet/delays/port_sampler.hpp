// What every port did in one short interval, and which queue each pause came from.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "fabric/fabric.hpp"
#include "results/delays.hpp"

namespace pcclab {

class PortSampler {
public:
    explicit PortSampler(const fabric::Fabric& fabric) : fabric_(fabric), ports_(fabric.wiring().ports()) {}

    /// Returns an interval in which even the slowest NIC's port can send several packets.
    static Time interval_for(const fabric::Fabric& fabric);

    /// Call these at the interval's two ends, between windows. All else describes the interval that last
    /// ended. end() and the functions that follow pauses are collective.
    void begin(Time now);
    void end(Time now);

    /// These two return shares of the interval.
    double busy(fabric::PortId port) const { return ports_[port].busy; }
    double paused(fabric::PortId port) const { return ports_[port].paused; }
    Bytes queued(fabric::PortId port) const { return ports_[port].queued; }
    /// Returns how long the bytes take at the port's rate.
    Time time_for(fabric::PortId port, Bytes size) const {
        return ports_[port].byte_time * static_cast<std::uint64_t>(size.count());
    }
    /// Returns the last sample at which the port had marked packets, or was full with a queue. What it does
    /// while it works off a pause does not count.
    Time last_congested(fabric::PortId port) const { return ports_[port].last_congested; }
    const std::vector<fabric::PortId>& paused_ports() const { return paused_ports_; }

    /// Returns the port at whose queue a paused port's packets wait in the next switch. Under a storm it
    /// returns the port that sends it.
    Delay next_in_pause_chain(fabric::PortId port);
    /// Follows that chain to a port that is not paused itself. In a deadlock it stops on the cycle.
    Delay source_of_pause(fabric::PortId port);
    bool passes_pause_on(const Delay& link);

    void list_state(State& state) {
        if (!state.is_reading()) fabric_.share_by_port(ports_);
        state(start_);
        state.each(ports_);
    }

private:
    struct PortState {
        /// These are as the interval began. The last is how long the frame on the wire still took.
        Bytes sent;
        Time paused_time{};
        Time sending{};
        float busy = 0;
        float paused = 0;
        std::uint64_t marks = 0;
        Time last_congested{-1};
        /// The port has been paused since its queue was last seen empty.
        bool works_off_pause = false;
        /// These are as the interval ended.
        Bytes queued;
        Period byte_time;
        bool is_storming = false;
    };

    void note_congestion(const fabric::Switch& owner, Time now);

    const fabric::Fabric& fabric_;
    Time start_{};
    std::vector<PortState> ports_;
    std::vector<fabric::PortId> paused_ports_;
    /// This keeps Switch::main_queue_of_each_ingress() of the switches that were asked, by their first ports.
    std::map<fabric::PortId, std::vector<fabric::LocalPort>> main_queues_;
};

}  // namespace pcclab
