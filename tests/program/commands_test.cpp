// The real program, under SystemC, as a user runs it.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "results/json.hpp"
#include "support/simulation.hpp"
#include "support/workspace.hpp"

namespace pcclab::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

const std::string incast = star(5, "kind = 'incast'\nsize = '2MB'");

class Program : public testing::Test {
protected:
    Program() { here.write("s.toml", incast); }

    Json json_of(std::vector<std::string> arguments, int status = 0) const {
        arguments.emplace_back("--json");
        const Workspace::Output output = here.pcclab(arguments);
        EXPECT_EQ(output.status, status) << output.err;
        Json json = Json::parse(output.out);
        if (json.is_object()) json.erase("host");
        return json;
    }

    Workspace here;
};

TEST_F(Program, GivesTheSameResultUnderSystemCAsInAPlainLoop) {
    const Json summary = json_of({"run", "s.toml", "--set", "name=test"});
    EXPECT_THAT(Simulation{incast}.fingerprint(), testing::StartsWith(to_text(summary)));
    for (const char* key :
         {"format", "backend", "completed", "sim_time_s", "jobs.0.time_s", "flows.slowdown.p50",
          "flows.goodput_gbps", "flows.jain", "queue_bytes.p99", "queue_bytes.max_any", "pfc.paused_s",
          "packets.retransmitted", "firmware.sha256", "firmware.events_dropped", "firmware.counters.cnps"}) {
        EXPECT_NE(find_path(summary, key), nullptr) << key;
    }
}

TEST_F(Program, RepeatsARunFromItsResultAloneWhereverThatIsMoved) {
    here.write("in/mine.c", firmware_source("results->rate = DOCA_PCC_DEV_MAX_RATE / 3;"));
    here.write("in/sizes.txt", "0 0\n90000 100\n");
    here.write("in/s.toml", star(6, "kind = 'poisson'\ncdf = 'sizes.txt'\nload = 0.2\nuntil = '50us'") + R"(
        [[job]]
        name = 'a "quoted" name'
        kind = "flows"
        list = [{ src = 0, dst = 1, size = 77777 }, { src = 1, dst = 2, until = "20us" }]
        [[switch.override]]
        tier = 1
        headroom = "200KB"
        [[firmware.override]]
        hosts = ["0-1"]
        source = "mine.c"
        [[firmware.override]]
        hosts = [2]
        params = { beta = 0.9 }
        [[fault]]
        kind = "firmware-restart"
        at = "30us"
        host = 3
        source = "dcqcn-tuned"
        [expect]
        flows.jain = { min = 0.1 })");
    const Json first = json_of({"run", "in/s.toml", "--out", "first", "--seed", "7"});
    ASSERT_EQ(here.shell("rm -r in && mv first moved").status, 0);
    EXPECT_EQ(json_of({"run", "moved/scenario.toml", "--out", "second"}), first);
    for (const std::string file : {"scenario.toml", "flows.csv", "series.json", "report.html"}) {
        EXPECT_TRUE(here.read("moved/" + file) == here.read("second/" + file)) << file;
    }
}

TEST_F(Program, OpensAndRunsWhatEachStoredFormatHolds) {
    fs::copy(source_path("tests/stored/format-1"), here.path("old"), fs::copy_options::recursive);
    EXPECT_EQ(here.pcclab({"report", "old"}).status, 0);
    const Json again = json_of({"run", "old", "--out", "new"});
    Json stored = read_json(here.path("old/summary.json"));
    stored.erase("host");
    stored["findings"] = Json::array({stored["findings"][0]});
    EXPECT_EQ(again["firmware"]["sha256"], stored["firmware"]["sha256"]);
    EXPECT_EQ(again["flows"]["finished"], stored["flows"]["finished"]);
    const Json keys = stored.flatten();
    for (const auto& item : keys.items()) {
        EXPECT_TRUE(again.contains(Json::json_pointer{item.key()})) << item.key();
    }
    EXPECT_EQ(here.pcclab({"compare", "old", "new"}).status, 0);

    here.write("old/summary.json", R"({"format": 2})");
    EXPECT_THAT(here.pcclab({"report", "old"}).err, HasSubstr("use a newer pcclab"));
}

