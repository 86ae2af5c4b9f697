#pragma once

#include "replay/recording.hpp"

namespace pcclab {

/// A random run for `firmware stress`: events that a NIC could raise, however unkindly, and declared
/// parameter values.
struct Trial {
    /// `base` has the NIC and any parameters to start from.
    static Trial draw(const Recording& base, const cores::Algorithm& algorithm, std::uint64_t seed,
                      std::uint64_t number);

    /// The same events, so much earlier on the NIC's clock that they end before it wraps.
    Recording without_wrap() const;

    Recording recording;
    /// The NIC's timestamps and its timer both wrap during it. Otherwise it ends with a calm.
    bool wraps = false;
};

}  // namespace pcclab
