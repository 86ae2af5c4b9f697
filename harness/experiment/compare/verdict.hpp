// Did a change help? Two builds run on the same seeds. For each figure, the differences between the runs of
// one seed give a Student's t interval for the mean change. The intervals are widened by Bonferroni's
// correction, so that a comparison with no true change raises a false alarm once in twenty times.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "results/json.hpp"

namespace pcclab {

/// A figure of the summary to judge, and which way is better.
struct Scenario;

struct Criterion {
    /// Reads "PATH", or "PATH:lower" or "PATH:higher" to say which is better. Throws InputError.
    static Criterion parse(const std::string& text);
    /// Returns the figures that matter to most users, with the times and latencies of the first jobs.
    static std::vector<Criterion> usual(const Scenario& scenario);
    /// Returns the figures of the hosts that kept the main firmware, and of those that did not.
    static std::vector<Criterion> of_rollout();

    std::string metric;
    bool higher_is_better = false;
    /// A difference below this is too small to mean anything, however small the figure is.
    double negligible = 0;
};

/// How one figure of a candidate compares with the baseline's.
struct MetricVerdict {
    /// `undecided` is a completion time that cannot be called better or the same, since the candidate's runs
    /// cut flows off.
    enum class Change : std::uint8_t { within_noise, better, worse, undecided };

    std::string verdict_text() const;
    bool is_decided() const { return verdict == Change::better || verdict == Change::worse; }

    std::string metric;
    Change verdict = Change::within_noise;
    /// These are means over the seeds that gave the figure, and are empty if none did.
    std::optional<double> baseline;
    std::optional<double> candidate;
    /// The confidence interval of the candidate's mean minus the baseline's. It is empty if one build lacks
    /// the figure more often than the other.
    std::optional<std::pair<double, double>> interval;
};

/// Returns the t for which a share `confidence` of Student's distribution lies between -t and t.
double student_t(double confidence, std::size_t degrees);

/// The summaries are paired by seed. A figure is better or worse if its whole interval lies beyond
/// `tolerance`, a share of the baseline. The intervals hold together with 95% confidence, over the figures of
/// `comparisons` such calls. A figure that no run has is left out.
std::vector<MetricVerdict> judge(std::span<const Json> baseline, std::span<const Json> candidate,
                                 std::span<const Criterion> criteria, double tolerance,
                                 std::size_t comparisons = 1);

}  // namespace pcclab
