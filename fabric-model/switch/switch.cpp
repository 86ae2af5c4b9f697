// The switch. A packet goes through these steps.
//
// - Routing picks one of the ports on a shortest path. A request follows the switch's policy: a hash (ECMP),
//   the static route that it carries, a random port (spray), the least loaded one (adaptive), or the port
//   of its QP's last packet unless that was long ago (flowlet). A reply is always hashed.
// - If that port is idle and not paused, the packet leaves at once, and is neither buffered nor marked.
// - Otherwise it waits in the port's queue for its priority. The control priority is sent first, and the data
//   priorities take turns.
// - A waiting packet is charged to the shared buffer. Under PFC its ingress port pays, and pauses the peer
//   once it holds more than alpha times the free buffer. With no flow control its egress queue pays, and
//   drops beyond that limit. Under credits the sender was granted the room beforehand, and gets it back as
//   packets leave.
// - Under UET each queue has a limit of its own instead. A switch that trims cuts a packet that does not fit
//   to its header, which goes on at the control priority. That queue then has a limit too.
// - ECN marks a data packet with a chance that rises from 0 at kmin to pmax at kmax, and is 1 above. It looks
//   at the queue as the packet leaves, or as it enters if `mark_on` says so.
// - A telemetry probe that leaves records the port's queue and the bytes that the port has sent.
#include "switch/switch.hpp"

#include <algorithm>

#include "routing/static_routes.hpp"

