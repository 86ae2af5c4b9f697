#include "experiment/tune/tune_files.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "experiment/sweep/broken_limits.hpp"
#include "experiment/sweep/sweep_files.hpp"
#include "results/cells.hpp"
#include "results/data_files.hpp"
#include "results/report.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

std::vector<std::string> heading(const Json& tuning, std::vector<std::string> first) {
    for (const Json& objective : tuning.at("objectives")) {
        first.push_back(plain_text(objective.at("metric")) +
                        (tuning.at("scenarios").size() > 1 ? ", over the start's" : ""));
    }
    return first;
}

std::optional<double> value_of(const Json& entry, std::size_t objective) {
    return number_at(entry, fmt::format("values.{}", objective));
}

/// A key that a candidate does not set has the value that it started with.
std::string value_text(const Json& candidate, const Json& dimension) {
    return plain_text(
        candidate.at("set").value(dimension.at("key").get<std::string>(), dimension.at("start")));
}

/// Returns on how many seeds `one` is better than `other` in the first objective.
std::size_t seeds_won(const Json& tuning, const Json& one, const Json& other) {
    const bool maximize = tuning.at("objectives").at(0).at("maximize");
    std::size_t won = 0;
    for (std::size_t seed = 0; seed < one.at("seeds").size(); ++seed) {
        const auto own = value_of(one.at("seeds").at(seed), 0);
        const auto theirs = value_of(other.at("seeds").at(seed), 0);
        won += std::size_t{own && (!theirs || (maximize ? own > theirs : own < theirs))};
    }
    return won;
}

std::size_t seeds_within_limits(const Json& candidate) {
    const Json& seeds = candidate.at("seeds");
    return static_cast<std::size_t>(std::count_if(
        seeds.begin(), seeds.end(), [](const Json& seed) { return seed.at("within_limits") == true; }));
}

Table check_table(const Json& tuning, const Json& candidates) {
    if (candidates.empty()) return {};
    Table table{{heading(tuning, {""})}};
    table.rows[0].insert(table.rows[0].end(), {"within limits", "best beats it"});
    for (const Json& candidate : candidates) {
        std::vector<std::string>& row = table.rows.emplace_back(1, candidate.at("name"));
        for (std::size_t k = 0; k < tuning.at("objectives").size(); ++k) {
            const auto own = value_of(candidate, k);
            const auto start = value_of(candidates[0], k);
            const bool compares = own && start.value_or(0) != 0 && &candidate != &candidates[0];
            row.push_back(
                cells::figure(own) +
                (compares ? fmt::format(" ({:+.1f}%)", 100 * (*own - *start) / std::abs(*start)) : ""));
        }
        const std::size_t seeds = candidate.at("seeds").size();
        row.push_back(fmt::format("{} of {}", seeds_within_limits(candidate), seeds));
        row.push_back(&candidate == &candidates[1]
                          ? ""
                          : fmt::format("{} of {}", seeds_won(tuning, candidates[1], candidate), seeds));
    }
    return table;
}

std::string effect_text(const Json& entry) {
    std::vector<std::string> parts;
    for (const Json& effect : entry.at("effects")) {
        parts.push_back(
            fmt::format("{:.1f}% {}", 100 * std::abs(effect.get<double>()), effect < 0 ? "better" : "worse"));
    }
    return parts.empty() ? "a run fails" : join(parts, ", ");
}

/// The changes that mattered most come first.
Table settings_table(const Json& tuning) {
    if (tuning.at("best").is_null()) return {};
    Table table{{{"key", "range", "start", "best"}}};
    std::vector<Json> rest = tuning.at("space");
    const auto add = [&](const Json& dimension) -> std::vector<std::string>& {
        return table.rows.emplace_back(std::vector<std::string>{dimension.at("key"), dimension.at("range"),
                                                                dimension.at("start"),
                                                                value_text(tuning.at("best"), dimension)});
    };
    for (const Json& entry : tuning.at("importance")) {
        const auto dimension =
            std::ranges::find_if(rest, [&](const Json& one) { return one.at("key") == entry.at("key"); });
        if (dimension == rest.end()) continue;
        std::vector<std::string>& row = add(*dimension);
        row.insert(row.end(), {effect_text(entry), entry.at("verdict")});
        rest.erase(dimension);
    }
    if (table.rows.size() > 1) table.rows[0].insert(table.rows[0].end(), {"without it", "verdict"});
    for (const Json& dimension : rest) add(dimension).resize(table.rows[0].size());
    return table;
}

Table candidates_table(const Json& tuning, const std::vector<Json>& candidates) {
    if (candidates.empty()) return {};
    Table table{{heading(tuning, {"candidate"})}};
    for (const Json& candidate : candidates) {
        const bool is_best = candidate.at("candidate") == tuning.at("best").at("candidate");
        auto& row = table.rows.emplace_back(
            1, candidate.at("candidate").dump() + (is_best                          ? " (best)"
                                                   : candidate.at("candidate") == 0 ? " (start)"
                                                                                    : ""));
        for (std::size_t k = 0; k < tuning.at("objectives").size(); ++k)
            row.push_back(cells::figure(value_of(candidate, k)));
    }
    return table;
}

