#pragma once

#include <array>
#include <bit>
#include <vector>

#include "link/mailbox.hpp"

namespace pcclab::fabric {

/// Hears each frame that a port sends, as its first bit leaves. It is called from within the port's device.
class Tap {
public:
    virtual void hear(Time start, const Packet& packet) = 0;

protected:
    ~Tap() = default;
};

/// The sending half of a port, on a switch or a NIC: serialisation, and both ends of link-level flow control.
class Port {
public:
    /// The first time in a window that this port sends, it adds `id` to `senders`.
    Port(PortId id, const Link& link, std::vector<PortId>& senders)
        : byte_time_(link.rate), delay_(link.delay), id_(id), senders_(&senders) {}

    void attach(Mailbox& out) { out_ = &out; }
    void set_tap(Tap& tap) { tap_ = &tap; }
    void set_rate(Rate rate) { byte_time_ = Period{rate}; }
    /// From now on a data priority sends only what the peer has granted, in whole frames of up to `frame`.
    void use_credits(Bytes granted, Bytes frame);

    Time free_at() const { return free_at_; }
    /// The priorities that flow control holds back.
    PriorityMask blocked() const { return paused_ | starved_; }

    /// `start` is not before free_at().
    void send(Time start, const Packet& packet) {
        free_at_ = start + byte_time_ * packet.bytes;
        if (out_->put(free_at_ + delay_, packet)) senders_->push_back(id_);
        ++packets_sent_;
        bytes_sent_ += packet.size();
        if (tap_ != nullptr) [[unlikely]] {
            tap_->hear(start, packet);
        }
        if (credit_frame_ != 0 && packet.priority != control_priority) [[unlikely]] {
            add_credit(packet.priority, -packet.size().count());
        }
    }

    // Frames for the peer. They go ahead of every queue, behind the packet that is on the wire.

    void ask_pause(Time now, Priority priority, bool paused);
    /// A pause storm: every data priority, whatever the buffers hold.
    void set_storm(Time now, bool storming);
    void grant_credit(Time now, Priority priority, Bytes size);
    PriorityMask asked_pauses() const { return asked_; }
    bool storming() const { return storming_; }

    /// Obeys a pause or credit frame from the peer.
    void take_link_frame(Time now, const Packet& frame);

    std::uint64_t packets_sent() const { return packets_sent_; }
    Bytes bytes_sent() const { return bytes_sent_; }
    /// Frames that paused this port.
    std::uint64_t pauses() const { return pauses_; }
    Time paused_time(Time now) const { return paused_total_ + (paused_ != 0 ? now - paused_since_ : Time{}); }
    /// `never` if it was never paused.
    Time first_pause() const { return first_pause_; }

    struct PauseEvent {
        Time time;
        bool paused;
    };
    /// Keeps every pause and resume from now on, which takes memory in step with the run's length.
    void keep_pause_log() { logging_ = true; }
    const std::vector<PauseEvent>& pause_log() const { return pause_log_; }

private:
    void send_link_frame(Time now, PacketKind kind, Priority priority, std::uint32_t value);
    void send_pause_state(Time now);
    void add_credit(Priority priority, std::int64_t bytes);

    Mailbox* out_ = nullptr;
    Tap* tap_ = nullptr;
    Period byte_time_;
    Time delay_;
    Time free_at_{};
    std::uint64_t packets_sent_ = 0;
    Bytes bytes_sent_;
    PriorityMask paused_ = 0;
    PriorityMask starved_ = 0;
    PriorityMask asked_ = 0;
    std::uint16_t credit_frame_ = 0;
    PortId id_;
    bool storming_ = false;
    bool logging_ = false;
    std::vector<PortId>* senders_;

    std::array<std::int64_t, data_priorities> credits_{};
    std::uint64_t pauses_ = 0;
    Time paused_since_{};
    Time paused_total_{};
    Time first_pause_ = never;
    std::vector<PauseEvent> pause_log_;
};

/// The priority to serve among `candidates`: control first, and otherwise the next one after `last`.
constexpr Priority next_priority(PriorityMask candidates, Priority& last) {
    if ((candidates & bit_of(control_priority)) != 0) return control_priority;
    const unsigned later = candidates & (~1U << last);
    return last = static_cast<Priority>(std::countr_zero(later != 0 ? later : unsigned{candidates}));
}

}  // namespace pcclab::fabric
