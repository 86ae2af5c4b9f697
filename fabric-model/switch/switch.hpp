// An output-queued, store-and-forward Ethernet switch. switch.cpp opens with an account of it.
#pragma once

#include <tsl/robin_map.h>

#include <array>
#include <vector>

#include "device/device.hpp"
#include "engine/long_queue.hpp"
#include "engine/near_calendar.hpp"
#include "routing/routes.hpp"
#include "switch/queue_meter.hpp"
#include "switch/shared_buffer.hpp"

namespace pcclab::fabric {

/// The switch has no latency of its own. A packet holds shared buffer from its arrival until it starts to
/// leave.
class Switch final : public Device {
public:
    Switch(NodeId node, const Routes& routes, const SwitchSettings& settings, TrafficShape traffic,
           std::uint64_t seed);

    Time run(Arrivals& arrivals, Window window) override;
    Time next_event() const override { return std::min(departures_.next_time(), inbox().earliest()); }

    void set_routes(const Routes& routes) { routes_ = &routes; }
    /// Passing false stops the port from marking, whatever the settings say.
    void set_marking(std::uint32_t port, bool allowed) {
        egress_[port].marks = allowed && plan_.ports[port].ecn.enabled;
    }

    /// Gives a port that has a queue of its own the sizes that go with a new rate.
    void resize_queue(std::uint32_t port, const PortPlan& plan) { plan_.ports[port] = plan; }

    const SwitchPlan& plan() const { return plan_; }
    QueueMeter& meter(std::uint32_t port) { return egress_[port].meter; }
    const QueueMeter& meter(std::uint32_t port) const { return egress_[port].meter; }
    /// Returns the greatest share of its pause threshold that an ingress port has held, which is 1 or more if
    /// it paused.
    double nearest_to_pause(std::uint32_t port) const { return nearest_to_pause_[port]; }
    /// Counts the packets that the port has marked.
    std::uint64_t marks(std::uint32_t port) const { return egress_[port].marked; }
    Bytes bytes_queued() const;
    /// Returns the egress ports at which flow control holds back packets that came in by `ingress`.
    std::vector<std::uint32_t> blocked_behind(std::uint32_t ingress) const;
    /// Returns for each ingress port the egress port at which most of its data waits, or Routes::no_port.
    std::vector<LocalPort> main_queue_of_each_ingress() const;

    void list_state(State& state) override;

private:
    struct QueuedPacket {
        Packet packet;
        std::uint32_t ingress;
        /// This many packets have contended for this place in the queue.
        std::uint32_t contenders;
    };

    /// A run of one QP's packets with no long gap between them, which keeps to one next hop.
    struct Flowlet {
        Time last_packet = -never / 2;
        LocalPort port = Routes::no_port;
    };

    /// One priority of one port has a queue as an egress, and an account and credits as an ingress.
    struct alignas(cache_line) PortQueue {
        LongQueue<QueuedPacket> packets;
        Bytes queued;
        BufferAccount account;
        Bytes credit_owed;
        /// Ports with equal settings share one plan.
        const PortPlan* plan = nullptr;
    };

    /// This is the state of an egress port over all its priorities.
    struct alignas(cache_line) Egress {
        PriorityMask waiting = 0;
        Priority last_served = 0;
        bool marks = true;
        QueueMeter meter;
        std::uint64_t marked = 0;
    };

    PortQueue& queue_of(std::uint32_t port, Priority priority);
    void add_queues(Priority priority);
    std::uint64_t hash_of(const Packet& packet) const;
    LocalPort hashed_port(const Packet& packet) const;
    void receive(Time now, std::uint32_t ingress, Packet packet);
    void send_or_queue(Time now, std::uint32_t ingress, std::uint32_t port, const Packet& packet);
    std::uint32_t choose_port(Time now, std::span<const LocalPort> ports, Packet& packet);
    std::uint32_t least_loaded(Time now, std::span<const LocalPort> ports);
    std::uint32_t follow_flowlet(Time now, std::span<const LocalPort> ports, const Packet& packet);
    void overflow(Time now, std::uint32_t ingress, std::uint32_t port, const Packet& packet);
    void trim(Time now, std::uint32_t ingress, std::uint32_t port, Packet packet);
    void queue_header(Time now, std::uint32_t ingress, std::uint32_t port, const Packet& packet);
    void wake(Time now, std::uint32_t port, Priority priority);
    void enqueue(Time now, std::uint32_t ingress, std::uint32_t port, const Packet& packet);
    bool admit(Time now, std::uint32_t ingress, std::uint32_t port, const Packet& packet);
    void send_next(Time now, std::uint32_t port);
    void release(Time now, std::uint32_t ingress, std::uint32_t port, const Packet& packet);
    void return_credit(Time now, std::uint32_t ingress, const Packet& packet);
    void drop_from(Time now, std::uint32_t ingress, const Packet& packet);
    void maybe_mark(std::uint32_t port, const PortQueue& queue, Packet& packet);
    void forward(Time now, std::uint32_t ingress, std::uint32_t port, const Packet& packet);
    void add_telemetry(Time now, std::uint32_t ingress, std::uint32_t port, const Packet& probe);
    void schedule(Time now, std::uint32_t port);

    NodeId node_;
    const Routes* routes_;
    FlowControl flow_control_;
    Routing routing_;
    MarkOn mark_on_;
    bool hashes_entropy_;
    /// The ports have queues of their own, and take nothing from the shared buffer.
    bool has_own_queues_;
    std::uint64_t salt_;
    SwitchPlan plan_;
    SharedBuffer buffer_;
    /// Holds when each port with waiting packets can next send. No frame takes long, so that time is always
    /// near.
    NearCalendar departures_;
    TrackedVector<Egress> egress_;
    /// The queues are indexed by priority and then by port. A priority gets its queues when a packet first
    /// waits in it.
    std::array<TrackedVector<PortQueue>, control_priority + 1> queues_;
    TrackedVector<double> nearest_to_pause_;
    Bytes trimmed_size_;
    Bytes header_queue_;
    bool has_noise_;
    FlowletChoice flowlet_choice_;
    Time flowlet_gap_;
    /// The key is the QP's hash.
    tsl::robin_map<std::uint64_t, Flowlet> flowlets_;
};

}  // namespace pcclab::fabric
