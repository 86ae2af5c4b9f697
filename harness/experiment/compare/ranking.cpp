#include "experiment/compare/ranking.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "results/figures.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

double mean_at(const std::vector<Json>& summaries, std::string_view metric) {
    double total = 0;
    for (const Json& summary : summaries) total += number_at(summary, metric).value_or(0);
    return total / static_cast<double>(summaries.size());
}

double share_of(double score, double best) {
    return best == 0 ? 0 : score / best;
}

}  // namespace

double Ranking::Entry::score() const {
    return std::cbrt(figure_score * tail_score * pause_score);
}

Ranking::Ranking(const std::vector<std::string>& labels, const Summaries& summaries)
    : seeds_(summaries[0][0].size()) {
    for (const std::string& label : labels) entries_.push_back({label});
    const auto cases = static_cast<double>(suite_cases().size());
    double tails = 0;
    for (std::size_t i = 0; i < suite_cases().size(); ++i)
        tails += add_case(suite_cases()[i], summaries[i]) ? 1 : 0;
    for (Entry& entry : entries_) {
        entry.figure_score = std::pow(entry.figure_score, 1 / cases);
        entry.tail_score = std::pow(entry.tail_score, 1 / std::max(1.0, tails));
        entry.pause_score = std::pow(entry.pause_score, 1 / cases);
    }
    std::ranges::stable_sort(entries_, std::greater{}, &Entry::score);
}

bool Ranking::add_case(const SuiteCase& suite_case, const std::vector<std::vector<Json>>& runs) {
    std::vector<SuiteScores> scores;
    SuiteScores best;
    for (const std::vector<Json>& summaries : runs) {
        std::vector<SuiteScores> by_seed;
        for (const Json& summary : summaries) by_seed.push_back(SuiteScores::of(suite_case, summary));
        const SuiteScores& own = scores.emplace_back(SuiteScores::mean(by_seed));
        best = {std::max(best.figure, own.figure), std::max(best.tail, own.tail),
                std::max(best.unpaused, own.unpaused)};
    }
    for (std::size_t i = 0; i < runs.size(); ++i) {
        Entry& entry = entries_[i];
        entry.figure_score *= entry.figure_shares.emplace_back(share_of(scores[i].figure, best.figure));
        if (best.tail) entry.tail_score *= share_of(scores[i].tail.value_or(0), *best.tail);
        entry.pause_score *= share_of(scores[i].unpaused, best.unpaused);
        entry.figures.push_back(scores[i].figure > 0 ? std::optional{mean_at(runs[i], suite_case.metric)}
                                                     : std::nullopt);
        entry.paused_s += mean_at(runs[i], "pfc.paused_s");
        entry.deepest_queue = std::max(entry.deepest_queue, mean_at(runs[i], "queue_bytes.mean"));
    }
    return best.tail.has_value();
}

std::size_t Ranking::rank_of(const Entry& entry) const {
    return 1 + static_cast<std::size_t>(std::ranges::count_if(
                   entries_, [&](const Entry& other) { return other.score() > entry.score(); }));
}

Table Ranking::figures_table() const {
    Table table{{{"", ""}}};
    for (const Entry& entry : entries_) table.rows[0].push_back(entry.label);
    for (std::size_t i = 0; i < suite_cases().size(); ++i) {
        const SuiteCase& suite_case = suite_cases()[i];
        auto& row = table.rows.emplace_back(std::vector<std::string>{suite_case.name, suite_case.unit});
        for (const Entry& entry : entries_) {
            const double shown = entry.figures[i].value_or(0) * suite_case.scale;
            const int places = shown < 10 ? 3 : int{shown < 1000};
            row.push_back(entry.figures[i] ? fmt::format("{:.{}f}", shown, places) : "FAILED");
        }
    }
    return table;
}

std::optional<std::string> Ranking::where_no_control_is_best() const {
    constexpr double as_good = 0.99;
    const auto line_rate = std::ranges::find(entries_, "line-rate", &Entry::label);
    if (line_rate == entries_.end()) return std::nullopt;
    std::vector<std::string> names;
    for (std::size_t i = 0; i < suite_cases().size(); ++i) {
        if (line_rate->figure_shares[i] >= as_good) names.emplace_back(suite_cases()[i].name);
    }
    if (names.empty()) return std::nullopt;
    return "No control at all has the best figure, or is within 1% of it, on: " + join(names, ", ") + '.';
}

TableReport Ranking::tables() const {
    Table scores{{{"", "firmware", "score", "figures", "tails", "pauses", "paused, ms", "queue, MB"}}};
    for (const Entry& entry : entries_) {
        auto& row = scores.rows.emplace_back(std::vector{std::to_string(rank_of(entry)), entry.label});
        for (const double score : {entry.score(), entry.figure_score, entry.tail_score, entry.pause_score})
            row.push_back(fmt::format("{:.3f}", score));
        row.push_back(fmt::format("{:.1f}", entry.paused_s * 1e3));
        row.push_back(fmt::format("{:.2f}", entry.deepest_queue / 1e6));
    }
    TableReport report{
        "The suite's ranking, on " + counted(seeds_, "seed"),
        {{"Best first", scores, 2}, {"Each scenario's figure", figures_table(), 2}},
        {"The score is the geometric mean of three parts, each a share of the best: the scenarios' "
         "own figures, their p99 completion times, and their freedom from pauses.",
         "The last two columns are the time that ports were paused, in all, and the greatest mean "
         "queue of any scenario."}};
    if (const auto remark = where_no_control_is_best()) report.remarks.push_back(*remark);
    return report;
}

Json Ranking::json() const {
    Json list = Json::array();
    for (const Entry& entry : entries_) {
        Json& item = list.emplace_back(Json{
            {"rank", rank_of(entry)},
            {"firmware", entry.label},
            {"score", entry.score()},
            {"parts",
             {{"figures", entry.figure_score}, {"tails", entry.tail_score}, {"pauses", entry.pause_score}}},
            {"paused_s", entry.paused_s},
            {"queue_bytes", entry.deepest_queue}});
        for (std::size_t i = 0; i < suite_cases().size(); ++i) {
            item["figures"][suite_cases()[i].name] = {{"metric", suite_cases()[i].metric},
                                                      {"value", or_null(entry.figures[i])}};
        }
    }
    return list;
}

}  // namespace pcclab
