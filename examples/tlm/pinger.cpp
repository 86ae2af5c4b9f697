// A SystemC module of one's own on a fabric's port. It pings the target of an incast, and so sees its queue.
#include <fmt/core.h>

#include <algorithm>
#include <backend/backend.hpp>
#include <kernel/tlm_port.hpp>
#include <scenario/load.hpp>

namespace fabric = pcclab::fabric;
using fabric::TlmPort;

class Pinger : public sc_core::sc_module {
public:
    SC_HAS_PROCESS(Pinger);

    Pinger(const sc_core::sc_module_name& name, fabric::EndpointPair ends) : sc_module(name), ends_(ends) {
        in.register_b_transport(this, &Pinger::receive);
        SC_THREAD(ping);
    }

    tlm_utils::simple_initiator_socket<Pinger> out{"out"};
    tlm_utils::simple_target_socket<Pinger> in{"in"};
    std::vector<double> round_trips_us;

private:
    void ping() {
        for (;; wait(10, sc_core::SC_US)) {
            fabric::Packet probe = make_packet(fabric::PacketKind::probe, ends_, fabric::QpLabel{},
                                               fabric::default_priority, 98);
            // A NIC sends this back in its reply.
            probe.psn = static_cast<std::uint32_t>(sent_at_.size());
            tlm::tlm_generic_payload transaction;
            TlmPort::load(transaction, probe);
            sc_core::sc_time delay;
            out->b_transport(transaction, delay);
            if (transaction.is_response_error())
                SC_REPORT_ERROR(name(), transaction.get_response_string().c_str());
            sent_at_.push_back(sc_core::sc_time_stamp());
        }
    }

    void receive(tlm::tlm_generic_payload& transaction, sc_core::sc_time& /*delay*/) {
        const fabric::Packet reply = TlmPort::packet_in(transaction);
        round_trips_us.push_back((sc_core::sc_time_stamp() - sent_at_.at(reply.psn)).to_seconds() * 1e6);
        transaction.set_response_status(tlm::TLM_OK_RESPONSE);
    }

    fabric::EndpointPair ends_;
    std::vector<sc_core::sc_time> sent_at_;
};

int sc_main(int /*argc*/, char** /*argv*/) {
    // Hosts 0 to 7 send to host 9, and host 8 is free for the module.
    pcclab::ScenarioRequest request;
    request.file = "suite/incast";
    request.settings = {"topology.hosts=10", "job.0.senders=8", "job.0.size=4MB"};
    const pcclab::Scenario scenario = pcclab::load_scenario(request);

    TlmPort port{"port", 8};
    Pinger pinger{"pinger", {8, 9}};
    pinger.out.bind(port.in);
    port.out.bind(pinger.in);
    pcclab::run_scenario(scenario);

    if (pinger.round_trips_us.empty()) return 1;
    const auto [least, most] = std::ranges::minmax(pinger.round_trips_us);
    fmt::print("{} pings took from {:.2f} to {:.2f} us\n", pinger.round_trips_us.size(), least, most);
    return most > 2 * least ? 0 : 1;
}
