#include "switch/switch.hpp"

#include "routing/static_routes.hpp"

namespace pcclab::fabric {
namespace {

constexpr std::uint32_t slots_fetched_ahead = 3;

}  // namespace

Switch::Switch(NodeId node, const Routes& routes, const SwitchSettings& settings, TrafficShape traffic,
               std::uint64_t seed)
    : Device("switch" + std::to_string(routes.wiring().topology().id_of(node)), routes.wiring(),
             routes.wiring().first_port(node), routes.wiring().first_port(node + 1),
             Random{seed, Stream::switches, node}),
      node_(node),
      routes_(&routes),
      flow_control_(settings.flow_control),
      routing_(settings.routing),
      mark_on_(settings.mark_on),
      salt_(ecmp_salt(seed, node)),
      plan_(plan_switch(routes.wiring(), node, settings, traffic)),
      buffer_(plan_.shared, settings),
      departures_(ports_.size()),
      egress_(ports_.size()),
      nearest_to_pause_(ports_.size()) {
    for (std::uint32_t port = 0; port < ports_.size(); ++port) set_marking(port, true);
}

[[gnu::flatten]] Time Switch::run(std::span<const TimedPacket> arrivals, Window window) {
    departures_.begin(window.start);
    if (arrivals.size() >= ports_.size()) fetch_queues();
    const auto serve_before = [&](Time time) {
        while (departures_.has_one_before(time)) serve(departures_.next_time(), departures_.next_slot());
    };
    // Ports are looked up for many packets at once, so that the look-ups overlap.
    for (std::array<LocalPort, 64> ports; !arrivals.empty();) {
        const std::span<const TimedPacket> batch = arrivals.first(std::min(ports.size(), arrivals.size()));
        arrivals = arrivals.subspan(batch.size());
        for (std::size_t i = 0; i < batch.size(); ++i) ports[i] = hashed_port(batch[i].packet);
        for (std::size_t i = 0; i < batch.size(); ++i) {
            const Time time = batch[i].arrival(window.start);
            ahead_.fetch_some();
            // At the same instant, a departure comes before an arrival.
            serve_before(time + Time{1});
            if (ports[i] != Routes::no_port) [[likely]] {
                direct(time, batch[i].port(), ports[i], batch[i].packet);
            } else {
                receive(time, batch[i].port(), batch[i].packet);
            }
        }
    }
    serve_before(window.end);
    return next_event();
}

/// A long queue has left the cache since the last window.
void Switch::fetch_queues() const {
    for (std::size_t port = 0; port < egress_.size(); ++port) {
        const PriorityMask waiting = egress_[port].waiting;
        if (waiting == 0) continue;
        const RingQueue<Queued>& queue = lanes_[std::countr_zero(waiting)][port].queue;
        for (const std::uint32_t index : {0U, 2U, queue.size(), queue.size() + 2}) queue.fetch(index);
    }
}

/// No port, if the packet needs more thought than a hash.
LocalPort Switch::hashed_port(const Packet& packet) const {
    const bool hashes = routing_ == Routing::ecmp || packet.kind > PacketKind::probe;
    if (!hashes || packet.is_link_frame() || has_loss()) return Routes::no_port;
    return routes_->next_hop(node_, packet.destination, ecmp_hash(salt_, packet.ends(), packet.label_bits));
}

void Switch::outline(PrefetchList& footprint, Time since) const {
    footprint.add(*this);
    inbox_.outline(footprint);
    departures_.outline(footprint);
    const auto is_busy = [&](std::size_t port) { return ports_[port].free_at() >= since; };
    for (std::size_t port = 0; port < ports_.size(); ++port) {
        if (!is_busy(port)) continue;
        ports_[port].outline(footprint);
        footprint.add(egress_[port].waiting);
        for (const std::vector<Lane>& lanes : lanes_) {
            if (!lanes.empty() && lanes[port].queue.capacity() != 0) footprint.add(lanes[port]);
        }
    }
    footprint.add_items(nearest_to_pause_, 128);
}

Switch::Lane& Switch::lane(std::uint32_t port, Priority priority) {
    if (lanes_[priority].empty()) [[unlikely]] {
        add_lanes(priority);
    }
    return lanes_[priority][port];
}

[[gnu::noinline]] void Switch::add_lanes(Priority priority) {
    lanes_[priority] = std::vector<Lane>(ports_.size());
    const PortPlan* plan = plan_.ports.data();
    for (std::size_t port = 0; port < ports_.size(); ++port) {
        if (*plan != plan_.ports[port]) plan = &plan_.ports[port];
        lanes_[priority][port].plan = plan;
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
        drop(now, ingress, packet);
        return;
    }
    const std::uint32_t port = candidates[candidates.size() == 1 ? 0 : choose(now, candidates, packet)];
    direct(now, ingress, port, packet);
}

void Switch::direct(Time now, std::uint32_t ingress, std::uint32_t port, const Packet& packet) {
    const Port& out = ports_[port];
    if ((egress_[port].waiting | out.blocked() | int{out.free_at() > now}) == 0) {
        forward(now, ingress, port, packet);
        return_credit(now, ingress, packet);
    } else {
        enqueue(now, ingress, port, packet);
    }
}

std::uint32_t Switch::choose(Time now, std::span<const LocalPort> ports, Packet& packet) {
    const auto count = static_cast<std::uint32_t>(ports.size());
    // Replies always hash, which keeps each QP's in order.
    if (routing_ == Routing::ecmp || packet.kind > PacketKind::probe) {
        return ecmp_choice(salt_, packet.ends(), packet.label_bits, count);
    }
    if (routing_ == Routing::fixed) return take_choice(packet.extra, count);
    // At random, not in turn: senders that are in step would each keep meeting the same turn.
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

void Switch::enqueue(Time now, std::uint32_t ingress, std::uint32_t port, const Packet& packet) {
    Lane& out = lane(port, packet.priority);
    Egress& egress = egress_[port];
    const bool is_buffered = packet.priority != control_priority;
    if (is_buffered && !admit(now, ingress, port, packet)) [[unlikely]] {
        drop(now, ingress, packet);
        return;
    }
    Queued& queued = out.queue.push_blank();
    queued.packet = packet;
    queued.ingress = ingress;
    if (is_buffered) {
        out.queue.fetch(out.queue.size() + slots_fetched_ahead);
        if (mark_on_ == MarkOn::enqueue) maybe_mark(port, out, queued.packet);
        out.queued += packet.size();
        egress.meter.change(now, packet.size());
    }
    if ((egress.waiting & bit_of(packet.priority)) == 0) {
        egress.waiting |= bit_of(packet.priority);
        schedule(now, port);
    }
}

bool Switch::admit(Time now, std::uint32_t ingress, std::uint32_t port, const Packet& packet) {
    const Bytes size = packet.size();
    if (flow_control_ == FlowControl::credit) return true;
    // A lossy switch limits each egress queue; a lossless one limits each ingress port, since that is what it
    // can pause.
    if (flow_control_ == FlowControl::none) {
        Lane& out = lanes_[packet.priority][port];
        return buffer_.admit(out.account, *out.plan, size);
    }

    BufferAccount& account = lanes_[packet.priority][ingress].account;
    const PortPlan& plan = *lanes_[packet.priority][ingress].plan;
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

void Switch::serve(Time now, std::uint32_t port) {
    Port& out = ports_[port];
    Egress& egress = egress_[port];
    // A pause or credit frame may have taken the wire since this was scheduled.
    if (out.free_at() <= now) [[likely]] {
        const Priority priority = next_priority(egress.waiting & ~out.blocked(), egress.last_served);
        Lane& from = lanes_[priority][port];
        auto& [packet, ingress] = from.queue.front();
        if (priority != control_priority) {
            from.queue.fetch(slots_fetched_ahead + 1);
            from.queued -= packet.size();
            egress.meter.change(now, Bytes{} - packet.size());
            if (mark_on_ == MarkOn::dequeue) maybe_mark(port, from, packet);
        }
        forward(now, ingress, port, packet);
        if (priority != control_priority) release(now, ingress, port, packet);
        from.queue.drop_front();
        egress.waiting &= ~(unsigned{from.queue.empty()} << priority);
    }
    schedule(now, port);
}

void Switch::release(Time now, std::uint32_t ingress, std::uint32_t port, const Packet& packet) {
    if (flow_control_ == FlowControl::credit) {
        return_credit(now, ingress, packet);
        return;
    }
    BufferAccount& account =
        lanes_[packet.priority][flow_control_ == FlowControl::none ? port : ingress].account;
    buffer_.release(account, packet.size());
    if ((ports_[ingress].asked_pauses() & bit_of(packet.priority)) != 0 &&
        buffer_.should_resume(account, plan_.ports[ingress])) {
        ports_[ingress].ask_pause(now, packet.priority, false);
    }
}

void Switch::return_credit(Time now, std::uint32_t ingress, const Packet& packet) {
    if (flow_control_ != FlowControl::credit || packet.priority == control_priority) return;
    Bytes& owed = lane(ingress, packet.priority).credit_owed;
    owed += packet.size();
    // In batches, to keep the frames few. What is held back never starves the peer, whose buffer is two
    // frames or more.
    if (owed >= plan_.ports[ingress].credit_buffer / 8) {
        ports_[ingress].grant_credit(now, packet.priority, std::exchange(owed, Bytes{}));
    }
}

void Switch::drop(Time now, std::uint32_t ingress, const Packet& packet) {
    losses_.add(packet);
    return_credit(now, ingress, packet);
}

void Switch::maybe_mark(std::uint32_t port, const Lane& lane, Packet& packet) {
    const Ecn& ecn = lane.plan->ecn;
    const Bytes queued = lane.queued;
    if (queued <= ecn.kmin || packet.kind != PacketKind::data || !egress_[port].marks ||
        packet.has(packet_flag::marked)) {
        return;
    }
    if (queued > ecn.kmax ||
        random_.uniform() * (ecn.kmax - ecn.kmin).bits() < ecn.pmax * (queued - ecn.kmin).bits()) {
        packet.flags |= packet_flag::marked;
        ++marks_;
    }
}

void Switch::forward(Time now, std::uint32_t ingress, std::uint32_t port, const Packet& packet) {
    if (packet.has(packet_flag::has_body)) [[unlikely]] {
        stamp(now, ingress, port, packet);
    }
    ports_[port].send(now, packet);
}

[[gnu::noinline, gnu::cold]] void Switch::stamp(Time now, std::uint32_t ingress, std::uint32_t port,
                                                const Packet& probe) {
    if (probe.kind != PacketKind::probe) return;
    ProbeBody& body = probes_->body_of(probe);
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
    for (const std::vector<Lane>& lanes : lanes_) {
        for (const Lane& one : lanes) {
            for (std::uint32_t i = 0; i < one.queue.size(); ++i) total += one.queue[i].packet.size();
        }
    }
    return total;
}

std::vector<std::uint32_t> Switch::blocked_behind(std::uint32_t ingress) const {
    std::vector<std::uint32_t> found;
    for (Priority priority = 0; priority < data_priorities; ++priority) {
        for (std::uint32_t port = 0; port < lanes_[priority].size(); ++port) {
            if ((ports_[port].blocked() & bit_of(priority)) == 0) continue;
            const RingQueue<Queued>& queue = lanes_[priority][port].queue;
            std::uint32_t i = 0;
            while (i < queue.size() && queue[i].ingress != ingress) ++i;
            if (i < queue.size()) found.push_back(port);
        }
    }
    return found;
}

}  // namespace pcclab::fabric
