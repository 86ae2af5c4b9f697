// gdb, --watch, replay, profile and stress, through the real program.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "results/json.hpp"
#include "support/simulation.hpp"
#include "support/workspace.hpp"

namespace pcclab::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

const std::string state =
    R"(struct state { uint32_t events; struct { int16_t low; uint8_t flag : 3, kind : 5; } inner; uint32_t last[2]; };
    uint32_t seen[3][2];)";
const std::string counting = R"(struct state* flow = (struct state*)context;
    flow->events++;
    flow->inner.low = -7, flow->inner.kind = 21;
    seen[2][1] = flow->events * 2;
)";

class FirmwareTools : public testing::Test {
protected:
    FirmwareTools() { workspace.write("two.toml", "duration = '100us'\n" + star(3, "kind = 'incast'")); }

    void write(const std::string& name, const std::string& handler, const std::string& init = {}) const {
        workspace.write(name, firmware_source(handler, state, init));
    }

    Json json(const std::string& arguments, int status = 0) const {
        const auto result = workspace.shell("$PCCLAB " + arguments + " --json");
        EXPECT_EQ(result.status, status) << result.err;
        return Json::parse(result.out);
    }

    /// Returns what gdb prints, and then pcclab's exit status.
    std::string debug(const std::string& arguments, const std::string& commands) const {
        workspace.write("commands.gdb", commands);
        return workspace
            .shell("timeout 60 $PCCLAB " + arguments + R"sh( --gdb 0 >out 2>err &
            until grep -qs connect.gdb err || ! kill -0 $!; do sleep 0.05; done
            gdb-multiarch -nx -batch -x "$(sed -n 's/.* -x //p' err)" -x commands.gdb 2>&1 || kill $!
            wait $!; echo "status $?"; rm err)sh")
            .out;
    }

    Workspace workspace;
};

TEST_F(FirmwareTools, GdbBreaksStepsWatchesAndNamesTheContext) {
    write("a.c", counting);
    const std::string session = debug(
        "run two.toml --firmware a.c --set firmware.debug=true --host 1 --flow 0 --from 20us --out debugged",
        "break a.c:101\ncontinue\nset $before = flow->events\nnext\nprint flow->events - $before\nprint "
        "$context->inner\n"
        "delete\nwatch seen[2][1]\ncontinue\ndelete\nbacktrace\nmonitor where\nmonitor context\ncontinue");
    EXPECT_THAT(session,
                AllOf(ContainsRegex("Breakpoint 1, doca_pcc_dev_user_algo .*a.c:101"), HasSubstr("$1 = 1"),
                      HasSubstr("$2 = {low = -7, flag = 0 '\\000', kind = 21"), HasSubstr("New value"),
                      ContainsRegex("at 20\\.?[0-9]* us on host 1"), HasSubstr("inner.kind = 21"),
                      HasSubstr("exited normally"), HasSubstr("status 0")));
    // Simulated time stood still while gdb had the firmware stopped, so every figure is the same.
    Json ordinary = json("run two.toml --firmware a.c");
    const Json debugged = read_json(workspace.path("debugged/summary.json"));
    ordinary["host"] = debugged["host"];
    EXPECT_EQ(ordinary, debugged);
}

TEST_F(FirmwareTools, GdbGoesBackThroughAFlowsEarlierCalls) {
    write("a.c", counting);
    // The first stop is at 20 us, so all that GDB goes back to came before it.
    const std::string session = debug(
        "run two.toml --firmware a.c --set firmware.debug=true --flow 1:2 --from 20us",
        "set $now = $context->events\nbreak a.c:102\nreverse-continue\nreverse-continue\nprint $now - "
        "$context->events\n"
        "delete\nreverse-step\nprint $now - $context->events\nset var $context->events = $context->events\n");
    EXPECT_THAT(session,
                AllOf(HasSubstr("$1 = 1\n"), HasSubstr("$2 = 2\n"), HasSubstr("Cannot access memory")));
    const std::string watched = debug(
        "run two.toml --firmware a.c --set firmware.debug=true --flow 1:2 --from 20us --out r",
        "set $now = $context->events\nwatch -l $context->events\nreverse-continue\nprint $now - "
        "$context->events\ndelete\n"
        "reverse-continue\nprint $context->events\nbreak a.c:102 if flow->events == $now + 1\ncontinue\n"
        "print flow->events - $now + 10\ndelete\ncontinue");
    EXPECT_THAT(watched, AllOf(HasSubstr("$1 = 1\n"), HasSubstr("No more reverse-execution history"),
                               HasSubstr("$2 = 0\n"), HasSubstr("$3 = 11\n"), HasSubstr("status 0")));
    EXPECT_EQ(json("run two.toml --firmware a.c")["flows"],
              read_json(workspace.path("r/summary.json"))["flows"]);
}

