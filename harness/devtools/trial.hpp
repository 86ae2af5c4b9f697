#pragma once

#include "recording/recording.hpp"

namespace pcclab {

/// A parameter whose text says so is there to show what breaks without it, and trials leave it as it is.
inline bool is_ablation(const cores::Parameter& parameter) {
    return parameter.description.text.ends_with("(ablation)");
}

/// A random run for `firmware stress`: events that a NIC could raise, however unkindly, and declared
/// parameter values.
struct StressTrial {
    /// `base` has the NIC and any parameters to start from.
    static StressTrial draw(const Recording& base, const cores::Algorithm& algorithm, std::uint64_t seed,
                            std::uint64_t number);

    /// The same events, so much earlier on the NIC's clock that they end before it wraps.
    Recording without_wrap() const;

    Recording recording;
    /// The NIC's timestamps and its timer both wrap during it. Otherwise it ends with a calm.
    bool wraps = false;
};

}  // namespace pcclab
