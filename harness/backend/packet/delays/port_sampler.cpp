#include "backend/packet/delays/port_sampler.hpp"

#include <algorithm>

namespace pcclab {

using fabric::PortId;

Time PortSampler::interval_for(const fabric::Fabric& fabric) {
    constexpr int packets = 16;
    const fabric::Wiring& wiring = fabric.wiring();
    Time interval = 4us;
    for (PortId port = 0; port < wiring.endpoints(); ++port)
        interval = std::max(interval, wiring.link(port).rate.time_for(fabric.settings().nic.mtu * packets));
    return round_up(interval, wiring.lookahead());
}

void PortSampler::begin(Time now) {
    start_ = now;
    for (const fabric::Device* device : fabric_.devices()) {
        PortState* state = ports_.data() + device->first_port();
        for (const fabric::Port& port : device->ports()) {
            const Time paused_time = port.pauses() != 0 ? port.paused_time(now) : Time{};
            state->works_off_pause |= paused_time != state->paused_time;
            state->sent = port.bytes_sent();
            state->paused_time = paused_time;
            state->sending = std::max(port.free_at() - now, Time{});
            ++state;
        }
    }
}

void PortSampler::end(Time now) {
    const double length_s = to_seconds(now - start_);
    paused_ports_.clear();
    main_queues_.clear();
    for (const fabric::Device* device : fabric_.devices()) {
        PortId id = device->first_port();
        for (const fabric::Port& port : device->ports()) {
            PortState& state = ports_[id++];
            const Time sending = port.time_for(port.bytes_sent() - state.sent) + state.sending -
                                 std::max(port.free_at() - now, Time{});
            state.busy = static_cast<float>(std::clamp(to_seconds(sending) / length_s, 0.0, 1.0));
            const Time paused_time = port.pauses() != 0 ? port.paused_time(now) : Time{};
            const Time paused = paused_time - std::exchange(state.paused_time, paused_time);
            // A port that lacks credit keeps no time of that.
            const double held = paused == Time{} && port.blocked() != 0 ? 1 : to_seconds(paused) / length_s;
            state.paused = std::min(static_cast<float>(held), 1 - state.busy);
            state.works_off_pause |= state.paused != 0;
            state.byte_time = port.byte_time();
            state.is_storming = port.storming();
        }
    }
    for (const auto& owner : fabric_.switches()) note_congestion(*owner, now);
    fabric_.share_by_port(ports_);
    for (PortId id = 0; id < ports_.size(); ++id) {
        if (ports_[id].paused != 0) paused_ports_.push_back(id);
    }
}

void PortSampler::note_congestion(const fabric::Switch& owner, Time now) {
    constexpr float full = 0.95F;
    for (std::uint32_t port = 0; port < owner.ports().size(); ++port) {
        PortState& state = ports_[owner.first_port() + port];
        state.queued = owner.meter(port).depth();
        const bool has_queue = state.queued > fabric_.settings().nic.mtu * 2;
        const bool has_marked = std::exchange(state.marks, owner.marks(port)) != owner.marks(port);
        if (!state.works_off_pause && (has_marked || (has_queue && state.busy >= full)))
            state.last_congested = now;
        state.works_off_pause &= has_queue;
    }
}

/// A NIC takes packets at line rate, so only a storm makes it pause.
Delay PortSampler::next_in_pause_chain(PortId port) {
    const fabric::Wiring& wiring = fabric_.wiring();
    const PortId peer = wiring.peer(port);
    if (peer < wiring.endpoints() || ports_[peer].is_storming) return {DelayKind::pause_storm, peer};
    const PortId first = wiring.first_port(wiring.node_of(peer));
    const auto [entry, added] = main_queues_.try_emplace(first);
    if (added)
        entry->second =
            fabric_.ask_at(peer, [&] { return fabric_.switch_at(peer).main_queue_of_each_ingress(); });
    if (const fabric::LocalPort queue = entry->second[peer - first]; queue != fabric::Routes::no_port)
        return {DelayKind::pause, first + queue};
    // Its packets have all left by now, so the switch's deepest queue is the likeliest.
    PortId deepest = peer;
    for (PortId other = first; other < first + entry->second.size(); ++other) {
        if (queued(other) > queued(deepest)) deepest = other;
    }
    return {DelayKind::pause, deepest};
}

/// Pauses come and go, so a port that is between two still passes on those of the queue ahead of it.
bool PortSampler::passes_pause_on(const Delay& link) {
    const PortId peer = fabric_.wiring().peer(link.port);
    return link.kind == DelayKind::pause &&
           (paused(link.port) > 0 ||
            (ports_[link.port].works_off_pause && peer >= fabric_.wiring().endpoints() &&
             queued(next_in_pause_chain(link.port).port) > Bytes{}));
}

Delay PortSampler::source_of_pause(PortId port) {
    constexpr int longest_chain = 16;
    Delay link = next_in_pause_chain(port);
    for (int step = 0; step < longest_chain && passes_pause_on(link); ++step)
        link = next_in_pause_chain(link.port);
    return link;
}

}  // namespace pcclab
