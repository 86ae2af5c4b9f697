#include "experiment/tune/tuner.hpp"

#include <algorithm>
#include <numeric>

#include "system/process.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {
namespace {

/// A candidate that takes this many times as long as the start is of no interest, and could take hours to
/// simulate.
constexpr int deadline_factor = 10;
constexpr std::uint64_t finalist_seeds = 4, reverting_seeds = 3, first_unseen_seed = 1000;

std::size_t runs_of_a_candidate(const TunePlan& plan) {
    return plan.budgeted_runs() * static_cast<std::size_t>(plan.request.seeds);
}

/// Returns how many finalists a tenth of the budget pays for. There are none with the suite, whose limits
/// come from the start's runs on the search's own seeds.
std::size_t finalists_of(const TunePlan& plan) {
    constexpr std::size_t fewest = 3, most = 16;
    const std::size_t count =
        static_cast<std::size_t>(plan.request.budget) / 10 / finalist_seeds / plan.cut.size();
    return plan.objectives.size() > 1 || plan.request.suite || count < fewest ? 0 : std::min(count, most);
}

std::size_t most_candidates(const TunePlan& plan) {
    return (static_cast<std::size_t>(plan.request.budget) -
            finalists_of(plan) * finalist_seeds * plan.cut.size()) /
           runs_of_a_candidate(plan);
}

}  // namespace

bool TuneResult::winner_holds() const {
    const auto holds = [](const std::vector<Candidate>& check) {
        return check.empty() || check[1].score.feasible();
    };
    return candidates[best].score.feasible() && holds(unseen) && holds(whole) && holds(packets);
}

Tuner::Tuner(const TunePlan& plan, Experiment& experiment, std::function<void(const Candidate&)> improved)
    : plan_(plan), experiment_(experiment), improved_(std::move(improved)), deadlines_(plan.cut.size()) {}

std::size_t Tuner::planned_runs(const TunePlan& plan) {
    const auto seeds = static_cast<std::size_t>(plan.request.check_seeds);
    const std::size_t checks =
        seeds + std::size_t{!plan.request.cut.empty()} + std::size_t{plan.checks_on_packets()};
    return static_cast<std::size_t>(plan.request.budget) * plan.cut.size() / plan.budgeted_runs() +
           plan.cut.size() * (checks * (2 + plan.request.other_firmware.size()) +
                              std::min(seeds, reverting_seeds) * plan.space.size());
}

Candidate Tuner::prepare(const Settings& set, Seeds seeds, JobScope scope) const {
    Candidate candidate{set};
    for (std::uint64_t seed = seeds.first; seed < seeds.first + seeds.count; ++seed) {
        for (std::size_t i = 0; i < plan_.cut.size(); ++i) {
            ScenarioRequest base = scope >= JobScope::whole ? plan_.whole[i] : plan_.cut[i];
            if (scope == JobScope::cut_with_deadline && !deadlines_[i].empty())
                base.settings.push_back("duration=" + deadlines_[i]);
            base.shares_parameters = !set.empty() && set[0].key == "firmware.source";
            // The parameters that --set gives are the tuned firmware's, and not its rival's.
            std::erase_if(base.settings, [&](const std::string& setting) {
                return base.shares_parameters && setting.starts_with(parameter_prefix);
            });
            Settings own = plan_.settings_for(i, set);
            if (scope == JobScope::whole_on_packets && plan_.scenarios[i].backend->skips_packets)
                own.push_back({"backend", "packet"});
            if (seed != 0) own.push_back({"seed", std::to_string(plan_.scenarios[i].fabric.seed + seed)});
            experiment_.prepare(candidate.runs.emplace_back(std::move(base), std::move(own)));
        }
    }
    return candidate;
}

void Tuner::run_all(std::vector<Candidate>& candidates) const {
    std::vector<ExperimentRun> runs;
    for (Candidate& candidate : candidates) std::ranges::move(candidate.runs, std::back_inserter(runs));
    experiment_.run(runs);
    auto next = runs.begin();
    for (Candidate& candidate : candidates) {
        for (std::size_t i = 0; i < candidate.runs.size(); ++i) {
            ExperimentRun& run = candidate.runs[i] = std::move(*next++);
            const std::string& deadline = deadlines_[i % deadlines_.size()];
            if (!run.completed() || run.summary.at("ending") != "duration" ||
                std::ranges::count(run.request.settings, "duration=" + deadline) == 0) {
                continue;
            }
            run.outcome = RunOutcome::stalled;
            run.error = "it was given up after " + deadline;
        }
    }
}

