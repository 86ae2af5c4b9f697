// The random trials of `firmware stress`.
#pragma once

#include "recording/recording.hpp"

namespace pcclab {

/// A parameter that is marked as an ablation exists to show what breaks without a feature, so trials do not
/// change it.
inline bool is_ablation(const cores::Parameter& parameter) {
    return parameter.description.text.ends_with("(ablation)");
}

/// A random sequence of events that a NIC could raise, however unlikely, and of parameter values within their
/// declared ranges.
struct StressTrial {
    /// Draws trial `number` of a seed. `base` has the NIC's setup and any parameters to start from.
    static StressTrial draw(const Recording& base, const cores::Algorithm& algorithm, std::uint64_t seed,
                            std::uint64_t number, bool is_of_uet = false);

    /// Returns the same events, moved back on the NIC's clock so that they end before it wraps.
    Recording without_wrap() const;

    Recording recording;
    /// Whether the NIC's timestamps and timer both wrap during the trial. If not, the trial ends with a
    /// step::RunAlone.
    bool wraps = false;
};

}  // namespace pcclab