Table suite_table(const Json& tuning) {
    Table table{{{"scenario", "figure", "start", "best", "paused at the start, s", "with the best"}}};
    for (const Json& entry : tuning.value("suite", Json::array())) {
        auto& row =
            table.rows.emplace_back(std::vector<std::string>{entry.at("scenario"), entry.at("metric")});
        for (const char* path : {"values.0", "values.1", "paused_s.0", "paused_s.1"})
            row.push_back(cells::figure(number_at(entry, path)));
    }
    return table.rows.size() == 1 ? Table{} : table;
}

std::string check_verdict(const Json& tuning, const Json& candidates, std::string_view where) {
    if (candidates.empty()) return {};
    const Json& best = candidates.at(1);
    if (best.at("within_limits") != true)
        return fmt::format(" On {} it fails: {}.", where, plain_text(best.at("error")));
    bool is_better = candidates[0].at("within_limits") != true;
    for (std::size_t k = 0; k < tuning.at("objectives").size() && !is_better; ++k) {
        is_better = tuning.at("objectives")[k].at("maximize") == true
                        ? value_of(best, k) > value_of(candidates[0], k)
                        : value_of(best, k) < value_of(candidates[0], k);
    }
    return fmt::format(" On {} it {}.", where, is_better ? "holds" : "is no better than the start");
}

std::string packet_verdict(const Json& tuning) {
    if (const std::optional<double> minutes = number_at(tuning, "packet_minutes_needed"))
        return fmt::format(" It was not checked on packets, which needs --packet-minutes {:.0f}.", *minutes);
    return check_verdict(tuning, cells::list_at(tuning, "packets"), "packets");
}

/// Returns the candidates of the search that are ahead of the winner in the first objective.
std::vector<Json> ahead_of_best(const Json& tuning, bool within_limits) {
    const bool maximize = tuning.at("objectives").at(0).at("maximize");
    const std::optional<double> best = value_of(tuning.at("best"), 0);
    std::vector<Json> ahead;
    for (const Json& candidate : tuning.at("candidates")) {
        const std::optional<double> own = value_of(candidate, 0);
        if (own && best && (maximize ? own > best : own < best) &&
            candidate.at("within_limits") == within_limits)
            ahead.push_back(candidate);
    }
    return ahead;
}

/// A tuning that was stored without `broken_limits` has them in the summary of the candidate's run.
std::vector<std::string> limits_of(const Json& tuning, const Json& candidate) {
    if (candidate.contains("broken_limits")) return candidate.at("broken_limits");
    for (const Json& run : tuning.at("runs")) {
        if (run.at("result") == candidate.at("result")) return broken_limits(run.at("summary"));
    }
    return {};
}

/// Says why the candidates that look better than the winner did not win.
std::string passed_over_text(const Json& tuning) {
    const std::string metric = plain_text(tuning.at("objectives").at(0).at("metric"));
    std::vector<std::vector<std::string>> broken;
    for (const Json& candidate : ahead_of_best(tuning, false)) broken.push_back(limits_of(tuning, candidate));
    std::string text;
    if (!broken.empty()) {
        const std::string limits = tally_limits(broken);
        text = fmt::format("{} did better in {} but broke a limit{}.\n", counted(broken.size(), "candidate"),
                           metric, limits.empty() ? "" : ": " + limits);
    }
    const std::size_t lucky = ahead_of_best(tuning, true).size();
    if (lucky != 0 && tuning.at("objectives").size() == 1 && tuning.at("best").at("within_limits") == true) {
        text +=
            fmt::format("{} did better within the limits, but lost when the finalists ran on more seeds.\n",
                        counted(lucky, "candidate"));
    }
    return text;
}

std::string changes_text(const Json& tuning) {
    std::vector<std::string> changes;
    for (const Json& dimension : tuning.at("space")) {
        const std::string value = value_text(tuning.at("best"), dimension);
        if (value != plain_text(dimension.at("start")))
            changes.push_back(plain_text(dimension.at("key")) + '=' + value);
    }
    constexpr std::size_t most_named = 6;
    if (changes.empty()) return {};
    return fmt::format(
        "It takes {} from {} to {}, with {}.\n", plain_text(tuning.at("objectives").at(0).at("metric")),
        cells::figure(value_of(tuning.at("start"), 0)), cells::figure(value_of(tuning.at("best"), 0)),
        changes.size() <= most_named ? join(changes, ", ") : counted(changes.size(), "setting") + " changed");
}

}  // namespace

