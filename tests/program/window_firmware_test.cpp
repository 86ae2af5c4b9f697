// Firmware that sets windows, through each of the tools.
#include "support/program_fixture.hpp"

namespace pcclab::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

class WindowFirmware : public WithIncast {
protected:
    /// Writes firmware that gives every flow this window, on RoCE or with more features.
    void write_fixed_window(const std::string& bytes, const std::string& features = "") const {
        here.write(
            "fixed.c",
            "#include <pcclab_transport.h>\n" +
                firmware_source(
                    "results->rate = DOCA_PCC_DEV_MAX_RATE; pcclab_set_window(results, " + bytes + ");",
                    "PCCLAB_DECLARE_TRANSPORT(PCCLAB_SETS_WINDOW" + features + ", uint32_t);"));
    }
};

TEST_F(WindowFirmware, HoldsARoceQpToItsWindow) {
    write_fixed_window("8192");
    const std::string run = "run s.toml --set job.0.senders=1 --set noise=false ";
    const double by_firmware = json(run + "--firmware fixed.c")["jobs"][0]["time_s"];
    const double by_key = json(run + "--firmware line-rate --set nic.window=8192")["jobs"][0]["time_s"];
    EXPECT_NEAR(by_firmware, by_key, 0.03 * by_key);
    EXPECT_GT(by_key, 900e-6);
}

TEST_F(WindowFirmware, ThatLeavesAWindowOfNothingIsANamedStall) {
    write_fixed_window("0");
    EXPECT_THAT(json("run s.toml --firmware fixed.c", 4).value("message", ""),
                HasSubstr("with a window of 0"));
    write_fixed_window("0", " | PCCLAB_NEEDS_UET");
    EXPECT_THAT(json("run s.toml --firmware fixed.c --set nic.transport=uet", 4).value("message", ""),
                HasSubstr("with a window of 0"));
    EXPECT_THAT(json("firmware stress fixed.c --set nic.transport=uet --trials 20", 1).dump(),
                HasSubstr("starvation"));
    EXPECT_THAT(refusal("run s.toml --firmware fixed.c --set nic.transport=uet --set nic.credits=true"),
                HasSubstr("grants no credit"));
}

TEST_F(WindowFirmware, OfTheStarterPassesItsScenarioItsTestsAndStress) {
    json("firmware new mine --window");
    json("run mine/scenario.toml");
    const Workspace::Output tested = here.shell("make -C mine test");
    EXPECT_EQ(tested.status, 0) << tested.out << tested.err;
    json("firmware stress mine --trials 200");
    EXPECT_THAT(refusal("firmware export mine"), HasSubstr("NVIDIA publishes no call"));
}

TEST_F(WindowFirmware, IsRecordedReplayedProfiledStressedAndRunOnTheRtlCore) {
    const std::string run =
        "run s.toml --firmware rccc --set firmware.params.window=true --set job.0.size=300KB ";
    const Json summary = json(run);
    for (const char* host : {"0", "4"}) {
        json(run + "--record --out r --host " + host);
        const Json replay = json(std::string{"firmware replay r/host-"} + host + ".replay");
        EXPECT_GT(replay["compared"], 10);
        EXPECT_TRUE(replay["difference"].is_null());
    }
    EXPECT_EQ(json(run + "--core lockstep")["jobs"], summary["jobs"]);
    EXPECT_THAT(json("firmware profile s.toml --firmware nscc").dump(), HasSubstr("nscc_on_sack"));
    json("firmware stress nscc --trials 300");
    EXPECT_THAT(refusal(run + "--pcap 0"), HasSubstr("layout of its headers"));
}

TEST_F(WindowFirmware, IsPlottedAndExplained) {
    json("run uet/victim --firmware nscc --set duration=200us --out r");
    std::vector<std::string> panels;
    const Json series = read_json(here.path("r/series.json"));
    for (const Json& panel : series["panels"]) {
        if (!panel["lines"].empty()) panels.push_back(panel["id"]);
    }
    EXPECT_THAT(panels, testing::AllOf(Contains("flow_window"), Contains("path_load")));
    EXPECT_THAT(series.dump(), HasSubstr(R"("trims")"));
    const Json flow = json("explain r --flow 0:8")["flow"];
    EXPECT_LT(flow["window_bytes"], 300'000);
    EXPECT_THAT(flow["changes"].dump(), HasSubstr("nscc.h"));
}

}  // namespace
}  // namespace pcclab::test
