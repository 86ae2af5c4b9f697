#include "experiment/sweep/sweep_verdict.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "experiment/runner/experiment_run.hpp"
#include "experiment/sweep/broken_limits.hpp"
#include "results/metric_table.hpp"
#include "results/statistics.hpp"
#include "support/text.hpp"
#include "system/shell.hpp"

namespace pcclab {
namespace {

/// One combination of settings, whose runs all have the figure.
struct RankedSetting {
    std::size_t first_run;
    double figure;
    bool keeps_limits;
    bool is_lower_bound;
};

/// Returns them with the lowest figure first, or with `Better::higher` the highest.
std::vector<RankedSetting> ranked_settings(const Json& sweep, const std::string& metric, Better better) {
    std::vector<RankedSetting> ranked;
    std::size_t first = 0;
    for (const std::span<const Json> runs : runs_by_setting(sweep)) {
        RankedSetting setting{std::exchange(first, first + runs.size()), 0, true, false};
        std::vector<double> values;
        for (const Json& run : runs) {
            if (const auto figure = sweep_figure(run, metric)) values.push_back(*figure);
            setting.keeps_limits &= run.at("outcome") == "done";
            setting.is_lower_bound |= is_lower_bound(run.at("summary"), metric);
        }
        if (values.size() != runs.size()) continue;
        setting.figure = mean(values);
        ranked.push_back(setting);
    }
    std::ranges::stable_sort(ranked, {}, [&](const RankedSetting& one) {
        return better == Better::higher ? -one.figure : one.figure;
    });
    return ranked;
}

/// The seed is left out unless nothing else is varied.
Json setting_of(const Json& sweep, std::size_t run) {
    Json set = sweep.at("runs").at(run).at("set");
    if (set.size() > 1) set.erase("seed");
    return set;
}

}  // namespace

std::optional<double> sweep_figure(const Json& run, const std::string& metric) {
    return number_at(run, "summary.completed") == 1 ? number_at(run.at("summary"), metric) : std::nullopt;
}

std::vector<std::span<const Json>> runs_by_setting(const Json& sweep) {
    const Json& axes = sweep.at("axes");
    const bool averages = axes.size() > 1 && axes.back().at("key") == "seed";
    const std::size_t seeds = averages ? std::max<std::size_t>(1, axes.back().at("values").size()) : 1;
    const std::span<const Json> runs{sweep.at("runs").get_ref<const Json::array_t&>()};
    std::vector<std::span<const Json>> groups;
    for (std::size_t first = 0; first < runs.size(); first += seeds)
        groups.push_back(runs.subspan(first, std::min(seeds, runs.size() - first)));
    return groups;
}

SweepVerdict judge_sweep(const Json& sweep, const std::string& metric) {
    const SummaryMetric* row = find_metric(metric);
    // A seed is no setting, so none is called the best.
    const bool has_settings = sweep.at("axes").at(0).at("key") != "seed";
    const Better better = row != nullptr && has_settings ? row->better : Better::neither;
    const std::vector<RankedSetting> ranked = ranked_settings(sweep, metric, better);
    if (ranked.empty()) return {fmt::format("No setting gave {} in all of its runs.", metric)};

    const auto figure = [&](const RankedSetting& one) {
        return row != nullptr ? row->unit(one.figure) : cells::figure(one.figure);
    };
    const auto name = [&](const RankedSetting& one) {
        return settings_text(setting_of(sweep, one.first_run));
    };
    const bool varies = ranked.front().figure != ranked.back().figure;
    if (better == Better::neither) {
        return {varies
                    ? fmt::format("{} ranges from {} with {}, to {} with {}.", metric, figure(ranked.front()),
                                  name(ranked.front()), figure(ranked.back()), name(ranked.back()))
                    : fmt::format("{} is {} throughout.", metric, figure(ranked.front())),
                std::nullopt, varies};
    }
    const auto best = std::ranges::find_if(ranked, &RankedSetting::keeps_limits);
    if (best == ranked.end()) {
        return {fmt::format("No setting kept the limits. Without them, the best by {} would be {}, with {}.",
                            metric, name(ranked.front()), figure(ranked.front())),
                std::nullopt, varies};
    }
    std::string text =
        fmt::format("The best setting by {} is {}, with {}.", metric, name(*best), figure(*best));
    const auto ties = std::count_if(best + 1, ranked.end(), [&](const RankedSetting& one) {
        return one.keeps_limits && one.figure == best->figure;
    });
    if (ties != 0)
        text += fmt::format("\nIt ties with {}.", counted(static_cast<std::uint64_t>(ties), "other"));
    const auto ahead = std::count_if(ranked.begin(), best,
                                     [&](const RankedSetting& one) { return one.figure != best->figure; });
    if (ahead != 0) {
        text += fmt::format("\n{} did better, as far as {}, but broke a limit.",
                            counted(static_cast<std::uint64_t>(ahead), "other"), figure(ranked.front()));
    }
    if (best->is_lower_bound) text += "\nIt left flows unfinished, so its true figure is higher.";
    return {text, best->first_run, varies};
}

namespace {

/// Returns the first metric that gives a best setting, with its verdict. One that varies is preferred.
std::pair<std::string, SweepVerdict> deciding_verdict(const Json& sweep) {
    std::pair<std::string, SweepVerdict> chosen;
    const auto merit = [](const SweepVerdict& one) {
        return 1 + 2 * int{one.run.has_value()} + int{one.varies};
    };
    int most = 0;
    for (const Json& metric : sweep.at("metrics")) {
        SweepVerdict verdict = judge_sweep(sweep, metric);
        if (merit(verdict) <= most) continue;
        most = merit(verdict);
        chosen = {plain_text(metric), std::move(verdict)};
    }
    return chosen;
}

}  // namespace

Json best_setting_json(const Json& sweep) {
    const auto [metric, verdict] = deciding_verdict(sweep);
    if (!verdict.run) return nullptr;
    const Json& run = sweep.at("runs").at(*verdict.run);
    return {{"metric", metric},
            {"set", setting_of(sweep, *verdict.run)},
            {"result", run.at("result")},
            {"command", run.at("command")}};
}

std::string sweep_limits_text(const Json& sweep) {
    std::vector<std::vector<std::string>> broken;
    for (const Json& run : sweep.at("runs")) {
        if (auto limits = broken_limits(run.at("summary")); !limits.empty())
            broken.push_back(std::move(limits));
    }
    if (broken.empty()) return {};
    return fmt::format("{} of {} broke a limit: {}.", broken.size(), counted(sweep.at("runs").size(), "run"),
                       tally_limits(broken));
}

std::string sweep_verdict_text(const Json& sweep, const fs::path& folder) {
    const SweepVerdict verdict = deciding_verdict(sweep).second;
    std::string text;
    for (const std::string& line : {verdict.text, sweep_limits_text(sweep)}) {
        if (!line.empty()) text += line + '\n';
    }
    if (!verdict.run) return text;
    const Json& run = sweep.at("runs").at(*verdict.run);
    return text + fmt::format("\nTo run it:\n  {}\nTo repeat its stored run exactly:\n  {}\n",
                              plain_text(run.at("command")),
                              shell_line(run_words({.file = folder / plain_text(run.at("result"))})));
}

}  // namespace pcclab
