#include "fabric/fabric.hpp"

#include "engine/window_runner.hpp"

namespace pcclab::fabric {

Fabric::Fabric(std::shared_ptr<const Routes> routes, FabricSettings settings, const FirmwareSource& firmware,
               ThreadOptions threading)
    : routes_(std::move(routes)), settings_(std::move(settings)) {
    const Topology& topology = wiring().topology();
    working_sets_.resize(topology.servers() + topology.nodes() - topology.hosts);
    for (std::uint32_t index = 0; index < topology.servers(); ++index) {
        const WorkingSet::Scope scope{working_sets_[devices_.size()]};
        servers_.push_back(
            make_tracked<Server>(index, *routes_, settings_.nic, firmware, settings_.seed, run_status_));
        devices_.push_back(servers_.back().get());
    }
    for (NodeId node = topology.hosts; node < topology.nodes(); ++node) {
        const WorkingSet::Scope scope{working_sets_[devices_.size()]};
        switches_.push_back(
            make_tracked<Switch>(node, *routes_, settings_.switches, settings_.traffic(), settings_.seed));
        devices_.push_back(switches_.back().get());
    }
    for (std::uint32_t device = 0; device < devices_.size(); ++device) {
        for (std::uint32_t local = 0; local < devices_[device]->ports().size(); ++local) {
            ends_.push_back({device, local});
        }
    }
    make_runner(threading);
    if (settings_.switches.flow_control != FlowControl::credit) return;
    for (PortId id = wiring().endpoints(); id < wiring().ports(); ++id) {
        port(wiring().peer(id))
            .use_credits(switch_at(id).plan().ports[local(id)].credit_buffer, settings_.nic.largest_frame());
    }
}

Fabric::~Fabric() = default;

void Fabric::set_routes(std::shared_ptr<const Routes> routes) {
    routes_ = std::move(routes);
    for (const auto& server : servers_) server->set_routes(*routes_);
    for (const auto& one : switches_) one->set_routes(*routes_);
}

void Fabric::make_runner(ThreadOptions threading) {
    runner_ = std::make_unique<WindowRunner>(std::vector<ScheduledDevice*>(devices_.begin(), devices_.end()),
                                             servers_.size(), working_sets_, threading);
}

void Fabric::keep_to_one_thread() {
    make_runner({});
}

Time Fabric::next_event() const {
    return runner_->next_event();
}

void Fabric::run_window(Window window) {
    runner_->run(window);
}

void Fabric::refresh(Time now) {
    for (const auto& server : servers_) server->reschedule(now);
    runner_->refresh();
}

void Fabric::refresh_server(std::uint32_t server) {
    runner_->refresh(server);
}

PacketCounts Fabric::packet_counts() const {
    PacketCounts counts;
    for (const Device* device : devices_) counts += device->counts();
    return counts;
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
    return totals;
}

}  // namespace pcclab::fabric
