// A device as the engine sees it.
#pragma once

#include "engine/arrivals.hpp"
#include "engine/inbox.hpp"
#include "link/packet_counts.hpp"

namespace pcclab::fabric {

/// Takes in packets, handles its own events, and sends packets. It reads no other device's state and knows
/// nothing of the kernel. Whatever it sends in one window arrives in a later one.
class ScheduledDevice {
public:
    explicit ScheduledDevice(std::size_t links) : inbox_(links) {}
    ScheduledDevice(ScheduledDevice&&) = delete;
    virtual ~ScheduledDevice() = default;

    // The engine calls these.

    /// Handles, in order, everything that happens within the window. Returns next_event().
    virtual Time run(Arrivals& arrivals, Window window) = 0;
    virtual Time next_event() const = 0;
    /// A device sends into the outbox of whichever thread runs it.
    void set_outbox(Outbox& outbox) { outbox_ = &outbox; }
    Inbox& inbox() { return inbox_; }
    const Inbox& inbox() const { return inbox_; }

    // The device's own parts call these.

    void send(FarEnd to, Time arrival, const Packet& packet) {
        ++counts_.hops;
        outbox_->put(to, arrival, packet);
    }
    /// Passes on the body of a probe or reply that is being sent to `device`.
    void send_body(std::uint32_t device, const Packet& packet) {
        outbox_->put_body(device, probe_bodies_.remove(packet));
    }
    [[gnu::noinline]] void drop(const Packet& packet) {
        ++counts_.dropped;
        bytes_dropped_ += packet.size();
        probe_bodies_.discard(packet);
    }

    /// Counts what trimming has cut from a packet as dropped bytes.
    void count_trimmed(Bytes cut) {
        ++counts_.trimmed;
        bytes_dropped_ += cut;
    }

    PacketCounts& counts() { return counts_; }
    const PacketCounts& counts() const { return counts_; }
    Bytes bytes_dropped() const { return bytes_dropped_; }
    ProbeBodies& probe_bodies() { return probe_bodies_; }
    const ProbeBodies& probe_bodies() const { return probe_bodies_; }

protected:
    void list_traffic(auto& state) { state(counts_, bytes_dropped_, inbox_, probe_bodies_); }

private:
    Outbox* outbox_ = nullptr;
    PacketCounts counts_;
    Bytes bytes_dropped_;
    Inbox inbox_;
    ProbeBodies probe_bodies_;
};

}  // namespace pcclab::fabric
