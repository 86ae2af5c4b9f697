#include "backend/packet/deployment.hpp"

#include "backend/packet/scenario_names.hpp"
#include "workload/collective/algorithms.hpp"
#include "workload/program/rank_agent.hpp"

namespace pcclab {

void Deployment::Node::resume(std::uint32_t /*token*/) {
    if (++finished == agents.size()) transport.server().finish();
}

void Deployment::Node::list_state(State& state) {
    state(transport, finished);
    for (const auto& agent : agents) agent.second->list_state(state);
}

Deployment::Deployment(const Scenario& scenario, fabric::ThreadOptions threading, ProcessLink* link)
    : scenario_(scenario),
      planner_(scenario),
      fabric_(scenario.routes, scenario.fabric, scenario.firmware_source(), threading,
              Processes{link, link != nullptr ? &names() : nullptr}) {
    const fabric::Topology& topology = scenario.topology();
    for (const auto& server : fabric_.servers()) {
        nodes_.emplace_back(*server, planner_, scenario, first_data_, control_);
        for (const auto& nic : server->nics()) nics_.push_back(nic.get());
    }
    std::vector<AgentFactory> factories;
    for (const auto& job : scenario.jobs) {
        const std::shared_ptr<ProgramLog>& log = logs_.of_job(job->header().index);
        factories.push_back(log ? begin_ranks(*job->rank_program(), job->header(), log) : job->begin());
    }
    for (HostId host = 0; host < topology.hosts; ++host) {
        if (!has_node(topology.server_of(host))) continue;
        Node& own = node(topology.server_of(host));
        for (const auto& job : scenario.jobs) {
            std::unique_ptr<Agent> agent =
                factories[job->header().index](host, own.transport, own.agent_finished);
            if (!agent) continue;
            own.agents.emplace_back(job->header().index, std::move(agent));
            own.transport.server().start(own.transport);
        }
    }
    // Only HPCC's file has every pause, since that takes memory in step with the run's length.
    constexpr std::uint32_t pauses_in_all = 50'000;
    const std::uint32_t ports = fabric_.wiring().ports();
    const std::uint32_t most_logged =
        scenario.hpcc.pfc.empty() ? 2 * std::max(8U, pauses_in_all / (ports + 1)) : UINT32_MAX;
    for (fabric::PortId port = 0; port < ports; ++port) {
        if (fabric_.owns(port)) fabric_.port(port).keep_pause_log(most_logged);
    }
}

const Names& Deployment::names() {
    if (!names_) names_ = names_of(scenario_);
    return *names_;
}

void Deployment::release_agents() {
    for (Node& one : nodes_) one.agents.clear();
}

void Deployment::release_devices() {
    nics_.clear();
    fabric_.release_devices();
}

std::uint32_t Deployment::receiver_of(const PacketTransport::SendQp& send_qp) const {
    return send_qp.spec ? fabric_.owner_of(send_qp.spec->ends.destination)
                        : fabric_.owners()[scenario_.topology().server_of(send_qp.connection.to)];
}

/// A responder packs its QPs in the order in which they came, so each is read whole and only once.
std::vector<std::vector<fabric::ReceivedPayload>> Deployment::received_by_all() const {
    using Question = std::pair<fabric::Endpoint, fabric::QpKey>;
    std::vector<std::vector<Question>> questions(processes().count());
    for (const Node& one : nodes_) {
        for (const PacketTransport::SendQp& qp : one.transport.send_qps()) {
            if (qp.spec)
                questions[receiver_of(qp)].push_back(
                    {qp.spec->ends.destination, {qp.spec->ends.source, qp.spec->label}});
        }
    }
    questions = processes().trade(std::move(questions));

    std::vector<std::vector<fabric::ReceivedPayload>> answers;
    std::map<const fabric::Responder*, std::vector<std::pair<fabric::QpKey, fabric::ReceivedPayload*>>>
        by_responder;
    for (std::vector<Question>& asked : questions) {
        fabric::ReceivedPayload* answer = answers.emplace_back(asked.size()).data();
        for (const auto& [endpoint, key] : std::exchange(asked, {}))
            by_responder[&fabric_.nic_at(endpoint).responder()].emplace_back(key, answer++);
    }
    for (auto& [responder, asked] : by_responder) {
        const std::vector<fabric::ReceivedPayload> all = responder->received_by_index();
        for (const auto& [key, answer] : std::exchange(asked, {})) {
            if (const auto index = responder->index_of(key)) *answer = all[*index];
        }
    }
    answers = processes().trade(std::move(answers));

    std::vector<std::size_t> taken(answers.size());
    std::vector<std::vector<fabric::ReceivedPayload>> by_node;
    for (const Node& one : nodes_) {
        std::vector<fabric::ReceivedPayload>& of_node = by_node.emplace_back();
        for (const PacketTransport::SendQp& qp : one.transport.send_qps()) {
            const std::uint32_t owner = receiver_of(qp);
            of_node.push_back(
                with_skipped(qp, qp.spec ? answers[owner][taken[owner]++] : received_in_packets(qp)));
        }
    }
    return by_node;
}

fabric::ReceivedPayload Deployment::received_in_packets(const PacketTransport::SendQp& send_qp) const {
    if (!send_qp.spec) return {send_qp.delivered, send_qp.last_completion};
    const fabric::Responder& responder = fabric_.nic_at(send_qp.spec->ends.destination).responder();
    const auto index = responder.index_of({send_qp.spec->ends.source, send_qp.spec->label});
    return index ? responder.received(*index) : fabric::ReceivedPayload{};
}

fabric::ReceivedPayload Deployment::received(const PacketTransport::SendQp& send_qp) const {
    return with_skipped(send_qp, received_in_packets(send_qp));
}

fabric::ReceivedPayload Deployment::with_skipped(const PacketTransport::SendQp& send_qp,
                                                 fabric::ReceivedPayload in_packets) const {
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
