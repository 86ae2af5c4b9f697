// The sender's record of each packet of a UET QP, from when it first leaves until it is acknowledged in
// order.
#pragma once

#include <algorithm>
#include <functional>

#include "link/packet.hpp"
#include "support/ring_queue.hpp"

namespace pcclab::fabric::uet {

class SentPackets {
public:
    enum class State : std::uint8_t { in_flight, lost, arrived };

    struct Record {
        Time sent_at;
        std::uint16_t bytes;
        /// This counts the times that the packet has left, and stops at its greatest value.
        std::uint16_t copies;
        /// The flags and the entropy value are those of the last copy.
        std::uint8_t flags;
        std::uint8_t entropy;
        State state;
    };

    std::int64_t first() const { return first_; }
    std::int64_t end() const { return first_ + records_.size(); }
    /// Returns null for a packet that is acknowledged in order, or was never sent.
    Record* find(std::int64_t psn) { return psn >= first_ && psn < end() ? &at(psn) : nullptr; }

    Bytes in_flight() const { return in_flight_; }
    Bytes to_repeat() const { return to_repeat_; }
    /// This totals the packets that are known to have arrived.
    Bytes arrived() const { return arrived_; }
    std::uint32_t out_of_order() const { return out_of_order_; }
    /// Tells whether a packet in flight has asked for a SACK.
    bool awaits_sack() const { return asking_ != 0; }

    /// Adds the next new packet, which counts as lost until it is sent.
    void add(Bytes size, std::uint8_t flags) {
        records_.push({{}, static_cast<std::uint16_t>(size.count()), 0, flags, 0, State::lost});
        to_repeat_ += size;
    }

    /// Returns the lowest packet that must be sent again, of which there must be one.
    std::int64_t take_lost() {
        for (;;) {
            std::ranges::pop_heap(lost_, std::greater{});
            const std::int64_t psn = lost_.back();
            lost_.pop_back();
            if (psn >= first_ && at(psn).state == State::lost) return psn;
        }
    }

    void send(Time now, std::int64_t psn, std::uint8_t entropy, std::uint8_t flags) {
        Record& record = at(psn);
        to_repeat_ -= Bytes{record.bytes};
        in_flight_ += Bytes{record.bytes};
        asking_ += std::uint32_t{(flags & packet_flag::ack_request) != 0};
        const auto copies = static_cast<std::uint16_t>(record.copies + int{record.copies != UINT16_MAX});
        record = {now, record.bytes, copies, flags, entropy, State::in_flight};
        departures_.push({psn, now});
    }

    /// The packet must be in flight.
    void lose(std::int64_t psn) {
        Record& record = at(psn);
        leave_flight(record);
        record.state = State::lost;
        to_repeat_ += Bytes{record.bytes};
        lost_.push_back(psn);
        std::ranges::push_heap(lost_, std::greater{});
    }

    /// Any number may be given, any number of times.
    void arrive(std::int64_t psn) {
        Record* const record = find(psn);
        if (record == nullptr || record->state == State::arrived) return;
        if (record->state == State::lost) {
            to_repeat_ -= Bytes{record->bytes};
        } else {
            leave_flight(*record);
        }
        record->state = State::arrived;
        arrived_ += Bytes{record->bytes};
        ++out_of_order_;
    }

    void arrive_before(std::int64_t psn) {
        for (; first_ < psn; ++first_, --out_of_order_) {
            arrive(first_);
            records_.drop_front();
        }
    }

    struct Departure {
        std::int64_t psn;
        Time at;
    };

    /// Returns the packet that has been in flight for longest, or null.
    const Departure* oldest() {
        for (; !departures_.empty(); departures_.drop_front()) {
            const Record* const record = find(departures_.front().psn);
            if (record != nullptr && record->state == State::in_flight &&
                record->sent_at == departures_.front().at)
                return &departures_.front();
        }
        return nullptr;
    }

    void list_state(auto& state) {
        state(records_, first_, in_flight_, to_repeat_, arrived_, asking_, out_of_order_, departures_, lost_);
    }

private:
    Record& at(std::int64_t psn) { return records_[static_cast<std::uint32_t>(psn - first_)]; }

    void leave_flight(const Record& record) {
        in_flight_ -= Bytes{record.bytes};
        asking_ -= std::uint32_t{(record.flags & packet_flag::ack_request) != 0};
    }

    RingQueue<Record> records_;
    std::int64_t first_ = 0;
    Bytes in_flight_;
    Bytes to_repeat_;
    Bytes arrived_;
    std::uint32_t asking_ = 0;
    std::uint32_t out_of_order_ = 0;
    /// These two may still list packets that have since changed their state. The second is a heap.
    RingQueue<Departure> departures_;
    TrackedVector<std::int64_t> lost_;
};

}  // namespace pcclab::fabric::uet
