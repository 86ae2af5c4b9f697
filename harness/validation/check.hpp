// A check is some runs, and what to make of them beside something independent.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "scenario/load.hpp"

namespace pcclab::validation {

/// `reproduced` and the two after it grade a figure of a paper. `measured` is a figure with no reference.
enum class Verdict : std::uint8_t {
    pass,
    fail,
    known_miss,
    reproduced,
    same_direction,
    not_reproduced,
    measured
};

struct Band {
    /// Never for NaN, which is what a missing figure is.
    bool holds(double value) const { return value >= low && value <= high; }

    double low;
    double high;
};

/// A row of the table. It fails the validation unless its verdict and its value are as they were committed.
struct Claim {
    std::string claim;
    std::string reference;
    /// It begins with the value.
    std::string ours;
    double value;
    Verdict verdict;
    std::string note;
    /// A row with a tolerance is committed to pass within it. Any other has its line in verdicts.toml.
    std::optional<Band> tolerance;
};

struct Curve {
    std::string name;
    std::vector<std::array<double, 2>> points;
};

struct Plot {
    enum class Axis : std::uint8_t { microseconds, bytes, count };

    std::string title;
    std::string unit;
    Axis axis;
    std::vector<Curve> curves;
};

/// What a finished run offers a check.
struct RunFigures {
    /// A figure of the summary, or NaN.
    double operator[](const std::string& metric) const;
    /// A line of the time series under another name. It has no points if there is no such line.
    Curve curve(const std::string& panel, std::string name, std::size_t line = 0) const;

    std::map<std::string, double> figures;
    std::map<std::string, std::vector<Curve>> panels;
};

/// The runs of one trial, one for each seed.
struct Outcome {
    using Measure = std::function<double(const RunFigures&)>;

    /// Each of these is NaN if it is so on any seed.
    double mean(const Measure& measure) const;
    double least(const Measure& measure) const;
    double most(const Measure& measure) const;
    double operator[](const std::string& metric) const;
    double least(const std::string& metric) const;
    double most(const std::string& metric) const;
    /// On the first seed.
    Curve curve(const std::string& panel, std::string name, std::size_t line = 0) const {
        return seeds[0].curve(panel, std::move(name), line);
    }

    std::vector<RunFigures> seeds;
};

struct Trial {
    ScenarioRequest request;
    /// Counted from the scenario's own.
    std::size_t seeds = 1;
};

struct Judgement {
    std::vector<Claim> claims;
    std::vector<Plot> plots;
};

struct Check {
    std::string name;
    /// Part of the subset that the tests run.
    bool quick = false;
    std::vector<Trial> trials;
    /// Gets an outcome for each trial.
    std::function<Judgement(std::span<const Outcome>)> judge;
};

// These figures are not in the summary.
/// The longest queue that HPCC's queue file shows, in its whole kilobytes.
inline const std::string sampled_queue_kb = "sampled_queue_kb";
inline const std::string slowest_flow_gbps = "slowest_flow_gbps";
inline const std::string fastest_flow_gbps = "fastest_flow_gbps";

// `traces` is a copy of that folder, which a check may add to.
std::vector<Check> ns3_checks(const fs::path& traces);
std::vector<Check> fluid_checks(const fs::path& traces);
std::vector<Check> start_checks(const fs::path& traces);
std::vector<Check> incast_checks(const fs::path& traces);
std::vector<Check> collective_checks(const fs::path& traces);
std::vector<Check> training_checks(const fs::path& traces);
std::vector<Check> topology_checks(const fs::path& traces);
std::vector<Check> fault_checks(const fs::path& traces);

}  // namespace pcclab::validation
