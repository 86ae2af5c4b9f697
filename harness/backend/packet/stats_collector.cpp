#include "backend/packet/stats_collector.hpp"

#include <algorithm>

#include "backend/common/outcomes.hpp"
#include "backend/packet/firmware_report.hpp"
#include "backend/packet/nic_totals.hpp"
#include "scenario/selection.hpp"
#include "system/memory.hpp"
#include "units/count_of.hpp"

namespace pcclab {

using namespace fabric;

namespace {

const SkippedAtPort& skipped_at(std::span<const SkippedAtPort> skipped, PortId port) {
    static const SkippedAtPort nothing;
    return skipped.empty() ? nothing : skipped[port];
}

/// Returns a queue's meter, with what the traffic that was skipped since `before` would have queued.
QueueMeter with_skipped(QueueMeter meter, const SkippedAtPort& before, const SkippedAtPort& all) {
    std::vector<double> ticks = all.queue_ticks;
    std::ranges::transform(ticks, before.queue_ticks, ticks.begin(), std::minus{});
    meter.add(all.queue_area - before.queue_area, ticks);
    return meter;
}

void add_skipped(RunRecord& record, const SkippedTotals& skipped) {
    record.packets += skipped.packets;
    record.wire_bytes.sent += skipped.wire_bytes;
    // A packet that is dropped is taken to be of the mean size.
    const Bytes dropped{
        std::llround(count_of(skipped.wire_bytes) * static_cast<double>(skipped.packets.dropped) /
                     std::max(1.0, static_cast<double>(skipped.packets.data)))};
    record.wire_bytes.dropped += dropped;
    record.wire_bytes.received += skipped.wire_bytes - dropped;
    FirmwareCounts& firmware = record.firmware;
    std::ranges::transform(firmware.events, skipped.firmware.events, firmware.events.begin(), std::plus{});
    for (const auto count : {&FirmwareCounts::merged, &FirmwareCounts::dropped, &FirmwareCounts::instructions,
                             &FirmwareCounts::cycles, &FirmwareCounts::rate_changes}) {
        firmware.*count += skipped.firmware.*count;
    }
    for (const auto& [name, more] : skipped.firmware.counters) firmware.counters[name] += more;
}

}  // namespace

StatsCollector::StatsCollector(Deployment& deployment)
    : deployment_(deployment),
      from_(std::max(deployment.scenario().measure_from, deployment.scenario().origin())),
      ports_before_(deployment.fabric().wiring().ports()),
      delivered_before_(deployment.scenario().topology().servers()) {}

void StatsCollector::visit(Time now) {
    noted_ = true;
    Fabric& fabric = deployment_.fabric();
    skipped_before_ = deployment_.skipped_at_ports(now, Skipper::Detail::with_ticks);
    for (PortId id = 0; id < ports_before_.size(); ++id) {
        if (!fabric.owns(id)) continue;
        const Port& port = fabric.port(id);
        const SkippedAtPort& more = skipped_at(skipped_before_, id);
        ports_before_[id] = {.sent = port.bytes_sent() + more.sent,
                             .pauses = port.pauses() + more.pauses,
                             .paused = port.paused_time(now) + more.paused};
        if (id < fabric.wiring().endpoints()) continue;
        QueueMeter& meter = fabric.switch_at(id).meter(fabric.local(id));
        ports_before_[id].peak_queue = meter.max();
        meter.restart(now);
    }
    fabric.share_by_port(ports_before_);
    std::uint32_t server = fabric.first_server();
    for (const std::vector<ReceivedPayload>& of_server : deployment_.received_by_all()) {
        for (const ReceivedPayload& received : of_server)
            delivered_before_[server].push_back(received.payload);
        ++server;
    }
}

RunRecord StatsCollector::gather(const Ending& ending) const {
    RunRecord record{.ending = ending,
                     .measure_from = from_,
                     .packets = deployment_.fabric().packet_counts(),
                     .wire_bytes = deployment_.fabric().byte_totals()};
    const std::vector<SkippedAtPort> skipped =
        deployment_.skipped_at_ports(ending.time, Skipper::Detail::with_ticks);
    gather_jobs(record);
    gather_ports(record, skipped);
    gather_nics(record, skipped);
    report_firmware(deployment_, record);
    add_skipped(record, deployment_.skipped_totals(ending.time));
    return record;
}

void StatsCollector::gather_jobs(RunRecord& record) const {
    deployment_.job_logs().finish();
    for (std::size_t job = 0; job < deployment_.scenario().jobs.size(); ++job)
        record.jobs.push_back({.log = deployment_.job_logs().of_job(job)});
    std::vector<std::pair<std::uint32_t, JobOutcome>> parts;
    for (const Deployment::Node& node : deployment_.nodes()) {
        for (const auto& [job, agent] : node.agents) parts.emplace_back(job, agent->outcome());
    }
    for (const auto& [job, part] : deployment_.processes().join(std::move(parts)))
        record.jobs[job].merge(part);
    conclude_jobs(deployment_.scenario(), record);
}

FlowRecord StatsCollector::flow_of(const PacketTransport::SendQp& send_qp, ReceivedPayload received,
                                   const RunRecord& record) const {
    const Scenario& scenario = deployment_.scenario();
    const Connection& connection = send_qp.connection;
    FlowRecord flow{connection.job,    connection.id, send_qp.qp, connection.from, connection.to, {},
                    send_qp.first_post};
    flow.size = connection.one_sided ? scenario.jobs[connection.job]->flows()[connection.id].size
                                     : send_qp.posted + deployment_.skipped_payload(send_qp).payload;
    // A collective's QP may be given more at any time until its job ends.
    const bool has_all =
        connection.one_sided ? send_qp.posted == flow.size : record.jobs[connection.job].finish != never;
    flow.measured = flow.delivered = received.payload;
    if (send_qp.spec) flow.tag = flow_tag_of(scenario, *send_qp.spec);
    const bool ran_its_time = send_qp.closed && flow.delivered != Bytes{};
    if (ran_its_time || (has_all && send_qp.messages_completed == send_qp.messages_posted)) {
        // What a stopped flow had in the queues arrives after it has stopped.
        flow.finish = std::max(send_qp.last_completion, received.last);
    }

    set_ideal_time(scenario, flow,
                   send_qp.spec ? std::optional{deployment_.planner().path(*send_qp.spec)} : std::nullopt);
    return flow;
}

std::vector<std::pair<FlowRecord, bool>> StatsCollector::flows_of(std::uint32_t server,
                                                                  std::span<const ReceivedPayload> received,
                                                                  const RunRecord& record) const {
    std::vector<std::pair<FlowRecord, bool>> rows;
    const auto& send_qps = deployment_.node(server).transport.send_qps();
    for (std::size_t i = 0; i < send_qps.size(); ++i) {
        const bool is_one_sided = send_qps[i].connection.one_sided;
        if (!is_one_sided && (!send_qps[i].spec || send_qps[i].first_post == never)) continue;
        FlowRecord& flow = rows.emplace_back(flow_of(send_qps[i], received[i], record), is_one_sided).first;
        if (i < delivered_before_[server].size()) flow.measured -= delivered_before_[server][i];
    }
    return rows;
}

/// With a million QPs, the rows beside the fabric would be the run's peak of memory. So they wait packed
/// while the fabric is freed, and the list is never grown or copied.
void StatsCollector::gather_flows(RunRecord& record, bool may_free) const {
    const Fabric& fabric = deployment_.fabric();
    if (may_free) deployment_.release_agents();
    return_free_memory();
    std::vector<std::vector<ReceivedPayload>> received = deployment_.received_by_all();
    if (may_free) deployment_.release_devices();
    std::vector<std::string> rows_by_server(delivered_before_.size());
    std::size_t count = 0;
    for (std::uint32_t server = fabric.first_server(); deployment_.has_node(server); ++server) {
        auto rows = flows_of(server, std::exchange(received[server - fabric.first_server()], {}), record);
        count += rows.size();
        (rows_by_server[server] = packed(rows)).shrink_to_fit();
    }
    if (may_free) deployment_.release_nodes();
    return_free_memory();
    count = fabric.processes().sum(count);
    fabric.processes().share_each(
        rows_by_server, [&](std::uint32_t server) { return fabric.owners()[server]; },
        Processes::Audience::first);
    if (!fabric.processes().is_first()) return;

    const std::vector<std::size_t> first_of_job = list_flow_entries(deployment_.scenario(), record);
    record.flows.reserve(record.flows.size() + count);
    for (std::string& bytes : rows_by_server) {
        std::vector<std::pair<FlowRecord, bool>> rows;
        unpack(std::string{std::move(bytes)}, rows);
        for (auto& [flow, is_one_sided] : rows)
            (is_one_sided ? record.flows[first_of_job[flow.job] + flow.id] : record.flows.emplace_back()) =
                std::move(flow);
    }
    if (!std::ranges::is_sorted(record.flows, {}, &FlowRecord::job))
        std::ranges::stable_sort(record.flows, {}, &FlowRecord::job);
}

void StatsCollector::gather_ports(RunRecord& record, std::span<const SkippedAtPort> skipped) const {
    const Fabric& fabric = deployment_.fabric();
    record.ports.resize(ports_before_.size());
    for (PortId id = 0; id < ports_before_.size(); ++id) {
        if (!fabric.owns(id)) continue;
        const Port& port = fabric.port(id);
        const PortRecord& before = ports_before_[id];
        const SkippedAtPort& more = skipped_at(skipped, id);
        PortRecord& out =
            record.ports[id] = {.sent = port.bytes_sent() + more.sent - before.sent,
                                .pauses = port.pauses() + more.pauses - before.pauses,
                                .paused = port.paused_time(record.ending.time) + more.paused - before.paused,
                                .all_pauses = port.pauses() + more.pauses,
                                .first_pause = port.first_pause(),
                                .pause_log = port.pause_log()};
        out.all_paused = before.paused + out.paused;
        if (id < fabric.wiring().endpoints()) continue;
        const Switch& owner = fabric.switch_at(id);
        const QueueMeter meter =
            with_skipped(owner.meter(fabric.local(id)), skipped_at(skipped_before_, id), more);
        out.mean_queue = meter.mean(record.end);
        out.p99_queue = meter.percentile(0.99, record.end);
        out.max_queue = meter.max();
        out.peak_queue = std::max(before.peak_queue, out.max_queue);
        out.nearest_to_pause = owner.nearest_to_pause(fabric.local(id));
    }
    fabric.share_by_port(record.ports);
}

void StatsCollector::gather_nics(RunRecord& record, std::span<const SkippedAtPort> skipped) const {
    FirmwareCounts& firmware = record.firmware;
    std::uint64_t instructions = 0;
    std::uint64_t cycles = 0;
    std::uint64_t rate_changes = 0;
    for (const Nic* nic : deployment_.nics()) {
        instructions += nic->cluster().instance().nic_state().instructions;
        cycles += nic->cluster().instance().nic_state().cycles;
        rate_changes += nic->requester().rate_changes();
    }
    const Processes& processes = deployment_.processes();
    firmware.instructions = processes.sum(instructions);
    firmware.cycles = processes.sum(cycles);
    firmware.rate_changes = processes.sum(rate_changes);
    for (const CoreLoad& load : core_loads(deployment_, record.ending.time)) {
        const SkippedAtPort& more = skipped_at(skipped, load.first_port);
        firmware.busiest = std::max(firmware.busiest, load.busy + more.core_time);
        firmware.saturated = std::max(firmware.saturated, load.saturated + more.cores_saturated);
    }
    const cores::ClusterStats events = event_totals(deployment_);
    firmware.events = events.handled;
    firmware.merged = events.merged;
    firmware.dropped = events.dropped;
}

}  // namespace pcclab
