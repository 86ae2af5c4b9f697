// The receiving half of the UET transport. uet_responder.cpp opens with an account of it.
#pragma once

#include "nic/requester.hpp"
#include "nic/responder.hpp"
#include "nic/uet/pull_pacer.hpp"

namespace pcclab::fabric {

class UetResponder final : public Responder {
public:
    explicit UetResponder(const NicParts& parts);

    ReceivedPayload received(QpIndex index) const override { return qps_[index].received; }

    /// Takes data, a trimmed header or a request.
    void on_request(Time now, const Packet& packet);
    Time next_timer() const { return pacer_ ? pacer_->next_timer() : never; }
    /// Throws FirmwareFault.
    void fire_timer(Time now) { pacer_->fire_timer(now); }
    /// Returns null unless this NIC grants credit.
    uet::PullPacer* pacer() { return pacer_ ? &*pacer_ : nullptr; }

    void tidy() { qps_.tidy(); }
    void list_state(State& state) {
        list_totals(state);
        state(qps_);
        if (pacer_) state(*pacer_);
    }

private:
    enum class Slot : std::uint8_t { missing, present, ends_message };

    struct Qp {
        bool has(std::int64_t psn) const {
            return psn < expected || (psn - expected < early.size() &&
                                      early[static_cast<std::uint32_t>(psn - expected)] != Slot::missing);
        }

        /// These are the ends on the first plane.
        EndpointPair ends;
        QpLabel label;
        std::int64_t expected = 0;
        /// The slots run from `expected` on.
        RingQueue<Slot> early;
        /// A packet has asked for a SACK once all before this have come, and a request for one as each comes.
        std::int64_t asked_before = 0;
        std::int64_t requested_before = 0;
        /// No SACK has told of these bytes. Their packets lie from the first of these numbers to the second,
        /// and the third came last.
        Bytes unreported;
        std::int64_t lowest = 0;
        std::int64_t highest = 0;
        std::int64_t latest = 0;
        ReceivedPayload received;
    };

    QpIndex find_or_add(const Packet& packet);
    void on_data(Time now, Qp& qp, const Packet& packet);
    void keep(Time now, Qp& qp, std::int64_t psn, const Packet& packet);
    void send_sack(Qp& qp, const Packet& answered, std::int64_t cause, std::uint8_t flags);
    Packet reply_to(const Packet& packet, PacketKind kind) const;
    void queue_reply(const Packet& reply);

    const NicSettings& settings_;
    std::span<NicPort> ports_;
    std::vector<Completion>& completions_;
    PackingTable<Qp> qps_;
    std::optional<uet::PullPacer> pacer_;
};

}  // namespace pcclab::fabric
