#include "experiment/topology-search/search_files.hpp"

#include <fmt/core.h>

#include "experiment/sweep/sweep_files.hpp"
#include "experiment/topology-search/score.hpp"
#include "observe/topology/description.hpp"
#include "results/cells.hpp"
#include "results/figures.hpp"
#include "results/report.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

/// Returns the time at which the last job ended, if the design ran to completion.
std::optional<double> job_time_of(const FabricDesign& design) {
    return design.trial && design.trial->completed() ? number_at(design.trial->summary, "sim_time_s")
                                                     : std::nullopt;
}

bool is_wired_alike(const FabricDesign& a, const FabricDesign& b) {
    return a.is_scored() && b.is_scored() && a.score["likeness"] == b.score["likeness"] &&
           a.score["apl"] == b.score["apl"];
}

Json design_json(const FabricDesign& design, std::span<const FabricDesign> known) {
    const auto like = std::ranges::find_if(
        known, [&](const FabricDesign& other) { return !design.is_known && is_wired_alike(design, other); });
    Json json{{"name", design.name},
              {"known", design.is_known},
              {"within_limits", design.within_limits},
              {"wired_like", like != known.end() ? Json(like->name) : Json{}},
              {"file", "designs/" + design.name + ".toml"},
              {"score", design.score},
              {"traffic_s", design.is_scored() ? Json(traffic_time_of(design.score)) : Json{}},
              {"job_s", or_null(job_time_of(design))}};
    json["run"] = design.trial ? design.trial->to_json() : Json{};
    return json;
}

std::string against(const FabricDesign& design, const FabricDesign& tree) {
    std::string text = fmt::format(
        "{} costs {:.0f}% less than the rail-optimised fat-tree, with {:.2f} times its traffic time",
        design.name, 100 * (1 - design.cost_usd() / tree.cost_usd()),
        traffic_time_of(design.score) / traffic_time_of(tree.score));
    if (job_time_of(design) && job_time_of(tree))
        text +=
            fmt::format(" and {:.3f} times its time on the job", *job_time_of(design) / *job_time_of(tree));
    return text + '.';
}

std::vector<std::string> conclusions_of(const DesignSearchResult& result,
                                        std::span<const FabricDesign> known) {
    std::vector<std::string> lines;
    const auto is_tree = [](const FabricDesign& design) {
        return design.name.starts_with("rail-optimized") && design.is_scored();
    };
    if (const auto tree = std::ranges::find_if(known, is_tree); tree != known.end()) {
        std::vector<const FabricDesign*> better;
        for (const std::size_t index : result.front) {
            const FabricDesign& design = result.designs[index];
            const auto beats = [&](const FabricDesign& other) {
                return is_tree(other) && dominates(other.costs, design.costs);
            };
            if (design.cost_usd() < tree->cost_usd() && std::ranges::none_of(known, beats))
                better.push_back(&design);
        }
        lines.push_back(
            fmt::format("Cheaper than the rail-optimised fat-tree, and dominated by none: {} of the front.",
                        counted(better.size(), "design")));
        const auto speed = [](const FabricDesign* design) {
            return std::pair{job_time_of(*design).value_or(INFINITY), traffic_time_of(design->score)};
        };
        if (!better.empty())
            lines.push_back("Of those, the fastest: " + against(*std::ranges::min(better, {}, speed), *tree));
    }
    for (const FabricDesign& one : known) {
        if (!one.name.starts_with("zcube")) continue;
        const auto is_alike = [&](std::size_t index) { return is_wired_alike(result.designs[index], one); };
        const auto best = std::ranges::find_if(result.front, is_alike);
        const bool was_tried = std::ranges::any_of(result.designs, [&](const FabricDesign& other) {
            return !other.is_known && is_wired_alike(other, one);
        });
        lines.push_back(
            best != result.front.end()
                ? fmt::format("It found {}'s wiring, as {}.", one.name, result.designs[*best].name)
            : was_tried ? fmt::format("It found {}'s wiring, and other designs dominate that.", one.name)
                        : fmt::format("It did not find {}'s wiring.", one.name));
    }
    return lines;
}

