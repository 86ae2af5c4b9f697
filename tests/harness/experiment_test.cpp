#include <gmock/gmock.h>

#include <set>

#include "experiment/sweep/variation.hpp"
#include "experiment/tune/scoring.hpp"
#include "observe/metrics/run_metrics.hpp"
#include "support/simulation.hpp"

namespace pcclab::test {
namespace {

using testing::ElementsAre;

Dimension dimension(const std::string& text) {
    static const Scenario scenario =
        scenario_from(star(3, "kind = 'incast'\nsize = '1MB'"), {"firmware.source=dcqcn"});
    return {Variation::parse(text), &scenario};
}

TEST(Variations, GiveTheValuesThatPeopleMean) {
    EXPECT_THAT(dimension(" nic.cores = 1, 2 ,8").values(), ElementsAre("1", "2", "8"));
    EXPECT_THAT(dimension("seed=3..5").values(), ElementsAre("3", "4", "5"));
    EXPECT_THAT(dimension("switch.ecn.pmax=0..1:3").values(), ElementsAre("0", "0.5", "1"));
    EXPECT_THAT(dimension("switch.ecn.pmax=0.1..0.3:3").values(), ElementsAre("0.1", "0.2", "0.3"));
    EXPECT_THAT(dimension("job.0.size=1MiB..8MiB:4:log").values(),
                ElementsAre("1MiB", "2MiB", "4MiB", "8MiB"));
    EXPECT_THAT(dimension("firmware.params.rpg_time_reset=1us..0.1ms:4:log").values(),
                ElementsAre("1us", "5us", "22us", "100us"));
    EXPECT_THAT(dimension("firmware.params.rpg_gd").values(), ElementsAre("10", "11"));
    EXPECT_THAT(dimension("job.0.ranks=[0, 1],[1, 2]").values(), ElementsAre("[0, 1]", "[1, 2]"));
    EXPECT_THAT(dimension("name=\"a,b\",it's,c").values(), ElementsAre("\"a,b\"", "it's", "c"));
    EXPECT_THAT(dimension(R"(name="a\",b","c\\",'d\',e)").values(),
                ElementsAre(R"("a\",b")", R"("c\\")", R"('d\')", "e"));
    EXPECT_THAT(dimension("topology.file=../a.txt").values(), ElementsAre("../a.txt"));
}

TEST(Variations, PlaceAValueWhereTheyFindItAgain) {
    EXPECT_EQ(dimension("switch.ecn.kmin=10KB..1MB").value_at(0.5), "100KB");
    EXPECT_EQ(dimension("switch.ecn.kmin=100KB..300KB").value_at(0.5), "200KB");
    EXPECT_EQ(dimension("firmware.params.rpg_max_rate").value_at(0.4), "0");
    for (const char* text : {"firmware.params.rpg_max_rate", "firmware.params.rpg_byte_reset",
                             "nic.cores=1..9", "nic.clock=1GHz..2GHz", "switch.routing=ecmp,spray"}) {
        const Dimension one = dimension(text);
        for (int step = 0; step <= 50; ++step) {
            const std::string value = one.value_at(step / 50.0);
            EXPECT_EQ(one.value_at(one.position_of(value)), value) << text;
        }
    }
}

/// Returns the costs of the first 200 points that the search tries.
std::vector<Costs> tried(const SearchPlan& plan, const std::function<Costs(const Point&)>& cost) {
    std::vector<Costs> all;
    search(plan, [&](const std::vector<Point>& points) {
        BatchCosts verdicts;
        EXPECT_GT(points.size(), plan.batch_size() / 2) << "a generation comes as one batch";
        for (const Point& point : points) verdicts.costs.push_back(all.emplace_back(cost(point)));
        return all.size() < 200 ? verdicts : BatchCosts{};
    });
    return all;
}

TEST(Search, ComesFarNearerToTheBottomOfABowlThanChanceDoes) {
    const auto bowl = [](const Point& point) {
        Costs cost{0};
        for (const double x : point) cost[0] += (x - 0.7) * (x - 0.7);
        return cost;
    };
    double searched = 0;
    double by_chance = 0;
    for (std::uint32_t seed = 1; seed <= 5; ++seed) {
        const SearchPlan plan{.start = Point(6, 0.2), .seed = seed};
        EXPECT_EQ(tried(plan, bowl), tried(plan, bowl));
        searched += std::ranges::min(tried(plan, bowl))[0];
        by_chance += std::ranges::min(tried({SearchPlan::Method::random, plan.start, 1, 0, seed}, bowl))[0];
    }
    EXPECT_LT(searched, by_chance / 10);
}

TEST(Search, SpreadsAlongAKnownFront) {
    // The front is where the second coordinate is 0, and there the costs add up to 1.
    const std::vector<Costs> costs = tried({SearchPlan::Method::nsga2, {0.5, 0.9}, 2}, [](const Point& p) {
        return Costs{p[0] + p[1], 1 - p[0] + p[1]};
    });
    std::set<int> fifths;
    for (const std::size_t index : pareto_front(costs)) {
        if (costs[index][0] + costs[index][1] < 1.1)
            fifths.insert(std::min(4, static_cast<int>(5 * costs[index][0])));
    }
    EXPECT_EQ(fifths.size(), 5);
}

TEST(Scores, DoNotRewardLeavingTheSlowFlowsUnfinished) {
    const auto trial = [](int finished, double p99) {
        ExperimentRun made{{}, {}};
        made.outcome = RunOutcome::done;
        made.summary = {{"ending", "duration"},
                        {"expect", Json::array()},
                        {"flows", {{"finished", finished}, {"fct_us", {{"p99", p99}}}}}};
        return std::vector{made};
    };
    const Scorer scorer{{{"flows.fct_us.p99"}}, {.own = 1}, trial(100, 500)};
    const auto cost = [&](int finished, double p99) {
        return scorer.costs(scorer.score(trial(finished, p99)));
    };
    EXPECT_LT(cost(100, 400), cost(100, 500));
    EXPECT_LT(cost(100, 1e300), cost(50, 10));
    EXPECT_LT(cost(50, 10), cost(5, 1));
    EXPECT_LT(cost(5, 1), scorer.costs({}));
}

TEST(Metrics, StayBoundedWhilePortsComeAndGo) {
    LiveMetrics live{"run", Time{}};
    std::set<Labels> seen;
    for (int port = 0; port < 500; ++port) {
        const std::string name = std::to_string(port);
        for (const PrometheusMetric& metric :
             live.update({{1us}, {{"queues", "", "", {{name, {1}}, {name, {2}}}}}}, 0)) {
            if (metric.name != "pcclab_queue_bytes") continue;
            for (const PrometheusMetric::Sample& sample : metric.samples)
                EXPECT_TRUE(seen.insert(sample.labels).second);
        }
    }
    EXPECT_EQ(seen.size(), most_series_of_a_metric);
}

TEST(Series, KeepABriefPeakOfALongRunAmongBusierPorts) {
    // Seven ports have a standing queue, and an eighth has one for a thousandth of the run.
    std::string flows = "kind = 'flows'\nlist = [";
    for (int host = 0; host < 7; ++host)
        flows += "{ src = " + std::to_string(host) + ", dst = " + std::to_string(host + 7) +
                 " }, { src = " + std::to_string(host + 7) + ", dst = " + std::to_string((host + 1) % 7 + 7) +
                 " },";
    for (int host = 14; host < 22; ++host)
        flows += "{ src = " + std::to_string(host) + ", dst = 22, size = '40KB', start = '7ms' },";
    const Simulation run{star(23, flows + ']'),
                         {"duration=20ms", "topology.link_rate=25Gbps", "firmware.source=line-rate",
                          "switch.pfc_threshold=50KB"}};
    ASSERT_LE(run.record.series.times.size(), 1000);
    const Panel& queues = *std::ranges::find(run.record.series.panels, "queues", &Panel::id);
    EXPECT_THAT(queues.lines.back().name, testing::HasSubstr("to host 22"));
    EXPECT_FLOAT_EQ(std::ranges::max(queues.lines.back().values) * 1000, run["queue_bytes.max_any"]);
}

TEST(Series, MapEachDirectionOfEachLink) {
    const Simulation run{star(3, "kind = 'incast'"),
                         {"duration=3ms", "firmware.source=line-rate", "switch.pfc_threshold=100KB"}};
    const std::vector<LinkMap::Frame>& frames = run.record.series.links.frames;
    ASSERT_THAT(frames.size(), testing::AllOf(testing::Ge(32), testing::Le(65)));
    EXPECT_EQ(frames.back().end, 3ms);
    // Two senders share the third host's link, and each is paused for the other half of the time.
    const auto half = testing::AllOf(testing::Ge(45), testing::Le(56));
    EXPECT_THAT(frames[10].load, ElementsAre(half, 1, half, 1, 1, 100));
    EXPECT_THAT(frames[10].paused, ElementsAre(half, 0, half, 0, 0, 0));
}

}  // namespace
}  // namespace pcclab::test
