#include "nic/nic.hpp"

#include "nic/probe_answer.hpp"

namespace pcclab::fabric {
namespace {

TrackedVector<NicPort> make_ports(const Wiring& wiring, Endpoint first, std::span<Port> wires) {
    TrackedVector<NicPort> ports;
    for (Port& wire : wires) {
        const Endpoint endpoint = first + static_cast<Endpoint>(ports.size());
        const Rate rate = wiring.link(endpoint).rate;
        ports.push_back({&wire, endpoint, rate, Period{rate}});
    }
    return ports;
}

}  // namespace

Nic::Nic(ScheduledDevice& server, const NicSettings& settings,
         std::shared_ptr<const cores::Firmware> firmware, const Wiring& wiring, Endpoint first,
         std::span<Port> wires, std::uint64_t seed, std::vector<Completion>& completions)
    : server_(server),
      ports_(make_ports(wiring, first, wires)),
      random_(seed, RandomStream::nics, first),
      clock_{settings.clock_offset.value_or(1ns * (random_.next() >> 32))},
      cluster_(settings.cluster, std::move(firmware)),
      requester_(server, settings, ports_, clock_, random_, cluster_, completions),
      responder_(server.counts(), settings, ports_, clock_, completions) {
    cluster_.instance().nic_state().clock_offset = clock_.offset;
    cluster_.instance().nic_state().host = wiring.node_of(first);
    requester_.schedule_host_call();
    if (settings.notification_point) {
        notification_point_ = std::make_unique<cores::NotificationPoint>(
            settings.notification_point(wiring.nic_rates(first)), settings.cluster.instruction_budget);
    }
}

[[gnu::flatten]] void Nic::receive(Time now, Endpoint endpoint, const Packet& packet) {
    const std::size_t port = endpoint - first_endpoint();
    if (packet.is_link_frame()) [[unlikely]] {
        ports_[port].wire->take_link_frame(now, packet);
        return;
    }
    const bool is_probe = packet.kind == PacketKind::probe;
    if ((is_probe && random_.chance(feedback_loss_.probe)) ||
        (packet.kind == PacketKind::cnp && random_.chance(feedback_loss_.cnp))) {
        server_.drop(packet);
        return;
    }
    traffic_of(port).received += packet.size();
    if (packet.kind == PacketKind::data) {
        responder_.on_data(now, packet);
    } else if (is_probe) {
        on_probe(now, port, packet);
    } else {
        on_feedback(now, packet);
    }
}

[[gnu::noinline]] void Nic::on_probe(Time now, std::size_t port, const Packet& packet) {
    if (packet.has(packet_flag::has_body)) {
        ProbeBody& body = server_.probe_bodies().of(packet);
        cores::NicState& nic_state = cluster_.instance().nic_state();
        nic_state.now = now;
        const auto answer =
            notification_point_
                ? notification_point_->answer(probe_bytes(packet, body), static_cast<std::uint32_t>(port),
                                              clock_.read(now), nic_state)
                : deepest_hop(body);
        if (!answer) {
            server_.probe_bodies().discard(packet);
            return;
        }
        body.answer = *answer;
        body.responder_bytes = static_cast<std::uint32_t>(traffic_of(port).received.count());
    }
    responder_.on_probe(now, packet);
}

void Nic::on_feedback(Time now, Packet packet) {
    // Where marks ride on ACKs, losing a CNP means losing the flag.
    if (packet.has(packet_flag::marked) && random_.chance(feedback_loss_.cnp)) {
        packet.flags &= ~packet_flag::marked;
    }
    requester_.on_reply(now, packet);
}

[[gnu::flatten]] void Nic::step(Time now) {
    while (cluster_.next_completion() <= now) {
        const cores::Cluster::Decision decision = cluster_.complete();
        requester_.apply_result(now, decision.flow, decision.result);
    }
    while (requester_.next_timer() <= now) requester_.fire_timer(now);
    while (responder_.next_timer() <= now) responder_.fire_timer(now);
    for (std::size_t port = 0; port < ports_.size(); ++port) {
        if (ports_[port].wire->free_at() <= now) transmit(now, port);
    }
}

void Nic::transmit(Time now, std::size_t port) {
    NicPort& out = ports_[port];
    const PriorityMask allowed = ~out.wire->blocked();
    if ((out.replies.occupied() & allowed) != 0) {
        const Packet reply = out.replies.pop(out.replies.next(allowed));
        out.wire->send(now, reply);
        if (reply.has(packet_flag::has_body)) [[unlikely]] {
            out.wire->send_body(reply);
        }
        traffic_of(port).sent += reply.size();
    } else {
        traffic_of(port).sent += requester_.transmit(now, out);
    }
}

void Nic::set_clock_loss(Time now, Time loss) {
    constexpr Time least_quiet = 50us;
    constexpr Time clock_tick = 2ns;
    const Time active = std::max(cluster_.instance().nic_state().now, requester_.last_probe());
    if (now - active < least_quiet) return;
    if (active >= loss_changed_) latest_seen_ = active - clock_loss();
    loss_changed_ = now;
    const Time change = std::min(loss, now - latest_seen_) / clock_tick * clock_tick - clock_loss();
    requester_.set_clock_back(change);
    cluster_.instance().set_clock_back(change);
}

cores::PortTraffic Nic::traffic() const {
    cores::PortTraffic total;
    for (const cores::PortTraffic& port : cluster_.instance().nic_state().traffic) {
        total.sent += port.sent;
        total.received += port.received;
    }
    return total;
}

}  // namespace pcclab::fabric
