#include "experiment/compare/verdict_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "results/cells.hpp"
#include "results/figures.hpp"
#include "results/summary.hpp"
#include "results/tables.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

using Change = MetricVerdict::Change;

/// Returns a table's row. The change and its interval are in percent, unless the baseline is 0.
std::vector<std::string> cells_of(const MetricVerdict& figure) {
    std::vector<std::string> cells{
        figure.metric, figure.verdict_text(), cells::figure(figure.baseline), cells::figure(figure.candidate),
        "-",           "missing in some runs"};
    if (!figure.interval) return cells;
    const auto change = [&](double amount) {
        return *figure.baseline == 0 ? fmt::format("{:+.3g}", amount)
                                     : fmt::format("{:+.1f}%", 100 * amount / std::abs(*figure.baseline));
    };
    const auto [low, high] = *figure.interval;
    cells[4] = change((low + high) / 2);
    cells[5] = change(low) + " to " + change(high);
    return cells;
}

}  // namespace

std::string CandidateVerdicts::name() const {
    return fmt::format("{} on {}{}", candidate, scenario, setting.empty() ? "" : " with " + setting);
}

std::string CandidateVerdicts::rollout_text() const {
    constexpr std::string_view prefix = "firmware.rollout.kept.";
    if (!kept) return "";
    if (kept->count == 0) return fmt::format("{}: no host kept {}.", name(), kept->firmware);
    bool is_judged = false;
    std::vector<std::string> changes;
    for (const MetricVerdict& figure : verdicts) {
        if (!figure.metric.starts_with(prefix)) continue;
        // Hosts that sent nothing still have a count of unfinished flows.
        is_judged |= !figure.metric.ends_with(".unfinished");
        if (figure.verdict == Change::within_noise) continue;
        const std::vector<std::string> cells = cells_of(figure);
        changes.push_back(fmt::format("{} {} {} ({} to {})", figure.metric.substr(prefix.size()),
                                      figure.is_decided() ? "is" : "has", cells[1], cells[2], cells[3]));
    }
    if (changes.empty())
        changes.emplace_back(is_judged ? "every figure is within noise" : "no flow was judged");
    return fmt::format("{}: on the {} that kept {}, {}.", name(), counted(kept->count, "host"),
                       kept->firmware, join(changes, "; "));
}

bool CandidateVerdicts::fails(std::size_t i) const {
    return verdicts[i].verdict == Change::worse && (setting.empty() || reversed[i]);
}

TableReport VerdictReport::tables() const {
    TableReport report{fmt::format("Against {}, on {}", baseline, counted(seeds, "seed"))};
    Table robustness{{{"scenario", "setting", "candidate", "better", "worse", "reversed"}}};
    std::map<Change, std::size_t> counts;
    std::set<decltype(Table::rows)> shown;
    std::vector<std::string> rollouts;
    for (const CandidateVerdicts& comparison : comparisons) {
        Table table{{{"", "verdict", baseline, comparison.candidate, "change", "95% interval"}}};
        std::map<Change, std::size_t> own_counts;
        std::vector<std::string> reversed;
        for (std::size_t i = 0; i < comparison.verdicts.size(); ++i) {
            const MetricVerdict& figure = comparison.verdicts[i];
            table.rows.push_back(cells_of(figure));
            ++own_counts[figure.verdict];
            counts[figure.verdict] += std::size_t{comparison.setting.empty()};
            if (!comparison.reversed[i]) continue;
            reversed.push_back(figure.metric);
            report.remarks.push_back(fmt::format("{} reverses a verdict: under it, {} of {} on {} is {}.",
                                                 comparison.setting, figure.metric, comparison.candidate,
                                                 comparison.scenario, figure.verdict_text()));
        }
        if (comparison.setting.empty()) {
            report.parts.push_back({comparison.name(), table, 2});
            if (comparison.kept) rollouts.push_back(comparison.rollout_text());
            if (!comparison.differences.rows.empty() && shown.insert(comparison.differences.rows).second) {
                report.parts.push_back({"What differs for " + comparison.name(), comparison.differences, 3});
            } else if (!comparison.differences.rows.empty()) {
                report.parts.back().heading += ", with settings that differ as above";
            }
        } else {
            robustness.rows.push_back({comparison.scenario, comparison.setting, comparison.candidate,
                                       std::to_string(own_counts[Change::better]),
                                       std::to_string(own_counts[Change::worse]), join(reversed, ", ")});
        }
    }
    if (robust) {
        report.parts.push_back({"Under other guesses at the NIC", robustness, 6});
        if (report.remarks.empty()) report.remarks.emplace_back("No guess at the NIC reverses a verdict.");
    }
    std::ranges::copy(rollouts, std::back_inserter(report.remarks));
    std::ranges::copy(warnings(), std::back_inserter(report.remarks));
    report.remarks.push_back(
        counts[Change::better] + counts[Change::worse] + counts[Change::undecided] == 0
            ? "No difference: every figure is within noise."
            : fmt::format("{} better, {} worse, {} within noise{}.", counts[Change::better],
                          counts[Change::worse], counts[Change::within_noise],
                          counts[Change::undecided] == 0
                              ? ""
                              : fmt::format(", {} with no verdict", counts[Change::undecided])));
    return report;
}

