// The commands that make many runs, on the hybrid back end.
#include "support/program_fixture.hpp"

namespace pcclab::test {
namespace {

using testing::HasSubstr;

/// One long flow that DCQCN holds to a rate, so that the time is known and nearly all of it is skipped.
class OnTheHybridBackend : public WithIncast {
protected:
    OnTheHybridBackend() {
        here.write("long.toml", "backend = 'hybrid'\n" + star(2, "kind = 'incast'\nsize = '50MB'") + R"(
            [firmware]
            source = "dcqcn"
            params = { rpg_max_rate = "50Gbps" })");
    }
};

TEST_F(OnTheHybridBackend, ASweepAComparisonAndTheGateTellFirmwareApart) {
    const Json sweep = json("sweep long.toml --vary firmware.params.rpg_max_rate=50Gbps,100Gbps")["runs"];
    EXPECT_NEAR(sweep[0]["summary"].value("sim_time_s", 0.0) / sweep[1]["summary"].value("sim_time_s", 0.0),
                2, 0.05);
    EXPECT_LT(sweep[0]["summary"]["hybrid"]["packet_share"], 0.2);
    EXPECT_THAT(here.pcclab({"compare", "long.toml", "--firmware", "dcqcn", "--firmware", "line-rate"}).out,
                HasSubstr("went as packets"));
    json("compare long.toml --baseline line-rate --firmware dcqcn --seeds 3 --fail-if-worse", 1);
    EXPECT_THAT(
        here.shell("$PCCLAB compare long.toml --baseline dcqcn --firmware dcqcn --seeds 2 --fail-if-worse")
            .out,
        HasSubstr("cannot show a firmware fault"));
}

TEST_F(OnTheHybridBackend, ATuningChecksItsWinnerOnPacketsIfThatIsAffordable) {
    const std::string tune =
        "tune long.toml --minimize sim_time_s --vary firmware.params.rpg_max_rate=50Gbps,200Gbps,400Gbps "
        "--budget 6 "
        "--check-seeds 0 --out t";
    const Json tuning = json(tune);
    ASSERT_EQ(tuning["packets"].size(), 2);
    EXPECT_EQ(
        read_json(here.path("t") / tuning["packets"][1].value("result", "") / "summary.json")["backend"],
        "packet");
    EXPECT_NEAR(tuning["packets"][1]["values"][0].get<double>() / tuning["best"]["values"][0].get<double>(),
                1, 0.02);
    EXPECT_THAT(here.shell("$PCCLAB " + tune).out, HasSubstr("On packets it holds"));
    EXPECT_THAT(here.shell("$PCCLAB " + tune + " --packet-minutes 0").out,
                HasSubstr("not checked on packets, which needs --packet-minutes 1."));
}

TEST_F(OnTheHybridBackend, ToolsThatNeedEveryPacketAreRefused) {
    for (const std::string tool : {"--record", "--pcap host:0"})
        EXPECT_THAT(refusal("run long.toml " + tool), HasSubstr("--backend")) << tool;
}

}  // namespace
}  // namespace pcclab::test