TEST_F(FirmwareTools, GdbShowsAContextOfMoreThan48Bytes) {
    EXPECT_THAT(debug("run two.toml --firmware nscc --flow 1:2 --from 20us",
                      "break doca_pcc_dev_user_algo\ncontinue\nprint $context->reps.known\nprint sizeof "
                      "*$context\ndelete\ncontinue"),
                AllOf(ContainsRegex("\\$1 = [1-8]"), HasSubstr("$2 = 216"), HasSubstr("status 0")));
}

TEST_F(FirmwareTools, WhatGdbSetsInTheCheckedBuildReachesTheRun) {
    write("a.c", "if (seen[0][0] != 0) results->rate = seen[0][0];");
    debug("run two.toml --firmware a.c --set firmware.debug=true --flow 1:2 --out r",
          "set var seen[0][0] = 104858\ndetach");
    // Host 1 sends at a tenth of line rate, and host 0 takes the rest.
    const Json summary = read_json(workspace.path("r/summary.json"));
    EXPECT_EQ(summary["firmware"]["rate_changes"], 1);
    EXPECT_LT(summary["flows"]["jain"], 0.7);
    EXPECT_THAT(summary["findings"].dump(), testing::Not(HasSubstr("builds-differ")));
}

TEST_F(FirmwareTools, AFaultSavesAReplayThatGdbStopsIn) {
    write("bad.c", counting + "if (seen[2][1] + seen[0][0]++ == 299) flow->last[flow->events] = 1;");
    const std::string message = json("run two.toml --firmware bad.c --out r", 3)["message"];
    const auto again = workspace.pcclab({"firmware", "replay", "r/fault.replay"});
    EXPECT_EQ(again.status, 3);
    EXPECT_THAT(again.err, HasSubstr(message.substr(0, message.find("\n  on host"))));
    EXPECT_THAT(
        debug("firmware replay r/fault.replay", "continue\nprint $context->events\ncontinue"),
        AllOf(HasSubstr("SIGSEGV"), HasSubstr("bad.c:104"), HasSubstr("$1 = 100"), HasSubstr("status 3")));
    write("good.c", counting);
    EXPECT_EQ(workspace.pcclab({"firmware", "replay", "r/fault.replay", "--firmware", "good.c"}).status, 0);
}

TEST_F(FirmwareTools, WatchFindsFieldsAndGlobalsThroughDwarf) {
    write("a.c", counting);
    const Json summary =
        json("run two.toml --firmware a.c --watch inner --watch events --watch 'seen[2][1]' --out r");
    EXPECT_THAT(workspace.read("r/watch.csv"),
                AllOf(HasSubstr(",TX,inner.low,-7\n"), HasSubstr(",TX,inner.kind,21\n"),
                      HasSubstr(",seen[2][1],84\n")));
    const Json panel = read_json(workspace.path("r/series.json"))["panels"].end()[-2];
    EXPECT_EQ(panel["title"], "events");
    EXPECT_EQ(
        panel["lines"][0]["values"].back().get<double>() + panel["lines"][1]["values"].back().get<double>(),
        summary["firmware"]["events"]);
    EXPECT_THAT(json("run two.toml --watch rtt.latst", 2)["error"], HasSubstr("did you mean 'rtt.latest'"));
}

TEST_F(FirmwareTools, WatchFollowsTheReturnedRateOfEveryFlowAndFirmware) {
    write("a.c", "results->rate = 12345;");
    workspace.shell("$PCCLAB firmware build a.c && riscv64-unknown-elf-strip a.elf");
    const auto run = workspace.shell(
        "$PCCLAB run two.toml --firmware a.elf --set job.0.flows=24 --watch rate --watch results.rate --out "
        "r "
        R"(--set 'firmware.override=[{ hosts = [1], source = "line-rate" }]' &&
        for rate in 12345 1048576; do grep -c ",results.rate,$rate$" r/watch.csv; done | xargs echo rows)");
    EXPECT_THAT(run.out, HasSubstr("rows 12 12\n"));
    EXPECT_THAT(run.err, AllOf(HasSubstr("a is stripped"), HasSubstr("of 24 flows or NICs")));
    EXPECT_EQ(read_json(workspace.path("r/series.json"))["panels"].back()["lines"].size(), 8);
    EXPECT_THAT(json("run two.toml --firmware a.elf --watch events", 2)["error"],
                AllOf(HasSubstr("stripped"), HasSubstr("results.rate")));
}

