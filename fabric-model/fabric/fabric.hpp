// All devices and links of a simulated network.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/thread_options.hpp"
#include "fabric/ending.hpp"
#include "fabric/settings.hpp"
#include "server/server.hpp"
#include "switch/switch.hpp"

namespace pcclab::fabric {

class WindowRunner;

/// A fabric runs one window at a time, and a Run decides when.
class Fabric {
public:
    /// The routes' wiring must outlive the fabric.
    Fabric(std::shared_ptr<const Routes> routes, FabricSettings settings, const FirmwareSource& firmware,
           ThreadOptions threading = {});
    Fabric(Fabric&&) = delete;
    ~Fabric();

    const Wiring& wiring() const { return routes_->wiring(); }
    const Routes& routes() const { return *routes_; }
    const FabricSettings& settings() const { return settings_; }
    void set_routes(std::shared_ptr<const Routes> routes);

    /// The servers come first, and then the switches.
    std::span<Device* const> devices() const { return devices_; }
    std::span<const std::unique_ptr<Server>> servers() const { return servers_; }
    std::span<const std::unique_ptr<Switch>> switches() const { return switches_; }
    Device& device_at(PortId port) const { return *devices_[ends_[port].device]; }
    Server& server_at(Endpoint endpoint) const { return *servers_[ends_[endpoint].device]; }
    Switch& switch_at(PortId port) const { return *switches_[ends_[port].device - servers_.size()]; }
    Nic& nic_at(Endpoint endpoint) const { return server_at(endpoint).nic_at(endpoint); }
    /// Returns the port's number on its device.
    std::uint32_t local(PortId port) const { return ends_[port].port; }
    Port& port(PortId id) const { return device_at(id).ports()[local(id)]; }

    /// Returns the address by which a port's peer reaches it. The kernel attaches these before the first
    /// window.
    FarEnd end_at(PortId port) const { return ends_[port]; }

    /// Call this before the run, for a tool that is not safe on several threads.
    void keep_to_one_thread();
    Time next_event() const;
    /// Runs every device that has something to do in the window.
    void run_window(Window window);
    /// Call this after changing devices between windows.
    void refresh(Time now);
    /// Call this after asking one server for a wake, or rescheduling it.
    void refresh_server(std::uint32_t server);

    /// The work has ended when every application has finished, or a server has failed.
    bool has_ended() const { return run_status_.working == 0 || run_status_.has_failed; }
    ByteTotals byte_totals() const;
    PacketCounts packet_counts() const;

private:
    void make_runner(ThreadOptions threading);

    std::shared_ptr<const Routes> routes_;
    FabricSettings settings_;
    RunStatus run_status_;
    std::vector<std::unique_ptr<Server>> servers_;
    std::vector<std::unique_ptr<Switch>> switches_;
    std::vector<Device*> devices_;
    std::vector<FarEnd> ends_;
    /// Each device has one, which the runner prefetches.
    std::vector<WorkingSet> working_sets_;
    std::unique_ptr<WindowRunner> runner_;
};

}  // namespace pcclab::fabric
