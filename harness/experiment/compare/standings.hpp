// The verdicts of `compare --baseline`, for people, for CI and for scripts.
#pragma once

#include "experiment/compare/digest.hpp"
#include "experiment/compare/verdict.hpp"

namespace pcclab {

/// One candidate against the baseline, on one scenario.
struct Comparison {
    std::string name() const;
    /// Whether this judgement fails the gate.
    bool fails(std::size_t i) const;

    std::string scenario;
    std::string candidate;
    /// One of the guesses at the NIC, or empty.
    std::string setting;
    std::vector<MetricVerdict> judgements;
    /// By judgement: it says the opposite without the setting.
    std::vector<bool> reversed;
    /// The settings in which the two builds differ.
    Table differences;
    /// What limits the verdicts.
    std::vector<std::string> remarks;
};

struct Standings {
    Digest digest() const;
    std::string junit() const;
    Json json() const;
    /// Why a verdict is missing, or says less than it seems to.
    std::vector<std::string> warnings() const;

    std::string baseline;
    std::size_t seeds = 0;
    /// As a share.
    double tolerance = 0;
    /// The guesses were tried.
    bool robust = false;
    std::vector<Comparison> comparisons;
};

}  // namespace pcclab
