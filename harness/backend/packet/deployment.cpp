#include "backend/packet/deployment.hpp"

#include "workload/collective/algorithms.hpp"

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
        nodes_.emplace_back(*server, planner_, scenario, first_data_, control_);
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
    // Only HPCC's file has every pause, since that takes memory in step with the run's length.
    constexpr std::uint32_t pauses_in_all = 50'000;
    const std::uint32_t ports = fabric_.wiring().ports();
    const std::uint32_t most_logged =
        scenario.hpcc.pfc.empty() ? 2 * std::max(8U, pauses_in_all / (ports + 1)) : UINT32_MAX;
    for (fabric::PortId port = 0; port < ports; ++port) fabric_.port(port).keep_pause_log(most_logged);
}

fabric::ReceivedPayload Deployment::received_in_packets(const PacketTransport::SendQp& send_qp) const {
    if (!send_qp.spec) return {send_qp.delivered, send_qp.last_completion};
    return fabric_.nic_at(send_qp.spec->ends.destination)
        .responder()
        .received({send_qp.spec->ends.source, send_qp.spec->label});
}

fabric::ReceivedPayload Deployment::received(const PacketTransport::SendQp& send_qp) const {
    const fabric::ReceivedPayload in_packets = received_in_packets(send_qp);
    const fabric::ReceivedPayload skipped = skipped_payload(send_qp);
    return {in_packets.payload + skipped.payload, std::max(in_packets.last, skipped.last)};
}

fabric::ReceivedPayload Deployment::skipped_payload(const PacketTransport::SendQp& send_qp) const {
    if (skipper_ == nullptr || !send_qp.spec) return {};
    const fabric::ReceivedPayload all = skipper_->payload(send_qp.connection);
    return {BufferPart{all.payload, send_qp.connection.qps, send_qp.qp}.size, all.last};
}

SkippedTotals Deployment::skipped_totals(Time now) const {
    return skipper_ != nullptr ? skipper_->totals(now)
                               : SkippedTotals{std::vector<Bytes>(scenario_.jobs.size())};
}

std::vector<SkippedAtPort> Deployment::skipped_at_ports(Time now, Skipper::Detail detail) const {
    return skipper_ != nullptr ? skipper_->ports(now, detail) : std::vector<SkippedAtPort>{};
}

}  // namespace pcclab
