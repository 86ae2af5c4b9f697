// What the checks against papers share.
#pragma once

#include <fmt/core.h>

#include <cmath>

#include "validation/check.hpp"

namespace pcclab::validation {

inline const std::string time_taken = "jobs.0.time_s";

inline ScenarioRequest trial(const fs::path& file, std::vector<std::string> settings = {},
                             std::string firmware = {}) {
    return {.file = file, .firmware = std::move(firmware), .settings = std::move(settings)};
}

/// From `before` to `after`, in percent.
inline double change(double before, double after) {
    return 100 * (after / before - 1);
}

/// Reproduced is within a third of the paper's change. Under 1%, ours has no direction. `why` explains
/// anything less.
inline Claim graded(std::string claim, double paper, double ours, std::string why) {
    Verdict verdict =
        ours * paper > 0 && std::abs(ours) >= 1 ? Verdict::same_direction : Verdict::not_reproduced;
    if (std::abs(ours - paper) <= std::abs(paper) / 3) verdict = Verdict::reproduced;
    return {std::move(claim), fmt::format("{:+.1f}%", paper), fmt::format("{:+.1f}%", ours), verdict,
            std::move(why)};
}

inline Verdict reproduced_if(bool holds, Verdict otherwise = Verdict::not_reproduced) {
    return holds ? Verdict::reproduced : otherwise;
}

/// Without the start, whose spike would flatten all that follows.
inline Curve second_half(Curve curve) {
    curve.points.erase(curve.points.begin(), curve.points.begin() + std::ssize(curve.points) / 2);
    return curve;
}

/// Of the points from `from` up to `until`.
inline double mean_between(const Curve& curve, Time from, Time until) {
    double total = 0;
    double count = 0;
    for (const auto& [microseconds, value] : curve.points) {
        if (microseconds <= to_microseconds(from) || microseconds > to_microseconds(until)) continue;
        total += value;
        ++count;
    }
    return total / count;
}

}  // namespace pcclab::validation
