// The sender's record of the messages of one QP.
#pragma once

#include <algorithm>
#include <cassert>
#include <cstdint>
#include <utility>

#include "support/ring_queue.hpp"
#include "units/units.hpp"

namespace pcclab::fabric {

/// Cuts a QP's messages into packets, and knows which are acknowledged, which are under way and which goes
/// next.
class SendQueue {
public:
    struct Segment {
        std::int64_t psn;
        Bytes payload;
        bool ends_message;
        bool repeated;
    };

    /// Returns the number of packets. An empty message is still one.
    std::int64_t post(Bytes size, Bytes mtu) {
        const std::int64_t packets = std::max<std::int64_t>(1, divide_up(size.count(), mtu.count()));
        posted_ += packets;
        messages_.push({posted_, size - mtu * (packets - 1)});
        return packets;
    }

    bool has_work() const { return next_ < posted_ || !holes_.empty(); }
    bool has_holes() const { return !holes_.empty(); }
    bool is_drained() const { return acknowledged_ == posted_; }
    bool is_repeating() const { return next_ < highest_ || has_holes(); }
    std::int64_t ever_sent() const { return highest_; }
    std::int64_t acknowledged() const { return acknowledged_; }
    std::int64_t packets_out() const { return next_ - acknowledged_; }

    Segment take(Bytes mtu) {
        assert(has_work() && "a packet must be waiting");
        const bool fills_hole = has_holes();
        const std::int64_t psn = fills_hole ? take_from_hole() : next_++;
        const Message& message = messages_[fills_hole ? message_with(psn) : cursor_];
        const bool is_last = psn + 1 == message.end;
        cursor_ += std::uint32_t{is_last && !fills_hole};
        const std::int64_t highest = std::exchange(highest_, std::max(highest_, next_));
        return {psn, is_last ? message.last_payload : mtu, is_last, psn < highest};
    }

    /// Notes that everything before `psn` has arrived. Returns how many messages that completes.
    std::uint32_t acknowledge(std::int64_t psn) {
        acknowledged_ = std::max(acknowledged_, psn);
        std::uint32_t completed = 0;
        for (; !messages_.empty() && messages_.front().end <= acknowledged_; ++completed) messages_.pop();
        cursor_ -= std::min(cursor_, completed);
        next_ = std::max(next_, acknowledged_);
        drop_filled_holes();
        return completed;
    }

    /// Sends everything again from the first packet that is not acknowledged.
    void go_back() {
        next_ = acknowledged_;
        cursor_ = 0;
        while (has_holes()) holes_.pop();
    }

    /// Sends just these packets again, before any new one.
    void repeat(std::int64_t first, std::int64_t count) {
        // After going back, what lies ahead will be sent anyway.
        const std::int64_t end = std::min(first + count, next_);
        if (first < end) holes_.push({first, end});
        drop_filled_holes();
    }

    /// Returns how many packets of the last message have never been sent, less the one that ends it.
    std::int64_t unsent_of_last() const {
        if (messages_.empty()) return 0;
        const std::int64_t first = messages_.size() == 1 ? 0 : messages_[messages_.size() - 2].end;
        return std::max<std::int64_t>(0, posted_ - std::max(first, highest_) - 1);
    }

    void shorten_last(std::int64_t packets) {
        assert(packets <= unsent_of_last() && "only packets that were never sent can be left out");
        if (packets != 0) messages_[messages_.size() - 1].end = posted_ -= packets;
    }

    void list_state(auto& state) {
        state(acknowledged_, next_, highest_, posted_, cursor_, messages_, holes_);
    }

private:
    struct Message {
        std::int64_t end;
        Bytes last_payload;
    };

    struct Hole {
        std::int64_t first;
        std::int64_t end;
    };

    [[gnu::noinline]] std::int64_t take_from_hole() {
        const std::int64_t psn = holes_.front().first++;
        drop_filled_holes();
        return psn;
    }

    std::uint32_t message_with(std::int64_t psn) const {
        std::uint32_t message = 0;
        while (messages_[message].end <= psn) ++message;
        return message;
    }

    void drop_filled_holes() {
        for (; has_holes(); holes_.pop()) {
            Hole& hole = holes_.front();
            hole.first = std::max(hole.first, acknowledged_);
            if (hole.first < hole.end) return;
        }
    }

    std::int64_t acknowledged_ = 0;
    std::int64_t next_ = 0;
    std::int64_t highest_ = 0;
    std::int64_t posted_ = 0;
    /// This is the index of the message that holds `next_`.
    std::uint32_t cursor_ = 0;
    RingQueue<Message> messages_;
    RingQueue<Hole> holes_;
};

}  // namespace pcclab::fabric
