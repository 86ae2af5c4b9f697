// The built-in firmware with every default, against what the link allows.
#include <gmock/gmock.h>

#include "support/simulation.hpp"

namespace pcclab::test {
namespace {

using testing::HasSubstr;

TEST(Barre, EndsAnIncastNearItsBound) {
    for (const char* burst : {"nic.burst=8KiB", "nic.burst=64KiB"}) {
        const Simulation run{star(9, "kind = 'incast'\nsize = '4MB'"), {burst}};
        EXPECT_LT(run["jobs.0.time_s"], 1.3 * 8 * 4e6 * 8 / 400e9) << burst;
    }
}

TEST(Barre, ThrottlesBehindADeepQueue) {
    const auto peak_queue = [](const char* monitor) {
        return Simulation{star(9, "kind = 'incast'\nsize = '8MB'"), {monitor}}["queue_bytes.max"];
    };
    EXPECT_LT(peak_queue("firmware.params.inflight_monitor=true"),
              peak_queue("firmware.params.inflight_monitor=false") / 2);
}

TEST(Timely, SurvivesTheStartOfAnIncast) {
    const Simulation run{star(5, "kind = 'incast'\nsize = '2MB'"),
                         {"firmware.source=timely", "topology.link_rate=100Gbps"}};
    EXPECT_LT(run["jobs.0.time_s"], 1.5 * 4 * 2e6 * 8 / 100e9);
}

TEST(Algorithms, EachFillALongIdlePath) {
    for (const std::string& name : builtin_firmware_names()) {
        for (const char* delay : {"topology.link_delay=10us", "topology.link_delay=200us"}) {
            const Simulation run{"duration = '25ms'\nmeasure_from = '5ms'\n" + star(2, "kind = 'incast'"),
                                 {"firmware.source=" + name, "topology.link_rate=100Gbps", delay}};
            EXPECT_GT(run["flows.goodput_gbps"], 90) << name << ' ' << delay;
        }
    }
}

/// Two leaves under a spine, so four links each way, of 10 us and 4178 bytes at 400 Gb/s.
constexpr double longest_rtt_ns = 8 * 10'000 + 4 * 83.56;

Scenario swift_with(const std::string& setting) {
    return scenario_from(
        "[topology]\nkind = 'leaf-spine'\nhosts = 16\nlink_delay = '10us'\n[[job]]\nkind = 'incast'\nsize = "
        "1",
        {"firmware.source=swift", "firmware.params." + setting});
}

TEST(TimeParameters, MayCountTheFabricsRoundTrips) {
    for (const auto& [text, ns] : {std::pair{"rtt", longest_rtt_ns},
                                   {"2.5 rtt", 2.5 * longest_rtt_ns},
                                   {"2rtt+3us", 2 * longest_rtt_ns + 3000},
                                   {"1000 rtt", 10e6}}) {
        const Scenario scenario = swift_with(std::string{"base_target="} + text);
        EXPECT_NEAR(scenario.firmware[0]->settings()[0].value, ns, 1) << text;
        EXPECT_EQ(scenario.warnings.size(), ns == 10e6 ? 1 : 0) << text;
    }
}

TEST(TimeParameters, RefuseOtherSumsAndOtherUnits) {
    for (const std::string text : {"rtt - 1us", "-1 rtt", "rtt + 5", "rtts", "two rtt", "rtt + rtt"})
        EXPECT_THAT(complaint([&] { swift_with("base_target=" + text); }), HasSubstr(R"("rtt + 20us")"))
            << text;
    EXPECT_THAT(complaint([] { swift_with("ai=rtt"); }), HasSubstr("tagged as a time"));
}

}  // namespace
}  // namespace pcclab::test