std::vector<TitledTable> tune_tables(const Json& tuning) {
    const bool has_winner = !tuning.at("best").is_null();
    std::vector<TitledTable> tables{
        {"In the search", candidates_table(tuning, has_winner && tuning.at("front").empty()
                                                       ? std::vector{tuning.at("start"), tuning.at("best")}
                                                       : std::vector<Json>{})},
        {"The Pareto front", candidates_table(tuning, tuning.at("front"))},
        {"On seeds that the search did not see", check_table(tuning, tuning.at("unseen"))},
        {"On the whole job", check_table(tuning, tuning.at("whole"))},
        {"On packets", check_table(tuning, cells::list_at(tuning, "packets"))},
        {"On the suite", suite_table(tuning)},
        {"Settings", settings_table(tuning)},
        {"Beside the other firmware", {tuning.value("differences", Json::array())}},
        {"Switches", {tuning.value("switches", Json::array())}}};
    std::erase_if(tables, [](const TitledTable& one) { return one.table.rows.empty(); });
    return tables;
}

std::vector<TitledTable> deployment_tables(const Json& tuning) {
    std::vector<TitledTable> tables;
    for (const auto& [title, path] : {std::pair{"To deploy on the NICs", "deploy.nic"},
                                      {"To deploy on the switches", "deploy.switch_ecn"}}) {
        if (const Json& rows = cells::list_at(tuning, path); !rows.empty()) tables.push_back({title, {rows}});
    }
    return tables;
}

std::string tune_verdict(const Json& tuning) {
    const Json& best = tuning.at("best");
    const std::string tried = counted(tuning.at("runs").size(), "run");
    if (best.is_null())
        return fmt::format("None of {} gave the figures. For the start: {}.", tried,
                           plain_text(tuning.at("start").at("error")));
    if (best.at("within_limits") != true)
        return fmt::format("None of {} kept the limits. In the nearest, {}.", tried,
                           plain_text(best.at("error")));
    if (best.at("candidate") == 0) {
        if (!ahead_of_best(tuning, true).empty()) return fmt::format("The best of {} is the start.", tried);
        return fmt::format("None of {} did better than the start{}.", tried,
                           ahead_of_best(tuning, false).empty() ? "" : " within the limits");
    }
    return fmt::format("The best of {} is candidate {}.", tried, best.at("candidate").dump()) +
           check_verdict(tuning, tuning.at("unseen"), "unseen seeds") +
           check_verdict(tuning, tuning.at("whole"), "the whole job") + packet_verdict(tuning);
}

std::string tune_reasons(const Json& tuning) {
    return tuning.at("best").is_null() ? "" : changes_text(tuning) + passed_over_text(tuning);
}

std::string tune_csv(const Json& tuning) {
    std::string text = "candidate,";
    for (const Json& dimension : tuning.at("space")) text += csv_text(dimension.at("key")) + ',';
    for (const Json& objective : tuning.at("objectives")) text += csv_text(objective.at("metric")) + ',';
    text += "within_limits,result,error\n";
    std::size_t index = 0;
    for (const Json& candidate : tuning.at("candidates")) {
        text += std::to_string(index++) + ',';
        for (const Json& dimension : tuning.at("space"))
            text += csv_text(value_text(candidate, dimension)) + ',';
        for (std::size_t k = 0; k < tuning.at("objectives").size(); ++k)
            text += csv_cell(value_of(candidate, k).value_or(NAN)) + ',';
        text += csv_cell(candidate.at("within_limits")) + ',' + csv_cell(candidate.at("result")) + ',' +
                csv_cell(candidate.at("error")) + '\n';
    }
    return text;
}

void write_settings_files(const Json& tuning, const Scenario& scenario, const Experiment& experiment) {
    const Json files = tuning.value("files", Json::object());
    for (const char* name : {"tuned.toml", "mlxreg.sh", "sysfs.sh", "debugfs.sh", "nccl.conf"}) {
        if (files.contains(name)) {
            experiment.write(name, files.at(name).get<std::string>());
        } else {
            // An earlier tuning's script must not pass for this one's.
            experiment.remove(name);
        }
    }
    // A job is given whole if one of its keys was tuned, and its paths count from the folder of tuned.toml.
    if (files.value("tuned.toml", "").find("\"inputs/") == std::string::npos) return;
    for (const auto& [name, content] : scenario.files) {
        if (!name.starts_with("inputs/")) continue;
        fs::create_directories((experiment.output_folder() / name).parent_path());
        experiment.write(name, content);
    }
}

std::string tune_page(const Json& tuning) {
    Json data{{"verdict", tune_verdict(tuning)},
              {"reasons", tune_reasons(tuning)},
              {"tables", Json::array()},
              {"front", Json::array()},
              {"best", number_at(tuning, "best.candidate").value_or(NAN)}};
    for (const char* key : {"name", "method", "objectives", "candidates", "unseen", "importance", "command",
                            "files", "caveats"})
        data[key] = tuning.value(key, Json{});
    for (const Json& member : tuning.at("front")) data["front"].push_back(member.at("candidate"));
    for (const std::vector<TitledTable>& tables : {tune_tables(tuning), deployment_tables(tuning)}) {
        for (const auto& [title, table] : tables)
            data["tables"].push_back({{"title", title}, {"rows", table.rows}});
    }
    return build_page("tune.js", data);
}

}  // namespace pcclab
