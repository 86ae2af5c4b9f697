// A TLM-2.0 port by which a user's SystemC module sends and receives packets.
#pragma once

#include <tlm_utils/simple_initiator_socket.h>
#include <tlm_utils/simple_target_socket.h>

#include <deque>
#include <systemc>

#include "link/packet.hpp"

namespace pcclab::fabric {

class Fabric;
struct ExternalPort;

sc_core::sc_time to_sc_time(Time time);
Time from_sc_time(const sc_core::sc_time& time);

/// Puts a SystemC module of the user's in the place of a NIC, on one link. The first run on packets in the
/// process finds each TlmPort that exists. A transaction is a write whose data is one Packet.
class TlmPort final : public sc_core::sc_module {
public:
    /// `endpoint` numbers the hosts' ports from 0; with one port a host, it is the host.
    TlmPort(const sc_core::sc_module_name& name, Endpoint endpoint);

    /// b_transport waits while the wire is busy or the priority is paused, and returns as the first bit
    /// leaves. It refuses a packet that the fabric cannot carry, with an error status.
    tlm_utils::simple_target_socket<TlmPort> in{"in"};
    /// b_transport is called from a thread as the last bit arrives. While it waits, later packets queue.
    tlm_utils::simple_initiator_socket<TlmPort> out{"out"};

    /// Makes `transaction` carry `packet`, which must outlive it.
    static void load(tlm::tlm_generic_payload& transaction, Packet& packet);
    static Packet packet_in(const tlm::tlm_generic_payload& transaction);

    // The kernel calls these.

    /// Throws InputError if the fabric has no such port, or another module has it.
    void plug_into(Fabric& fabric);
    /// Call this after each window, which lies ahead of SystemC's clock.
    void schedule_arrivals();

private:
    SC_HAS_PROCESS(TlmPort);

    tlm::tlm_response_status status_for(const tlm::tlm_generic_payload& transaction) const;
    void send(tlm::tlm_generic_payload& transaction, sc_core::sc_time& delay);
    void arrive();
    void deliver();

    Endpoint endpoint_;
    const Fabric* fabric_ = nullptr;
    ExternalPort* external_port_ = nullptr;
    std::deque<std::pair<Time, Packet>> on_the_wire_;
    std::deque<Packet> arrived_;
    sc_core::sc_event next_is_due_;
    sc_core::sc_event has_arrived_;
    sc_core::sc_event flow_control_changed_;
};

}  // namespace pcclab::fabric
