// A check runs some scenarios, and compares their figures with something independent: another simulator, a
// model or a paper.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "experiment/runner/worker.hpp"
#include "scenario/load.hpp"

namespace pcclab::validation {

/// A figure of a paper is `reproduced`, `same_direction` or `not_reproduced`. One with no reference is only
/// `measured`.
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
    /// A missing figure is NaN, which no band holds.
    bool holds(double value) const { return value >= low && value <= high; }

    double low;
    double high;
};

/// A row of the table. It fails the validation unless its verdict and its value are as expected.
struct Claim {
    std::string claim;
    std::string reference;
    /// Our result as text, which begins with the value.
    std::string ours;
    double value;
    Verdict verdict;
    std::string note;
    /// A row with a tolerance is expected to pass within it. Any other row has its line in verdicts.toml.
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
    /// Returns a figure of the summary, or NaN. `sampled_queue_kb` and its two companions count as such.
    double operator[](const std::string& metric) const;
    /// Returns a line of the time series under another name. The curve has no points if there is no such
    /// line.
    Curve curve(const std::string& panel, std::string name, std::size_t line = 0) const;

    std::map<std::string, double> figures;
    std::map<std::string, std::vector<Curve>> panels;
};

/// The figures of one case's runs, one for each seed.
struct FiguresBySeed {
    using Measure = std::function<double(const RunFigures&)>;

    /// Each of these is NaN if the figure is NaN on any seed.
    double mean(const Measure& measure) const;
    double least(const Measure& measure) const;
    double most(const Measure& measure) const;
    double operator[](const std::string& metric) const;
    double least(const std::string& metric) const;
    double most(const std::string& metric) const;
    /// Returns the first seed's curve.
    Curve curve(const std::string& panel, std::string name, std::size_t line = 0) const {
        return seeds[0].curve(panel, std::move(name), line);
    }

    std::vector<RunFigures> seeds;
};

/// A scenario that a check runs on one or more seeds.
struct CheckCase {
    ScenarioRequest request;
    /// The number of seeds, counted from the scenario's own.
    std::size_t seeds = 1;
};

struct CheckResult {
    std::vector<Claim> claims;
    std::vector<Plot> plots;
};

struct Check {
    std::string name;
    /// The check is part of the subset that `--quick` and the tests run.
    bool quick = false;
    std::vector<CheckCase> cases;
    /// Is given the figures of each case, in order.
    std::function<CheckResult(std::span<const FiguresBySeed>)> judge;
};

// `traces` is a copy of the project's traces/ folder, to which a check may add files.
std::vector<Check> ns3_checks(const fs::path& traces);
std::vector<Check> fluid_checks(const fs::path& traces);
std::vector<Check> start_checks(const fs::path& traces);
std::vector<Check> incast_checks(const fs::path& traces);
std::vector<Check> collective_checks(const fs::path& traces);
std::vector<Check> nccl_checks(const fs::path& traces);
std::vector<Check> training_checks(const fs::path& traces);
std::vector<Check> inference_checks(const fs::path& traces);
std::vector<Check> uet_checks(const fs::path& traces);
std::vector<Check> hybrid_checks(const fs::path& traces);
std::vector<Check> topology_checks(const fs::path& traces);
std::vector<Check> fault_checks(const fs::path& traces);
std::vector<Check> nic_checks(const fs::path& traces);

}  // namespace pcclab::validation
