// Rollouts to a share of the hosts, and what a run and a comparison say of the hosts that are left out.
#include "support/program_fixture.hpp"

namespace pcclab::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

std::vector<HostId> overridden_hosts(const std::string& toml, const std::string& share) {
    const Scenario scenario = scenario_from(toml, {"firmware.override.0.hosts=" + share});
    std::vector<HostId> hosts;
    for (HostId host = 0; host < scenario.firmware_of_host.size(); ++host) {
        if (scenario.firmware_of_host[host] != 0) hosts.push_back(host);
    }
    return hosts;
}

TEST(AShareOfHosts, IsSpreadEvenlyAndHoldsEverySmallerShare) {
    const std::string eight = star(8, "kind = 'incast'\nsize = '1MB'");
    EXPECT_THAT(overridden_hosts(eight, "0%"), ElementsAre());
    EXPECT_THAT(overridden_hosts(eight, "1%"), ElementsAre(0));
    EXPECT_THAT(overridden_hosts(eight, "25%"), ElementsAre(0, 4));
    EXPECT_THAT(overridden_hosts(eight, "25%-50%"), ElementsAre(2, 6));
    EXPECT_THAT(overridden_hosts(eight, "50%"), ElementsAre(0, 2, 4, 6));
    EXPECT_EQ(overridden_hosts(eight, "100%").size(), 8);
    EXPECT_THAT(overridden_hosts("topology = { kind = 'star', hosts = 8, gpus_per_server = 2 }\n"
                                 "job = [{ kind = 'incast', size = '1MB' }]",
                                 "50%"),
                ElementsAre(0, 1, 4, 5));
    for (const char* bad : {"150%", "-5%", "half%", "50%-25%", "1%-2%-3%", "%"})
        EXPECT_THAT(complaint([&] { overridden_hosts(eight, bad); }), HasSubstr("no share")) << bad;
    EXPECT_THAT(complaint([&] { overridden_hosts(eight, "50%-51%"); }), HasSubstr("adds none of 8 NICs"));
}

TEST(AShareOfHosts, ThatTakesHostsFromAnEarlierOverrideSaysSo) {
    const Scenario scenario = scenario_from(star(8, "kind = 'incast'\nsize = '1MB'"),
                                            {"firmware.override=[{ hosts = '25%' }, { hosts = '50%' }]"});
    EXPECT_THAT(scenario.notes, ElementsAre(HasSubstr("takes 2 hosts from an earlier override")));
}

TEST(AShareOfHosts, ChoosesTheHostsOfAWrite) {
    const Scenario scenario = scenario_from(star(8, "kind = 'incast'\nsize = '1MB'"),
                                            {"firmware.write=[{ hosts = '25%', params = { beta = 0.9 } }]"});
    EXPECT_THAT(scenario.fabric.nic.calls.at(0).hosts, ElementsAre(0, 4));
}

/// Four hosts send to a fifth, with firmware that holds a tenth of line rate, or a twentieth.
class Rollout : public WithIncast {
protected:
    Rollout() {
        here.write("s.toml", "duration = '400us'\nmeasure_from = '200us'\n" + star(5, "kind = 'incast'"));
        here.write("old.c", firmware_source("results->rate /= 10;"));
    }
};

TEST_F(Rollout, ByRestartsCountsTheHostsThatTheRunReached) {
    here.write("new.c", firmware_source("results->rate /= 20;"));
    here.write("stages.toml", R"(fault = [
        { kind = "firmware-restart", at = "50us", host = "20%", source = "new.c" },
        { kind = "firmware-restart", at = "1s", host = "20%-100%", source = "dcqcn" }])");
    const Json run = json("run s.toml --with stages.toml --firmware old.c --out r");
    const Json& rollout = run["firmware"]["rollout"];
    EXPECT_EQ(rollout["kept"]["hosts"], 4);
    EXPECT_EQ(rollout["changed"]["hosts"], 1);
    constexpr double payload_gbps = 400.0 * 4096 / 4178;
    EXPECT_NEAR(rollout["kept"]["flows"].value("mean_gbps", 0.0), payload_gbps / 10, 1);
    EXPECT_NEAR(rollout["changed"]["flows"].value("mean_gbps", 0.0), payload_gbps / 20, 1);
    EXPECT_THAT(run["findings"].dump(),
                AllOf(HasSubstr("4 hosts kept old, and 1 got new. On those that kept it"),
                      testing::ContainsRegex("\\((1\\.9|2\\.0)[0-9] times\\)")));
    EXPECT_EQ(json("run r")["firmware"]["rollout"], rollout);
}

TEST_F(Rollout, OfFirmwareThatIgnoresCongestionIsWorseForTheHostsThatKeepTheirs) {
    const std::string compare = "compare s.toml --seeds 3 --baseline dctcp --rollout 40% --firmware ";
    const Json verdicts = json(compare + "line-rate --fail-if-worse", 1);
    std::map<std::string, std::string> by_metric;
    for (const Json& verdict : verdicts["verdicts"]) by_metric[verdict["metric"]] = verdict["verdict"];
    EXPECT_EQ(by_metric["firmware.rollout.kept.flows.mean_gbps"], "worse");
    EXPECT_EQ(by_metric["firmware.rollout.changed.flows.mean_gbps"], "better");
    EXPECT_THAT(verdicts["rollout"][0],
                HasSubstr("on the 3 hosts that kept dctcp, flows.mean_gbps is worse"));
    EXPECT_THAT(json(compare + "dctcp --fail-if-worse")["rollout"][0],
                HasSubstr("every figure is within noise"));

    EXPECT_THAT(refusal("compare s.toml --baseline dctcp --rollout 50%"), HasSubstr("--firmware NEW"));
    EXPECT_THAT(refusal(compare + "swift --set firmware.override.0.hosts=1"), HasSubstr("already gives"));
}

}  // namespace
}  // namespace pcclab::test
