// The scenarios of traces/suite/, on which firmware is ranked, gated and tuned.
#pragma once

#include <optional>
#include <span>

#include "results/json.hpp"

namespace pcclab {

/// A scenario of the suite, and the figure that it is there for.
struct SuiteCase {
    const char* name;
    const char* metric;
    /// The unit in which tables show the figure, after multiplying it by `scale`.
    const char* unit;
    double scale;
    bool higher_is_better;
};

std::span<const SuiteCase> suite_cases();

/// What one run is judged on. More is better in each, and 0 stands for a run that did not complete.
struct SuiteScores {
    static SuiteScores of(const SuiteCase& suite_case, const Json& summary);
    /// Returns the geometric mean of one case's runs on several seeds.
    static SuiteScores mean(std::span<const SuiteScores> runs);

    /// The case's figure, or its inverse if lower is better.
    double figure = 0;
    /// The inverse of the 99th percentile of completion times. It is empty if no flow has a size.
    std::optional<double> tail;
    /// 1 / (1 + the time that ports were paused, summed over them, as a share of the run's).
    double unpaused = 0;
};

/// A temporary copy of the suite's files. Runs use it so that no file of the user's can stand in for a case.
class SuiteFiles {
public:
    SuiteFiles();
    fs::path of(const SuiteCase& suite_case) const;
    const fs::path& folder() const { return folder_.path(); }

private:
    TemporaryFolder folder_;
};

}  // namespace pcclab