TEST_F(Program, EndsWithTheStatusOfWhatHappened) {
    const auto run = [&](const std::string& option, const std::string& value) {
        return here.pcclab({"run", "s.toml", option, value});
    };
    const auto failed = run("--set", "expect.flows.jain.min=2");
    EXPECT_EQ(failed.status, 1);
    EXPECT_THAT(failed.err, HasSubstr("expected flows.jain to be at least 2"));
    EXPECT_EQ(
        here.pcclab({"run", "s.toml", "--set", "measure_from=1s", "--set", "expect.pfc.pauses.max=5"}).status,
        1)
        << "null fails";
    EXPECT_EQ(run("--set", "nic.cores=none").status, 2);
    EXPECT_EQ(run("--no-such", "option").status, 2);

    const auto faulted = here.pcclab({"run", "s.toml", "--set", "noise=false", "--firmware",
                                      here.write("loop.c", firmware_source("for (;;) {}"))});
    EXPECT_EQ(faulted.status, 3);
    EXPECT_THAT(faulted.err, AllOf(HasSubstr("loop.c:100"), HasSubstr("TX event"), HasSubstr("on host 0")));
    EXPECT_EQ(run("--firmware", here.write("init.c", firmware_source("", "", "for (;;) {}"))).status, 3);
    EXPECT_EQ(run("--firmware", here.write("stop.c", firmware_source("results->rate = 0;"))).status, 4);
    EXPECT_EQ(json_of({"run", "missing.toml"}, 2)["status"], 2);
}

TEST_F(Program, KeepsWhatWasRecordedWhenInterrupted) {
    const auto output = here.shell(
        R"(timeout --preserve-status -s INT 2 "$PCCLAB" run s.toml --set job.0.size=1000GB --out r)");
    EXPECT_EQ(output.status, 130) << output.err;
    const Json summary = read_json(here.path("r/summary.json"));
    EXPECT_EQ(summary["completed"], false);
    EXPECT_GT(summary["packets"]["data"], 0);
}

TEST_F(Program, ReplacesOnlyWhatItWrote) {
    here.write("mine/notes.txt", "keep");
    EXPECT_EQ(here.pcclab({"run", "s.toml", "--out", "mine"}).status, 2);
    EXPECT_EQ(here.pcclab({"run", "s.toml", "--out", "s.toml"}).status, 2);
    EXPECT_EQ(here.pcclab({"run", "s.toml", "--out", "r"}).status, 0);
    EXPECT_EQ(here.pcclab({"run", "s.toml", "--out", "r/"}).status, 0);
    here.write("r/notes.txt", "keep");
    EXPECT_THAT(here.pcclab({"run", "s.toml", "--out", "r"}).err, HasSubstr("holds 'notes.txt'"));
    EXPECT_EQ(here.pcclab({"firmware", "build", "barre", "-o", "s.toml"}).status, 2);
    EXPECT_EQ(here.shell("LC_ALL=C ls -A; cat mine/notes.txt r/notes.txt").out, "mine\nr\ns.toml\nkeepkeep");

    here.pcclab({"run", "s.toml"});
    here.pcclab({"run", "s.toml"});
    EXPECT_EQ(here.shell("ls -A results").out, "s-barre\ns-barre-2\n");
}

TEST_F(Program, ComparesFirmwareAndStoredResults) {
    const Json both = json_of({"compare", "s.toml", "--firmware", "barre", "--firmware", "dcqcn", "--set",
                               "firmware.params.beta=0.9", "--out", "c"});
    EXPECT_EQ(both["runs"][1]["summary"]["flows"],
              json_of({"run", "s.toml", "--firmware", "dcqcn"})["flows"]);
    EXPECT_EQ(here.shell(R"(mv c/report.html page && "$PCCLAB" report c && cmp page c/report.html)").status,
              0);
    EXPECT_EQ(both["differences"]["nic.cnp_interval"], Json({"1us", "4us"}));
    EXPECT_THAT(here.pcclab({"compare", "c/barre", "c/dcqcn"}).out,
                AllOf(HasSubstr("Goodput"), HasSubstr("report.html")));
    EXPECT_EQ(here.pcclab({"compare", "c/barre", "c/dcqcn", "--out", "c"}).status, 2);
    EXPECT_EQ(here.pcclab({"compare", "s.toml", "--firmware", "barre", "--firmware", "dcqcn", "--set",
                           "firmware.params.bta=1"})
                  .status,
              2);
}

