// All devices and links of a simulated network, or this process's share of them.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/earliest_time.hpp"
#include "engine/thread_options.hpp"
#include "engine/window_exchange.hpp"
#include "fabric/ending.hpp"
#include "fabric/settings.hpp"
#include "server/server.hpp"
#include "state/processes.hpp"
#include "switch/switch.hpp"

namespace pcclab::fabric {

class WindowRunner;

/// A fabric runs one window at a time, and a Run decides when. With several processes, all of them must make
/// each call that is marked as collective.
class Fabric {
public:
    /// The routes' wiring must outlive the fabric.
    Fabric(std::shared_ptr<const Routes> routes, FabricSettings settings, const FirmwareSource& firmware,
           ThreadOptions threading = {}, Processes processes = Processes{});
    Fabric(Fabric&&) = delete;
    ~Fabric();

    const Wiring& wiring() const { return routes_->wiring(); }
    const Routes& routes() const { return *routes_; }
    const FabricSettings& settings() const { return settings_; }
    void set_routes(std::shared_ptr<const Routes> routes);

    const Processes& processes() const { return processes_; }
    /// Holds the process of each device. Devices are numbered with the servers first.
    std::span<const std::uint32_t> owners() const { return owners_; }
    std::uint32_t owner_of(PortId port) const { return owners_[ends_[port].device]; }
    bool owns(PortId port) const { return owner_of(port) == processes_.rank(); }
    /// This process's servers have the numbers from this one on.
    std::uint32_t first_server() const { return first_server_; }

    // These reach only this process's devices.

    /// The servers come first, and then the switches.
    std::span<Device* const> devices() const { return devices_; }
    std::span<const std::unique_ptr<Server>> servers() const { return servers_; }
    std::span<const std::unique_ptr<Switch>> switches() const { return switches_; }
    Device& device_at(PortId port) const { return static_cast<Device&>(*by_number_[ends_[port].device]); }
    Server& server_at(Endpoint endpoint) const { return static_cast<Server&>(device_at(endpoint)); }
    Switch& switch_at(PortId port) const { return static_cast<Switch&>(device_at(port)); }
    Nic& nic_at(Endpoint endpoint) const { return server_at(endpoint).nic_at(endpoint); }
    /// Returns the port's number on its device.
    std::uint32_t local(PortId port) const { return ends_[port].port; }
    Port& port(PortId id) const { return device_at(id).ports()[local(id)]; }

    /// Returns the address by which a port's peer reaches it. The kernel attaches these before the first
    /// window.
    FarEnd end_at(PortId port) const { return ends_[port]; }

    /// Collective. Returns what `read` returns in the process that has the port.
    template <class Read>
    auto ask_at(PortId port, Read read) const {
        return processes_.ask(owner_of(port), read);
    }
    /// Collective. `items` has an entry for each port from `first` on, which the port's process gives to the
    /// others.
    template <class T>
    void share_by_port(std::vector<T>& items, PortId first = 0) const {
        processes_.share_each(items, [&](PortId index) { return owner_of(first + index); });
    }
    /// From now on each agree() gives `time` its least value among the processes.
    void agree_on(EarliestTime& time) { agreed_.push_back(&time); }
    /// Collective. Brings next_event(), has_ended() and those times up to date in every process.
    void agree();
    ExchangeTotals exchange_totals() const { return exchange_ ? exchange_->totals() : ExchangeTotals{}; }

    /// Call this before the run, for a tool that is not safe on several threads.
    void keep_to_one_thread();
    Time next_event() const;
    /// Collective. Runs every device that has something to do in the window.
    void run_window(Window window);
    /// Collective. Call this after changing devices between windows.
    void refresh(Time now);
    /// Call this after asking one server for a wake, or rescheduling it, and then agree().
    void refresh_server(std::uint32_t server);

    /// Call this before the devices are written, so that each has the packets that are on their way to it.
    void empty_outboxes(Time now);
    /// Lists the device of this number.
    void list_device(State& state, std::uint32_t device);
    /// Frees the devices, once the run is over and has been read.
    void release_devices();

    /// The work has ended when every application has finished, or a server has failed.
    bool has_ended() const;
    /// These two are collective.
    ByteTotals byte_totals() const;
    PacketCounts packet_counts() const;

private:
    void add_devices(const FirmwareSource& firmware);
    void grant_first_credits();
    void make_runner(ThreadOptions threading);

    std::shared_ptr<const Routes> routes_;
    FabricSettings settings_;
    Processes processes_;
    std::vector<std::uint32_t> owners_;
    std::uint32_t first_server_ = 0;
    RunStatus run_status_;
    std::vector<std::unique_ptr<Server>> servers_;
    std::vector<std::unique_ptr<Switch>> switches_;
    std::vector<Device*> devices_;
    /// This has null for a device of another process.
    std::vector<ScheduledDevice*> by_number_;
    std::vector<FarEnd> ends_;
    /// Each device has one, which the runner prefetches.
    std::vector<WorkingSet> working_sets_;
    std::unique_ptr<WindowRunner> runner_;

    /// These are for several processes, and the last two are as of the last agree().
    std::optional<WindowExchange> exchange_;
    std::vector<EarliestTime*> agreed_;
    Time next_event_{};
    bool has_ended_ = false;
};

}  // namespace pcclab::fabric
