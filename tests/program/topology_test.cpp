#include "support/browser.hpp"
#include "support/program_fixture.hpp"

namespace pcclab::test {
namespace {

using testing::HasSubstr;

class TopologyCommands : public WithIncast {
protected:
    TopologyCommands() {
        here.write("cube.toml", "[topology]\nkind = 'zcube'\nn = 4\n");
        here.write("tree.toml",
                   "[topology]\nkind = 'rail-optimized'\nhosts = 16\ngpus_per_server = 2\nradix = 8\n");
    }
};

TEST_F(TopologyCommands, ShowAScenarioOrItsExportAlike) {
    Json shown = json("topology show cube.toml --draw cube.svg");
    // Each GPU shares a switch with 6 of the 15 others.
    EXPECT_EQ(Json({shown["gpus"], shown["switches"], shown["links"], shown["diameter"], shown["apl"]}),
              Json({16, 8, 48, 3, (6 * 2 + 9 * 3) / 15.0}));
    EXPECT_EQ(here.shell(R"x(xmllint --xpath 'count(//*[local-name() = "rect"])' cube.svg)x").out, "24\n");
    for (const std::string format : {"simai", "hpcc"}) {
        json("topology export cube.toml -o cube.txt --format " + format);
        EXPECT_EQ(json("topology show cube.txt"), shown) << format;
    }
    EXPECT_EQ(
        here.shell(R"("$PCCLAB" topology export tree.toml -o t.dot >&2 && dot -Tplain t.dot | grep -c ^edge)")
            .out,
        "32\n");
    EXPECT_EQ(json("topology show tree.toml --set topology.hosts_per_leaf=6 --set topology.hosts=24")
                  ["oversubscription"],
              3);

    here.shell(R"("$PCCLAB" topology prices | sed 's/^"1.6Tbps" = 3000/"1.6Tbps" = 2000/' >mine.toml)");
    EXPECT_EQ(json("topology show cube.toml --prices mine.toml")["cost_usd"],
              shown["cost_usd"].get<double>() - 8 * 1000);
    EXPECT_THAT(here.pcclab({"topology", "show", "cube.toml"}).out, HasSubstr("The prices are estimates"));
    EXPECT_THAT(refusal("topology export cube.toml -o cube.toml"), HasSubstr("this is the input"));
}

TEST_F(TopologyCommands, GiveAnIntervalForABoundThatWouldTakeTooLong) {
    const std::string large = "topology bounds cube.toml --set topology.n=40 --seconds 1e-9";
    const Json bounds = json(large);
    EXPECT_GT(bounds["allreduce_gbps"]["lower"], 0);
    EXPECT_GE(bounds["packing"]["ceiling_gbps"], 400.0 * 1600 / 2 / 1599);
    EXPECT_THAT(bounds["notes"][0].get<std::string>(),
                HasSubstr("would take too long to find: it lies between"));
}

TEST_F(TopologyCommands, PackTreesThatBeatARingAndComeNearTheirBound) {
    const std::string file = source_path("traces/topology/complete8.toml");
    const double lower = json("topology bounds " + file)["allreduce_gbps"]["lower"];
    EXPECT_NEAR(lower, 100.0 * 8 / 2, 1e-3);
    const auto gbps = [&](const std::string& options) {
        return 8 * json("run " + file + options)["jobs"][0]["algbw_GBps"].get<double>();
    };
    for (const char* backend : {" --backend packet", " --backend flow"})
        EXPECT_THAT(gbps(backend), testing::AllOf(testing::Gt(0.9 * lower), testing::Lt(lower)));
    EXPECT_LT(gbps(" --set job.0.algorithm=ring"), 100.0 * 8 / 14);
}

TEST_F(TopologyCommands, ScoreTrafficAsTheFlowBackEndTimesIt) {
    // This fabric has one path between any two GPUs, so that the hashes do not matter.
    here.write("thin.toml",
               "backend = 'flow'\ntopology = { kind = 'rail-optimized', hosts = 32, gpus_per_server = 2, "
               "hosts_per_leaf = 4, spines = 1, radix = 8 }\n"
               "job = { kind = 'alltoall', size = '1GB' }");
    const double headers = 1 + (82 + 86 / 4.0) / 4096;
    EXPECT_NEAR(json("topology score thin.toml")["scores"][0]["ep_s"].get<double>() * headers /
                    json("run thin.toml")["jobs"][0]["time_s"].get<double>(),
                1, 0.01);
}

TEST_F(TopologyCommands, SearchWithinLimitsResumeAndShowTheFront) {
    const std::string search =
        "topology search tree.toml --population 16 --finalists 3 --max-cost 140000 --out ";
    json(search + "resumed --budget 40 -j 1");
    const Json resumed = json(search + "resumed --budget 150");
    const Json whole = json(search + "whole --budget 150 -j 3");
    EXPECT_EQ(here.read("resumed/search.csv"), here.read("whole/search.csv"));
    EXPECT_EQ(resumed["host"]["scored"], 110);

    int finalists = 0;
    for (const Json& design : whole["designs"]) {
        if (design["known"] == true) continue;
        const Json shown = json("topology show whole/" + design.value("file", ""));
        EXPECT_EQ(shown["cost_usd"], design["score"]["cost_usd"]);
        EXPECT_LE(shown["cost_usd"], 140000);
        for (const Json& line : shown["bill"]) EXPECT_LE(line["gbps"], line["part"] == "nic" ? 400 : 3200);
        if (design["run"].is_null()) continue;
        ++finalists;
        EXPECT_GT(design["job_s"], 0);
        EXPECT_EQ(json("topology show whole/designs/" + design.value("name", "") + ".simai.txt")["links"],
                  shown["links"]);
    }
    EXPECT_EQ(finalists, 3);

    fs::copy(source_path("tests/stored/search-1"), here.path("stored"));
    json("report stored");
    const Browser browser{here};
    for (const char* folder : {"stored", "whole"}) {
        browser.open("file://" + (here.path(folder) / "report.html").string());
        browser.choose("EP time");
        EXPECT_THAT(browser.evaluate("texts('svg text')").get<std::vector<std::string>>(),
                    testing::IsSupersetOf({"zcube", "rail-optimized", "EP time, ms", "the job's time, ms"}));
    }
    EXPECT_EQ(browser.console(), "");
}

TEST_F(TopologyCommands, SearchOnARealSlurmAndRunTheFinalistsOnPackets) {
    here.write("script", R"(set -e
        search=(topology search s.toml --set topology.hosts=8 --set job.0.senders=3 --budget 6 --population 8 --finalists 1 --firmware dcqcn -j 2)
        "$PCCLAB" "${search[@]}" --out local
        "$PCCLAB" "${search[@]}" --out queued --on slurm
        cmp local/search.csv queued/search.csv)");
    const auto output =
        here.shell(R"(timeout -s KILL 400 "$1" bash script)", {source_path("tools/with-slurm")});
    ASSERT_EQ(output.status, 0) << output.out << output.err;
    const Json summary = Json::parse(here.read("queued/search.json"))["designs"][0]["run"]["summary"];
    EXPECT_EQ(Json({summary["backend"], summary["firmware"]["name"]}), Json({"packet", "dcqcn"}));
}

TEST_F(TopologyCommands, RefuseLimitsThatNothingMeets) {
    EXPECT_THAT(refusal("topology search tree.toml --max-cost 1000"),
                testing::ContainsRegex("--max-cost.*write [0-9]+ or more"));
    EXPECT_THAT(refusal("topology search tree.toml --radix 2 --ports 1 --set topology.gpus_per_server=1"),
                testing::ContainsRegex("--radix.*write [0-9]+ or more"));
    EXPECT_THAT(refusal("topology search s.toml --set job.0.sise=1"), HasSubstr("did you mean 'size'"));
    here.write("apart.txt", "4 0 2\n\n0 1 1Gbps 1us 0\n2 3 1Gbps 1us 0\n");
    for (const std::string command : {"show", "export", "bounds", "search"})
        EXPECT_THAT(refusal("topology " + command + " apart.txt"), HasSubstr("not connected"));
}

}  // namespace
}  // namespace pcclab::test