TEST_F(FirmwareTools, FlowsAreChosenByEndsJobOrTag) {
    workspace.write("jobs.toml", R"(topology = { kind = "star", hosts = 4 }
        job = [{ name = "in", kind = "incast", size = "100KB" },
               { name = "all", kind = "alltoall", size = "400KB" }])");
    // Returns the hosts whose flows were watched, each after its number of flows, and then the warnings.
    const auto watched = [&](const std::string& flows) {
        const auto run =
            workspace.shell("$PCCLAB run jobs.toml --watch results.rate --out r " + flows + R"( >out &&
            tail -n +2 r/watch.csv | cut -d, -f2,3 | sort -u | cut -d, -f1 | uniq -c | xargs)");
        return run.out + run.err.substr(std::min(run.err.size(), run.err.find("warning")));
    };
    EXPECT_EQ(watched("--flow job=in"), "1 0 1 1 1 2\n");
    EXPECT_EQ(watched("--flow 'job=in,1:*' --flow 2:3,job=in --record"), "1 1 1 2\n");
    EXPECT_EQ(workspace.shell("cd r && echo *.replay").out, "host-1.replay host-2.replay\n");
    const std::string tag =
        workspace.shell("grep ,1,0x r/watch.csv | cut -d, -f3 | head -1 | tr -d '\\n'").out;
    EXPECT_GT(json("firmware replay r/host-1.replay --print --flow tag=" + tag)["steps"].size(), 5);
    EXPECT_THAT(json("firmware replay r/host-1.replay --print --flow 1:3", 2)["error"], HasSubstr("no ends"));
    EXPECT_THAT(watched("--flow " + tag + " --flow job=in,3:0"),
                AllOf(testing::StartsWith("1 1\n"), HasSubstr("--flow 'job=in,3:0' matched no handler")));
    EXPECT_THAT(json("run jobs.toml --record --flow job=al", 2)["error"], HasSubstr("did you mean 'all'"));

    const auto events = [&](const std::string& flows) {
        return json("firmware profile two.toml " + flows).value("events", 0);
    };
    EXPECT_GT(events("--flow 0:2"), 0);
    EXPECT_EQ(events("--flow 0:2") + events("--flow 1:2"), events(""));
}

TEST_F(FirmwareTools, ARecordingReplaysExactlyAndShowsWhereBuildsDiffer) {
    for (const std::string& name : builtin_firmware_names()) {
        json("run two.toml --record --host 1 --from 10us --out r --firmware " + name);
        const Json replay = json("firmware replay r/host-1.replay");
        EXPECT_GT(replay["compared"], 20) << name;
        EXPECT_EQ(replay["difference"], nullptr) << name;
    }
    write("a.c", counting);
    write("b.c", counting + "if (flow->events >= 77) results->rate = 5;");
    json("run two.toml --firmware a.c --record --out r");
    EXPECT_EQ(json("firmware replay r/host-0.replay --firmware a.c --firmware b.c", 1)["difference"]["index"],
              77);
    EXPECT_EQ(json("firmware replay r/host-0.replay --firmware b.c", 1)["difference"]["answers"][1]["rate"],
              5);
}

TEST_F(FirmwareTools, BadInputGetsStatusTwoAndACure) {
    const auto refusal = [&](const std::string& text) {
        workspace.write("x.replay", text);
        return json("firmware replay x.replay --firmware barre", 2).value("error", "");
    };
    EXPECT_THAT(refusal("TX\nend"), HasSubstr("x.replay:1: this is not a recording"));
    EXPECT_THAT(refusal("pcclab-replay 2\nend"), HasSubstr("newer pcclab"));
    EXPECT_THAT(refusal("pcclab-replay 1\nTX at=1us\nCNP at=2u"), HasSubstr("x.replay:3"));
    EXPECT_THAT(refusal("pcclab-replay 1\nTX at=1us\n"), HasSubstr("cut short"));
    EXPECT_THAT(refusal("pcclab-replay 1\nTX port=1\nend"), HasSubstr("x.replay:2: port is '1'"));
    EXPECT_THAT(refusal("pcclab-replay 1\nTX byte=1\nend"), HasSubstr("did you mean 'bytes'"));
    EXPECT_THAT(refusal("pcclab-replay 1\nparam bta 0.5\nend"), HasSubstr("did you mean 'beta'"));
    EXPECT_THAT(refusal("pcclab-replay 1\nparam beta 7\nend"), HasSubstr("x.replay:2: beta is 7"));
    EXPECT_THAT(refusal("pcclab-replay 1\nglobal pcclab_device 99999 00\nend"), HasSubstr("no global"));
    EXPECT_EQ(json("firmware replay " + source_path("tests/stored/replay-1/host-0.replay").string() +
                   " --firmware " + source_path("tests/stored/format-1/firmware.elf").string())["difference"],
              nullptr);
}

