#include "experiment/compare/verdict.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "results/metric_table.hpp"
#include "support/error.hpp"
#include "support/named.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

using Change = MetricVerdict::Change;

constexpr auto verdict_names = std::to_array<Named<Change>>({
    {Change::within_noise, "within noise"},
    {Change::better, "better"},
    {Change::worse, "worse"},
    {Change::undecided, "no verdict"},
});

std::optional<double> mean_of(const std::vector<double>& values) {
    if (values.empty()) return std::nullopt;
    return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

/// One figure of both builds, over the seeds.
struct PairedSamples {
    const Criterion* criterion;
    std::vector<double> baseline;
    std::vector<double> candidate;
    std::vector<double> differences;
    /// The figure rests on flows of the candidate that were cut off, and that count only with their age.
    bool is_cut_off = false;
};

MetricVerdict judge_one(const PairedSamples& sample, double tolerance, double confidence) {
    const Criterion& criterion = *sample.criterion;
    MetricVerdict result{criterion.metric, Change::within_noise, mean_of(sample.baseline),
                         mean_of(sample.candidate)};
    // A job that did not finish has no time, and averaging over the rest would flatter it.
    if (sample.baseline.size() != sample.candidate.size()) {
        result.verdict = sample.candidate.size() < sample.baseline.size() ? Change::worse : Change::better;
        return result;
    }
    const std::size_t count = sample.differences.size();
    if (count < 2) return result;
    const double mean = *mean_of(sample.differences);
    double squares = 0;
    for (const double difference : sample.differences) squares += std::pow(difference - mean, 2);
    const double half_width =
        student_t(confidence, count - 1) * std::sqrt(squares / static_cast<double>(count * (count - 1)));
    result.interval = {mean - half_width, mean + half_width};
    if (std::abs(mean) - half_width >
        std::max(tolerance * std::abs(*result.baseline), criterion.negligible)) {
        result.verdict = (mean > 0) == criterion.higher_is_better ? Change::better : Change::worse;
    }
    const bool differs = mean != 0 || squares != 0;
    if (sample.is_cut_off && differs && result.verdict != Change::worse) result.verdict = Change::undecided;
    // One run that faults or stalls is no noise.
    if (criterion.metric == "completed" && mean < 0) result.verdict = Change::worse;
    return result;
}

}  // namespace

Criterion Criterion::parse(const std::string& text) {
    const std::vector<std::string> parts = split(text, ':');
    const std::string& path = parts.at(0);
    const SummaryMetric* metric = find_metric(path);
    const Better better = metric != nullptr ? metric->better : Better::neither;
    if (parts.size() > 2 ||
        (parts.size() == 2 ? parts[1] != "higher" && parts[1] != "lower" : better == Better::neither)) {
        throw InputError({"--metric"}, "it is not known which way " + in_quotes(text) + " is better",
                         fmt::format("write {0}:lower or {0}:higher", printable(path)));
    }
    return {path, parts.size() == 2 ? parts[1] == "higher" : better == Better::higher,
            metric != nullptr ? metric->negligible : 0};
}

std::vector<Criterion> Criterion::usual(const Scenario& scenario) {
    constexpr std::size_t most_jobs = 8;
    std::vector<Criterion> criteria;
    for (std::size_t job = 0; job < std::min(scenario.jobs.size(), most_jobs); ++job) {
        for (const char* figure : scenario.jobs[job]->header().kind == "inference"
                                      ? std::vector{"ttft_ms.p99", "tbt_ms.mean", "tbt_ms.p99", "e2e_ms.mean",
                                                    "slo_attainment", "tokens_per_s"}
                                      : std::vector{"time_s"})
            criteria.push_back(parse(fmt::format("jobs.{}.{}", job, figure)));
    }
    for (const char* path :
         {"flows.goodput_gbps", "flows.jain", "flows.fct_us.mean", "flows.fct_us.p99", "flows.unfinished",
          "queue_bytes.mean", "queue_bytes.p99", "pfc.paused_s", "packets.dropped"}) {
        criteria.push_back(parse(path));
    }
    return criteria;
}

std::vector<Criterion> Criterion::of_rollout() {
    std::vector<Criterion> criteria;
    for (const char* group : {"kept", "changed"}) {
        for (const char* figure : {"mean_gbps", "fct_us.p99", "unfinished"})
            criteria.push_back(parse(fmt::format("firmware.rollout.{}.flows.{}", group, figure)));
    }
    return criteria;
}

std::string MetricVerdict::verdict_text() const {
    return std::string{name_in(verdict_names, verdict)};
}

std::vector<MetricVerdict> judge(std::span<const Json> baseline, std::span<const Json> candidate,
                                 std::span<const Criterion> criteria, double tolerance,
                                 std::size_t comparisons) {
    assert(baseline.size() == candidate.size() && "the summaries are paired by seed");
    std::vector<PairedSamples> samples;
    std::size_t varying = 0;
    for (const Criterion& criterion : criteria) {
        PairedSamples sample{&criterion};
        for (std::size_t seed = 0; seed < baseline.size(); ++seed) {
            const std::optional<double> before = number_at(baseline[seed], criterion.metric);
            const std::optional<double> after = number_at(candidate[seed], criterion.metric);
            sample.is_cut_off |= is_lower_bound(candidate[seed], criterion.metric);
            if (before) sample.baseline.push_back(*before);
            if (after) sample.candidate.push_back(*after);
            if (before && after) sample.differences.push_back(*after - *before);
        }
        varying += std::size_t{
            std::ranges::any_of(sample.differences, [](double difference) { return difference != 0; })};
        if (!sample.baseline.empty() || !sample.candidate.empty()) samples.push_back(std::move(sample));
    }
    // Bonferroni's correction. A figure that never differs cannot raise a false alarm.
    const double confidence = 1 - 0.05 / static_cast<double>(std::max<std::size_t>(1, varying * comparisons));
    std::vector<MetricVerdict> verdicts;
    for (const PairedSamples& sample : samples) verdicts.push_back(judge_one(sample, tolerance, confidence));
    return verdicts;
}

}  // namespace pcclab
