#include "nic/uet/pull_pacer.hpp"

#include "nic/uet/uet_wire.hpp"

namespace pcclab::fabric::uet {

PullPacer::PullPacer(const NicParts& parts)
    : settings_(parts.settings), ports_(parts.ports), clock_(parts.clock), cluster_(parts.cluster) {
    for (const NicPort& port : ports_) rate_ = rate_ + port.rate;
    cluster_.add_flow();
}

void PullPacer::note(Time now, QpIndex index, const Packet& packet, const Packet& pull) {
    const auto count = [](std::uint16_t& counter, bool is_one) {
        counter += int{is_one && counter != UINT16_MAX};
    };
    const bool is_data = packet.kind == PacketKind::data;
    count(counted_.arrived, is_data);
    count(counted_.marked, is_data && packet.has(packet_flag::marked));
    count(counted_.trimmed, packet.kind == PacketKind::trimmed && !packet.has(packet_flag::at_last_hop));

    if (index == senders_.size()) senders_.emplace_back();
    Sender& sender = senders_[index];
    sender.pull = pull;
    const std::int64_t target = target_in(packet, sender.granted);
    // A sender that asks for what it has been granted has missed a pull.
    if (packet.kind == PacketKind::request && target <= sender.granted && sender.granted != 0)
        send_pull(sender);
    if (target <= sender.target && packet.kind != PacketKind::request) return;
    sender.target = std::max(sender.target, target);
    if (turn_ == nobody) next_turn_ = std::max(next_turn_, now);
    list(index);
}

void PullPacer::list(QpIndex index) {
    Sender& sender = senders_[index];
    if (index == turn_ || sender.is_asking) return;
    if (sender.target > sender.granted) {
        sender.is_asking = true;
        asking_.push(index);
    } else if (!std::exchange(sender.is_satisfied, true)) {
        satisfied_.push(index);
    }
}

QpIndex PullPacer::next_sender() {
    const bool is_asking = !asking_.empty();
    const QpIndex index = is_asking ? asking_.pop() : satisfied_.pop();
    (is_asking ? senders_[index].is_asking : senders_[index].is_satisfied) = false;
    return index;
}

void PullPacer::fire_timer(Time now) {
    // The event may be lost to a full queue or to a restart, and is then raised again.
    next_turn_ = now + settings_.uet.resend_timeout;
    if (turn_ == nobody) turn_ = next_sender();
    turn_began_ = now;
    if (!cluster_.takes(cores::EventType::pull)) return;

    const Sender& sender = senders_[turn_];
    target_at_turn_ = sender.target;
    const auto bytes = [](std::int64_t units) {
        return static_cast<std::uint32_t>(std::clamp<std::int64_t>(units * credit_unit.count(), 0, 1 << 30));
    };
    const Endpoint own = ports_[0].endpoint;
    cores::Event event{.type = cores::EventType::pull,
                       .flow_tag = flow_tag({{own, own}, QpLabel{}}, true),
                       .timestamp = clock_.read(now),
                       .first_timestamp = clock_.read(now),
                       .bytes = bytes(sender.target - sender.granted),
                       .uet = std::exchange(counted_, {})};
    event.uet.in_flight = bytes(sender.granted - sender.target);
    event.uet.packet_bytes = static_cast<std::uint16_t>((settings_.mtu + settings_.header).count());
    if (const auto result = cluster_.raise(now, flow, event)) apply_result(now, *result);
}

void PullPacer::apply_result(Time now, const cores::CcResult& result) {
    constexpr Bytes empty_turn = 1_KiB;
    // A sender takes a total that has jumped by half its range for an old one.
    constexpr std::int64_t most_units = 1 << 20;
    if (turn_ == nobody) return;
    const QpIndex index = std::exchange(turn_, nobody);
    const std::int64_t units =
        result.has_window ? std::min(divide_up(std::int64_t{result.window}, credit_unit.count()), most_units)
                          : 0;
    const Time at_line_rate = rate_.time_for(units != 0 ? credit_unit * units : empty_turn);
    next_turn_ = std::max(now, release_after(turn_began_, at_line_rate, result.rate));
    if (units == 0) {
        // The sender may have asked for more while the handler ran.
        if (senders_[index].target > target_at_turn_) list(index);
        return;
    }
    senders_[index].granted += units;
    send_pull(senders_[index]);
    list(index);
}

void PullPacer::send_pull(const Sender& sender) {
    Packet pull = sender.pull;
    pull.psn = static_cast<std::uint32_t>(sender.granted);
    ports_[pull.source - ports_[0].endpoint].replies.push(pull.priority, pull);
}

}  // namespace pcclab::fabric::uet
