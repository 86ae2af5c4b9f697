#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/inbox.hpp"
#include "engine/prefetcher.hpp"
#include "link/port.hpp"
#include "support/random.hpp"

namespace pcclab::fabric {

/// What a device has lost, to a full buffer, a missing route or a fault.
struct Losses {
    void add(const Packet& packet) {
        ++packets;
        bytes += packet.size();
    }

    std::uint64_t packets = 0;
    Bytes bytes;
};

/// A switch or a server. It keeps its own agenda, reads no other device's state, and knows nothing of the
/// kernel. Whatever it sends in one window arrives in a later one.
class Device {
public:
    /// Owns ports `first` up to `last`.
    Device(std::string name, const Wiring& wiring, PortId first, PortId last, Random random);
    Device(Device&&) = delete;
    virtual ~Device() = default;

    /// Handles, in order, everything that happens within the window. Returns next_event().
    virtual Time run(std::span<const TimedPacket> arrivals, Window window) = 0;
    virtual Time next_event() const = 0;
    /// What the next few runs will touch, going by what was busy `since` then.
    virtual void outline(PrefetchList& footprint, Time since) const = 0;

    void send_with(Outbox& courier) { courier_ = &courier; }
    /// What it fetches for the next device while it runs.
    Prefetcher& ahead() { return ahead_; }
    Inbox& inbox() { return inbox_; }
    const Inbox& inbox() const { return inbox_; }

    const std::string& name() const { return name_; }
    PortId first_port() const { return first_port_; }
    std::span<Port> ports() { return ports_; }
    std::span<const Port> ports() const { return ports_; }
    const Losses& losses() const { return losses_; }

    /// The chance that a packet arriving at `port` is lost. Pause and credit frames always arrive.
    void set_loss(std::uint32_t port, double probability);

protected:
    bool has_loss() const { return !loss_.empty(); }
    bool is_lost(std::uint32_t port) { return has_loss() && random_.chance(loss_[port]); }

    Inbox inbox_;
    Prefetcher ahead_;
    std::vector<Port> ports_;
    Random random_;
    Losses losses_;

private:
    std::vector<double> loss_;
    Outbox* courier_ = nullptr;
    PortId first_port_;
    std::string name_;
};

}  // namespace pcclab::fabric
