// Did a change help? Two builds run on the same seeds, and each figure's paired differences are judged.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "results/json.hpp"

namespace pcclab {

struct Criterion {
    /// "PATH", or "PATH:lower" or "PATH:higher" to say which is better. Throws InputError.
    static Criterion parse(const std::string& text);
    /// Those that matter to most users, with the time of each of `jobs`.
    static std::vector<Criterion> usual(std::size_t jobs);

    std::string metric;
    bool higher_is_better = false;
    /// A difference below this is too small to mean anything, however small the figure is.
    double negligible = 0;
};

struct MetricVerdict {
    /// `undecided` is a completion time that cannot be called better or the same, since the candidate's runs
    /// cut flows off.
    enum class Verdict : std::uint8_t { within_noise, better, worse, undecided };

    std::string verdict_text() const;
    bool is_decided() const { return verdict == Verdict::better || verdict == Verdict::worse; }

    std::string metric;
    Verdict verdict = Verdict::within_noise;
    /// Means over the seeds that gave the figure. Nothing if none did.
    std::optional<double> baseline;
    std::optional<double> candidate;
    /// The interval of the candidate's mean less the baseline's. Nothing if one of them lacks the figure more
    /// often.
    std::optional<std::pair<double, double>> interval;
};

/// The t for which a share `confidence` of Student's distribution lies between -t and t.
double student_t(double confidence, std::size_t degrees);

/// The summaries are paired by seed. A figure is better or worse if its whole interval lies beyond
/// `tolerance`, a share of the baseline. The intervals hold together with 95% confidence, over the figures of
/// `comparisons` such calls. A figure that no run has is left out.
std::vector<MetricVerdict> judge(std::span<const Json> baseline, std::span<const Json> candidate,
                                 std::span<const Criterion> criteria, double tolerance,
                                 std::size_t comparisons = 1);

}  // namespace pcclab
