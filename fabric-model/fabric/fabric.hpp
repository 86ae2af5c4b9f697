#pragma once

#include <memory>
#include <span>
#include <vector>

#include "server/server.hpp"
#include "switch/switch.hpp"

namespace pcclab::fabric {

struct FabricSettings {
    TrafficShape traffic() const { return {nic.largest_frame(), priorities}; }

    SwitchSettings switches;
    NicSettings nic;
    /// How many data priorities carry traffic, since each needs its own headroom.
    std::uint32_t priorities = 1;
    std::uint64_t seed = 1;
};

/// Bytes on the wire, without pause and credit frames. Between windows, `sent` equals the sum of the others.
struct Ledger {
    Bytes sent;
    Bytes received;
    Bytes dropped;
    Bytes in_flight;
};

/// All devices and links. It runs one window at a time, and something else decides when.
class Fabric {
public:
    /// The routes' wiring must outlive the fabric.
    Fabric(std::shared_ptr<const Routes> routes, FabricSettings settings, const FirmwareSource& firmware);
    Fabric(Fabric&&) = delete;

    const Wiring& wiring() const { return routes_->wiring(); }
    const Routes& routes() const { return *routes_; }
    const FabricSettings& settings() const { return settings_; }
    void set_routes(std::shared_ptr<const Routes> routes);

    /// The servers, then the switches.
    std::span<Device* const> devices() const { return devices_; }
    std::span<const std::unique_ptr<Server>> servers() const { return servers_; }
    std::span<const std::unique_ptr<Switch>> switches() const { return switches_; }
    Device& device_at(PortId port) const { return *devices_[ends_[port].device]; }
    Server& server_at(Endpoint endpoint) const { return *servers_[ends_[endpoint].device]; }
    Switch& switch_at(PortId port) const { return *switches_[ends_[port].device - servers_.size()]; }
    Nic& nic_at(Endpoint endpoint) const { return server_at(endpoint).nic_at(endpoint); }
    /// The port's number on its device.
    std::uint32_t local(PortId port) const { return ends_[port].local; }
    Port& port(PortId id) const { return device_at(id).ports()[local(id)]; }

    /// The packets on their way to a port. The kernel attaches these to the devices before the first window.
    Mailbox& mailbox_into(PortId port) { return mailboxes_[port]; }

    Time next_event() const { return agenda_.next_time(); }
    /// Runs every device that has something to do before `end`. With `backwards` they run in the opposite
    /// order.
    void run_window(Time end, bool backwards = false);
    /// Takes note of whatever was done to the devices from outside.
    void refresh(Time now);

    /// Every application has finished, or a server has failed.
    bool has_ended() const { return working_ == 0 || failed_; }
    Ledger ledger() const;

private:
    struct End {
        std::uint32_t device;
        std::uint32_t local;
    };

    void publish(Device& sender);

    std::shared_ptr<const Routes> routes_;
    FabricSettings settings_;
    std::vector<std::unique_ptr<Server>> servers_;
    std::vector<std::unique_ptr<Switch>> switches_;
    std::vector<Device*> devices_;
    std::vector<End> ends_;
    std::vector<Mailbox> mailboxes_;
    ProbeStore probes_;
    Agenda agenda_;
    std::vector<std::uint32_t> due_;
    std::size_t working_ = 0;
    bool failed_ = false;
};

}  // namespace pcclab::fabric
