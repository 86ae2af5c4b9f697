#include "observe/explain/mark_taps.hpp"

#include <nlohmann/json.hpp>

#include "units/count_of.hpp"

namespace pcclab {

using fabric::Endpoint;
using fabric::PacketKind;

MarkTaps::MarkTaps(Deployment& deployment, std::span<const AskedQp> qps, Time until)
    : scenario_(deployment.scenario()), until_(until), qps_(qps.size()) {
    for (const AskedQp& qp : qps)
        index_.emplace(key_of(qp.spec.ends.source, qp.spec.ends.destination, qp.spec.label), index_.size());
    for (fabric::PortId port = 0; port < scenario_.wiring->ports(); ++port)
        deployment.fabric().port(port).set_tap(taps_.emplace_back(*this, port));
}

/// A fault can put a QP on another port of its server, so the key has only the servers.
std::uint64_t MarkTaps::key_of(Endpoint sender, Endpoint receiver, fabric::QpLabel label) const {
    const auto server_of = [&](Endpoint port) {
        return scenario_.topology().server_of(scenario_.wiring->node_of(port));
    };
    return mix(mix(label.bits(), server_of(sender)), server_of(receiver));
}

MarkTaps::OfQp* MarkTaps::find(Endpoint sender, Endpoint receiver, fabric::QpLabel label) {
    const auto found = index_.find(key_of(sender, receiver, label));
    return found == index_.end() ? nullptr : &qps_[found->second];
}

/// A packet reaches each port in a later window than the one before, so the first to show a mark has made it.
void MarkTaps::on_send(PortTap& tap, Time now, const fabric::Packet& packet) {
    constexpr Time period = 50us;
    if (now >= until_) return;
    const auto [source, destination] = packet.ends();
    const bool is_marked = packet.has(fabric::packet_flag::marked);
    if (tap.port == source &&
        (packet.kind == PacketKind::cnp ||
         ((packet.kind == PacketKind::ack || packet.kind == PacketKind::sack) && is_marked))) {
        if (OfQp* qp = find(destination, source, packet.label())) {
            ++qp->cnps;
            qp->last_cnp = now;
        }
    }
    if (packet.kind != PacketKind::data) return;
    OfQp* const qp = find(source, destination, packet.label());
    if (qp == nullptr && !tap.traffic) return;
    if (now >= tap.period_end) {
        tap.traffic = std::make_shared<Traffic>();
        tap.period_end = now + period;
    }
    (*tap.traffic)[{packet.label().group(), source, destination}] += packet.size();
    if (qp == nullptr) return;
    if (tap.port == source) {
        qp->last_sent = now;
        qp->marked_psns.erase(packet.psn);
    }
    if (is_marked && qp->marked_psns.insert(packet.psn).second) {
        Marks& marks = qp->marks[tap.port];
        ++marks.packets;
        marks.last = now;
        if (marks.traffic[0] != tap.traffic) marks.traffic = {tap.traffic, marks.traffic[0]};
    }
    if (scenario_.wiring->peer(tap.port) == destination) qp->marked_psns.erase(packet.psn);
}

Json MarkTaps::traffic_json(const Marks& marks) const {
    constexpr std::size_t most_senders = 5;
    struct OfJob {
        double bytes = 0;
        std::map<HostPair, double> by_ends;
    };
    std::map<std::uint32_t, OfJob> jobs;
    double total = 0;
    for (const auto& traffic : marks.traffic) {
        if (!traffic) continue;
        for (const auto& [key, size] : *traffic) {
            OfJob& job = jobs[key[0]];
            job.bytes += count_of(size);
            job.by_ends[{scenario_.wiring->node_of(key[1]), scenario_.wiring->node_of(key[2])}] +=
                count_of(size);
            total += count_of(size);
        }
    }
    const auto by_share = [](const Json& entry) { return entry.value("share", 0.0); };
    std::vector<Json> list;
    for (const auto& [index, job] : jobs) {
        std::vector<Json> flows;
        for (const auto& [ends, bytes] : job.by_ends)
            flows.push_back({{"src", ends.from}, {"dst", ends.to}, {"share", bytes / total}});
        std::ranges::stable_sort(flows, std::greater{}, by_share);
        flows.resize(std::min(most_senders, flows.size()));
        list.push_back({{"job", scenario_.jobs[index]->header().name},
                        {"share", job.bytes / total},
                        {"host_pairs", job.by_ends.size()},
                        {"largest", flows}});
    }
    std::ranges::stable_sort(list, std::greater{}, by_share);
    return list;
}

void MarkTaps::describe(Json& flow, std::size_t qp) const {
    const auto time_us = [&](Time time) { return to_microseconds(time - scenario_.origin()); };
    std::vector<Json> marks;
    for (const auto& [port, at_port] : qps_[qp].marks) {
        marks.push_back({{"port", scenario_.wiring->name_of(port)},
                         {"packets", at_port.packets},
                         {"last_us", time_us(at_port.last)},
                         {"traffic", traffic_json(at_port)}});
    }
    std::ranges::stable_sort(marks, std::greater{},
                             [](const Json& entry) { return entry.value("last_us", 0.0); });
    flow["marks"] = marks;
    flow["cnps"] = {{"count", qps_[qp].cnps},
                    {"last_us", qps_[qp].cnps != 0 ? Json(time_us(qps_[qp].last_cnp)) : Json()}};
    if (scenario_.fabric.nic.is_uet()) flow["cnps"]["are_sacks"] = true;
}

}  // namespace pcclab
