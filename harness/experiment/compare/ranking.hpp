// Which firmware does best on the suite, for people and for scripts.
#pragma once

#include <optional>

#include "experiment/compare/suite.hpp"
#include "experiment/compare/table_report.hpp"

namespace pcclab {

class Ranking {
public:
    /// The summaries are indexed by the case of the suite, then by firmware, then by seed.
    using Summaries = std::vector<std::vector<std::vector<Json>>>;

    Ranking(const std::vector<std::string>& labels, const Summaries& summaries);

    /// Returns the scores and each case's figures, with remarks on how to read them.
    TableReport tables() const;
    /// Returns an entry for each firmware, with the best first.
    Json json() const;

private:
    struct Entry {
        /// Returns the geometric mean of the three parts, which is 0 if a run failed.
        double score() const;

        std::string label;
        /// Each part is a geometric mean, over the cases, of a share of the best.
        double figure_score = 1;
        double tail_score = 1;
        double pause_score = 1;
        /// Each case's figure as a mean over the seeds, or nothing if one of its runs failed.
        std::vector<std::optional<double>> figures;
        std::vector<double> figure_shares;
        /// The time that ports were paused, summed over the cases and averaged over the seeds.
        double paused_s = 0;
        double deepest_queue = 0;
    };

    /// Returns whether the case has a p99 completion time.
    bool add_case(const SuiteCase& suite_case, const std::vector<std::vector<Json>>& runs);
    std::size_t rank_of(const Entry& entry) const;
    Table figures_table() const;
    std::optional<std::string> where_no_control_is_best() const;

    std::size_t seeds_;
    std::vector<Entry> entries_;
};

}  // namespace pcclab
