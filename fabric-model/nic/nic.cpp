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
         std::shared_ptr<const cores::Firmware> firmware, const Routes* const& routes, Endpoint first,
         std::span<Port> wires, std::uint64_t seed, std::vector<Completion>& completions)
    : server_(server),
      ports_(make_ports(routes->wiring(), first, wires)),
      random_(seed, RandomStream::nics, first),
      clock_{settings.clock_offset.value_or(1ns * (random_.next() >> 32))},
      cluster_(settings.cluster, std::move(firmware)),
      has_planes_(settings.uet.planes > 1),
      transport_(make_transport({server, settings, ports_, clock_, random_, cluster_, completions, routes},
                                routes->wiring().node_of(first))) {
    cluster_.instance().nic_state().clock_offset = clock_.offset;
    if (settings.notification_point) {
        notification_point_ = std::make_unique<cores::NotificationPoint>(
            settings.notification_point(routes->wiring().nic_rates(first)),
            settings.cluster.instruction_budget);
    }
}

Nic::Transport Nic::make_transport(const NicParts& parts, HostId host) {
    // A requester looks at once for the calls that are for its host.
    parts.cluster.instance().nic_state().host = host;
    if (parts.settings.is_uet()) return Transport{std::in_place_type<Uet>, parts};
    return Transport{std::in_place_type<Roce>, parts};
}

[[gnu::flatten]] void Nic::receive(Time now, Endpoint endpoint, const Packet& packet) {
    const std::size_t port = endpoint - first_endpoint();
    if (packet.is_link_frame()) [[unlikely]] {
        ports_[port].wire->take_link_frame(now, packet);
        return;
    }
    if (Roce* const roce = std::get_if<Roce>(&transport_)) return receive(*roce, now, port, packet);
    traffic_of(port).received += packet.size();
    receive(*std::get_if<Uet>(&transport_), now, packet);
}

[[gnu::noinline, gnu::flatten]] void Nic::receive(Uet& uet, Time now, const Packet& packet) {
    if (is_request(packet.kind)) {
        uet.responder.on_request(now, packet);
    } else {
        uet.requester.on_reply(now, packet);
    }
}

void Nic::receive(Roce& roce, Time now, std::size_t port, const Packet& packet) {
    const bool is_probe = packet.kind == PacketKind::probe;
    if ((is_probe && random_.chance(feedback_loss_.probe)) ||
        (packet.kind == PacketKind::cnp && random_.chance(feedback_loss_.cnp))) {
        server_.drop(packet);
        return;
    }
    traffic_of(port).received += packet.size();
    if (packet.kind == PacketKind::data) {
        roce.responder.on_data(now, packet);
    } else if (is_probe) {
        on_probe(roce.responder, now, port, packet);
    } else {
        // Where marks ride on ACKs, losing a CNP means losing the flag.
        Packet reply = packet;
        if (reply.has(packet_flag::marked) && random_.chance(feedback_loss_.cnp))
            reply.flags &= ~packet_flag::marked;
        roce.requester.on_reply(now, reply);
    }
}

[[gnu::noinline]] void Nic::on_probe(RoceResponder& responder, Time now, std::size_t port,
                                     const Packet& packet) {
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
    responder.on_probe(now, packet);
}

[[gnu::flatten]] void Nic::step(Time now) {
    if (Roce* const roce = std::get_if<Roce>(&transport_)) return step(*roce, now);
    step_uet(now);
}

[[gnu::noinline, gnu::flatten]] void Nic::step_uet(Time now) {
    step(*std::get_if<Uet>(&transport_), now);
}

template <class Kind>
void Nic::step(Kind& transport, Time now) {
    while (cluster_.next_completion() <= now) apply(transport, now, cluster_.complete());
    while (transport.requester.next_timer() <= now) transport.requester.fire_timer(now);
    while (transport.responder.next_timer() <= now) transport.responder.fire_timer(now);
    for (std::size_t port = 0; port < ports_.size(); ++port) {
        if (ports_[port].wire->free_at() <= now) transmit(transport, now, port);
    }
}

void Nic::apply(Roce& roce, Time now, const cores::Cluster::Decision& decision) {
    roce.requester.apply_result(now, decision.flow, decision.result);
}

void Nic::apply(Uet& uet, Time now, const cores::Cluster::Decision& decision) {
    if (uet::PullPacer* const pacer = uet.responder.pacer();
        pacer != nullptr && decision.flow == uet::PullPacer::flow) {
        pacer->apply_result(now, decision.result);
    } else {
        uet.requester.apply_result(now, decision.flow, decision.result);
    }
}

template <class Kind>
void Nic::transmit(Kind& transport, Time now, std::size_t port) {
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
        traffic_of(port).sent += transport.requester.transmit(now, out);
    }
}

void Nic::set_cnp_storm(Time now, Time interval) {
    if (Roce* const roce = std::get_if<Roce>(&transport_)) roce->responder.set_cnp_storm(now, interval);
}

void Nic::set_clock_loss(Time now, Time loss) {
    constexpr Time least_quiet = 50us;
    constexpr Time clock_tick = 2ns;
    const Time active = std::max(cluster_.instance().nic_state().now, requester().last_probe());
    if (now - active < least_quiet) return;
    if (active >= loss_changed_) latest_seen_ = active - clock_loss();
    loss_changed_ = now;
    const Time change = std::min(loss, now - latest_seen_) / clock_tick * clock_tick - clock_loss();
    requester().set_clock_back(change);
    if (Uet* const uet = std::get_if<Uet>(&transport_); uet != nullptr && uet->responder.pacer() != nullptr)
        uet->responder.pacer()->set_clock_back(change);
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

void Nic::tidy() {
    cluster_.tidy();
    std::visit(
        [](auto& halves) {
            halves.requester.tidy();
            halves.responder.tidy();
        },
        transport_);
}

void Nic::list_state(State& state) {
    for (NicPort& port : ports_) state(port.pacing, port.due, port.replies);
    state(random_, feedback_loss_, cluster_, loss_changed_, latest_seen_);
    std::visit([&](auto& halves) { state(halves.requester, halves.responder); }, transport_);
    if (notification_point_) state(*notification_point_);
}

}  // namespace pcclab::fabric
