#include <fmt/core.h>

#include <algorithm>

#include "authoring/digest.hpp"
#include "cli/batch.hpp"
#include "cli/compare/compare_options.hpp"
#include "cli/console.hpp"
#include "results/report.hpp"
#include "results/staged_folder.hpp"
#include "results/summary.hpp"
#include "results/tables.hpp"
#include "support/text.hpp"
#include "system/embedded.hpp"
#include "system/process.hpp"

namespace pcclab {
namespace {

/// A scenario of traces/suite/, and the one figure that ranks it.
struct Discipline {
    const char* name;
    const char* metric;
    /// Of the figure times `scale`.
    const char* unit;
    double scale;
    bool higher_is_better;
};

constexpr std::array disciplines{
    Discipline{"incast", "flows.fct_us.mean", "mean FCT, us", 1, false},
    Discipline{"fairness", "flows.jain", "Jain", 1, true},
    Discipline{"alltoall", "jobs.0.busbw_GBps", "bus GB/s", 1, true},
    Discipline{"allreduce", "jobs.0.busbw_GBps", "bus GB/s", 1, true},
    Discipline{"training", "sim_time_s", "us", 1e6, false},
    Discipline{"faults", "flows.goodput_gbps", "Gb/s", 1, true},
};

struct Entrant {
    /// The geometric mean of its figures as shares of the best. A run that did not finish makes it 0.
    double score = 1;
    std::string label;
    std::vector<std::optional<double>> figures;
    double paused_s = 0;
    double deepest_queue = 0;
};

void enter(std::vector<Entrant>& entrants, const Discipline& discipline, const std::vector<StoredRun>& runs) {
    entrants.resize(runs.size());
    std::vector<double> merits;
    for (std::size_t i = 0; i < runs.size(); ++i) {
        const Json& summary = runs[i].summary;
        const std::optional<double> figure =
            summary["completed"] == true ? number_at(summary, discipline.metric) : std::nullopt;
        entrants[i].label = runs[i].label;
        entrants[i].figures.push_back(figure);
        entrants[i].paused_s += number_at(summary, "pfc.paused_s").value_or(0);
        entrants[i].deepest_queue =
            std::max(entrants[i].deepest_queue, number_at(summary, "queue_bytes.mean").value_or(0));
        merits.push_back(figure > 0 ? std::pow(*figure, discipline.higher_is_better ? 1 : -1) : 0);
    }
    for (std::size_t i = 0; i < runs.size(); ++i) {
        entrants[i].score *=
            merits[i] == 0 ? 0 : std::pow(merits[i] / std::ranges::max(merits), 1.0 / disciplines.size());
    }
}

Table ranking_of(const std::vector<Entrant>& entrants, Json& list) {
    Table table{{{"", "firmware", "score"}, {"", "", ""}}};
    for (const Discipline& discipline : disciplines) {
        table.rows[0].emplace_back(discipline.name);
        table.rows[1].emplace_back(discipline.unit);
    }
    table.rows[0].insert(table.rows[0].end(), {"paused", "queue"});
    table.rows[1].insert(table.rows[1].end(), {"ms", "MB"});
    for (const Entrant& entrant : entrants) {
        const auto rank = 1 + std::ranges::count_if(entrants, [&](const Entrant& other) {
                              return other.score > entrant.score;
                          });
        auto& row = table.rows.emplace_back(
            std::vector{std::to_string(rank), entrant.label, fmt::format("{:.3f}", entrant.score)});
        Json entry{{"rank", rank},
                   {"firmware", entrant.label},
                   {"score", entrant.score},
                   {"paused_s", entrant.paused_s},
                   {"queue_bytes", entrant.deepest_queue}};
        for (std::size_t i = 0; i < disciplines.size(); ++i) {
            const std::optional<double> figure = entrant.figures[i];
            const double shown = figure.value_or(0) * disciplines[i].scale;
            row.push_back(figure ? fmt::format("{:.{}f}", shown, shown < 10 ? 3 : (shown < 1000 ? 1 : 0))
                                 : "FAILED");
            entry["figures"][disciplines[i].name] = {{"metric", disciplines[i].metric},
                                                     {"value", figure ? Json(*figure) : Json()}};
        }
        row.insert(row.end(), {fmt::format("{:.1f}", entrant.paused_s * 1e3),
                               fmt::format("{:.2f}", entrant.deepest_queue / 1e6)});
        list.push_back(std::move(entry));
    }
    return table;
}

}  // namespace

int compare_on_suite(const CompareOptions& options) {
    if (!options.inputs.empty() || !options.request.workload.empty() || !options.baseline.empty() ||
        options.seeds != 0 || options.fail_if_worse || options.robust || !options.junit.empty() ||
        !options.metrics.empty()) {
        throw InputError({"--suite"}, "the suite has its own scenarios and figures, and ranks on one seed",
                         "write `pcclab compare --suite --firmware A --firmware B`");
    }
    compile_each_firmware_once();
    const TemporaryFolder kit;
    unpack_embedded("traces/suite/", kit.path());
    std::vector<Scenario> scenarios;
    std::vector<std::string> labels;
    for (const Discipline& discipline : disciplines) {
        ScenarioRequest request = options.request;
        request.file = kit.path() / "traces/suite" / fmt::format("{}.toml", discipline.name);
        auto loaded =
            load_for_each(request, options.firmware.empty() ? builtin_firmware_names() : options.firmware);
        std::ranges::move(loaded.first, std::back_inserter(scenarios));
        labels = loaded.second;
    }
    StagedFolder::check(options.out);
    say_remarks(scenarios);

    StagedFolder folder{options.out, "suite"};
    const auto place = [&](std::size_t index) {
        return fs::path{disciplines[index / labels.size()].name} / labels[index % labels.size()];
    };
    run_batch(scenarios, [&](std::size_t index, const RunRecord& record) {
        store_run(scenarios[index], record, folder.path() / place(index));
    });

    Digest digest{"The suite's ranking"};
    digest.remarks = {
        "The score is the geometric mean of the six figures, each as a share of the best. It leaves out the "
        "last two columns:",
        "the time that ports were paused, in all, and the greatest mean queue of any scenario."};
    std::vector<Entrant> entrants;
    std::vector<StoredRun> all;
    for (const Discipline& discipline : disciplines) {
        std::vector<StoredRun> runs;
        for (const std::string& label : labels) {
            runs.push_back(adopt_run(folder, fs::path{discipline.name} / label));
            all.push_back({fmt::format("{} on {}", label, discipline.name), runs.back().summary});
        }
        enter(entrants, discipline, runs);
        digest.parts.push_back(
            {headline(runs[0]), figures_table(runs), 1, fmt::format("{}/report.html", discipline.name)});
        folder.write(digest.parts.back().link, report_page(runs));
    }
    std::ranges::stable_sort(entrants, std::greater{}, &Entrant::score);
    Json document{
        {"format", result_format}, {"ranking", Json::array()}, {"report", folder.final_path("report.html")}};
    digest.parts.insert(digest.parts.begin(), {"Best first", ranking_of(entrants, document["ranking"]), 2});
    folder.write("suite.json", to_text(document));
    folder.write("report.html", digest.page());
    folder.commit();

    digest.parts.resize(1);
    if (!options.markdown.empty()) write_file(options.markdown, digest.markdown());
    fmt::print("{}", options.json ? to_text(document)
                                  : fmt::format("{}\nReport: {}\n", digest.text(),
                                                printable(document.value("report", ""))));
    return conclude(all);
}

}  // namespace pcclab