TEST_F(Program, BuildsAndDescribesFirmware) {
    const Json built = json_of({"firmware", "build", source_path("firmware/barre"), "-o", "b.elf"});
    EXPECT_THAT(here.shell("sha256sum b.elf").out, testing::StartsWith(built["sha256"]));
    EXPECT_EQ(json_of({"firmware", "info", "b.elf"})["algorithms"][0]["params"][0]["text"]["default"],
              "0.99");
    EXPECT_THAT(here.pcclab({"firmware", "info", "dcqcn-tuned"}).out,
                testing::ContainsRegex("rpg_time_reset +60us"));
    EXPECT_EQ(json_of({"run", "s.toml", "--firmware", "b.elf"})["flows"],
              json_of({"run", "s.toml"})["flows"]);
}

TEST_F(Program, WritesHpccsFilesWithItsIdsAndClock) {
    here.write("mix/topology.txt", "4 1 3\n0\n0 1 100Gbps 1us 0\n0 2 100Gbps 1us 0\n0 3 100Gbps 1us 0\n");
    here.write("mix/flow.txt", "3\n1 3 3 100 1000 2\n1 3 3 200 900000 2.0001\n2 3 3 100 900000 2.0001\n");
    here.write("mix/config.txt",
               "CC_MODE 1\nHAS_WIN 0\nBUFFER_SIZE 1\nTOPOLOGY_FILE mix/topology.txt\nFLOW_FILE mix/flow.txt\n"
               "FCT_OUTPUT_FILE mix/fct.txt\nPFC_OUTPUT_FILE /etc/pfc.txt\nQLEN_MON_FILE "
               "mix/qlen.txt\nQLEN_MON_END 2000000000\n");
    const Json summary = json_of({"run", "mix/config.txt", "--out", "r"});
    // Two frames of 83.84 ns, two ACKs of 4.8 ns and 4 us; HPCC's ideal has two payloads of 80 ns and one
    // frame.
    EXPECT_THAT(here.read("r/mix/fct.txt"),
                AllOf(testing::StartsWith("0b000101 0b000301 10000 100 1000 2000000000 4177 4243\n"),
                      HasSubstr(" 10001 200 900000 2000100000 ")));
    EXPECT_THAT(here.read("r/pfc.txt"), testing::ContainsRegex("^2000[0-9]{6} [12] 0 1 1\n"));
    EXPECT_EQ(here.shell("grep -c ' 1$' r/pfc.txt").out, summary["pfc"]["pauses"].dump() + '\n');
    EXPECT_EQ(here.read("r/mix/qlen.txt"), "time: 2000000000\n0 1 1\n0 2 1\n0 3 1\n");
}

TEST_F(Program, InspectsWhatItReads) {
    const fs::path folder = source_path("traces/ns3/victim");
    const Json all = json_of({"inspect", "s.toml", folder / "config_rate.txt", folder / "topology.txt",
                              folder / "flows.txt", here.write("x", "hello")},
                             2);
    EXPECT_EQ(all[0]["format"], "scenario");
    EXPECT_EQ(all[1]["firmware"], "dcqcn");
    EXPECT_EQ(all[2]["switches"], 2);
    EXPECT_EQ(all[3]["flows"], 9);
    EXPECT_THAT(all[4].value("error", ""), HasSubstr("no format that pcclab reads"));
}

