// How the two ends of a QP find it, number its packets and report its messages.
#pragma once

#include <optional>

#include "link/packet.hpp"
#include "state/state.hpp"
#include "support/working_set.hpp"

namespace pcclab::fabric {

/// Either end finds a QP from a packet by this key.
struct QpKey {
    Endpoint peer;
    QpLabel label;
};

/// An index into a NIC's own table of QPs.
using QpIndex = std::uint32_t;

/// Numbers keys from 0, in the order in which they come. A run may have millions, so a key and its number
/// share 12 bytes, and the table grows in small steps. A general hash map takes twice the room.
class QpMap {
public:
    std::uint32_t size() const { return size_; }

    std::optional<QpIndex> find(QpKey key) const {
        if (size_ == 0) return std::nullopt;
        const Slot& slot = slots_[place_of(key)];
        return slot.is_empty() ? std::nullopt : std::optional{static_cast<QpIndex>(slot.number - 1)};
    }

    /// Returns the key's number, and whether it is new.
    std::pair<QpIndex, bool> add(QpKey key) {
        if (const std::optional<QpIndex> known = find(key)) return {*known, false};
        if (4 * (std::size_t{size_} + 1) > 3 * slots_.size()) grow();
        slots_[place_of(key)] = {key.label.bits(), key.peer, ++size_};
        return {size_ - 1, true};
    }

    void list_state(State& state) {
        state(size_);
        slots_.resize(state.length(slots_.size()));
        state.bytes(slots_.data(), slots_.size() * sizeof(Slot));
    }

private:
    struct [[gnu::packed, gnu::aligned(4)]] Slot {
        bool is_empty() const {
            return number == 0;
        }

        std::uint64_t label : 48;
        std::uint64_t peer : 20;
        /// This counts from 1.
        std::uint64_t number : 28;
    };
    static_assert(sizeof(Slot) == 12);

    /// Returns the key's slot, or the empty one where it belongs.
    std::size_t place_of(QpKey key) const {
        const auto count = static_cast<std::uint32_t>(slots_.size());
        for (std::uint32_t place = pick(mix(key.label.bits(), key.peer), count);;
             place = place + 1 == count ? 0 : place + 1) {
            const Slot& slot = slots_[place];
            if ((slot.label == key.label.bits() && slot.peer == key.peer) || slot.is_empty()) return place;
        }
    }

    [[gnu::noinline]] void grow() {
        constexpr std::size_t least_growth = 4;
        for (const Slot& slot :
             std::exchange(slots_, TrackedVector<Slot>(slots_.size() + slots_.size() / 2 + least_growth))) {
            if (!slot.is_empty())
                slots_[place_of({static_cast<Endpoint>(slot.peer), QpLabel{slot.label}})] = slot;
        }
    }

    TrackedVector<Slot> slots_;
    std::uint32_t size_ = 0;
};

/// Packets carry only the low bits of a sequence number. This finds the whole one that is nearest to `near`.
template <int bits = 32>
constexpr std::int64_t widen_psn(std::uint32_t low, std::int64_t near) {
    return near + (static_cast<std::int32_t>((low - static_cast<std::uint32_t>(near)) << (32 - bits)) >>
                   (32 - bits));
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
