#include "kernel/tlm_port.hpp"

#include <fmt/core.h>

#include <cstring>

#include "fabric/fabric.hpp"
#include "support/error.hpp"

namespace pcclab::fabric {

sc_core::sc_time to_sc_time(Time time) {
    return sc_core::sc_time::from_value(static_cast<sc_dt::uint64>(time.count()));
}

Time from_sc_time(const sc_core::sc_time& time) {
    return Time{std::min<sc_dt::uint64>(time.value(), never.count())};
}

TlmPort::TlmPort(const sc_core::sc_module_name& name, Endpoint endpoint)
    : sc_module(name), endpoint_(endpoint) {
    in.register_b_transport(this, &TlmPort::send);
    SC_METHOD(arrive);
    sensitive << next_is_due_;
    dont_initialize();
    SC_THREAD(deliver);
}

void TlmPort::load(tlm::tlm_generic_payload& transaction, Packet& packet) {
    transaction.set_write();
    transaction.set_data_ptr(reinterpret_cast<unsigned char*>(&packet));
    transaction.set_data_length(sizeof packet);
    transaction.set_streaming_width(sizeof packet);
    transaction.set_response_status(tlm::TLM_INCOMPLETE_RESPONSE);
}

Packet TlmPort::packet_in(const tlm::tlm_generic_payload& transaction) {
    Packet packet{};
    std::memcpy(&packet, transaction.get_data_ptr(), sizeof packet);
    return packet;
}

void TlmPort::plug_into(Fabric& fabric) {
    if (endpoint_ >= fabric.wiring().endpoints()) {
        throw InputError({name()}, fmt::format("the fabric has no endpoint {}", endpoint_),
                         fmt::format("name one below {}", fabric.wiring().endpoints()));
    }
    fabric_ = &fabric;
    external_port_ = fabric.server_at(endpoint_).open_external_port(endpoint_);
    if (external_port_ == nullptr) {
        throw InputError({name()}, fmt::format("another module has endpoint {}", endpoint_),
                         "name one that is free");
    }
}

tlm::tlm_response_status TlmPort::status_for(const tlm::tlm_generic_payload& transaction) const {
    if (!transaction.is_write()) return tlm::TLM_COMMAND_ERROR_RESPONSE;
    if (transaction.get_data_length() != sizeof(Packet)) return tlm::TLM_BURST_ERROR_RESPONSE;
    const Packet packet = packet_in(transaction);
    if (packet.source != endpoint_ || packet.destination >= fabric_->wiring().endpoints()) {
        return tlm::TLM_ADDRESS_ERROR_RESPONSE;
    }
    // A link between two hosts leads nowhere else.
    const PortId peer = fabric_->wiring().peer(endpoint_);
    if (peer < fabric_->wiring().endpoints() && peer != packet.destination)
        return tlm::TLM_ADDRESS_ERROR_RESPONSE;
    const NicSettings& nic = fabric_->settings().nic;
    const Bytes least = packet.kind == PacketKind::data ? std::max(nic.header, 1_B) : 1_B;
    const bool is_valid = packet.kind <= PacketKind::probe_reply && packet.priority <= control_priority &&
                          packet.size() >= least && packet.size() <= nic.largest_frame() &&
                          !packet.has(packet_flag::has_body);
    // The scenario's jobs know nothing of the module's data.
    const bool is_apart_from_jobs =
        packet.kind != PacketKind::data ||
        (packet.label().signals() && packet.label().group() == 0 && !packet.has(packet_flag::ends_message));
    return is_valid && is_apart_from_jobs ? tlm::TLM_OK_RESPONSE : tlm::TLM_GENERIC_ERROR_RESPONSE;
}

void TlmPort::send(tlm::tlm_generic_payload& transaction, sc_core::sc_time& delay) {
    transaction.set_response_status(status_for(transaction));
    if (transaction.is_response_error()) return;
    const Packet packet = packet_in(transaction);
    if (delay != sc_core::SC_ZERO_TIME) wait(std::exchange(delay, sc_core::SC_ZERO_TIME));
    Port& wire = external_port_->wire;
    for (;;) {
        const Time now = from_sc_time(sc_core::sc_time_stamp());
        if (wire.free_at() > now) {
            wait(to_sc_time(wire.free_at() - now));
        } else if ((wire.blocked() & bit_of(packet.priority)) != 0) {
            wait(flow_control_changed_);
        } else {
            wire.send(now, packet);
            external_port_->sent += packet.size();
            return;
        }
    }
}

void TlmPort::schedule_arrivals() {
    for (const auto& [time, packet] : external_port_->arrivals) on_the_wire_.emplace_back(time, packet);
    external_port_->arrivals.clear();
    if (!on_the_wire_.empty())
        next_is_due_.notify(to_sc_time(on_the_wire_.front().first) - sc_core::sc_time_stamp());
}

/// This runs apart from deliver(), so that a module that waits to send does not hold up the frame that would
/// resume it.
void TlmPort::arrive() {
    const auto [now, packet] = on_the_wire_.front();
    on_the_wire_.pop_front();
    if (packet.is_link_frame()) {
        external_port_->wire.take_link_frame(now, packet);
        flow_control_changed_.notify();
    } else {
        arrived_.push_back(packet);
        has_arrived_.notify();
    }
    schedule_arrivals();
}

void TlmPort::deliver() {
    tlm::tlm_generic_payload transaction;
    for (;; arrived_.pop_front()) {
        while (arrived_.empty()) wait(has_arrived_);
        Packet packet = arrived_.front();
        load(transaction, packet);
        sc_core::sc_time delay;
        out->b_transport(transaction, delay);
        if (delay != sc_core::SC_ZERO_TIME) wait(delay);
    }
}

}  // namespace pcclab::fabric
