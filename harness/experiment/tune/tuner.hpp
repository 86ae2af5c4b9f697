// The search for the settings that do best.
//
// 1. The scenarios run with their own settings, which are "the start".
// 2. The optimizer proposes batches of candidates until the budget of runs is spent.
// 3. The best few run on more seeds, since the best of a noisy search is partly the luckiest.
// 4. The winner is checked against the start and any other firmware, on seeds that the search did not see.
// 5. Each of its changes is taken back in turn, to show which of them matter.
// 6. If the search ran on a cut job, the winner is checked on the whole one.
// 7. If it ran on the hybrid back end, the winner is checked on packets, where that does not take too long.
#pragma once

#include <map>

#include "experiment/runner/experiment.hpp"
#include "experiment/tune/tune_plan.hpp"

namespace pcclab {

/// Some settings, with their runs seed by seed and scenario by scenario.
struct Candidate {
    Settings set;
    std::vector<ExperimentRun> runs;
    Score score;
    /// The score on each seed alone.
    std::vector<Score> by_seed;
};

struct TuneResult {
    /// Whether the winner keeps the limits, in the search and in each check.
    bool winner_holds() const;

    /// Every candidate of the search. The first is the start, which sets nothing.
    std::vector<Candidate> candidates;
    /// These index `candidates`: the winner, and with several objectives the Pareto front.
    std::size_t best = 0;
    std::vector<std::size_t> front;
    /// The best few of the search, on some more seeds, which is what decides between them.
    std::vector<Candidate> finalists;
    /// The start, the winner and the other firmware, in that order. They ran on seeds that the search did not
    /// see, with the cut for `unseen` and without it for `whole` and `packets`.
    std::vector<Candidate> unseen;
    std::vector<Candidate> whole;
    std::vector<Candidate> packets;
    /// For each key that the winner changed, the winner on unseen seeds with that change taken back.
    std::vector<std::pair<std::string, Candidate>> reverted;
};

/// Searches within the budget, and then checks the winner. Its choices follow from the plan and the runs'
/// results alone, so on a folder that holds some of the runs it comes to where it was, without running them
/// again.
class Tuner {
public:
    /// `improved` is called with the start, and with each candidate that leads in the first objective.
    Tuner(const TunePlan& plan, Experiment& experiment, std::function<void(const Candidate&)> improved);

    /// Returns about how many runs there will be, including the checks.
    static std::size_t planned_runs(const TunePlan& plan);
    /// After an interrupt, it returns what it has.
    TuneResult run();

private:
    enum class JobScope : std::uint8_t { cut, cut_with_deadline, whole, whole_on_packets };
    /// A range of seeds, counted from the scenario's own.
    struct Seeds {
        std::uint64_t first;
        std::uint64_t count;
    };

    Candidate prepare(const Settings& set, Seeds seeds, JobScope scope) const;
    void run_all(std::vector<Candidate>& candidates) const;
    void score_all(std::span<Candidate> candidates, const Scorer& scorer) const;
    void run_start();
    BatchCosts evaluate(const std::vector<Point>& points);
    std::vector<std::size_t> ranking() const;
    void choose_from_front();
    void rerun_finalists();
    std::vector<Candidate> check_winner(Seeds seeds, JobScope scope) const;
    void take_back_each_change(Seeds seeds);

    const TunePlan& plan_;
    Experiment& experiment_;
    std::function<void(const Candidate&)> improved_;
    TuneResult tuning_;
    std::optional<Scorer> scorer_;
    /// For each scenario, the `duration` past which a candidate is given up, or empty for none.
    std::vector<std::string> deadlines_;
    /// The index of each candidate that has been tried, by the id of its first run.
    std::map<std::string, std::size_t> tried_;
};

}  // namespace pcclab