TEST_F(FirmwareTools, TheProfileAccountsForEveryCycle) {
    write("a.c", counting +
                     "if (flow->events == 300)\n for (volatile int i = 0; i < 1000; i++) {}\nif "
                     "(flow->events == 99999999)\n doca_pcc_dev_printf(\"never\");");
    const Json run = json("run two.toml --firmware a.c")["firmware"];
    const Json profile = json("firmware profile two.toml --firmware a.c --out p");
    for (const char* ranking : {"by_event", "by_function", "by_line"}) {
        std::uint64_t total = 0;
        for (const Json& entry : profile[ranking]) total += entry.value("cycles", 0U);
        EXPECT_EQ(total, run["cycles"]) << ranking;
    }
    EXPECT_GT(profile["worst"]["cycles"], 5000);
    EXPECT_EQ(json("firmware replay p/worst.replay --print")["steps"][0]["cycles"],
              profile["worst"]["cycles"]);
    EXPECT_THAT(workspace.read("p/coverage.info"),
                AllOf(HasSubstr("DA:101," + run["events"].dump() + '\n'), HasSubstr("DA:107,0\n")));
    EXPECT_THAT(workspace.shell("lcov --summary p/coverage.info 2>&1").out,
                HasSubstr(profile["coverage"]["covered"].dump() + " of " +
                          profile["coverage"]["lines"].dump() + " lines"));

    // One core that is never idle handles what the profile says that it can.
    const std::string swamped =
        " two.toml --set nic.cores=1 --set job.0.flows=64 --set nic.burst=1 --firmware line-rate";
    const Json busy = json("firmware profile" + swamped);
    EXPECT_NEAR(busy.value("events", 0.0) / 2 / 100e-6 / busy["capacity"][0].value("events_per_s", 0.0), 1,
                0.02);
    EXPECT_GT(busy["demand"]["mean_events_per_s"], busy["capacity"][0]["events_per_s"]);
}

TEST_F(FirmwareTools, StressFindsAndShrinksEachKindOfBug) {
    const std::string prelude =
        "uint32_t* s = context->data; const uint32_t now = doca_pcc_dev_get_timestamp(event), type = "
        "doca_pcc_dev_get_ev_attr(event).ev_type;\n";
    const auto finding = [&](const std::string& handler, int replay_status, const std::string& init = {}) {
        write("bug.c", prelude + handler, init);
        const Json found = json("firmware stress bug.c --trials 300", 1)["findings"];
        EXPECT_EQ(found.size(), 1) << found;
        EXPECT_EQ(workspace.pcclab({"firmware", "replay", found.at(0)["replay"]}).status, replay_status);
        return std::pair<std::string, int>{found[0]["kind"], found[0]["events"]};
    };
    using Found = std::pair<std::string, int>;
    EXPECT_EQ(finding("if (type == DOCA_PCC_DEV_EVNT_ROCE_NACK) s[1 + s[0]++] = 1;", 3), Found("fault", 12));
    // The increase is a share of the rate, which below 64 rounds to nothing.
    EXPECT_EQ(finding("if (s[0] == 0) s[0] = 1 << 20;\nif (type == DOCA_PCC_DEV_EVNT_ROCE_CNP) s[0] = s[0] / "
                      "4 + 1; else if (s[0] < 1000000) s[0] += s[0] / 64;\nresults->rate = s[0];",
                      1),
              Found("starvation", 8));
    EXPECT_EQ(finding("if (!s[1]) s[1] = 1, s[0] = now;\nif (now < s[0]) results->rate = 500000;", 1),
              Found("wrap", 2));
    const std::string declare = R"(struct doca_pcc_dev_algo_meta_data meta = {0};
        doca_pcc_dev_algo_init_metadata(0, &meta, 1, 0);
        doca_pcc_dev_algo_init_param(0, 0, 5, 1000, 0, 1, 0, 0);
        doca_pcc_dev_init_algo_slot(0, 0, 0, 1);)";
    EXPECT_EQ(finding("s[0] = now / doca_pcc_dev_get_algo_params(0, 0)[0];", 0, declare),
              Found("zero-divisor", 1));
}

TEST_F(FirmwareTools, StressFindsNothingInWhatIsBuiltIn) {
    for (const std::string& name : builtin_firmware_names()) {
        EXPECT_EQ(json("firmware stress --trials 300 " + name)["findings"], Json::array()) << name;
    }
    const Json papers_rule = json("firmware stress barre --set firmware.params.lift_on_reply=false", 1);
    EXPECT_EQ(papers_rule["findings"].at(0)["kind"], "starvation");
}

}  // namespace
}  // namespace pcclab::test