void Tuner::score_all(std::span<Candidate> candidates, const Scorer& scorer) const {
    for (Candidate& candidate : candidates) {
        candidate.score = scorer.score(candidate.runs);
        for (std::size_t first = 0; first < candidate.runs.size(); first += plan_.cut.size()) {
            candidate.by_seed.push_back(
                scorer.score(std::span{candidate.runs}.subspan(first, plan_.cut.size()), first));
        }
    }
}

void Tuner::run_start() {
    std::vector<Candidate>& all = tuning_.candidates;
    all.push_back(prepare({}, {0, static_cast<std::uint64_t>(plan_.request.seeds)}, JobScope::cut));
    run_all(all);
    score_all(all, scorer_.emplace(plan_.scorer(all[0].runs)));
    improved_(all[0]);
    const bool varies_duration = std::ranges::count(plan_.space, "duration", &Dimension::key) != 0;
    for (std::size_t i = 0; i < plan_.cut.size(); ++i) {
        const Scenario& scenario = plan_.scenarios[i];
        if (scenario.duration != never || varies_duration || !all[0].runs[i].completed()) continue;
        const Time took = from_seconds(number_at(all[0].runs[i].summary, "sim_time_s").value_or(0));
        deadlines_[i] = exact_text(
            round_up(scenario.origin() + scenario.measure_from + deadline_factor * took + 1ms, 1ms));
    }
}

BatchCosts Tuner::evaluate(const std::vector<Point>& points) {
    std::vector<Candidate>& all = tuning_.candidates;
    std::vector<Candidate> fresh;
    // This has the index of each point's candidate. A point that makes no scenario has none, and costs no
    // run.
    std::vector<std::optional<std::size_t>> indexes;
    for (const Point& point : points) {
        if (all.size() + fresh.size() == most_candidates(plan_)) break;
        Candidate candidate =
            prepare(plan_.settings_at(point), {0, static_cast<std::uint64_t>(plan_.request.seeds)},
                    JobScope::cut_with_deadline);
        indexes.emplace_back();
        if (std::ranges::count(candidate.runs, "", &ExperimentRun::id) != 0) continue;
        const auto [entry, is_new] = tried_.try_emplace(candidate.runs[0].id, all.size() + fresh.size());
        indexes.back() = entry->second;
        if (is_new) fresh.push_back(std::move(candidate));
    }
    run_all(fresh);
    score_all(fresh, *scorer_);
    BatchCosts batch{.any_new = !fresh.empty()};
    for (Candidate& candidate : fresh) {
        if (std::ranges::count(candidate.runs, RunOutcome::not_run, &ExperimentRun::outcome) != 0) continue;
        all.push_back(std::move(candidate));
        if (scorer_->costs(all.back().score) >= scorer_->costs(all[tuning_.best].score)) continue;
        tuning_.best = all.size() - 1;
        improved_(all.back());
    }
    if (interrupted() || all.size() == most_candidates(plan_)) return {};
    for (const auto& index : indexes)
        batch.costs.push_back(scorer_->costs(index ? all[*index].score : Score{}));
    return batch;
}

