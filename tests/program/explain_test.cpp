// `pcclab explain`, the choice of flows and ports, and the files that go with them.
#include <fmt/core.h>

#include "support/program_fixture.hpp"
#include "support/text.hpp"

namespace pcclab::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Explain : public WithIncast {
protected:
    Json lines_of(const std::string& panel) const {
        for (const Json& one : Json::parse(here.read("r/series.json"))["panels"].get<std::vector<Json>>()) {
            if (one["id"] == panel) return one["lines"];
        }
        return {};
    }

    /// Hosts 0 to 3 pour into host 5 through a wide link, which host 4's flow to host 6 crosses too.
    void run_with_a_victim() const {
        here.write("v.toml", R"(
            firmware.source = "line-rate"
            switch.pfc_threshold = "100KB"
            [topology]
            kind = "graph"
            hosts = 7
            switches = 2
            edges = [[0, 7], [1, 7], [2, 7], [3, 7], [4, 7], [5, 8], [6, 8], [7, 8, "1600Gbps"]]
            [[job]]
            kind = "incast"
            ranks = [0, 1, 2, 3, 5]
            size = "4MB"
            [[job]]
            name = "a, victim"
            kind = "incast"
            ranks = [4, 6]
            size = "4MB")");
        json("run v.toml --out r");
    }
};

TEST_F(Explain, NamesALateRankInTheFindingsAndAfterwards) {
    here.write("late.trace",
               "pcclab-trace 1\ngroup all dp 0 1 2 3\nscript sequential\nallreduce 1MiB\nscript "
               "sequential\ncompute 1ms\n"
               "allreduce 1MiB\nrank 0 0\nrank 0 0\nrank 1 0\nrank 0 0\nend\n");
    EXPECT_THAT(here.pcclab({"run", "--workload", "late.trace", "--out", "r"}).out,
                HasSubstr("1 ms was spent waiting for rank 2"));
    const Json cause = json("explain r")["jobs"][0]["causes"][0];
    EXPECT_EQ(cause["kind"], "late-rank");
    EXPECT_NEAR(cause["time_s"], 1e-3, 1e-9);
}

TEST_F(Explain, BlamesACollapsedIncastOnItsRatesAndCallsNoIdleLinkHot) {
    here.write("slow.c", firmware_source("results->rate /= 25;"));
    const Json summary = json("run s.toml --firmware slow.c --out r");
    EXPECT_EQ(summary["findings"][0]["kind"], "rate-limit");
    EXPECT_EQ(summary["findings"][0]["job"], "incast");
    for (const Json& finding : summary["findings"]) EXPECT_NE(finding["kind"], "hot-link");
}