Table finalists_table(const Json& search) {
    std::vector<const Json*> shown;
    const bool any_ran =
        std::ranges::any_of(search["designs"], [](const Json& design) { return !design["run"].is_null(); });
    for (const Json& design : search["designs"]) {
        if (!any_ran || !design["run"].is_null()) shown.push_back(&design);
    }
    std::ranges::stable_sort(shown, {},
                             [](const Json* design) { return number_at(*design, "score.cost_usd"); });
    Table table{{{"design", "", "cost", "switches", "links", "path", "failed", "DP ms", "PP ms", "mixed ms",
                  "EP ms", "job ms"}}};
    for (const Json* design : shown) {
        std::string remark = (*design)["within_limits"] == true ? "" : "outside the limits";
        if (!(*design)["wired_like"].is_null()) remark = "like " + design->value("wired_like", "");
        std::vector<std::string>& row = table.rows.emplace_back(
            std::vector{design->value("name", ""), remark,
                        dollars_text(number_at(*design, "score.cost_usd").value_or(0))});
        for (const std::string path : {"score.switches", "score.links", "score.apl", "score.fault",
                                       "score.dp_s", "score.pp_s", "score.mixed_s", "score.ep_s", "job_s"}) {
            const std::optional<double> value = number_at(*design, path);
            row.push_back(cells::figure(value && path.ends_with("_s") ? *value * 1000 : value));
        }
    }
    return table;
}

}  // namespace

Json search_document(const std::string& name, const DesignSearchPlan& plan,
                     const DesignSearchResult& result) {
    constexpr std::size_t most_others = 2000;
    const std::span<const FabricDesign> all = result.designs;
    const std::span<const FabricDesign> known =
        all.first(static_cast<std::size_t>(std::ranges::count_if(all, &FabricDesign::is_known)));
    Json designs = Json::array();
    for (const FabricDesign& design : known) designs.push_back(design_json(design, known));
    for (const std::size_t index : result.front) designs.push_back(design_json(all[index], known));
    Json others = Json::array();
    for (std::size_t index = known.size(); index < all.size(); index += 1 + all.size() / most_others) {
        if (!all[index].is_scored()) continue;
        others.emplace_back(all[index].costs).push_back(traffic_time_of(all[index].score));
    }
    return {{"format", experiment_format},
            {"name", name},
            {"gpus", plan.space.params.hosts},
            {"limits",
             {{"radix", plan.space.radix},
              {"ports", plan.space.ports},
              {"nic_gbps", plan.space.nic_rate.gbps()},
              {"cost_usd", if_known(std::isfinite(plan.most_usd), plan.most_usd)}}},
            {"seed", plan.seed},
            {"objectives", design_objectives},
            {"scored", all.size() - known.size()},
            {"generations", result.generations},
            {"front", result.front.size()},
            {"verdicts", conclusions_of(result, known)},
            {"designs", designs},
            {"sample", others},
            {"host", {{"scored", result.scored_now}, {"scoring_cpu_s", result.scoring_cpu_s}}}};
}

std::string search_csv(const Json& search) {
    std::vector<std::string> paths{"name",           "known",       "within_limits",    "wired_like",
                                   "score.switches", "score.links", "score.hosts_relay"};
    for (const char* objective : design_objectives) paths.push_back(std::string{"score."} + objective);
    paths.insert(paths.end(), {"job_s", "run.outcome", "file"});
    std::vector<std::string> cells;
    for (const std::string& path : paths) cells.push_back(split(path, '.').back());
    std::string text = join(cells, ",") + '\n';
    for (const Json& design : search["designs"]) {
        std::ranges::transform(paths, cells.begin(), [&](const std::string& path) {
            const Json* value = find_path(design, path);
            return csv_cell(value != nullptr ? *value : Json{});
        });
        text += join(cells, ",") + '\n';
    }
    return text;
}

std::string search_text(const Json& search) {
    constexpr std::size_t most_rows = 60;
    Table table = finalists_table(search);
    table.rows.resize(std::min(table.rows.size(), most_rows));
    return fmt::format(
        "{}: {} of {} GPUs scored, {} on the front\n\n{}\n{}\nCosts are estimates. The topologies are in "
        "designs/, beside the table.\n",
        search.value("name", ""), counted(search["scored"], "design"), search.value("gpus", 0),
        search.value("front", 0), table.text(2), join(search["verdicts"], "\n"));
}

std::string search_page(const Json& search) {
    Json data = search;
    for (const char* key : {"host", "folder", "completed"}) data.erase(key);
    data["table"] = finalists_table(search).rows;
    for (Json& design : data["designs"])
        design["run"] = design["run"].is_null() ? Json{} : Json(design["run"]["result"]);
    return build_page("search.js", data);
}

}  // namespace pcclab
