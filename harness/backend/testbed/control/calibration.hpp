// Three small runs between two ranks, and the settings under which the simulator gives the same.
#pragma once

#include <array>

#include "results/run_record.hpp"
#include "scenario/scenario.hpp"

namespace pcclab {

enum class CalibrationRun : std::uint8_t { round_trips, small_messages, stream };
inline constexpr std::array calibration_runs{CalibrationRun::round_trips, CalibrationRun::small_messages,
                                             CalibrationRun::stream};

/// As TOML. The stream runs for `length`.
std::string calibration_scenario(CalibrationRun run, Time length);

struct Calibration {
    /// From the completed record of each run, in their order.
    void learn(CalibrationRun run, const Scenario& scenario, const RunRecord& record);

    Rate link_rate() const;
    /// For a path of `links` links.
    Time link_delay(std::uint32_t links) const;
    Value fragment(std::uint32_t links) const;

    /// From the post of a one-byte write to its completion, with nothing else under way: the median.
    Time base_rtt{};
    /// Between such writes, with many under way.
    Time message_cost{};
    Rate goodput;
    fabric::NicSettings nic;
};

}  // namespace pcclab
