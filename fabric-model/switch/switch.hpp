#pragma once

#include <array>
#include <vector>

#include "engine/device.hpp"
#include "engine/near_calendar.hpp"
#include "link/probe_store.hpp"
#include "routing/routes.hpp"
#include "support/ring_queue.hpp"
#include "switch/queue_meter.hpp"
#include "switch/shared_buffer.hpp"

namespace pcclab::fabric {

/// An output-queued, store-and-forward switch with a shared buffer and no latency of its own.
/// A packet holds buffer from its arrival until it starts to leave.
class Switch final : public Device {
public:
    Switch(NodeId node, const Routes& routes, const SwitchSettings& settings, TrafficShape traffic,
           std::uint64_t seed);

    Time run(std::span<const TimedPacket> arrivals, Window window) override;
    void outline(PrefetchList& footprint, Time since) const override;
    Time next_event() const override { return std::min(departures_.next_time(), inbox_.earliest()); }

    void set_routes(const Routes& routes) { routes_ = &routes; }
    /// Before the first probe.
    void keep_probes_in(ProbeStore& store) { probes_ = &store; }
    /// False stops marking, whatever the settings say.
    void set_marking(std::uint32_t port, bool allowed) {
        egress_[port].marks = allowed && plan_.ports[port].ecn.enabled;
    }

    const SwitchPlan& plan() const { return plan_; }
    QueueMeter& meter(std::uint32_t port) { return egress_[port].meter; }
    const QueueMeter& meter(std::uint32_t port) const { return egress_[port].meter; }
    std::uint64_t marks() const { return marks_; }
    /// The most of its pause threshold that an ingress port has held; 1 or more if it paused.
    double nearest_to_pause(std::uint32_t port) const { return nearest_to_pause_[port]; }
    Bytes bytes_queued() const;
    /// The egress ports at which packets that came in by `ingress` are held back by flow control.
    std::vector<std::uint32_t> blocked_behind(std::uint32_t ingress) const;

private:
    struct Queued {
        Packet packet;
        std::uint32_t ingress;
    };

    /// One priority of one port, in both directions.
    struct alignas(cache_line) Lane {
        RingQueue<Queued> queue;
        Bytes queued;
        BufferAccount account;
        Bytes credit_owed;
        /// Ports that are alike share one, which so stays in the cache.
        const PortPlan* plan = nullptr;
    };

    /// A packet touches only its first cache line.
    struct alignas(cache_line) Egress {
        PriorityMask waiting = 0;
        Priority last_served = 0;
        bool marks = true;
        QueueMeter meter;
    };

    Lane& lane(std::uint32_t port, Priority priority);
    void add_lanes(Priority priority);
    void fetch_queues() const;
    LocalPort hashed_port(const Packet& packet) const;
    void receive(Time now, std::uint32_t ingress, Packet packet);
    void direct(Time now, std::uint32_t ingress, std::uint32_t port, const Packet& packet);
    std::uint32_t choose(Time now, std::span<const LocalPort> ports, Packet& packet);
    std::uint32_t least_loaded(Time now, std::span<const LocalPort> ports);
    void enqueue(Time now, std::uint32_t ingress, std::uint32_t port, const Packet& packet);
    bool admit(Time now, std::uint32_t ingress, std::uint32_t port, const Packet& packet);
    void serve(Time now, std::uint32_t port);
    void release(Time now, std::uint32_t ingress, std::uint32_t port, const Packet& packet);
    void return_credit(Time now, std::uint32_t ingress, const Packet& packet);
    void drop(Time now, std::uint32_t ingress, const Packet& packet);
    void maybe_mark(std::uint32_t port, const Lane& lane, Packet& packet);
    void forward(Time now, std::uint32_t ingress, std::uint32_t port, const Packet& packet);
    void stamp(Time now, std::uint32_t ingress, std::uint32_t port, const Packet& probe);
    void schedule(Time now, std::uint32_t port);

    NodeId node_;
    const Routes* routes_;
    FlowControl flow_control_;
    Routing routing_;
    MarkOn mark_on_;
    std::uint64_t salt_;
    SwitchPlan plan_;
    SharedBuffer buffer_;
    /// When each port that has packets waiting can next send. No frame takes long, so that is always near.
    NearCalendar departures_;
    std::vector<Egress> egress_;
    /// By priority, then port. A priority gets its lanes when it is first queued.
    std::array<std::vector<Lane>, control_priority + 1> lanes_;
    std::vector<double> nearest_to_pause_;
    std::uint64_t marks_ = 0;
    ProbeStore* probes_ = nullptr;
};

}  // namespace pcclab::fabric
