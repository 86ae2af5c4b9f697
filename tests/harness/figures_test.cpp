// The summary's figures where a run's end, or the start of its measuring, falls in the middle of something.
#include <gmock/gmock.h>

#include "support/simulation.hpp"

namespace pcclab::test {
namespace {

TEST(UnfinishedFlows, CountWithTheirAge) {
    const Simulation run{"duration = '500us'\n" + star(3, R"(kind = 'flows'
list = [{ src = 0, dst = 1, size = '1KB' }, { src = 1, dst = 2, size = '1GB', start = '100us' },
        { src = 2, dst = 0 }, { src = 0, dst = 1, size = '1KB', start = '1ms' }]
[expect]
"flows.fct_us.p99" = { max = 100 })")};
    EXPECT_EQ(run["flows.count"], 4);
    EXPECT_EQ(run["flows.finished"], 1);
    EXPECT_EQ(run["flows.unfinished"], 1);
    EXPECT_EQ(run["jobs.0.flows.unfinished"], 1);
    EXPECT_EQ(run["flows.fct_us.max"], 400);
    EXPECT_EQ(run["expect.0.passed"], 0);
    EXPECT_THAT(run.findings("unfinished"), testing::HasSubstr("cut off 1 flow"));
}

constexpr double most_gbps = 400.0 * 4096 / 4178;

TEST(Goodput, StaysWithinTheLinkWhenAHoleIsFilled) {
    for (const char* recovery : {"go-back-n", "selective"}) {
        for (int from_us = 100; from_us < 1000; from_us += 200) {
            const Simulation run{
                R"(duration = '1ms'
[topology]
kind = 'leaf-spine'
hosts = 16
[switch]
routing = 'spray'
[[job]]
kind = 'incast'
ranks = [0, 15]
[[fault]]
kind = 'link-loss'
host = 0
rate = 0.005
until = '100us')",
                {std::string{"nic.recovery="} + recovery, "measure_from=" + std::to_string(from_us) + "us"}};
            EXPECT_GT(run["packets.dropped"], 0);
            EXPECT_LE(run["flows.goodput_gbps"], most_gbps + 0.5) << recovery << ' ' << from_us;
        }
    }
}

TEST(Goodput, StaysWithinTheLinkWhenAStoppedFlowLeavesAQueue) {
    const Simulation run{"measure_from = '290us'\nduration = '2ms'\n" +
                             star(5,
                                  "kind = 'incast'\nranks = [0, 1, 2]\nuntil = '300us'\n[[job]]\nkind = "
                                  "'incast'\nranks = [3, 4]"),
                         {"firmware.source=line-rate"}};
    EXPECT_NEAR(run["jobs.0.flows.mean_gbps"], most_gbps / 2, 5);
}

}  // namespace
}  // namespace pcclab::test