TEST_F(Explain, TracesAFlowFromItsMarksToTheLineThatCutItsRate) {
    here.write("halve.c", firmware_source(R"(uint32_t* rate = (uint32_t*)context;
        if (*rate == 0) *rate = DOCA_PCC_DEV_MAX_RATE << 4;
        if (doca_pcc_dev_get_ev_attr(event).ev_type == DOCA_PCC_DEV_EVNT_ROCE_CNP && *rate > DOCA_PCC_DEV_MAX_RATE)
            *rate -= *rate / 8;
        results->rate = *rate >> 4;)"));
    const Json summary = json("run s.toml --firmware halve.c --out r");
    std::uint64_t marks = 0;
    std::uint64_t cnps = 0;
    for (int sender = 0; sender < 4; ++sender) {
        const Json flow = json(fmt::format("explain r --flow {}:4", sender))["flow"];
        ASSERT_EQ(flow["marks"].size(), 1);
        EXPECT_EQ(flow["marks"][0]["port"], "switch 5 port 4 (to host 4)");
        EXPECT_EQ(flow["marks"][0]["traffic"][0]["job"], "incast");
        marks += flow["marks"][0]["packets"].get<std::uint64_t>();
        cnps += flow["cnps"]["count"].get<std::uint64_t>();
        const Json& first = flow["changes"].at(0);
        EXPECT_EQ(first["event"], "CNP");
        EXPECT_EQ(first["to_gbps"], 350);
        EXPECT_THAT(first["source"]["file"], testing::EndsWith("halve.c"));
        EXPECT_EQ(first["source"]["line"], 103);
        EXPECT_THAT(here.read("r/flows.csv"),
                    HasSubstr(fmt::format("{},{}:0 5:4\n", flow.value("tag", ""), sender)));
    }
    EXPECT_EQ(marks, summary["packets"]["ecn_marked"]);
    EXPECT_EQ(cnps, summary["packets"]["cnp"]);
    const Json early = json("explain r --flow 0:4 --at 30us")["flow"];
    EXPECT_LT(early["changes"].back()["time_us"], 30);
    EXPECT_EQ(early["path"][1]["busy"], 1);
    EXPECT_THAT(here.pcclab({"explain", "r", "--flow", "tag=" + early.value("tag", "")}).out,
                AllOf(HasSubstr("0→4"), HasSubstr("halve.c:103")));
}

TEST_F(Explain, GivesTheTreeOfPausesFromTheQueueThatBeganThem) {
    run_with_a_victim();
    const Json trees = json("explain r --at 150us")["pauses"]["trees"];
    ASSERT_EQ(trees.size(), 1);
    EXPECT_EQ(trees[0]["port"], "switch 8 port 0 (to host 5)");
    const Json& between = trees[0]["pauses"].at(0);
    EXPECT_EQ(between["port"], "switch 7 port 5 (to switch 8)");
    EXPECT_THAT(between["pauses"].dump(), HasSubstr("host 4 port 0"));
    EXPECT_THAT(here.read("r/pauses.csv"),
                HasSubstr("switch 7 port 5 (to switch 8),switch 8 port 2 (to switch 7),"));
    EXPECT_THAT(here.pcclab({"explain", "r", "--at", "1us"}).out,
                HasSubstr("No port was paused at 1 us. The nearest"));
    const Json explanations = Json::parse(here.read("r/series.json"))["explanations"];
    EXPECT_EQ(explanations["links"][0]["name"], trees[0]["port"]);
    EXPECT_EQ(json("explain r --flow 'job=a, victim'")["flow"]["causes"][0]["kind"], "pause");
}

TEST_F(Explain, RefusesWhatIsNotInTheRunAndGivesTheNearest) {
    json(
        "run s.toml --set job.0.start=1ms --set 'job.1={ kind = \"incast\", name = \"later\", start = "
        "\"2ms\", size = 9000 }' --out r");
    EXPECT_THAT(refusal("explain r --job incats"), HasSubstr("'incast'"));
    EXPECT_THAT(refusal("explain r --flow 2:3"), HasSubstr("2:4"));
    EXPECT_THAT(refusal("explain r --flow 2:9"), HasSubstr("the nearest is 4"));
    EXPECT_THAT(refusal("explain r --flow 2-4"), HasSubstr("SRC:DST"));
    EXPECT_THAT(refusal("explain r --flow tag=0x1"), HasSubstr("no such flow"));
    EXPECT_THAT(refusal("explain r --at 1s"), HasSubstr("the nearest time is its end"));
    EXPECT_THAT(refusal("explain r --at 5"), HasSubstr("--at"));
    EXPECT_THAT(refusal("explain r --job later --flow 0:4 --at 5us"), HasSubstr("1001us"));
    EXPECT_THAT(refusal("explain s.toml"), HasSubstr("not the result of a run"));
}

TEST_F(Explain, NamesTheRunsOfAComparisonWhereverTheyAre) {
    json("run s.toml --out first");
    json("run s.toml --firmware dcqcn --out second");
    json("compare first second --out both");
    EXPECT_THAT(refusal("explain both"), HasSubstr("name the folder of one: first, second"));
    json("report both");
}

TEST_F(Explain, NamesAFaultOnlyForWhatItDid) {
    const auto first_cause = [&](const std::string& options) {
        const Json cause = json("run s.toml --out r " + options)["jobs"][0]["causes"][0];
        return cause.value("kind", "") + ": " + cause.value("text", "");
    };
    EXPECT_THAT(
        first_cause("--set 'fault={ kind = \"pause-storm\", host = 4, at = \"20us\", until = \"200ms\" }'"),
        AllOf(testing::StartsWith("pause"), HasSubstr("storm from host 4")));
    for (const std::string backend : {"packet", "flow"}) {
        EXPECT_THAT(first_cause("--backend " + backend +
                                " --set 'fault={ kind = \"link-slow\", host = 2, rate = 0.02, at = \"5us\", "
                                "until = \"2ms\" }'"),
                    HasSubstr("host 2 port 0 (to switch 5), which a fault had slowed"));
    }
    here.write("slow.c", firmware_source("results->rate /= 20;"));
    here.write("e.toml", star(5, "kind = 'incast'\nuntil = '500us'") +
                             "\n[[firmware.override]]\nhosts = [2]\nsource = 'slow.c'");
    const Json endless = json("run e.toml --out r")["jobs"][0]["causes"][0];
    EXPECT_EQ(endless["kind"], "rate-limit");
    EXPECT_EQ(endless["where"], "host 2 to host 4");
}

TEST_F(Explain, NamesASlowStageAndAJobThatSetOffACollapse) {
    here.write("t.toml", star(4,
                              "kind = 'training'\npp = 4\nmicrobatches = 16\nforward = '100us'\nactivation = "
                              "4096\nslow_ranks = [1]\nslowdown = 3"));
    const Json late = json("run t.toml --out r")["jobs"][0]["causes"][0];
    EXPECT_EQ(late["kind"], "late-rank");
    EXPECT_EQ(late["where"], "rank 1 on host 1");
    here.write("j.toml", star(3,
                              "kind = 'incast'\nranks = [0, 2]\nsize = '20MB'\n[[job]]\nname = 'b'\nkind = "
                              "'incast'\nranks = [1, 2]\nsize = '20MB'"));
    EXPECT_THAT(json("run j.toml --firmware dcqcn --out r")["jobs"][0]["causes"][0]["where"],
                HasSubstr("with the job 'b'"));
}

TEST_F(Explain, ChoosesAmongAllTheFlowsThatMatch) {
    std::string list;
    for (int flow = 0; flow < 200; ++flow)
        list += fmt::format("{{ src = 0, dst = 2, size = '200KB', start = '{}us' }},", 20 * flow);
    here.write("m.toml", star(3, "kind = 'flows'\nlist = [" + list +
                                     "{ src = 1, dst = 2, size = '200KB', start = '3000us' }]"));
    json("run m.toml --out r");
    const Json worst = json("explain r --flow 0:2")["flow"];
    EXPECT_EQ(worst["start_us"], 3000);
    EXPECT_EQ(worst["matches"], 200);
    EXPECT_EQ(json("explain r --flow 0:2 --at 3503us")["flow"]["start_us"], 3500);
}

TEST_F(Explain, SaysSoWhenItsRepeatDiffersFromTheStoredRun) {
    json("run s.toml --out r");
    EXPECT_EQ(json("explain r")["exact"], true);
    const Workspace::Output old = here.pcclab({"explain", source_path("tests/stored/format-1"), "--json"});
    EXPECT_EQ(old.status, 0);
    EXPECT_FALSE(Json::parse(old.out)["jobs"][1]["causes"].empty());
    here.shell("sed -i 's/^size = .*/size = \"3MB\"/' r/scenario.toml");
    EXPECT_THAT(here.pcclab({"explain", "r"}).err, HasSubstr("it is the repeat that is explained"));
}

TEST_F(Explain, WorksOnTheOtherSimulatedBackEndsAndOnARunThatWasCutOff) {
    here.write("slow.c", firmware_source("results->rate /= 8;"));
    const Json hybrid = json("run s.toml --backend hybrid --firmware slow.c --set job.0.size=400MB --out r");
    EXPECT_LT(hybrid["hybrid"]["packet_share"], 0.2);
    const Json cause = json("explain r")["jobs"][0]["causes"][0];
    EXPECT_EQ(cause["kind"], "rate-limit");
    EXPECT_NEAR(cause["time_s"].get<double>() / 0.032, 1, 0.05);
    EXPECT_THAT(refusal("explain r --at 30ms"), HasSubstr("the nearest time on packets"));

    json("run s.toml --backend flow --out r");
    const Json flow = json("explain r --flow 1:4")["flow"];
    EXPECT_NEAR(flow["causes"][0]["time_s"].get<double>() / (3 * 2e6 / 50e9), 1.02, 0.01);
    EXPECT_THAT(refusal("explain r --at 1us"), HasSubstr("--backend packet"));

    json("run s.toml --firmware slow.c --set duration=100us --out r");
    EXPECT_THAT(here.pcclab({"explain", "r"}).out,
                AllOf(HasSubstr("did not finish"), HasSubstr("rate-limit")));
}

TEST_F(Explain, PlotsTheFlowThatMatteredOrThoseThatWereChosen) {
    here.write("slow.c", firmware_source("results->rate /= 8;"));
    here.write("p.toml", star(64, "kind = 'permutation'\nsize = '400KB'") +
                             "\n[[firmware.override]]\nhosts = [57]\nsource = 'slow.c'");
    json("run p.toml --out r");
    EXPECT_THAT(lines_of("flow_rate")[0]["name"], HasSubstr(" 57→"));

    json(
        "run p.toml --set 'plot.flows=[\"40:*\", \"*:3,job=permutation\"]' --set 'plot.ports=switch 64 port "
        "9 (to host 9)' --out r");
    json("run r --out r");
    EXPECT_EQ(lines_of("flow_rate").size(), 2);
    EXPECT_THAT(lines_of("flow_rate").dump(), AllOf(HasSubstr(" 40→"), HasSubstr("→3 ")));
    EXPECT_EQ(lines_of("queues")[0]["name"], "switch 64 port 9 (to host 9)");
    EXPECT_THAT(json("run p.toml --set plot.flows=job=permutation --out r")["findings"].dump(),
                HasSubstr("Of the 64 flows that match"));
    EXPECT_THAT(json("run p.toml --set plot.flows=tag=0x0 --out r")["findings"].dump(),
                HasSubstr("No flow across the network matches"));
    EXPECT_THAT(refusal("run p.toml --set plot.ports=switch:64:99"), HasSubstr("write 0 to 63"));
    EXPECT_THAT(refusal("run p.toml --set plot.flows=1:2,3:4"), HasSubstr("give each flow by itself"));
}

TEST_F(Explain, SumsALongCriticalPathAsItGoes) {
    here.write("t.toml",
               star(5,
                    "kind = 'training'\nforward = '10us'\ngradient = 4096\nmicrobatches = 1\niterations = "
                    "3000\nslow_ranks = [3]\nslowdown = 2"));
    const Json job = json("run t.toml --backend flow --out r")["jobs"][0];
    for (const Json& cause : job["causes"]) {
        // A backward pass takes twice as long as a forward one, and the slow rank takes as long again.
        if (cause["kind"] != "latency") {
            EXPECT_NEAR(cause["time_s"].get<double>() / (3000 * 30e-6), 1, 0.01) << cause;
        }
    }
    EXPECT_EQ(job["causes"].size(), 3);
}

}  // namespace
}  // namespace pcclab::test
