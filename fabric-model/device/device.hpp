// What switches and servers have in common.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "device/port.hpp"
#include "engine/scheduled_device.hpp"
#include "state/state.hpp"
#include "support/random.hpp"
#include "support/working_set.hpp"

namespace pcclab::fabric {

/// A device with a name, ports that may lose packets, and a random stream of its own.
class Device : public ScheduledDevice {
public:
    /// The device owns the ports from `first` up to `last`.
    Device(std::string name, const Wiring& wiring, PortId first, PortId last, Random random);

    const std::string& name() const { return name_; }
    PortId first_port() const { return first_port_; }
    std::span<Port> ports() { return ports_; }
    std::span<const Port> ports() const { return ports_; }

    /// Sets the chance that a packet arriving at `port` is lost. Pause and credit frames always arrive.
    void set_loss(std::uint32_t port, double probability);

    /// Lists the device with the packets that are on their way to it. None may be in an outbox.
    virtual void list_state(State& state);

protected:
    bool has_loss() const { return !loss_.empty(); }
    bool is_lost(std::uint32_t port) { return has_loss() && random_.chance(loss_[port]); }

    TrackedVector<Port> ports_;
    Random random_;

private:
    /// This has an entry for each port, or none if no port has ever lost packets.
    std::vector<double> loss_;
    PortId first_port_;
    std::string name_;
};

}  // namespace pcclab::fabric
