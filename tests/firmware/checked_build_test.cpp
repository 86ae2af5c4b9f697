// The checked build: it names undefined behaviour, and changes no figure.
#include "support/program_fixture.hpp"

namespace pcclab::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAreArray;

class CheckedBuild : public WithIncast {
protected:
    /// Returns the findings about the firmware, as "KIND TEXT".
    static std::vector<std::string> warnings_in(const Json& summary) {
        std::vector<std::string> texts;
        for (const Json& finding : summary["findings"]) {
            if (finding.value("kind", "").starts_with("firmware-"))
                texts.push_back(finding.value("kind", "").substr(9) + ' ' + finding.value("text", ""));
        }
        return texts;
    }

    /// Returns all that a run has stored, but for the figures of the machine that ran it.
    std::string stored(const std::string& folder) const {
        Json summary = read_json(here.path(folder + "/summary.json"));
        summary.erase("host");
        return to_text(summary) +
               here.shell(R"(cd "$1" && cat flows.csv series.json firmware.log)", {folder}).out;
    }
};

class CheckedBuildOfEachCompiler : public CheckedBuild, public testing::WithParamInterface<std::string> {};

TEST_P(CheckedBuildOfEachCompiler, NamesEachKindOfUndefinedBehaviourOnceWithItsLineAndOperands) {
    here.write("a.c", firmware_source(R"(volatile int32_t out, zero = 0; const int32_t z = zero;
        out = z + 2147483647 + (z + 1);
        out = (z - 2147483647) - (z + 2);
        volatile int64_t wide = (int64_t)(z + 5) * ((int64_t)z + INT64_MAX / 4);
        out = (z + 40000) << 16;
        out = (z - 3) << 4;
        out = (uint32_t)z >> (z + 32);
        out = table.row[z + 4];
        out = doca_pcc_dev_fls(z);
        out = (z + INT32_MIN) / (z - 1);
        out = (uint32_t)(z - 1) * 77U + ((z + 1) << 30) + table.row[z + 3];)",
                                      "struct { int32_t row[4], next; } table;",
                                      "\n#line 50\nvolatile int32_t least = INT32_MIN; least = -least;"));
    const auto run = here.shell(R"(PCCLAB_CC="$1" "$PCCLAB" run s.toml --firmware a.c --json)", {GetParam()});
    const auto at = [](const std::string& kind, int line, const std::string& text) {
        return AllOf(testing::StartsWith(kind + ' '), HasSubstr("a.c:" + std::to_string(line) + ": in "),
                     HasSubstr(text));
    };
    EXPECT_THAT(
        warnings_in(Json::parse(run.out)),
        UnorderedElementsAreArray(
            {at("signed-overflow", 50, "-(-2147483648)"), at("signed-overflow", 101, "2147483647"),
             at("signed-overflow", 102, "-2147483647 - 2"),
             at("signed-overflow", 103, "5 * 2305843009213693951"), at("signed-overflow", 104, "40000 << 16"),
             at("bad-shift", 105, "-3 << 4"), at("bad-shift", 106, "by 32"),
             at("out-of-bounds", 107, "index 4"), at("undefined-behaviour", 108, "doca_pcc_dev_fls"),
             at("signed-overflow", 109, "-2147483648 / -1")}));
}

INSTANTIATE_TEST_SUITE_P(Firmware, CheckedBuildOfEachCompiler,
                         testing::Values("riscv64-unknown-elf-gcc", "clang"), name_of_test);

TEST_F(CheckedBuild, ChangesNoFigureOfFirmwareThatReadsCyclesPrintsAndKeepsPointers) {
    here.write("a.c", firmware_source(R"(const uint64_t before = __dpa_thread_cycles();
        const uint32_t** own = (const uint32_t**)context->data;
        if (*own == NULL) *own = &rates[__atomic_fetch_add(&flows, 1, __ATOMIC_RELAXED) % 2];
        if (++context->data[2] % 50 == 0) doca_pcc_dev_printf("%u", (uint32_t)__dpa_thread_inst_ret());
        results->rate = **own + offset + (__dpa_thread_cycles() - before) * 1000 + before % 999;)",
                                      "const uint32_t rates[] = {300000, 500000}; uint32_t flows, offset;",
                                      "offset = __dpa_thread_cycles();"));
    const Json plain = json("run s.toml --firmware a.c --set firmware.check=false --out plain");
    EXPECT_GT(plain["firmware"]["rate_changes"], 100);
    EXPECT_THAT(here.read("plain/firmware.log"), HasSubstr("host 0"));
    json("run s.toml --firmware a.c --out checked");
    json("run s.toml --firmware a.c --set firmware.debug=true --out debugged");
    EXPECT_EQ(stored("checked"), stored("plain"));
    EXPECT_EQ(stored("debugged"), stored("plain"));
}

