// The helpers with which checks name their runs and grade their claims.
#pragma once

#include <fmt/core.h>

#include <cmath>
#include <limits>

#include "validation/check.hpp"

namespace pcclab::validation {

using Runs = std::span<const FiguresBySeed>;
using Axis = Plot::Axis;

inline const std::string time_taken = "jobs.0.time_s";
inline const std::string goodput = "flows.goodput_gbps";
inline constexpr double unbounded = std::numeric_limits<double>::infinity();

/// ECMP's hashes move a figure by tens of percent, and the chance of marks by a few.
inline constexpr std::size_t hashing_seeds = 5, marking_seeds = 3;

inline CheckCase on_seeds(std::size_t seeds, const fs::path& file, std::vector<std::string> settings = {},
                          std::string firmware = {}) {
    return {{.file = file, .firmware = std::move(firmware), .settings = std::move(settings)}, seeds};
}

/// Returns a row that passes if our value is within the tolerance.
inline Claim within(std::string claim, std::string reference, std::string ours, double value, Band tolerance,
                    std::string note = {}) {
    return {std::move(claim),
            std::move(reference),
            std::move(ours),
            value,
            tolerance.holds(value) ? Verdict::pass : Verdict::fail,
            std::move(note),
            tolerance};
}

/// A miss is a known one only if it goes away without its stated cause, which `without_cause` was run to
/// show.
inline Claim excused(Claim claim, const Claim& without_cause, std::string_view cause) {
    if (claim.verdict != Verdict::fail || without_cause.verdict != Verdict::pass) return claim;
    claim.verdict = Verdict::known_miss;
    claim.note = fmt::format("{}, ours is {}.", cause, without_cause.ours);
    return claim;
}

/// Returns the change from `before` to `after`, in percent.
inline double change(double before, double after) {
    return 100 * (after / before - 1);
}

/// Our change reproduces the paper's if it is within a third of it. A change under 1% has no direction.
inline Claim graded(std::string claim, double paper, double ours, std::string why) {
    Verdict verdict =
        ours * paper > 0 && std::abs(ours) >= 1 ? Verdict::same_direction : Verdict::not_reproduced;
    if (std::abs(ours - paper) <= std::abs(paper) / 3) verdict = Verdict::reproduced;
    return {std::move(claim), fmt::format("{:+.1f}%", paper), fmt::format("{:+.1f}%", ours), ours, verdict,
            std::move(why)};
}

inline Verdict reproduced_if(bool holds, Verdict otherwise = Verdict::not_reproduced) {
    return holds ? Verdict::reproduced : otherwise;
}

/// Returns the least that a settled incast into 400 Gb/s must achieve on its worst seed. Framing allows
/// 392.15 Gb/s.
inline std::vector<Claim> settled_floors(const std::string& subject, const FiguresBySeed& run) {
    const double least = run.least(goodput);
    const double jain = run.least("flows.jain");
    const double pauses = run.most("pfc.pauses");
    return {
        within(subject + " fill the link", "floor", fmt::format("{:.1f} Gb/s", least), least, {380, 392.2}),
        within(subject + " share it fairly", "floor", fmt::format("{:.3f} by Jain's index", jain), jain,
               {0.98, 1}),
        within(subject + " bring no pause", "floor", fmt::format("{} pauses", pauses), pauses, {0, 0})};
}

/// Leaves out the start, whose spike would flatten all that follows in a plot.
inline Curve second_half(Curve curve) {
    curve.points.erase(curve.points.begin(), curve.points.begin() + std::ssize(curve.points) / 2);
    return curve;
}

/// Returns the mean of the curve's points after `from` and up to `until`.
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
