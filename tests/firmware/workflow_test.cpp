// From `firmware new` to a verdict, through the real program.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "experiment/compare/verdict.hpp"
#include "support/simulation.hpp"
#include "support/text.hpp"
#include "support/workspace.hpp"

namespace pcclab::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using Change = MetricVerdict::Change;

TEST(NewFirmware, NeverOverwritesAFolder) {
    const Workspace workspace;
    workspace.write("mine/main.c", "precious");
    EXPECT_EQ(workspace.pcclab({"firmware", "new", "mine"}).status, 2);
    EXPECT_EQ(workspace.pcclab({"firmware", "export", "barre", "-o", "mine"}).status, 2);
    EXPECT_EQ(workspace.read("mine/main.c"), "precious");
}

TEST(Exports, NeedOnlyTheSdksHeadersAndGiveTheSameResult) {
    const Workspace workspace;
    workspace.write("four.toml", "duration = '1ms'\n" + star(5, "kind = 'incast'"));
    const auto result_of = [&](const std::string& firmware) {
        Json summary =
            Json::parse(workspace.pcclab({"run", "four.toml", "--firmware", firmware, "--json"}).out);
        summary.erase("host");
        summary["firmware"].erase("name");
        summary["firmware"].erase("sha256");
        return summary;
    };
    for (const std::string& name : builtin_roce_firmware_names()) {
        const auto exported = workspace.shell(R"($PCCLAB firmware export "$1" &&
            riscv64-unknown-elf-gcc -ffreestanding -fsyntax-only -I"$2" "$1"-doca/device/rp/*/rp_*_dev_main.c)",
                                              {name, source_path("pcc-api/include")});
        ASSERT_EQ(exported.status, 0) << exported.err;
        EXPECT_EQ(result_of(name + "-doca"), result_of(name)) << name;
    }
}

TEST(Verdicts, UseStudentsTableValues) {
    EXPECT_NEAR(student_t(0.95, 1), 12.706, 1e-3);
    EXPECT_NEAR(student_t(0.95, 4), 2.776, 1e-3);
    EXPECT_NEAR(student_t(0.99, 9), 3.250, 1e-3);
    EXPECT_NEAR(student_t(0.95, 120), 1.980, 1e-3);
}

TEST(Verdicts, RaiseAFalseAlarmOnceInTwentyComparisons) {
    Random random{1, RandomStream::jobs, 0};
    const std::vector<Criterion> criteria{{"a"}, {"b"}, {"c", true}};
    const auto runs = [&](double shift) {
        std::vector<Json> summaries;
        const auto noise = [&] {
            return 100 + shift + random.uniform() + random.uniform() + random.uniform();
        };
        for (int seed = 0; seed < 8; ++seed)
            summaries.push_back({{"a", noise()}, {"b", noise()}, {"c", noise()}});
        return summaries;
    };
    int alarms = 0;
    for (int i = 0; i < 1000; ++i) {
        alarms += int{std::ranges::count(judge(runs(0), runs(0), criteria, 0), Change::within_noise,
                                         &MetricVerdict::verdict) != 3};
    }
    EXPECT_NEAR(alarms, 50, 20);
    const std::vector<MetricVerdict> higher = judge(runs(0), runs(5), criteria, 0.01);
    EXPECT_EQ(std::pair(higher[0].verdict, higher[2].verdict), std::pair(Change::worse, Change::better));
    EXPECT_EQ(judge(runs(0), runs(5), criteria, 0.1)[0].verdict, Change::within_noise);
    std::vector<Json> unfinished = runs(-50);
    unfinished[3]["a"] = nullptr;
    EXPECT_EQ(judge(runs(0), unfinished, criteria, 0)[0].verdict, Change::worse);
}

TEST(FailIfWorse, PassesAHarmlessRewriteAndFailsARegression) {
    const Workspace workspace;
    workspace.write("a<b.toml", star(5, "kind = 'incast'\nsize = '8MB'"));
    workspace.shell(R"($PCCLAB firmware new old; cp -r old same; cp -r old slow
        sed -i 's/^static void on_/__attribute__((noinline)) &/' same/main.c
        sed -i 's/cc_power(event->params.BETA. << 14, cnps)/cc_power(event->params[BETA] << 14, 8 * cnps)/' slow/main.c)");
    const std::string gate =
        "$PCCLAB compare 'a<b.toml' old/scenario.toml --set duration=6ms --baseline old --seeds 5 "
        "--fail-if-worse --junit j.xml --markdown m.md --firmware ";
    const auto same = workspace.shell(gate + "same");
    EXPECT_EQ(same.status, 0) << same.err;
    EXPECT_THAT(same.out, AllOf(HasSubstr("No difference"), testing::ContainsRegex("[-+]0\\.[1-9]%")));
    EXPECT_EQ(workspace.shell(gate + "slow").status, 1);
    EXPECT_THAT(workspace.read("m.md"), HasSubstr("| jobs.0.time\\_s | **worse** |"));
    EXPECT_EQ(
        workspace
            .shell(
                R"(xmllint --xpath 'count(//testcase[@classname="slow on a<b"][@name="jobs.0.time_s"]/failure)' j.xml)")
            .out,
        "1\n");
}

TEST(FailIfWorse, NamesAnAssumptionThatReversesItsVerdict) {
    const Workspace workspace;
    workspace.write("one.toml", "duration = '200us'\n" + star(2, "kind = 'incast'"));
    workspace.write("old.c", firmware_source("results->rate = 500000;"));
    workspace.write(
        "new.c",
        firmware_source(
            R"(if (doca_pcc_dev_get_ev_attr(event).ev_type == DOCA_PCC_DEV_EVNT_ROCE_TX) context->data[0] = doca_pcc_dev_get_roce_tx_cntrs(event).sent_pkts;
        results->rate = context->data[0] < 16 ? 700000 : 300000;)"));
    const auto result = workspace.shell(
        "$PCCLAB compare one.toml --baseline old.c --firmware new.c --seeds 2 --robust --metric "
        "flows.goodput_gbps --fail-if-worse --json");
    EXPECT_EQ(result.status, 1) << result.err;
    const Json reversals = Json::parse(result.out)["reversals"];
    ASSERT_EQ(reversals.size(), 1) << reversals;
    EXPECT_EQ(reversals[0]["setting"], "nic.burst=64KiB");
}

TEST(CompareSuite, RanksFirmwareInOneTableAndOnePage) {
    const Workspace workspace;
    workspace.write("<b>third.c", firmware_source("results->rate /= 3;"));
    const auto result = workspace.pcclab({"compare", "--suite", "--firmware", "<b>third.c", "--firmware",
                                          "swift", "--seeds", "1", "--out", "s", "--json"});
    ASSERT_EQ(result.status, 0) << result.err;
    const Json ranking = Json::parse(result.out)["ranking"];
    EXPECT_EQ(ranking[0]["firmware"], "swift");
    EXPECT_EQ(ranking[0]["figures"]["allreduce"]["value"],
              read_json(workspace.path("s/allreduce/swift/summary.json"))["jobs"][0]["busbw_GBps"]);
    EXPECT_THAT(workspace.read("s/report.html"),
                AllOf(HasSubstr("href=\"faults/report.html\""), testing::Not(HasSubstr("<b>"))));
}

TEST(CompareSuite, PutsBarreAheadOfNoControl) {
    const auto result = Workspace{}.pcclab(
        {"compare", "--suite", "--firmware", "line-rate", "--firmware", "barre", "--seeds", "2", "--json"});
    const Json ranking = Json::parse(result.out)["ranking"];
    EXPECT_EQ(ranking[0]["firmware"], "barre");
    for (const char* part : {"figures", "tails", "pauses"})
        EXPECT_GT(ranking[0]["parts"][part], ranking[1]["parts"][part]) << part;
}

}  // namespace
}  // namespace pcclab::test
