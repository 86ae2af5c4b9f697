#include "fabric/fabric.hpp"

#include "engine/window_runner.hpp"
#include "fabric/partition.hpp"

namespace pcclab::fabric {

Fabric::Fabric(std::shared_ptr<const Routes> routes, FabricSettings settings, const FirmwareSource& firmware,
               ThreadOptions threading, Processes processes)
    : routes_(std::move(routes)),
      settings_(std::move(settings)),
      processes_(processes),
      owners_(partition_devices(wiring(), processes.count())),
      by_number_(owners_.size()),
      working_sets_(owners_.size()) {
    add_devices(firmware);
    make_runner(threading);
    if (!processes_.is_alone()) exchange_.emplace(processes_.link(), owners_, by_number_);
    if (settings_.switches.flow_control == FlowControl::credit) grant_first_credits();
}

Fabric::~Fabric() = default;

void Fabric::add_devices(const FirmwareSource& firmware) {
    const Topology& topology = wiring().topology();
    for (std::uint32_t device = 0; device < owners_.size(); ++device) {
        const bool is_server = device < topology.servers();
        const NodeId node = topology.hosts + device - topology.servers();
        const PortId end =
            is_server ? wiring().first_port_of_server(device + 1) : wiring().first_port(node + 1);
        for (std::uint32_t local = 0; ends_.size() < end; ++local) ends_.push_back({device, local});
        first_server_ += std::uint32_t{is_server && owners_[device] < processes_.rank()};
        if (owners_[device] != processes_.rank()) continue;

        const WorkingSet::Scope scope{working_sets_[device]};
        if (is_server) {
            servers_.push_back(
                make_tracked<Server>(device, *routes_, settings_.nic, firmware, settings_.seed, run_status_));
            devices_.push_back(servers_.back().get());
        } else {
            switches_.push_back(make_tracked<Switch>(node, *routes_, settings_.switches, settings_.traffic(),
                                                     settings_.seed));
            devices_.push_back(switches_.back().get());
        }
        by_number_[device] = devices_.back();
    }
}

void Fabric::grant_first_credits() {
    const Topology& topology = wiring().topology();
    for (NodeId node = topology.hosts; node < topology.nodes(); ++node) {
        const SwitchPlan plan = plan_switch(wiring(), node, settings_.switches, settings_.traffic());
        for (PortId id = wiring().first_port(node); id < wiring().first_port(node + 1); ++id) {
            if (const PortId sender = wiring().peer(id); owns(sender))
                port(sender).use_credits(plan.ports[local(id)].credit_buffer, settings_.nic.largest_frame());
        }
    }
}

void Fabric::set_routes(std::shared_ptr<const Routes> routes) {
    routes_ = std::move(routes);
    for (const auto& server : servers_) server->set_routes(*routes_);
    for (const auto& one : switches_) one->set_routes(*routes_);
}

void Fabric::make_runner(ThreadOptions threading) {
    runner_ =
        std::make_unique<WindowRunner>(by_number_, wiring().topology().servers(), working_sets_, threading);
}

void Fabric::keep_to_one_thread() {
    make_runner({});
}

Time Fabric::next_event() const {
    return exchange_ ? next_event_ : runner_->next_event();
}

bool Fabric::has_ended() const {
    return exchange_ ? has_ended_ : run_status_.working == 0 || run_status_.has_failed;
}

/// The exchange takes the least of times, so a flag is sent as `never` or 0.
void Fabric::agree() {
    if (!exchange_) return;
    const auto as_time = [](bool flag) { return flag ? Time{} : never; };
    enum Place : std::uint8_t { next_event, is_working, has_failed, first_agreed };
    std::vector<Time> times{runner_->next_event(), as_time(run_status_.working != 0),
                            as_time(run_status_.has_failed)};
    for (const EarliestTime* time : agreed_) times.push_back(time->time());
    exchange_->run(runner_->outboxes(), times);
    next_event_ = times[next_event];
    has_ended_ = times[is_working] == never || times[has_failed] != never;
    for (std::size_t index = 0; index < agreed_.size(); ++index)
        agreed_[index]->note(times[first_agreed + index]);
}

void Fabric::run_window(Window window) {
    runner_->run(window);
    agree();
}

void Fabric::refresh(Time now) {
    for (const auto& server : servers_) server->reschedule(now);
    runner_->refresh();
    agree();
}

void Fabric::refresh_server(std::uint32_t server) {
    runner_->refresh(server);
}

void Fabric::empty_outboxes(Time now) {
    runner_->empty_outboxes(now, wiring().lookahead());
}

void Fabric::list_device(State& state, std::uint32_t device) {
    const WorkingSet::Scope scope{working_sets_[device]};
    static_cast<Device&>(*by_number_[device]).list_state(state);
}

void Fabric::release_devices() {
    runner_.reset();
    devices_.clear();
    servers_.clear();
    switches_.clear();
}

PacketCounts Fabric::packet_counts() const {
    PacketCounts counts;
    for (const Device* device : devices_) counts += device->counts();
    return processes_.sum(counts);
}

ByteTotals Fabric::byte_totals() const {
    ByteTotals totals{.in_flight = runner_->bytes_in_flight()};
    for (const Device* device : devices_) totals.dropped += device->bytes_dropped();
    for (const auto& one : switches_) totals.in_flight += one->bytes_queued();
    for (const auto& server : servers_) {
        for (const auto& nic : server->nics()) {
            totals.sent += nic->traffic().sent;
            totals.received += nic->traffic().received;
        }
        totals.in_flight += server->unhandled_bytes();
        for (const auto& external_port : server->external_ports()) {
            if (!external_port) continue;
            totals.sent += external_port->sent;
            totals.received += external_port->received;
        }
    }
    return processes_.sum(totals);
}

}  // namespace pcclab::fabric
