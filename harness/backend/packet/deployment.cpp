#include "backend/packet/deployment.hpp"

namespace pcclab {

void Deployment::Node::resume(std::uint32_t /*token*/) {
    if (++finished == agents.size()) transport.server().finish();
}

Deployment::Deployment(const Scenario& scenario, fabric::ThreadOptions threading)
    : scenario_(scenario),
      planner_(scenario),
      fabric_(scenario.routes, scenario.fabric, scenario.firmware_source(), threading) {
    const fabric::Topology& topology = scenario.topology();
    for (const auto& server : fabric_.servers()) {
        nodes_.emplace_back(*server, planner_, scenario);
        for (const auto& nic : server->nics()) nics_.push_back(nic.get());
    }
    std::vector<AgentFactory> factories;
    for (const auto& job : scenario.jobs) factories.push_back(job->begin());
    for (HostId host = 0; host < topology.hosts; ++host) {
        Node& node = nodes_[topology.server_of(host)];
        for (const auto& job : scenario.jobs) {
            std::unique_ptr<Agent> agent =
                factories[job->header().index](host, node.transport, node.agent_finished);
            if (!agent) continue;
            node.agents.emplace_back(job->header().index, std::move(agent));
            node.transport.server().start(node.transport);
        }
    }
    if (scenario.hpcc.pfc.empty()) return;
    for (fabric::PortId port = 0; port < fabric_.wiring().ports(); ++port) {
        fabric_.port(port).keep_pause_log();
    }
}

fabric::ReceivedPayload Deployment::received(const PacketTransport::SendQp& send_qp) const {
    if (!send_qp.spec) return {send_qp.delivered, send_qp.last_completion};
    return fabric_.nic_at(send_qp.spec->ends.destination)
        .responder()
        .received({send_qp.spec->ends.source, send_qp.spec->label});
}

}  // namespace pcclab
