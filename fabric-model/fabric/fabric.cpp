#include "fabric/fabric.hpp"

#include "engine/window_runner.hpp"

namespace pcclab::fabric {

Fabric::Fabric(std::shared_ptr<const Routes> routes, FabricSettings settings, const FirmwareSource& firmware,
               ThreadOptions threading)
    : routes_(std::move(routes)), settings_(std::move(settings)), probes_(wiring().endpoints()) {
    const Topology& topology = wiring().topology();
    for (std::uint32_t index = 0; index < topology.servers(); ++index) {
        devices_.push_back(servers_
                               .emplace_back(std::make_unique<Server>(index, *routes_, settings_.nic,
                                                                      firmware, settings_.seed, run_status_))
                               .get());
    }
    for (NodeId node = topology.hosts; node < topology.nodes(); ++node) {
        devices_.push_back(switches_
                               .emplace_back(std::make_unique<Switch>(node, *routes_, settings_.switches,
                                                                      settings_.traffic(), settings_.seed))
                               .get());
    }
    for (std::uint32_t device = 0; device < devices_.size(); ++device) {
        for (std::uint32_t local = 0; local < devices_[device]->ports().size(); ++local) {
            ends_.push_back({device, local});
        }
    }
    runner_ = std::make_unique<WindowRunner>(devices_, servers_.size(), threading);
    for (const auto& one : switches_) one->keep_probes_in(probes_);
    for (const auto& server : servers_) {
        for (const auto& nic : server->nics()) nic->keep_probes_in(probes_);
    }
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

void Fabric::keep_to_one_thread() {
    runner_ = std::make_unique<WindowRunner>(devices_, servers_.size(), ThreadOptions{});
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

Ledger Fabric::ledger() const {
    Ledger ledger{.in_flight = runner_->bytes_in_flight()};
    for (const Device* device : devices_) ledger.dropped += device->losses().bytes;
    for (const auto& one : switches_) ledger.in_flight += one->bytes_queued();
    for (const auto& server : servers_) {
        for (const auto& nic : server->nics()) {
            ledger.sent += nic->traffic().sent;
            ledger.received += nic->traffic().received;
            ledger.dropped += nic->losses().bytes;
        }
        ledger.in_flight += server->stranded();
        for (const auto& external_port : server->outlets()) {
            if (!external_port) continue;
            ledger.sent += external_port->sent;
            ledger.received += external_port->received;
        }
    }
    return ledger;
}

}  // namespace pcclab::fabric