std::vector<std::string> VerdictReport::warnings() const {
    std::vector<std::string> texts;
    for (const CandidateVerdicts& comparison : comparisons) {
        if (!comparison.setting.empty()) continue;
        for (const std::string& remark : comparison.remarks)
            texts.push_back(comparison.name() + ": " + remark);
        std::vector<std::string> undecided;
        for (const MetricVerdict& figure : comparison.verdicts) {
            if (figure.verdict == Change::undecided) undecided.push_back(figure.metric);
        }
        if (undecided.empty()) continue;
        texts.push_back(
            fmt::format("{}: there is no verdict on {}, since the end of the run left flows unfinished and "
                        "their true times are longer. Raise duration, or leave it out.",
                        comparison.name(), join(undecided, ", ")));
    }
    return texts;
}

std::string VerdictReport::junit() const {
    std::string xml = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"pcclab compare\">\n";
    for (const CandidateVerdicts& comparison : comparisons) {
        const std::string name = escape_markup(comparison.name());
        std::string cases;
        std::size_t failures = 0;
        for (std::size_t i = 0; i < comparison.verdicts.size(); ++i) {
            const std::vector<std::string> cells = cells_of(comparison.verdicts[i]);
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
                           comparison.verdicts.size(), failures, cases);
    }
    return xml + "</testsuites>\n";
}

Json VerdictReport::json() const {
    Json document{{"format", result_format},
                  {"baseline", baseline},
                  {"seeds", seeds},
                  {"tolerance", tolerance},
                  {"worse", false},
                  {"verdicts", Json::array()},
                  {"reversals", Json::array()},
                  {"differences", Json::array()},
                  {"warnings", warnings()}};
    for (const CandidateVerdicts& comparison : comparisons) {
        if (comparison.setting.empty()) {
            document["differences"].push_back({{"scenario", comparison.scenario},
                                               {"firmware", comparison.candidate},
                                               {"settings", differences_json(comparison.differences)}});
            if (comparison.kept) document["rollout"].push_back(comparison.rollout_text());
        }
        for (std::size_t i = 0; i < comparison.verdicts.size(); ++i) {
            const MetricVerdict& figure = comparison.verdicts[i];
            const Json entry{{"scenario", comparison.scenario},
                             {"firmware", comparison.candidate},
                             {"setting", comparison.setting.empty() ? Json() : Json(comparison.setting)},
                             {"metric", figure.metric},
                             {"verdict", figure.verdict_text()},
                             {"baseline", or_null(figure.baseline)},
                             {"candidate", or_null(figure.candidate)},
                             {"interval", or_null(figure.interval)}};
            document["verdicts"].push_back(entry);
            if (comparison.reversed[i]) document["reversals"].push_back(entry);
            if (comparison.fails(i)) document["worse"] = true;
        }
    }
    return document;
}

}  // namespace pcclab