std::vector<std::size_t> Tuner::ranking() const {
    std::vector<std::size_t> order(tuning_.candidates.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(
        order, {}, [&](std::size_t index) { return scorer_->costs(tuning_.candidates[index].score); });
    return order;
}

/// The winner is the member nearest to the best of every objective, with the front's extent in each as the
/// unit.
void Tuner::choose_from_front() {
    std::vector<std::size_t> feasible;
    std::vector<Costs> costs;
    for (const std::size_t index : ranking()) {
        const Score& score = tuning_.candidates[index].score;
        if (!score.feasible() || (!costs.empty() && costs.back() == scorer_->costs(score))) continue;
        feasible.push_back(index);
        costs.push_back(scorer_->costs(score));
    }
    std::vector<std::size_t>& front = tuning_.front;
    for (const std::size_t place : pareto_front(costs)) front.push_back(feasible[place]);
    if (front.empty()) return;
    std::vector<double> distances(front.size());
    for (std::size_t k = 0; k < plan_.objectives.size(); ++k) {
        const auto value = [&](std::size_t index) {
            return tuning_.candidates[index].score.values[k] * (plan_.objectives[k].maximize ? -1 : 1);
        };
        const auto [best, worst] = std::ranges::minmax(front, {}, value);
        for (std::size_t i = 0; i < front.size() && value(best) != value(worst); ++i) {
            distances[i] += std::pow((value(front[i]) - value(best)) / (value(worst) - value(best)), 2);
        }
    }
    tuning_.best = front[static_cast<std::size_t>(std::ranges::min_element(distances) - distances.begin())];
}

void Tuner::rerun_finalists() {
    std::vector<std::size_t> order = ranking();
    order.resize(std::min(order.size(), finalists_of(plan_)));
    std::vector<Candidate>& finalists = tuning_.finalists;
    for (const std::size_t index : order) {
        finalists.push_back(prepare(tuning_.candidates[index].set,
                                    {static_cast<std::uint64_t>(plan_.request.seeds), finalist_seeds},
                                    JobScope::cut_with_deadline));
    }
    run_all(finalists);
    score_all(finalists, *scorer_);
    std::optional<Costs> least;
    for (std::size_t i = 0; i < order.size() && !interrupted(); ++i) {
        std::vector<ExperimentRun> runs = tuning_.candidates[order[i]].runs;
        runs.insert(runs.end(), finalists[i].runs.begin(), finalists[i].runs.end());
        const Costs costs = scorer_->costs(scorer_->score(runs));
        if (least && costs >= *least) continue;
        least = costs;
        tuning_.best = order[i];
    }
}

std::vector<Candidate> Tuner::check_winner(Seeds seeds, JobScope scope) const {
    std::vector<Candidate> all{prepare({}, seeds, scope),
                               prepare(tuning_.candidates[tuning_.best].set, seeds, scope)};
    for (const std::string& other : plan_.request.other_firmware)
        all.push_back(prepare({{"firmware.source", other}}, seeds, scope));
    run_all(all);
    score_all(all, plan_.scorer(all[0].runs));
    return interrupted() ? std::vector<Candidate>{} : all;
}

void Tuner::take_back_each_change(Seeds seeds) {
    const Settings& winner = tuning_.candidates[tuning_.best].set;
    std::vector<std::string> keys;
    std::vector<Candidate> all;
    for (const Setting& change : winner) {
        if (change.value == setting_text(plan_.scenarios[0], change.key)) continue;
        Settings rest = winner;
        std::erase(rest, change);
        keys.push_back(change.key);
        all.push_back(prepare(rest, seeds, JobScope::cut_with_deadline));
    }
    run_all(all);
    score_all(all, plan_.scorer(tuning_.unseen[0].runs));
    for (std::size_t i = 0; i < all.size() && !interrupted(); ++i)
        tuning_.reverted.emplace_back(keys[i], std::move(all[i]));
}

TuneResult Tuner::run() {
    run_start();
    if (!interrupted())
        search(plan_.search, [&](const std::vector<Point>& points) { return evaluate(points); });
    if (plan_.objectives.size() > 1) choose_from_front();
    if (interrupted() || !tuning_.candidates[tuning_.best].score.measured()) return std::move(tuning_);
    rerun_finalists();
    improved_(tuning_.candidates[tuning_.best]);
    const auto seeds = static_cast<std::uint64_t>(plan_.request.check_seeds);
    if (seeds != 0) tuning_.unseen = check_winner({first_unseen_seed, seeds}, JobScope::cut);
    if (!tuning_.unseen.empty()) take_back_each_change({first_unseen_seed, std::min(seeds, reverting_seeds)});
    if (!plan_.request.cut.empty()) tuning_.whole = check_winner({first_unseen_seed, 1}, JobScope::whole);
    if (plan_.checks_on_packets() && tuning_.best != 0)
        tuning_.packets = check_winner({first_unseen_seed, 1}, JobScope::whole_on_packets);
    return std::move(tuning_);
}

}  // namespace pcclab
