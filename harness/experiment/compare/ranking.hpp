// Which firmware does best on the suite, for people and for scripts.
#pragma once

#include <optional>

#include "experiment/compare/digest.hpp"
#include "experiment/compare/suite.hpp"

namespace pcclab {

class Ranking {
public:
    /// Summaries by case of the suite, by firmware and by seed.
    using Summaries = std::vector<std::vector<std::vector<Json>>>;

    Ranking(const std::vector<std::string>& labels, const Summaries& summaries);

    /// The scores, each case's figures, and what to make of them.
    Digest digest() const;
    /// The best comes first.
    Json json() const;

private:
    struct Entry {
        /// The geometric mean of the three parts, so 0 if a run failed.
        double score() const;

        std::string label;
        /// Each part is a geometric mean, over the cases, of a share of the best.
        double figure_score = 1;
        double tail_score = 1;
        double pause_score = 1;
        /// By case, the mean over the seeds. Nothing if a run failed.
        std::vector<std::optional<double>> figures;
        std::vector<double> figure_shares;
        /// Of one seed, on average.
        double paused_s = 0;
        double deepest_queue = 0;
    };

    /// Returns whether the case has a tail.
    bool add_case(const SuiteCase& suite_case, const std::vector<std::vector<Json>>& runs);
    std::size_t rank_of(const Entry& entry) const;
    Table figures_table() const;
    std::optional<std::string> where_no_control_is_best() const;

    std::size_t seeds_;
    std::vector<Entry> entries_;
};

}  // namespace pcclab
