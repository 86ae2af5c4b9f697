// The verdicts of `compare --baseline`, for people, for CI and for scripts.
#pragma once

#include "experiment/compare/table_report.hpp"
#include "experiment/compare/verdict.hpp"

namespace pcclab {

/// One candidate against the baseline, on one scenario.
struct CandidateVerdicts {
    /// The hosts that --rollout left with the baseline.
    struct KeptHosts {
        std::string firmware;
        std::uint32_t count;
    };

    std::string name() const;
    /// Says what the rollout did to those hosts. The text is empty if there was no rollout.
    std::string rollout_text() const;
    /// Whether verdict `i` makes --fail-if-worse fail.
    bool fails(std::size_t i) const;

    std::string scenario;
    std::string candidate;
    /// The NIC setting that --robust changed for these runs, as KEY=VALUE. It is empty for the plain runs.
    std::string setting;
    std::vector<MetricVerdict> verdicts;
    /// For each verdict, whether the plain runs gave the opposite one.
    std::vector<bool> reversed;
    /// The settings in which the two builds differ.
    Table differences;
    /// Reasons why the verdicts say less than they seem to.
    std::vector<std::string> remarks;
    std::optional<KeptHosts> kept;
};

struct VerdictReport {
    TableReport tables() const;
    std::string junit() const;
    Json json() const;
    /// Says why a verdict is missing, or says less than it seems to.
    std::vector<std::string> warnings() const;

    std::string baseline;
    std::size_t seeds = 0;
    /// The least change that counts, as a share of the baseline.
    double tolerance = 0;
    /// The comparison was repeated under other NIC settings.
    bool robust = false;
    std::vector<CandidateVerdicts> comparisons;
};

}  // namespace pcclab
