#pragma once

#include "device/tournament.hpp"
#include "link/courier.hpp"

namespace pcclab::fabric {

/// When each port that has packets waiting can next send. It is an Agenda with keys half as wide, which count
/// from a recent time: no frame takes long to send, so no departure lies far ahead.
class Departures {
public:
    explicit Departures(std::size_t ports) : tournament_(ports, none) {}

    /// Before each window, within which all other calls fall. No departure may be earlier.
    void begin(Time start) {
        constexpr Time longest_epoch = 64s;
        if (start - epoch_ < longest_epoch) [[likely]] {
            return;
        }
        for (std::uint64_t& key : tournament_.all_copies()) {
            if (key != none) key -= key_of(start);
        }
        epoch_ = start;
    }

    void set(std::uint32_t port, bool departs, Time time) {
        tournament_.set(port, key_of(time) | port | (std::uint64_t{departs} - 1));
    }

    bool has_one_before(Time time) const { return tournament_.least() < key_of(time); }
    /// Of the first; among equals, that of the lowest port.
    Time next_time() const {
        const std::uint64_t key = tournament_.least();
        return key == none ? never : epoch_ + Time{key >> Letter::port_bits};
    }
    std::uint32_t next_port() const { return static_cast<std::uint16_t>(tournament_.least()); }

    void outline(Footprint& footprint) const { tournament_.outline(footprint); }

private:
    static constexpr std::uint64_t none = UINT64_MAX;

    std::uint64_t key_of(Time time) const { return Letter::stamp_of(time - epoch_); }

    Time epoch_{};
    Tournament<std::uint64_t> tournament_;
};

}  // namespace pcclab::fabric
