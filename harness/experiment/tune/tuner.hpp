#pragma once

#include <map>

#include "experiment/runner/experiment.hpp"
#include "experiment/tune/tune_plan.hpp"

namespace pcclab {

/// Some settings, with their runs seed by seed and scenario by scenario.
struct Candidate {
    Settings set;
    std::vector<Trial> trials;
    Score score;
    /// The same for each seed alone.
    std::vector<Score> by_seed;
};

struct TuneOutcome {
    /// The scenarios' own settings come first, and set nothing.
    std::vector<Candidate> candidates;
    /// Indexes of those: the winner, and with several objectives the Pareto front.
    std::size_t best = 0;
    std::vector<std::size_t> front;
    /// The best few of the search, on some more seeds, which is what decides between them.
    std::vector<Candidate> finalists;
    /// The start, the winner and the rivals, on seeds that the search did not see; and the same without the
    /// cut.
    std::vector<Candidate> unseen;
    std::vector<Candidate> whole;
    /// The winner on unseen seeds, with one of its changes taken back.
    std::vector<std::pair<std::string, Candidate>> reverted;
};

/// Searches within the budget, and then checks the winner. Its choices follow from the plan and the runs'
/// results alone, so on a folder that holds some of the runs it comes to where it was, without running them
/// again.
class Tuner {
public:
    /// `improved` hears of the start, and of each candidate that leads in the first objective.
    Tuner(const TunePlan& plan, Experiment& experiment, std::function<void(const Candidate&)> improved);

    /// About how many runs there will be, with the checks.
    static std::size_t planned_runs(const TunePlan& plan);
    /// After an interrupt, it returns what it has.
    TuneOutcome run();

private:
    enum class Extent : std::uint8_t { cut, cut_with_deadline, whole };
    /// Counted from the scenario's own seed.
    struct Seeds {
        std::uint64_t first;
        std::uint64_t count;
    };

    Candidate prepare(const Settings& set, Seeds seeds, Extent extent) const;
    void run_all(std::vector<Candidate>& candidates) const;
    void score_all(std::span<Candidate> candidates, const Scorer& scorer) const;
    void run_start();
    Verdicts judge(const std::vector<Point>& points);
    std::vector<std::size_t> ranking() const;
    void choose_from_front();
    void play_off();
    std::vector<Candidate> contest(Seeds seeds, Extent extent) const;
    void take_back_each_change(Seeds seeds);

    const TunePlan& plan_;
    Experiment& experiment_;
    std::function<void(const Candidate&)> improved_;
    TuneOutcome tuning_;
    std::optional<Scorer> scorer_;
    /// For each scenario, the `duration` past which a candidate is given up; empty for none.
    std::vector<std::string> deadlines_;
    /// By the id of each one's first run.
    std::map<std::string, std::size_t> tried_;
};

}  // namespace pcclab
