// A port of a switch or a NIC, with PFC and credit-based flow control.
#pragma once

#include <array>
#include <bit>
#include <cassert>
#include <vector>

#include "engine/scheduled_device.hpp"
#include "link/pause_event.hpp"

namespace pcclab::fabric {

/// A tap is told of each frame that a port sends, as its first bit leaves. It is called while the port's
/// device runs.
class Tap {
public:
    virtual void on_send(Time start, const Packet& packet) = 0;

protected:
    ~Tap() = default;
};

/// Serialises packets onto one link. It both asks its peer to pause or grants it credit, and obeys such
/// frames from the peer.
class alignas(cache_line) Port {
public:
    Port(const Link& link, ScheduledDevice& device)
        : device_(&device), byte_time_(link.rate), delay_(link.delay) {}

    void attach(FarEnd far_end) {
        far_device_ = far_end.device;
        far_port_ = static_cast<std::uint16_t>(far_end.port);
    }
    void set_tap(Tap& tap) {
        tap_ = &tap;
        is_plain_ = false;
    }
    void set_rate(Rate rate) { byte_time_ = Period{rate}; }
    /// Makes each data priority send only what the peer has granted, in whole frames of up to `frame`.
    void use_credits(Bytes granted, Bytes frame);

    /// Returns how long the bytes take at the port's present rate.
    Time time_for(Bytes size) const { return byte_time_ * static_cast<std::uint64_t>(size.count()); }
    Period byte_time() const { return byte_time_; }
    Time free_at() const { return free_at_; }
    /// Nothing leaves before `time`, which is not before free_at().
    void stay_idle_until(Time time) { free_at_ = time; }
    /// Returns the priorities that flow control holds back.
    PriorityMask blocked() const { return paused_ | starved_; }

    void send(Time start, const Packet& packet) {
        assert(start >= free_at_ && "the last frame must have left");
        free_at_ = start + byte_time_ * packet.bytes;
        device_->send({far_device_, far_port_}, free_at_ + delay_, packet);
        bytes_sent_ += packet.size();
        if (!is_plain_) [[unlikely]] {
            note_sent(start, packet);
        }
    }
    /// Call this besides send() for a packet that has a body.
    void send_body(const Packet& packet);

    // These send frames to the peer. They go ahead of every queue, behind the packet that is on the wire.

    void ask_pause(Time now, Priority priority, bool paused);
    /// A storming port pauses every data priority of its peer, whatever its buffers hold.
    void set_storm(Time now, bool storming);
    void grant_credit(Time now, Priority priority, Bytes size);
    PriorityMask asked_pauses() const { return asked_; }
    bool storming() const { return storming_; }

    /// Obeys a pause or credit frame from the peer.
    void take_link_frame(Time now, const Packet& frame);

    Bytes bytes_sent() const { return bytes_sent_; }
    /// Counts the frames that paused this port.
    std::uint64_t pauses() const { return pauses_; }
    Time paused_time(Time now) const { return paused_total_ + (paused_ != 0 ? now - paused_since_ : Time{}); }
    /// Returns `never` if the port was never paused.
    Time first_pause() const { return first_pause_; }

    /// Keeps the pauses and resumes from now on, up to this many.
    void keep_pause_log(std::uint32_t most) { most_logged_ = most; }
    const std::vector<PauseEvent>& pause_log() const { return pause_log_; }

    void list_state(auto& state) {
        state(byte_time_, free_at_, bytes_sent_, pauses_, paused_, starved_, asked_, storming_, credits_,
              paused_since_, paused_total_, first_pause_, pause_log_);
    }

private:
    void note_sent(Time start, Packet packet);
    void send_link_frame(Time now, PacketKind kind, Priority priority, std::uint32_t value);
    void send_pause_state(Time now);
    void add_credit(Priority priority, std::int64_t bytes);

    // The members down to the blank line are all that a packet touches, and fill one cache line.
    ScheduledDevice* device_;
    Period byte_time_;
    Time delay_;
    Time free_at_{};
    Bytes bytes_sent_;
    std::uint64_t pauses_ = 0;
    std::uint32_t far_device_ = 0;
    std::uint16_t far_port_ = 0;
    PriorityMask paused_ = 0;
    PriorityMask starved_ = 0;
    PriorityMask asked_ = 0;
    /// A plain port has no tap and needs no credits.
    bool is_plain_ = true;

    bool storming_ = false;
    std::uint16_t credit_frame_ = 0;
    std::uint32_t most_logged_ = 0;
    Tap* tap_ = nullptr;
    std::array<std::int64_t, data_priorities> credits_{};
    Time paused_since_{};
    Time paused_total_{};
    Time first_pause_ = never;
    std::vector<PauseEvent> pause_log_;
};

/// Picks the priority to serve among `candidates`: control first, and otherwise the next one after `last`.
constexpr Priority next_priority(PriorityMask candidates, Priority& last) {
    if ((candidates & bit_of(control_priority)) != 0) return control_priority;
    const unsigned later = candidates & (~1U << last);
    return last = static_cast<Priority>(std::countr_zero(later != 0 ? later : unsigned{candidates}));
}

}  // namespace pcclab::fabric
