#include "experiment/compare/standings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "results/cells.hpp"
#include "results/figures.hpp"
#include "results/summary.hpp"
#include "results/tables.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

/// The change and its interval: in percent, unless the baseline is 0.
std::vector<std::string> cells_of(const MetricVerdict& judgement) {
    std::vector<std::string> cells{judgement.metric,
                                   judgement.verdict_text(),
                                   cells::figure(judgement.baseline),
                                   cells::figure(judgement.candidate),
                                   "-",
                                   "missing in some runs"};
    if (!judgement.interval) return cells;
    const auto change = [&](double amount) {
        return *judgement.baseline == 0
                   ? fmt::format("{:+.3g}", amount)
                   : fmt::format("{:+.1f}%", 100 * amount / std::abs(*judgement.baseline));
    };
    const auto [low, high] = *judgement.interval;
    cells[4] = change((low + high) / 2);
    cells[5] = change(low) + " to " + change(high);
    return cells;
}

}  // namespace

std::string Comparison::name() const {
    return fmt::format("{} on {}{}", candidate, scenario, setting.empty() ? "" : " with " + setting);
}

bool Comparison::fails(std::size_t i) const {
    return judgements[i].verdict == MetricVerdict::Verdict::worse && (setting.empty() || reversed[i]);
}

Digest Standings::digest() const {
    Digest digest{fmt::format("Against {}, on {}", baseline, counted(seeds, "seed"))};
    Table robustness{{{"scenario", "setting", "candidate", "better", "worse", "reversed"}}};
    std::array<std::size_t, 4> counts{};
    std::set<decltype(Table::rows)> shown;
    for (const Comparison& comparison : comparisons) {
        Table table{{{"", "verdict", baseline, comparison.candidate, "change", "95% interval"}}};
        std::array<std::vector<std::string>, 4> metrics;
        std::vector<std::string> reversed;
        for (std::size_t i = 0; i < comparison.judgements.size(); ++i) {
            const MetricVerdict& judgement = comparison.judgements[i];
            table.rows.push_back(cells_of(judgement));
            metrics[static_cast<std::size_t>(judgement.verdict)].push_back(judgement.metric);
            counts[static_cast<std::size_t>(judgement.verdict)] += std::size_t{comparison.setting.empty()};
            if (!comparison.reversed[i]) continue;
            reversed.push_back(judgement.metric);
            digest.remarks.push_back(fmt::format("{} reverses a verdict: under it, {} of {} on {} is {}.",
                                                 comparison.setting, judgement.metric, comparison.candidate,
                                                 comparison.scenario, judgement.verdict_text()));
        }
        if (comparison.setting.empty()) {
            digest.parts.push_back({comparison.name(), table, 2});
            if (!comparison.differences.rows.empty() && shown.insert(comparison.differences.rows).second) {
                digest.parts.push_back({"What differs for " + comparison.name(), comparison.differences, 3});
            } else if (!comparison.differences.rows.empty()) {
                digest.parts.back().heading += ", with settings that differ as above";
            }
        } else {
            robustness.rows.push_back({comparison.scenario, comparison.setting, comparison.candidate,
                                       std::to_string(metrics[1].size()), std::to_string(metrics[2].size()),
                                       join(reversed, ", ")});
        }
    }
    if (robust) {
        digest.parts.push_back({"Under other guesses at the NIC", robustness, 6});
        if (digest.remarks.empty()) digest.remarks.emplace_back("No guess at the NIC reverses a verdict.");
    }
    std::ranges::copy(warnings(), std::back_inserter(digest.remarks));
    digest.remarks.push_back(
        counts[1] + counts[2] + counts[3] == 0
            ? "No difference: every figure is within noise."
            : fmt::format("{} better, {} worse, {} within noise{}.", counts[1], counts[2], counts[0],
                          counts[3] == 0 ? "" : fmt::format(", {} with no verdict", counts[3])));
    return digest;
}

std::vector<std::string> Standings::warnings() const {
    std::vector<std::string> texts;
    for (const Comparison& comparison : comparisons) {
        if (!comparison.setting.empty()) continue;
        for (const std::string& remark : comparison.remarks)
            texts.push_back(comparison.name() + ": " + remark);
        std::vector<std::string> undecided;
        for (const MetricVerdict& judgement : comparison.judgements) {
            if (judgement.verdict == MetricVerdict::Verdict::undecided) undecided.push_back(judgement.metric);
        }
        if (undecided.empty()) continue;
        texts.push_back(
            fmt::format("{}: there is no verdict on {}, since the end of the run left flows unfinished and "
                        "their true times are longer. Raise duration, or leave it out.",
                        comparison.name(), join(undecided, ", ")));
    }
    return texts;
}

std::string Standings::junit() const {
    std::string xml = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"pcclab compare\">\n";
    for (const Comparison& comparison : comparisons) {
        const std::string name = escape_markup(comparison.name());
        std::string cases;
        std::size_t failures = 0;
        for (std::size_t i = 0; i < comparison.judgements.size(); ++i) {
            const std::vector<std::string> cells = cells_of(comparison.judgements[i]);
            const std::string text = escape_markup(
                fmt::format("{}: {} against {}, {} ({})", cells[1], cells[3], cells[2], cells[4], cells[5]));
            failures += std::size_t{comparison.fails(i)};
            cases += fmt::format("    <testcase classname=\"{}\" name=\"{}\">{}</testcase>\n", name,
                                 escape_markup(cells[0]),
                                 comparison.fails(i) ? "<failure message=\"" + text + "\"/>"
                                                     : "<system-out>" + text + "</system-out>");
        }
        if (!comparison.differences.rows.empty())
            cases += "    <system-out>" + escape_markup(comparison.differences.text(3)) + "</system-out>\n";
        xml += fmt::format("  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\">\n{}  </testsuite>\n", name,
                           comparison.judgements.size(), failures, cases);
    }
    return xml + "</testsuites>\n";
}

Json Standings::json() const {
    Json document{{"format", result_format},
                  {"baseline", baseline},
                  {"seeds", seeds},
                  {"tolerance", tolerance},
                  {"worse", false},
                  {"verdicts", Json::array()},
                  {"reversals", Json::array()},
                  {"differences", Json::array()},
                  {"warnings", warnings()}};
    for (const Comparison& comparison : comparisons) {
        if (comparison.setting.empty()) {
            document["differences"].push_back({{"scenario", comparison.scenario},
                                               {"firmware", comparison.candidate},
                                               {"settings", differences_json(comparison.differences)}});
        }
        for (std::size_t i = 0; i < comparison.judgements.size(); ++i) {
            const MetricVerdict& judgement = comparison.judgements[i];
            const Json entry{{"scenario", comparison.scenario},
                             {"firmware", comparison.candidate},
                             {"setting", comparison.setting.empty() ? Json() : Json(comparison.setting)},
                             {"metric", judgement.metric},
                             {"verdict", judgement.verdict_text()},
                             {"baseline", or_null(judgement.baseline)},
                             {"candidate", or_null(judgement.candidate)},
                             {"interval", or_null(judgement.interval)}};
            document["verdicts"].push_back(entry);
            if (comparison.reversed[i]) document["reversals"].push_back(entry);
            if (comparison.fails(i)) document["worse"] = true;
        }
    }
    return document;
}

}  // namespace pcclab
