#include <fmt/core.h>

#include <algorithm>

#include "cli/batch.hpp"
#include "cli/compare/compare_options.hpp"
#include "cli/console.hpp"
#include "experiment/compare/ranking.hpp"
#include "results/report.hpp"
#include "results/staged_folder.hpp"
#include "results/summary.hpp"
#include "results/tables.hpp"
#include "support/text.hpp"
#include "system/process.hpp"

namespace pcclab {
namespace {

constexpr int default_suite_seeds = 3;

/// Every case under every firmware, case by case, on this seed or else their own.
std::vector<Scenario> load_suite(const CompareOptions& options, const SuiteFiles& files,
                                 std::optional<std::uint64_t> seed, std::vector<std::string>& labels) {
    std::vector<Scenario> scenarios;
    for (const SuiteCase& suite_case : suite_cases()) {
        ScenarioRequest request = options.request;
        request.file = files.of(suite_case);
        if (seed) request.seed = std::to_string(*seed & INT64_MAX);
        auto loaded =
            load_for_each(request, options.firmware.empty() ? builtin_firmware_names() : options.firmware);
        std::ranges::move(loaded.first, std::back_inserter(scenarios));
        labels = loaded.second;
    }
    return scenarios;
}

}  // namespace

int compare_on_suite(const CompareOptions& options) {
    if (!options.inputs.empty() || !options.request.workload.empty() || options.fail_if_worse ||
        options.robust || !options.junit.empty() || !options.metrics.empty()) {
        throw InputError(
            {"--suite"}, "the suite's ranking has its own scenarios and figures, and gives no verdict",
            "write `pcclab compare --suite --firmware A --firmware B`, or add --baseline for verdicts");
    }
    compile_each_firmware_once();
    const SuiteFiles files;
    std::vector<std::string> labels;
    const std::vector<Scenario> first = load_suite(options, files, std::nullopt, labels);
    StagedFolder::check(options.out);
    say_remarks(first);

    // The first seed's runs are kept whole, for their plots.
    StagedFolder folder{options.out, "suite"};
    const auto case_of = [&](std::size_t index) { return suite_cases()[index / labels.size()].name; };
    const auto place = [&](std::size_t index) {
        return fs::path{case_of(index)} / labels[index % labels.size()];
    };
    run_batch(first, [&](std::size_t index, const RunRecord& record) {
        store_run(first[index], record, folder.path() / place(index));
    });

    Ranking::Summaries summaries(suite_cases().size(), std::vector<std::vector<Json>>(labels.size()));
    std::vector<StoredRun> all;
    const auto add = [&](std::size_t index, std::uint64_t seed, const Json& summary) {
        summaries[index / labels.size()][index % labels.size()].push_back(summary);
        all.push_back(
            {fmt::format("{} on {} with --seed {}", labels[index % labels.size()], case_of(index), seed),
             summary});
    };
    std::vector<StoredRun> stored;
    const std::uint64_t first_seed = first[0].fabric.seed;
    for (std::size_t index = 0; index < first.size(); ++index)
        add(index, first_seed, stored.emplace_back(adopt_run(folder, place(index))).summary);
    const auto seeds = static_cast<std::uint64_t>(options.seeds != 0 ? options.seeds : default_suite_seeds);
    for (std::uint64_t seed = first_seed + 1; seed < first_seed + seeds && !interrupted(); ++seed) {
        const std::vector<Json> more = summarize_batch(load_suite(options, files, seed, labels));
        for (std::size_t index = 0; index < more.size(); ++index) add(index, seed, more[index]);
    }
    if (interrupted()) {
        say("interrupted", "there is no ranking");
        return exit_status::interrupted;
    }

    const Ranking ranking{labels, summaries};
    Digest digest = ranking.digest();
    const Table differences = differences_table(std::span{stored}.first(labels.size()));
    if (!differences.rows.empty())
        digest.parts.push_back({fmt::format("Settings, on {}", case_of(0)), differences});
    Digest page = digest;
    for (std::size_t index = 0; index < stored.size(); index += labels.size()) {
        const std::span<const StoredRun> runs = std::span{stored}.subspan(index, labels.size());
        page.parts.push_back({fmt::format("{}, on seed {}", headline(runs[0]), first_seed),
                              figures_table(runs), 1, fmt::format("{}/report.html", case_of(index))});
        folder.write(page.parts.back().link, report_page(runs));
    }
    const Json document{{"format", result_format},
                        {"seeds", seeds},
                        {"ranking", ranking.json()},
                        {"differences", differences_json(differences)},
                        {"report", folder.final_path("report.html")}};
    folder.write("suite.json", to_text(document));
    folder.write("report.html", page.page());
    folder.commit();

    if (!options.markdown.empty()) write_file(options.markdown, digest.markdown());
    fmt::print("{}", options.json ? to_text(document)
                                  : fmt::format("{}\nReport: {}\n", digest.text(),
                                                printable(document.value("report", ""))));
    return conclude(all);
}

}  // namespace pcclab
