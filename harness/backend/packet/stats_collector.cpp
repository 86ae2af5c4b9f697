#include "backend/packet/stats_collector.hpp"

#include <algorithm>

#include "backend/common/outcomes.hpp"
#include "backend/packet/firmware_report.hpp"

namespace pcclab {

using namespace fabric;

StatsCollector::StatsCollector(Deployment& deployment)
    : deployment_(deployment),
      from_(std::max(deployment.scenario().measure_from, deployment.scenario().origin())),
      ports_before_(deployment.fabric().wiring().ports()),
      delivered_before_(deployment.nodes().size()) {}

void StatsCollector::visit(Time now) {
    noted_ = true;
    Fabric& fabric = deployment_.fabric();
    for (PortId id = 0; id < ports_before_.size(); ++id) {
        const Port& port = fabric.port(id);
        ports_before_[id] = {
            .sent = port.bytes_sent(), .pauses = port.pauses(), .paused = port.paused_time(now)};
        if (id < fabric.wiring().endpoints()) continue;
        QueueMeter& meter = fabric.switch_at(id).meter(fabric.local(id));
        ports_before_[id].peak_queue = meter.max();
        meter.restart(now);
    }
    for (std::size_t node = 0; node < delivered_before_.size(); ++node) {
        for (const auto& send_qp : deployment_.nodes()[node].transport.send_qps()) {
            delivered_before_[node].push_back(deployment_.received(send_qp).payload);
        }
    }
}

RunRecord StatsCollector::gather(const Ending& ending) const {
    RunRecord record{.ending = ending,
                     .measure_from = from_,
                     .packets = deployment_.fabric().packet_counts(),
                     .wire_bytes = deployment_.fabric().byte_totals()};
    gather_jobs(record);
    gather_flows(record);
    gather_ports(record);
    gather_nics(record);
    report_firmware(deployment_, record);
    return record;
}

void StatsCollector::gather_jobs(RunRecord& record) const {
    record.jobs.resize(deployment_.scenario().jobs.size());
    for (const Deployment::Node& node : deployment_.nodes()) {
        for (const auto& [job, agent] : node.agents) record.jobs[job].merge(agent->outcome());
    }
    conclude_jobs(deployment_.scenario(), record);
}

FlowRecord StatsCollector::flow_of(const PacketTransport::SendQp& send_qp, const RunRecord& record) const {
    const Scenario& scenario = deployment_.scenario();
    const Connection& connection = send_qp.connection;
    FlowRecord flow{connection.job, connection.id,  send_qp.qp,        connection.from,
                    connection.to,  send_qp.posted, send_qp.first_post};
    if (connection.one_sided) flow.size = scenario.jobs[connection.job]->flows()[connection.id].size;
    // A collective's QP may be given more at any time until its job ends.
    const bool has_all =
        connection.one_sided ? send_qp.posted == flow.size : record.jobs[connection.job].finish != never;
    const ReceivedPayload received = deployment_.received(send_qp);
    flow.measured = flow.delivered = received.payload;
    const bool ran_its_time = send_qp.closed && flow.delivered != Bytes{};
    if (ran_its_time || (has_all && send_qp.messages_completed == send_qp.messages_posted)) {
        // What a stopped flow had in the queues arrives after it has stopped.
        flow.finish = std::max(send_qp.last_completion, received.last);
    }

    set_ideal_time(scenario, flow,
                   send_qp.spec ? std::optional{deployment_.planner().path(*send_qp.spec)} : std::nullopt);
    return flow;
}

void StatsCollector::gather_flows(RunRecord& record) const {
    const std::vector<std::size_t> first_of_job = list_flow_entries(deployment_.scenario(), record);
    // With a million QPs, growing or sorting the list would be the run's peak of memory.
    std::size_t most = record.flows.size();
    for (const Deployment::Node& node : deployment_.nodes()) most += node.transport.send_qps().size();
    record.flows.reserve(most);
    for (std::size_t node = 0; node < delivered_before_.size(); ++node) {
        const auto& send_qps = deployment_.nodes()[node].transport.send_qps();
        for (std::size_t i = 0; i < send_qps.size(); ++i) {
            const Connection& connection = send_qps[i].connection;
            if (!connection.one_sided && (!send_qps[i].spec || send_qps[i].messages_posted == 0)) continue;
            FlowRecord& flow = connection.one_sided
                                   ? record.flows[first_of_job[connection.job] + connection.id]
                                   : record.flows.emplace_back();
            flow = flow_of(send_qps[i], record);
            if (i < delivered_before_[node].size()) flow.measured -= delivered_before_[node][i];
        }
    }
    if (!std::ranges::is_sorted(record.flows, {}, &FlowRecord::job))
        std::ranges::stable_sort(record.flows, {}, &FlowRecord::job);
}

void StatsCollector::gather_ports(RunRecord& record) const {
    const Fabric& fabric = deployment_.fabric();
    for (PortId id = 0; id < ports_before_.size(); ++id) {
        const Port& port = fabric.port(id);
        const PortRecord& before = ports_before_[id];
        PortRecord& out = record.ports.emplace_back(
            PortRecord{.sent = port.bytes_sent() - before.sent,
                       .pauses = port.pauses() - before.pauses,
                       .paused = port.paused_time(record.ending.time) - before.paused,
                       .all_pauses = port.pauses(),
                       .first_pause = port.first_pause(),
                       .pause_log = port.pause_log()});
        out.all_paused = before.paused + out.paused;
        if (id < fabric.wiring().endpoints()) continue;
        const Switch& owner = fabric.switch_at(id);
        const QueueMeter& meter = owner.meter(fabric.local(id));
        out.mean_queue = meter.mean(record.end);
        out.p99_queue = meter.percentile(0.99, record.end);
        out.max_queue = meter.max();
        out.peak_queue = std::max(before.peak_queue, out.max_queue);
        out.nearest_to_pause = owner.nearest_to_pause(fabric.local(id));
    }
}

void StatsCollector::gather_nics(RunRecord& record) const {
    FirmwareCounts& firmware = record.firmware;
    cores::ClusterStats events;
    for (const Nic* nic : deployment_.nics()) {
        const cores::Cluster& cluster = nic->cluster();
        events += cluster.stats();
        firmware.instructions += cluster.instance().nic_state().instructions;
        firmware.cycles += cluster.instance().nic_state().cycles;
        firmware.rate_changes += nic->requester().rate_changes();
        firmware.busiest = std::max(firmware.busiest, cluster.busy_time(record.ending.time));
        firmware.saturated = std::max(firmware.saturated, cluster.saturated_time(record.ending.time));
    }
    firmware.events = events.handled;
    firmware.merged = events.merged;
    firmware.dropped = events.dropped;
}

}  // namespace pcclab
