#include "authoring/standings.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "results/cells.hpp"
#include "results/summary.hpp"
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
    std::array<std::size_t, 3> counts{};
    for (const Comparison& comparison : comparisons) {
        Table table{{{"", "verdict", baseline, comparison.candidate, "change", "95% interval"}}};
        std::array<std::vector<std::string>, 4> metrics;
        for (std::size_t i = 0; i < comparison.judgements.size(); ++i) {
            const MetricVerdict& judgement = comparison.judgements[i];
            table.rows.push_back(cells_of(judgement));
            metrics[static_cast<std::size_t>(judgement.verdict)].push_back(judgement.metric);
            counts[static_cast<std::size_t>(judgement.verdict)] += std::size_t{comparison.setting.empty()};
            if (!comparison.reversed[i]) continue;
            metrics[3].push_back(judgement.metric);
            digest.remarks.push_back(fmt::format("{} reverses a verdict: under it, {} of {} on {} is {}.",
                                                 comparison.setting, judgement.metric, comparison.candidate,
                                                 comparison.scenario, judgement.verdict_text()));
        }
        if (comparison.setting.empty()) {
            digest.parts.push_back({comparison.name(), table, 2});
        } else {
            robustness.rows.push_back({comparison.scenario, comparison.setting, comparison.candidate,
                                       std::to_string(metrics[1].size()), std::to_string(metrics[2].size()),
                                       join(metrics[3], ", ")});
        }
    }
    if (robust) {
        digest.parts.push_back({"Under other guesses at the NIC", robustness, 6});
        if (digest.remarks.empty()) digest.remarks.emplace_back("No guess at the NIC reverses a verdict.");
    }
    digest.remarks.push_back(counts[1] + counts[2] == 0 ? "No difference: every figure is within noise."
                                                        : fmt::format("{} better, {} worse, {} within noise.",
                                                                      counts[1], counts[2], counts[0]));
    return digest;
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
        xml += fmt::format("  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\">\n{}  </testsuite>\n", name,
                           comparison.judgements.size(), failures, cases);
    }
    return xml + "</testsuites>\n";
}

Json Standings::json() const {
    Json document{{"format", result_format},   {"baseline", baseline}, {"seeds", seeds},
                  {"tolerance", tolerance},    {"worse", false},       {"verdicts", Json::array()},
                  {"reversals", Json::array()}};
    const auto or_null = [](const auto& value) { return value ? Json(*value) : Json(); };
    for (const Comparison& comparison : comparisons) {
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