namespace pcclab::fabric {

Switch::Switch(NodeId node, const Routes& routes, const SwitchSettings& settings, TrafficShape traffic,
               std::uint64_t seed)
    : Device("switch" + std::to_string(routes.wiring().topology().id_of(node)), routes.wiring(),
             routes.wiring().first_port(node), routes.wiring().first_port(node + 1),
             Random{seed, RandomStream::switches, node}),
      node_(node),
      routes_(&routes),
      flow_control_(settings.flow_control),
      routing_(settings.routing),
      mark_on_(settings.mark_on),
      hashes_entropy_(settings.hashes_entropy),
      has_own_queues_(settings.queue.has_value()),
      salt_(ecmp_salt(seed, node)),
      plan_(plan_switch(routes.wiring(), node, settings, traffic)),
      buffer_(plan_.shared, settings),
      departures_(ports_.size()),
      egress_(ports_.size()),
      nearest_to_pause_(ports_.size()),
      trimmed_size_(settings.trimmed_size),
      header_queue_(settings.header_queue),
      has_noise_(settings.has_noise),
      flowlet_choice_(settings.flowlet_choice),
      flowlet_gap_(settings.flowlet_gap) {
    for (std::uint32_t port = 0; port < ports_.size(); ++port) set_marking(port, true);
}

[[gnu::flatten]] Time Switch::run(Arrivals& arrivals, Window window) {
    departures_.begin(window.start);
    const auto send_before = [&](Time time) {
        while (departures_.has_one_before(time)) send_next(departures_.next_time(), departures_.next_slot());
    };
    // Ports are looked up for many packets at once, so that the look-ups overlap.
    for (std::array<LocalPort, 64> ports; !arrivals.empty();) {
        const std::span<const TimedPacket> remaining = arrivals.remaining();
        const std::size_t batch = std::min(ports.size(), remaining.size());
        for (std::size_t i = 0; i < batch; ++i) ports[i] = hashed_port(remaining[i].packet);
        for (const LocalPort port : std::span{ports}.first(batch)) {
            const TimedPacket& arrival = arrivals.pop();
            const Time time = arrival.arrival(window.start);
            // At the same instant, a departure comes before an arrival.
            send_before(time + Time{1});
            if (port != Routes::no_port) [[likely]] {
                send_or_queue(time, arrival.port(), port, arrival.packet);
            } else {
                receive(time, arrival.port(), arrival.packet);
            }
        }
    }
    send_before(window.end);
    return next_event();
}

std::uint64_t Switch::hash_of(const Packet& packet) const {
    constexpr int label_width = 48;
    return ecmp_hash(salt_, packet.ends(),
                     packet.label_bits | (hashes_entropy_ ? entropy_of(packet) << label_width : 0));
}

/// Returns Routes::no_port unless a hash alone decides where the packet goes. receive() handles those cases.
LocalPort Switch::hashed_port(const Packet& packet) const {
    const bool hashes = routing_ == Routing::ecmp || is_reply(packet.kind);
    if (!hashes || packet.is_link_frame() || has_loss()) return Routes::no_port;
    return routes_->next_hop(node_, packet.destination, hash_of(packet));
}

Switch::PortQueue& Switch::queue_of(std::uint32_t port, Priority priority) {
    if (queues_[priority].empty()) [[unlikely]] {
        add_queues(priority);
    }
    return queues_[priority][port];
}

[[gnu::noinline]] void Switch::add_queues(Priority priority) {
    queues_[priority] = TrackedVector<PortQueue>(ports_.size());
    const PortPlan* plan = plan_.ports.data();
    for (std::size_t port = 0; port < ports_.size(); ++port) {
        if (has_own_queues_ || *plan != plan_.ports[port]) plan = &plan_.ports[port];
        queues_[priority][port].plan = plan;
    }
}

[[gnu::noinline, gnu::flatten]] void Switch::receive(Time now, std::uint32_t ingress, Packet packet) {
    if (packet.is_link_frame()) [[unlikely]] {
        ports_[ingress].take_link_frame(now, packet);
        schedule(now, ingress);
        return;
    }
    const std::span<const LocalPort> candidates = routes_->next_hops(node_, packet.destination);
    if (is_lost(ingress) || candidates.empty()) [[unlikely]] {
        drop_from(now, ingress, packet);
        return;
    }
    const std::uint32_t port = candidates[candidates.size() == 1 ? 0 : choose_port(now, candidates, packet)];
    send_or_queue(now, ingress, port, packet);
}

void Switch::send_or_queue(Time now, std::uint32_t ingress, std::uint32_t port, const Packet& packet) {
    const Port& out = ports_[port];
    if ((egress_[port].waiting | out.blocked() | int{out.free_at() > now}) == 0) {
        forward(now, ingress, port, packet);
        return_credit(now, ingress, packet);
    } else {
        enqueue(now, ingress, port, packet);
    }
}

std::uint32_t Switch::choose_port(Time now, std::span<const LocalPort> ports, Packet& packet) {
    const auto count = static_cast<std::uint32_t>(ports.size());
    if (routing_ == Routing::ecmp || is_reply(packet.kind)) {
        return pick(hash_of(packet), count);
    }
    if (routing_ == Routing::fixed) return take_choice(packet.extra, count);
    if (routing_ == Routing::flowlet) return follow_flowlet(now, ports, packet);
    // Spraying picks at random, since senders that are in step would defeat a round robin.
    return routing_ == Routing::spray ? random_.below(count) : least_loaded(now, ports);
}

std::uint32_t Switch::least_loaded(Time now, std::span<const LocalPort> ports) {
    const auto load = [&](LocalPort port) {
        return std::tuple{ports_[port].blocked() != 0, egress_[port].meter.depth(),
                          std::max(ports_[port].free_at(), now)};
    };
    const auto count = static_cast<std::uint32_t>(ports.size());
    const std::uint32_t start = random_.below(count);
    std::uint32_t best = start;
    for (std::uint32_t step = 1; step < count; ++step) {
        const std::uint32_t choice = start + step < count ? start + step : start + step - count;
        if (load(ports[choice]) < load(ports[best])) best = choice;
    }
    return best;
}

[[gnu::noinline]] std::uint32_t Switch::follow_flowlet(Time now, std::span<const LocalPort> ports,
                                                       const Packet& packet) {
    const auto count = static_cast<std::uint32_t>(ports.size());
    Flowlet& flowlet = flowlets_[ecmp_hash(salt_, packet.ends(), packet.label_bits)];
    auto choice = static_cast<std::uint32_t>(std::ranges::find(ports, flowlet.port) - ports.begin());
    // A flowlet also ends when the routes leave out its port.
    if (choice == count || now - flowlet.last_packet > flowlet_gap_) {
        choice = flowlet_choice_ == FlowletChoice::random ? random_.below(count) : least_loaded(now, ports);
    }
    flowlet = {now, ports[choice]};
    return choice;
}

/// A full queue has room for one packet each time that one leaves. If the first to come always took it, exact
/// clocks would give it to the same sender every time, where real ones drift and a real arbiter takes turns.
/// So with noise, each packet that has come for that room since is as likely to have it.
[[gnu::noinline]] void Switch::overflow(Time now, std::uint32_t ingress, std::uint32_t port,
                                        const Packet& packet) {
    if (flow_control_ == FlowControl::trim && packet.kind == PacketKind::data)
        return trim(now, ingress, port, packet);
    PortQueue& out = queues_[packet.priority][port];
    std::uint32_t place = has_noise_ && flow_control_ == FlowControl::none ? out.packets.size() : 0;
    // ACKs fit where data does not. A packet may pass them, since that reorders no QP.
    while (place > 0 && is_reply(out.packets[place - 1].packet.kind)) --place;
    if (place > 0 && packet.kind == PacketKind::data) {
        QueuedPacket& last = out.packets[place - 1];
        if (last.packet.kind == packet.kind && last.packet.bytes == packet.bytes &&
            random_.below(++last.contenders) == 0) {
            drop_from(now, std::exchange(last.ingress, ingress), std::exchange(last.packet, packet));
            if (mark_on_ == MarkOn::enqueue) maybe_mark(port, out, last.packet);
            return;
        }
    }
    drop_from(now, ingress, packet);
}

/// A fair coin picks the arrival or the packet at the tail, or else senders that are in step would always
/// lose.
void Switch::trim(Time now, std::uint32_t ingress, std::uint32_t port, Packet packet) {
    PortQueue& out = queues_[packet.priority][port];
    if (!out.packets.empty() && random_.below(2) == 0) {
        QueuedPacket& last = out.packets[out.packets.size() - 1];
        if (const Bytes growth = packet.size() - last.packet.size();
            last.packet.kind == PacketKind::data && out.queued + growth <= out.plan->queue) {
            std::swap(packet, last.packet);
            std::swap(ingress, last.ingress);
            out.queued += growth;
            egress_[port].meter.change(now, growth);
            if (mark_on_ == MarkOn::enqueue) maybe_mark(port, out, last.packet);
        }
    }
    const Bytes kept = std::min(trimmed_size_, packet.size());
    count_trimmed(packet.size() - kept);
    packet.kind = PacketKind::trimmed;
    packet.priority = control_priority;
    packet.bytes = static_cast<std::uint16_t>(kept.count());
    if (routes_->wiring().peer(first_port() + port) == packet.destination)
        packet.flags |= packet_flag::at_last_hop;
    queue_header(now, ingress, port, packet);
}

[[gnu::noinline]] void Switch::queue_header(Time now, std::uint32_t ingress, std::uint32_t port,
                                            const Packet& packet) {
    PortQueue& out = queue_of(port, control_priority);
    if (out.queued + packet.size() > header_queue_) return drop(packet);
    out.queued += packet.size();
    out.packets.push_blank() = {packet, ingress, 1};
    wake(now, port, control_priority);
}

void Switch::wake(Time now, std::uint32_t port, Priority priority) {
    if ((egress_[port].waiting & bit_of(priority)) != 0) return;
    egress_[port].waiting |= bit_of(priority);
    schedule(now, port);
}

void Switch::enqueue(Time now, std::uint32_t ingress, std::uint32_t port, const Packet& packet) {
    PortQueue& out = queue_of(port, packet.priority);
    Egress& egress = egress_[port];
    const bool is_buffered = packet.priority != control_priority;
    if (!is_buffered && flow_control_ == FlowControl::trim) return queue_header(now, ingress, port, packet);
    if (is_buffered && !admit(now, ingress, port, packet)) [[unlikely]] {
        overflow(now, ingress, port, packet);
        return;
    }
    QueuedPacket& queued = out.packets.push_blank();
    queued.packet = packet;
    queued.ingress = ingress;
    queued.contenders = 1;
    if (is_buffered) {
        if (mark_on_ == MarkOn::enqueue) maybe_mark(port, out, queued.packet);
        out.queued += packet.size();
        egress.meter.change(now, packet.size());
    }
    wake(now, port, packet.priority);
}

bool Switch::admit(Time now, std::uint32_t ingress, std::uint32_t port, const Packet& packet) {
    const Bytes size = packet.size();
    if (flow_control_ == FlowControl::credit) return true;
    // A lossy switch limits each egress queue; a lossless one limits each ingress port, since that is what it
    // can pause.
    if (flow_control_ != FlowControl::pfc) {
        PortQueue& out = queues_[packet.priority][port];
        return has_own_queues_ ? out.queued + size <= out.plan->queue
                               : buffer_.admit(out.account, *out.plan, size);
    }

    BufferAccount& account = queues_[packet.priority][ingress].account;
    const PortPlan& plan = *queues_[packet.priority][ingress].plan;
    const bool admitted = buffer_.admit(account, plan, size);
    const double limit = std::max(1.0, buffer_.limit(plan).bits());
    double& nearest = nearest_to_pause_[ingress];
    if (buffer_.pooled(account.held).bits() > nearest * limit) {
        nearest = buffer_.pooled(account.held).bits() / limit;
    }

    if (buffer_.should_pause(account, plan) &&
        (ports_[ingress].asked_pauses() & bit_of(packet.priority)) == 0) [[unlikely]] {
        nearest = std::max(nearest, 1.0);
        ports_[ingress].ask_pause(now, packet.priority, true);
    }
    return admitted;
}

void Switch::send_next(Time now, std::uint32_t port) {
    Port& out = ports_[port];
    Egress& egress = egress_[port];
    // A pause or credit frame may have taken the wire since this was scheduled.
    if (out.free_at() <= now) [[likely]] {
        const Priority priority = next_priority(egress.waiting & ~out.blocked(), egress.last_served);
        PortQueue& from = queues_[priority][port];
        Packet& packet = from.packets.front().packet;
        const std::uint32_t ingress = from.packets.front().ingress;
        if (priority != control_priority) {
            from.queued -= packet.size();
            egress.meter.change(now, Bytes{} - packet.size());
            if (mark_on_ == MarkOn::dequeue) maybe_mark(port, from, packet);
        } else if (flow_control_ == FlowControl::trim) {
            from.queued -= packet.size();
        }
        forward(now, ingress, port, packet);
        if (priority != control_priority && !has_own_queues_) release(now, ingress, port, packet);
        from.packets.drop_front();
        egress.waiting &= ~(unsigned{from.packets.empty()} << priority);
    }
    schedule(now, port);
}

void Switch::release(Time now, std::uint32_t ingress, std::uint32_t port, const Packet& packet) {
    if (flow_control_ == FlowControl::credit) {
        return_credit(now, ingress, packet);
        return;
    }
    BufferAccount& account =
        queues_[packet.priority][flow_control_ == FlowControl::none ? port : ingress].account;
    buffer_.release(account, packet.size());
    if ((ports_[ingress].asked_pauses() & bit_of(packet.priority)) != 0 &&
        buffer_.should_resume(account, plan_.ports[ingress])) {
        ports_[ingress].ask_pause(now, packet.priority, false);
    }
}

void Switch::return_credit(Time now, std::uint32_t ingress, const Packet& packet) {
    if (flow_control_ != FlowControl::credit || packet.priority == control_priority) return;
    Bytes& owed = queue_of(ingress, packet.priority).credit_owed;
    owed += packet.size();
    // Credit goes back in batches, to keep the frames few. What is held back never starves the peer, whose
    // buffer is two frames or more.
    if (owed >= plan_.ports[ingress].credit_buffer / 8) {
        ports_[ingress].grant_credit(now, packet.priority, std::exchange(owed, Bytes{}));
    }
}

void Switch::drop_from(Time now, std::uint32_t ingress, const Packet& packet) {
    drop(packet);
    return_credit(now, ingress, packet);
}

void Switch::maybe_mark(std::uint32_t port, const PortQueue& queue, Packet& packet) {
    const Ecn& ecn = queue.plan->ecn;
    const Bytes queued = queue.queued;
    if (queued <= ecn.kmin || !is_ecn_capable(packet.kind) || !egress_[port].marks ||
        packet.has(packet_flag::marked)) {
        return;
    }
    if (queued > ecn.kmax ||
        random_.uniform() * (ecn.kmax - ecn.kmin).bits() < ecn.pmax * (queued - ecn.kmin).bits()) {
        packet.flags |= packet_flag::marked;
        ++counts().ecn_marked;
        ++egress_[port].marked;
    }
}

void Switch::forward(Time now, std::uint32_t ingress, std::uint32_t port, const Packet& packet) {
    if (packet.has(packet_flag::has_body)) [[unlikely]] {
        add_telemetry(now, ingress, port, packet);
        ports_[port].send_body(packet);
    }
    ports_[port].send(now, packet);
}

[[gnu::noinline, gnu::cold]] void Switch::add_telemetry(Time now, std::uint32_t ingress, std::uint32_t port,
                                                        const Packet& probe) {
    if (probe.kind != PacketKind::probe) return;
    ProbeBody& body = probe_bodies().of(probe);
    if (!body.gathers_telemetry || body.hops.size() == ProbeBody::most_hops) return;
    const Wiring& wiring = routes_->wiring();
    const std::int64_t cells = egress_[port].meter.depth().count() / cores::Telemetry::cell_bytes;
    body.hops.push_back({wiring.topology().id_of(node_),
                         ingress,
                         port,
                         {static_cast<std::uint16_t>(std::min<std::int64_t>(cells, UINT16_MAX)),
                          wiring.link(first_port() + port).rate >= 100_Gbps,
                          static_cast<std::uint32_t>(ports_[port].bytes_sent().count()),
                          static_cast<cores::Timestamp>(to_nanoseconds(now))}});
}

void Switch::schedule(Time now, std::uint32_t port) {
    const bool can_send = (egress_[port].waiting & ~ports_[port].blocked()) != 0;
    departures_.set(port, can_send, std::max(now, ports_[port].free_at()));
}

Bytes Switch::bytes_queued() const {
    Bytes total;
    for (const TrackedVector<PortQueue>& queues : queues_) {
        for (const PortQueue& one : queues) {
            for (std::uint32_t i = 0; i < one.packets.size(); ++i) total += one.packets[i].packet.size();
        }
    }
    return total;
}

std::vector<std::uint32_t> Switch::blocked_behind(std::uint32_t ingress) const {
    std::vector<std::uint32_t> found;
    for (Priority priority = 0; priority < data_priorities; ++priority) {
        for (std::uint32_t port = 0; port < queues_[priority].size(); ++port) {
            if ((ports_[port].blocked() & bit_of(priority)) == 0) continue;
            const LongQueue<QueuedPacket>& queue = queues_[priority][port].packets;
            std::uint32_t i = 0;
            while (i < queue.size() && queue[i].ingress != ingress) ++i;
            if (i < queue.size()) found.push_back(port);
        }
    }
    return found;
}

/// A long queue is read at even steps, so that the cost does not grow with the buffer.
std::vector<LocalPort> Switch::main_queue_of_each_ingress() const {
    constexpr std::uint32_t most_read = 256;
    std::vector<LocalPort> found(ports_.size(), Routes::no_port);
    std::vector<std::uint64_t> most(ports_.size());
    std::vector<std::uint64_t> held;
    for (Priority priority = 0; priority < data_priorities; ++priority) {
        for (std::uint32_t port = 0; port < queues_[priority].size(); ++port) {
            const LongQueue<QueuedPacket>& queue = queues_[priority][port].packets;
            if (queue.empty()) continue;
            held.assign(ports_.size(), 0);
            // An odd step cannot fall in with two senders that take turns.
            const std::uint32_t step = queue.size() / most_read | 1;
            for (std::uint32_t i = 0; i < queue.size(); i += step) {
                const std::uint32_t ingress = queue[i].ingress;
                held[ingress] += std::uint64_t{step} * queue[i].packet.bytes;
                if (held[ingress] <= most[ingress]) continue;
                most[ingress] = held[ingress];
                found[ingress] = static_cast<LocalPort>(port);
            }
        }
    }
    return found;
}

void Switch::list_state(State& state) {
    Device::list_state(state);
    state.each(plan_.ports);
    state.each(egress_);
    state.each(nearest_to_pause_);
    state(buffer_, departures_, flowlets_);
    for (Priority priority = 0; priority < static_cast<Priority>(queues_.size()); ++priority) {
        if (!state.value(!queues_[priority].empty())) continue;
        for (std::uint32_t port = 0; port < ports_.size(); ++port) {
            PortQueue& queue = queue_of(port, priority);
            state(queue.packets, queue.queued, queue.account, queue.credit_owed);
        }
    }
}

}  // namespace pcclab::fabric
