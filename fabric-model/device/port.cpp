#include "device/port.hpp"

#include <algorithm>

namespace pcclab::fabric {

void Port::use_credits(Bytes granted, Bytes frame) {
    credits_.fill(granted.count());
    credit_frame_ = static_cast<std::uint16_t>(frame.count());
    is_plain_ = false;
}

[[gnu::noinline]] void Port::note_sent(Time start, Packet packet) {
    if (tap_ != nullptr) tap_->on_send(start, packet);
    if (credit_frame_ != 0 && packet.priority != control_priority)
        add_credit(packet.priority, -packet.size().count());
}

void Port::send_body(const Packet& packet) {
    device_->send_body(far_device_, packet);
}

void Port::add_credit(Priority priority, std::int64_t bytes) {
    credits_[priority] += bytes;
    starved_ =
        credits_[priority] < credit_frame_ ? starved_ | bit_of(priority) : starved_ & ~bit_of(priority);
}

void Port::send_link_frame(Time now, PacketKind kind, Priority priority, std::uint32_t value) {
    Packet frame = make_packet(kind, {}, QpLabel{}, control_priority, link_frame_bytes);
    frame.psn = priority;
    frame.extra = value;
    send(std::max(now, free_at_), frame);
}

void Port::send_pause_state(Time now) {
    send_link_frame(now, PacketKind::pause, 0, storming_ ? all_data_priorities : asked_);
}

void Port::ask_pause(Time now, Priority priority, bool paused) {
    asked_ = paused ? asked_ | bit_of(priority) : asked_ & ~bit_of(priority);
    send_pause_state(now);
}

void Port::set_storm(Time now, bool storming) {
    if (storming == storming_) return;
    storming_ = storming;
    send_pause_state(now);
}

void Port::grant_credit(Time now, Priority priority, Bytes size) {
    send_link_frame(now, PacketKind::credit, priority, static_cast<std::uint32_t>(size.count()));
}

void Port::take_link_frame(Time now, const Packet& frame) {
    assert(frame.is_link_frame() && "only pause and credit frames end at a port");
    if (frame.kind == PacketKind::credit) {
        add_credit(static_cast<Priority>(frame.psn), frame.extra);
        return;
    }
    const auto paused = static_cast<PriorityMask>(frame.extra);
    const bool pauses_more = (paused & ~paused_) != 0;
    if (pauses_more) {
        ++pauses_;
        first_pause_ = std::min(first_pause_, now);
    }
    if (pause_log_.size() < most_logged_ && paused != paused_) pause_log_.push_back({now, pauses_more});
    paused_total_ = paused_time(now);
    paused_since_ = now;
    paused_ = paused;
}

}  // namespace pcclab::fabric
