// The receiving half of a NIC's transport, as everything outside the NIC sees it.
#pragma once

#include <optional>
#include <span>

#include "nic/qp_map.hpp"

namespace pcclab::fabric {

/// Says how much payload of a QP its receiver has kept, and when the last of it came.
struct ReceivedPayload {
    Bytes payload;
    Time last{};
};

/// A responder learns of a QP from the QP's first packet.
class Responder {
public:
    Responder(Responder&&) = delete;

    /// Returns nothing for a QP that has sent no packet here.
    std::optional<QpIndex> index_of(QpKey key) const { return index_.find(key); }
    virtual ReceivedPayload received(QpIndex index) const = 0;
    std::vector<ReceivedPayload> received_by_index() const {
        std::vector<ReceivedPayload> all;
        for (QpIndex index = 0; index < index_.size(); ++index) all.push_back(received(index));
        return all;
    }
    std::span<const Bytes> delivered_by_group() const { return delivered_by_group_; }
    Time last_delivery() const { return last_delivery_; }
    /// ACKs that echo a mark count too.
    std::uint64_t cnps_sent() const { return cnps_sent_; }

protected:
    Responder() = default;
    ~Responder() = default;

    /// Call this for each new QP.
    void add_group(QpLabel label) {
        if (label.group() >= delivered_by_group_.size()) delivered_by_group_.resize(label.group() + 1);
    }

    /// Payload counts when it is first kept, in order or not. Counted as holes close, it would outrun the
    /// link.
    void count_payload(Time now, QpLabel label, Bytes payload, ReceivedPayload& of_qp) {
        of_qp = {of_qp.payload + payload, now};
        if (!label.signals()) delivered_by_group_[label.group()] += payload;
    }

    void list_totals(auto& state) { state(index_, last_delivery_, cnps_sent_, delivered_by_group_); }

    QpMap index_;
    Time last_delivery_{};
    std::uint64_t cnps_sent_ = 0;

private:
    TrackedVector<Bytes> delivered_by_group_;
};

}  // namespace pcclab::fabric
