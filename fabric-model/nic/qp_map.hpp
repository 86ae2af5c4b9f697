// How the two ends of a QP find it, number its packets and report its messages.
#pragma once

#include <tsl/robin_map.h>

#include "link/packet.hpp"
#include "support/working_set.hpp"

namespace pcclab::fabric {

/// Either end finds a QP from a packet by this key. It is packed, since a run may hold millions.
class [[gnu::packed, gnu::aligned(4)]] QpKey {
public:
    QpKey() = default;
    QpKey(Endpoint peer, QpLabel label) : label_(label.bits()), peer_(peer) {}

    bool operator==(const QpKey& other) const {
        return label_ == other.label_ && peer_ == other.peer_;
    }
    std::size_t hash() const {
        return mix(label_, peer_);
    }

    void list_state(auto& state) {
        label_ = state.value(label_);
        peer_ = state.value(peer_);
    }

private:
    std::uint64_t label_ = 0;
    Endpoint peer_ = 0;
};

struct QpKeyHash {
    std::size_t operator()(const QpKey& key) const { return key.hash(); }
};

/// An index into a NIC's own table of QPs.
using QpIndex = std::uint32_t;
using QpMap = tsl::robin_map<QpKey, QpIndex, QpKeyHash, std::equal_to<QpKey>,
                             TrackingAllocator<std::pair<QpKey, QpIndex>>>;

/// Packets carry 32 bits of a sequence number. This finds the whole one that is nearest to `near`.
constexpr std::int64_t widen_psn(std::uint32_t psn, std::int64_t near) {
    return near + static_cast<std::int32_t>(psn - static_cast<std::uint32_t>(near));
}

/// A message that a NIC has finished with, for the software above it.
struct Completion {
    /// If true, the sender has the ACK of the message. If false, the receiver has all of it.
    bool sent;
    /// The source is the sender, whichever end reports.
    EndpointPair ends;
    QpLabel label;
};

}  // namespace pcclab::fabric
