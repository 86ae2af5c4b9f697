#include "fabric/fabric.hpp"

#include <algorithm>

namespace pcclab::fabric {

Fabric::Fabric(std::shared_ptr<const Routes> routes, FabricSettings settings, const FirmwareSource& firmware)
    : routes_(std::move(routes)),
      settings_(std::move(settings)),
      mailboxes_(wiring().ports()),
      probes_(wiring().endpoints()),
      agenda_(wiring().topology().servers() + wiring().topology().switches) {
    const Topology& topology = wiring().topology();
    for (std::uint32_t index = 0; index < topology.servers(); ++index) {
        devices_.push_back(servers_
                               .emplace_back(std::make_unique<Server>(index, *routes_, settings_.nic,
                                                                      firmware, settings_.seed))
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

void Fabric::set_routes(std::shared_ptr<const Routes> routes) {
    routes_ = std::move(routes);
    for (const auto& server : servers_) server->set_routes(*routes_);
    for (const auto& one : switches_) one->set_routes(*routes_);
}

void Fabric::run_window(Time end, bool backwards) {
    due_.clear();
    while (agenda_.next_time() < end) {
        due_.push_back(agenda_.next_slot());
        agenda_.set(due_.back(), never);
    }
    if (backwards) std::ranges::reverse(due_);

    for (const std::uint32_t index : due_) {
        if (index >= servers_.size()) {
            devices_[index]->run(end);
            continue;
        }
        Server& server = *servers_[index];
        const bool was_working = server.working();
        server.run(end);
        if (was_working && !server.working()) --working_;
        failed_ |= server.failure().has_value();
    }
    for (const std::uint32_t index : due_) {
        agenda_.set(index, devices_[index]->next_event());
        publish(*devices_[index]);
    }
}

void Fabric::publish(Device& sender) {
    for (const PortId port : sender.senders()) {
        const auto [index, local] = ends_[wiring().peer(port)];
        Device& receiver = *devices_[index];
        receiver.inbox().publish(local);
        if (receiver.inbox().earliest() < agenda_.time_of(index)) agenda_.set(index, receiver.next_event());
    }
    sender.senders().clear();
}

void Fabric::refresh(Time now) {
    working_ = 0;
    for (const auto& server : servers_) {
        server->reschedule(now);
        working_ += std::size_t{server->working()};
    }
    for (std::uint32_t index = 0; index < devices_.size(); ++index) {
        agenda_.set(index, devices_[index]->next_event());
        publish(*devices_[index]);
    }
}

Ledger Fabric::ledger() const {
    Ledger ledger;
    for (const Device* device : devices_) {
        ledger.dropped += device->losses().bytes;
        ledger.in_flight += device->inbox().bytes_in_flight();
    }
    for (const auto& one : switches_) ledger.in_flight += one->bytes_queued();
    for (const auto& server : servers_) {
        for (const auto& nic : server->nics()) {
            ledger.sent += nic->traffic().sent;
            ledger.received += nic->traffic().received;
            ledger.dropped += nic->losses().bytes;
        }
    }
    return ledger;
}

}  // namespace pcclab::fabric