TEST_F(CheckedBuild, ReportsAnAnswerThatTheOptimiserChangesAndRepeatsFromItsResult) {
    // The optimiser takes it that a signed sum does not wrap, and drops the comparison.
    here.write("a.c", firmware_source(R"(const int32_t now = INT32_MAX - context->data[0];
        if (is_later(now, now + 1)) results->rate = 300000;)",
                                      "static int is_later(int32_t a, int32_t b) { return b > a; }"));
    const Json run = json("run s.toml --firmware a.c --set firmware.debug=true --out first");
    EXPECT_THAT(warnings_in(run),
                ElementsAre(ContainsRegex("^signed-overflow .*a.c:101: "),
                            AllOf(HasSubstr("builds-differ"), HasSubstr("the optimised build returned rate "
                                                                        "300000, but the checked build "
                                                                        "returned rate 1048576"))));
    const Json unchecked = json("run s.toml --firmware a.c --set firmware.check=false");
    EXPECT_THAT(warnings_in(unchecked), IsEmpty());
    EXPECT_EQ(unchecked["flows"], run["flows"]);
    here.shell("rm a.c");
    json("run first --out again");
    EXPECT_EQ(stored("again"), stored("first"));
}

TEST_F(CheckedBuild, ThatFaultsAloneIsReportedAndTheRunGoesOn) {
    here.write("a.c", firmware_source("\nif (context->data[0]++ == 9) "
                                      "__builtin_unreachable();"));
    const Json run = json("run s.toml --firmware a.c");
    EXPECT_EQ(run["flows"]["finished"], 4);
    EXPECT_THAT(warnings_in(run), ElementsAre(ContainsRegex("^undefined-behaviour .*a.c:101: "),
                                              AllOf(HasSubstr("builds-differ"), HasSubstr("no further"))));
}

TEST_F(CheckedBuild, FollowsWritesRestartsAndRecordingsWithNoFalseDifference) {
    here.write("a.c",
               firmware_source(
                   "static uint32_t seen;\n"
                   "results->rate = doca_pcc_dev_get_algo_params(0, 0)[0] + ++seen + context->data[3]++;",
                   "", R"(struct doca_pcc_dev_algo_meta_data meta = {0};
        doca_pcc_dev_algo_init_metadata(0, &meta, 1, 0);
        doca_pcc_dev_algo_init_param(0, 0, 200000, 900000, 1, 1, 0, 0);
        doca_pcc_dev_init_algo_slot(0, 0, 0, 1);)"));
    here.write("more.toml", R"(firmware.params.param0 = 250000
        firmware.write = [{ at = "30us", params = { param0 = 300000 } }]
        fault = [{ kind = "firmware-restart", at = "60us" }])");
    EXPECT_THAT(warnings_in(json("run s.toml --with more.toml --firmware a.c --record --from 20us --out r")),
                IsEmpty());
    const Json replay = json("firmware replay r/host-0.replay");
    EXPECT_GT(replay["compared"], 50);
    EXPECT_EQ(replay["warnings"], Json::array());
}

TEST_F(CheckedBuild, LetsStressShrinkAnOverflowThatItsReplayShowsAgain) {
    here.write("a.c", firmware_source(
                          R"(if (doca_pcc_dev_get_ev_attr(event).ev_type != DOCA_PCC_DEV_EVNT_RTT) return;
        const int32_t rtt = doca_pcc_dev_get_timestamp(event) - doca_pcc_dev_get_rtt_req_send_timestamp(event);
        context->data[0] = rtt << 16;
        context->data[1] = rtt * rtt;)"));
    const Json found = json("firmware stress a.c --trials 50", 1)["findings"];
    ASSERT_EQ(found.size(), 2) << found;
    for (std::size_t i = 0; i < found.size(); ++i) {
        const std::string place = "a.c:" + std::to_string(102 + i) + ": ";
        EXPECT_EQ(found[i]["kind"], "signed-overflow");
        EXPECT_EQ(found[i]["events"], 1);
        EXPECT_THAT(found[i]["text"], HasSubstr(place));
        EXPECT_THAT(json("firmware replay " + found[i].value("replay", ""))["warnings"]
                        .get<std::vector<std::string>>(),
                    Contains(HasSubstr(place)));
    }
}

TEST_F(CheckedBuild, FindsNothingInTheSourcesOfTheBuiltInFirmware) {
    for (const std::string& name : builtin_firmware_names()) {
        if (builtin_algorithm(name) != name) continue;
        const std::string folder = source_path("firmware/" + name);
        const std::map<std::string, std::string> needs{
            {"telemetry", " --set nic.probe=telemetry"},
            {"nscc", " --set nic.transport=uet --set nic.context_bytes=256"}};
        EXPECT_EQ(json("firmware stress --trials 100 " + folder +
                       (needs.contains(name) ? needs.at(name) : ""))["findings"],
                  Json::array())
            << name;
    }
}

TEST_F(CheckedBuild, GivesTheCoverageOfADebuggedProfileAndNotItsCycles) {
    // The optimiser makes one branchless expression of these lines.
    here.write("a.c", firmware_source("if (context->data[0] > 1000000)\ncontext->data[0] = 1000000;\n"
                                      "context->data[1] = context->data[0];"));
    const Json plain = json("firmware profile s.toml --firmware a.c");
    const Json debugged = json("firmware profile s.toml --firmware a.c --set firmware.debug=true");
    EXPECT_EQ(debugged["by_line"], plain["by_line"]);
    EXPECT_THAT(debugged["coverage"]["missed"].get<std::vector<std::string>>(),
                Contains(HasSubstr("a.c:101")));
}

}  // namespace
}  // namespace pcclab::test
