// The tables of metrics and of back ends, held against real summaries and against the manual.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "backend/backend.hpp"
#include "results/metric_table.hpp"
#include "results/summary.hpp"
#include "support/simulation.hpp"
#include "support/text.hpp"
#include "support/workspace.hpp"

namespace pcclab::test {
namespace {

const std::string three_kinds_of_job = star(8, R"(kind = 'incast'
size = '100KB'
[[job]]
kind = 'allreduce'
size = '64KiB'
[[job]]
kind = 'training'
model = 'gpt3-13b'
tp = 2
pp = 2
[[firmware.override]]
hosts = [0, 1]
source = 'dcqcn')");

std::string whole_manual() {
    std::string text;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator{source_path("docs")}) {
        if (entry.path().extension() == ".md") text += read_text(entry.path());
    }
    return text;
}

TEST(TheTableOfMetrics, HasARowForEachFigureOfEachBackEnd) {
    for (const Backend& backend : backends()) {
        const Json flat =
            blank_summary(scenario_from(three_kinds_of_job, {"backend=" + std::string{backend.name}}))
                .flatten();
        for (const auto& item : flat.items()) {
            const std::string path = join(split(item.key().substr(1), '/'), ".");
            const bool is_about_the_run = path == "format" || path == "message" ||
                                          path == "queue_bytes.port" || path == "firmware.counters" ||
                                          path == "firmware.groups" || path.starts_with("firmware.rollout") ||
                                          path.starts_with("host.") || path.starts_with("expect") ||
                                          path.starts_with("findings");
            if (item.value().is_string() || is_about_the_run) continue;
            EXPECT_NE(find_metric(path), nullptr) << backend.name << ": " << path;
        }
    }
}

TEST(TheTableOfMetrics, IsInTheManual) {
    const std::string manual = whole_manual();
    for (const SummaryMetric& metric : summary_metrics()) {
        std::vector<std::string> keys = split(metric.path, '.');
        std::erase(keys, "*");
        EXPECT_THAT(manual, testing::ContainsRegex("[`.]" + keys.back() + "[`.[]")) << metric.path;
        EXPECT_EQ(find_metric(metric.path), &metric) << "an earlier row hides " << metric.path;
    }
}

TEST(TheTableOfMetrics, KnowsWhichWayIsBetterWhateverANameContains) {
    EXPECT_EQ(find_metric("jobs.2.flows.goodput_gbps")->better, Better::higher);
    EXPECT_EQ(find_metric("firmware.groups.1.flows.unfinished")->better, Better::lower);
    EXPECT_EQ(find_metric("jobs.0.latency_us.tp.p99")->better, Better::lower);
    EXPECT_EQ(find_metric("firmware.counters.gbps_dropped")->better, Better::neither);
    EXPECT_EQ(find_metric("flows.fct_us"), nullptr);
}

TEST(TheTableOfMetrics, SaysHowTheJobsFiguresMergeIntoTheRuns) {
    const Simulation run{"duration = '100us'\n" + star(4, R"(kind = 'incast'
size = '100KB'
[[job]]
kind = 'permutation'
size = '1GB')")};
    int merged = 0;
    for (const SummaryMetric& metric : summary_metrics()) {
        if (!metric.path.starts_with("flows.") || metric.merge == Merge::recompute) continue;
        const double first = run["jobs.0." + std::string{metric.path}];
        const double second = run["jobs.1." + std::string{metric.path}];
        EXPECT_EQ(run[metric.path], metric.merge == Merge::sum ? first + second : std::max(first, second))
            << metric.path;
        ++merged;
    }
    EXPECT_GT(merged, 0);
}

TEST(TheTableOfBackEnds, RefusesJustTheFaultsThatOneDoesNotList) {
    const auto with_fault = [](const std::string& backend, const std::string& fault) {
        return complaint([&] {
            scenario_from(star(3, "kind = 'incast'\nsize = '1MB'\n[[fault]]\n" + fault),
                          {"backend=" + backend});
        });
    };
    const std::string slow = "kind = 'link-slow'\nrate = 0.5";
    const std::string lossy = "kind = 'link-loss'\nrate = 0.01";
    EXPECT_EQ(with_fault("packet", lossy), "no error");
    EXPECT_EQ(with_fault("flow", slow), "no error");
    EXPECT_THAT(with_fault("flow", lossy), testing::HasSubstr("needs packets"));
    EXPECT_THAT(with_fault("verbs", slow), testing::HasSubstr("real network"));
}

}  // namespace
}  // namespace pcclab::test