TEST_F(Program, ReportsInABrowserWithNamesAsTextAndOneZoom) {
    const std::string name = "=</script><img src=x onerror=alert(1)>";
    json_of({"run", "s.toml", "--set", "job.0.name=" + name, "--set", "name=" + name, "--out", "r"});
    EXPECT_THAT(here.read("r/flows.csv"), HasSubstr("\n\"'=</script>"));

    // Drags across the first chart, and notes each chart's first time label before and after.
    here.write("page.html", here.read("r/report.html") + R"(<script>
        const plots = [...document.querySelectorAll(".plot")].slice(0, 4);
        const labels = () => plots.map((plot) => plot.querySelector(".dygraph-axis-label-x").textContent);
        const before = labels();
        const canvas = plots[0].querySelector("canvas:last-of-type");
        const box = canvas.getBoundingClientRect();
        for (const [type, x] of [["mousedown", 0.5], ["mousemove", 0.8], ["mouseup", 0.8]]) {
          canvas.dispatchEvent(new MouseEvent(type, { bubbles: true, clientX: box.left + x * box.width, clientY: box.top + 50 }));
        }
        const after = labels();
        document.body.append(`[moved ${after.filter((label, i) => label !== before[i]).length}, distinct ${new Set(after).size}, images ${document.images.length}]`);
    </script>)");
    const auto browser = here.shell(
        R"(chromium --headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update \
        --disable-sync $( ((EUID == 0)) && echo --no-sandbox) --user-data-dir=profile --enable-logging=stderr --window-size=1200,3000 --dump-dom "file://$PWD/page.html")");
    ASSERT_EQ(browser.status, 0) << browser.err;
    EXPECT_THAT(browser.err, Not(HasSubstr("CONSOLE")));
    for (const char* text : {"[moved 4, distinct 1, images 0]", "<h1>=&lt;/script&gt;&lt;img",
                             "<h3>Slowdown by flow size", "<h3>Firmware counters"}) {
        EXPECT_NE(browser.out.find(text), std::string::npos) << text;
    }
}

TEST_F(Program, PassesTheQuickValidation) {
    const Json validation = json_of({"validate", "--quick", "--out", "v"});
    EXPECT_GT(validation["claims"].size(), 10);
    EXPECT_TRUE(fs::exists(here.path("v/report.html")));
}

TEST_F(Program, FailsTheValidationOfAWorseModel) {
    EXPECT_EQ(json_of({"validate", "--only", "incast2/rate", "--set", "firmware.params.rpg_time_reset=50us"},
                      1)["passed"],
              false);
}

TEST_F(Program, FailsTheValidationOfEachPlantedFault) {
    for (const auto& [check, fault] : {std::pair{"figure-2", "firmware.params.beta=0.8"},
                                       {"figure-2", "fault={ kind = 'link-slow', rate = 0.9 }"},
                                       {"fluid/barre/20-flows", "switch.ecn.pmax=0"},
                                       {"fluid/barre/20-flows", "switch.ecn.enabled=false"}}) {
        EXPECT_EQ(json_of({"validate", "--only", check})["passed"], true) << check;
        EXPECT_EQ(json_of({"validate", "--only", check, "--set", fault}, 1)["passed"], false) << fault;
    }
}

TEST_F(Program, RunsSimAisSamples) {
    const fs::path workloads = sample_path("simai-workload");
    if (workloads.empty()) GTEST_SKIP() << "the folder of samples is not beside the checkout";
    for (const char* topology :
         {"Spectrum-X_32g_8gps_400Gbps_H100", "AlibabaHPN_32g_8gps_DualToR_SinglePlane_200Gbps_H100"}) {
        const Json summary = json_of({"run", "--workload", workloads / "gen_moe_ep8_tp2_32g_noaiob.txt",
                                      "--topology", sample_path("simai-topology") / topology});
        EXPECT_GT(summary["packets"]["data"], 1'000'000);
    }
    EXPECT_THAT(here.pcclab({"run", "--workload", workloads / "microAllReduce.txt"}).out,
                HasSubstr("Nothing left the server"));
}

}  // namespace
}  // namespace pcclab::test
