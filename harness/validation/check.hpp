// A check is some runs, and what to make of them beside something independent.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "scenario/load.hpp"

namespace pcclab::validation {

/// Only `fail` fails the validation. The last three grade a figure of a paper.
enum class Verdict : std::uint8_t { pass, fail, known_miss, reproduced, same_direction, not_reproduced };

struct Claim {
    std::string claim;
    std::string reference;
    std::string ours;
    Verdict verdict;
    /// Not shown for a figure that is reproduced.
    std::string note;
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
struct Outcome {
    /// A figure of the summary, or NaN, which no comparison accepts.
    double operator[](const std::string& metric) const {
        return figures.contains(metric) ? figures.at(metric) : NAN;
    }
    /// A line of the time series under another name. It has no points if there is no such line.
    Curve curve(const std::string& panel, std::string name, std::size_t line = 0) const {
        const bool exists = panels.contains(panel) && line < panels.at(panel).size();
        return {std::move(name), exists ? panels.at(panel)[line].points : decltype(Curve::points){}};
    }

    std::map<std::string, double> figures;
    std::map<std::string, std::vector<Curve>> panels;
};

struct Judgement {
    std::vector<Claim> claims;
    std::vector<Plot> plots;
};

struct Check {
    std::string name;
    /// Part of the subset that the tests run.
    bool quick = false;
    std::vector<ScenarioRequest> trials;
    /// Gets an outcome for each trial.
    std::function<Judgement(std::span<const Outcome>)> judge;
};

constexpr Verdict pass_if(bool holds) {
    return holds ? Verdict::pass : Verdict::fail;
}

/// Not a figure of the summary: the longest queue that HPCC's queue file shows, in its whole kilobytes.
inline const std::string sampled_queue_kb = "sampled_queue_kb";

// `traces` is a copy of that folder, which a check may add to.
std::vector<Check> ns3_checks(const fs::path& traces);
std::vector<Check> fluid_checks(const fs::path& traces);
std::vector<Check> incast_checks(const fs::path& traces);
std::vector<Check> collective_checks(const fs::path& traces);
std::vector<Check> training_checks(const fs::path& traces);
std::vector<Check> topology_checks(const fs::path& traces);
std::vector<Check> fault_checks(const fs::path& traces);

}  // namespace pcclab::validation
