// The UET transport, the switches that trim, and planes.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "nic/uet/uet_wire.hpp"
#include "support/simulation.hpp"

namespace pcclab::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

/// Returns a fat-tree of 16 hosts at 100 Gb/s under NSCC, followed by the text of a job.
std::string uet_fat_tree(const std::string& job) {
    return "noise = false\nfirmware.source = 'nscc'\nnic.profile = 'ideal'\n"
           "topology = { kind = 'fat-tree', hosts = 16, link_rate = '100Gbps', link_delay = '1us' "
           "}\n[[job]]\n" +
           job + '\n';
}

const std::string one_uet_flow =
    uet_fat_tree("kind = 'flows'\nlist = [{ src = 0, dst = 13, size = 2000000 }]");

TEST(UetDefaults, FollowTheFabric) {
    const fabric::FabricSettings settings = scenario_from(one_uet_flow).fabric;
    // Six links there and back, with a packet of 4150 bytes stored at each, hold 42.1 packets.
    EXPECT_EQ(settings.switches.flow_control, fabric::FlowControl::trim);
    EXPECT_EQ(settings.switches.queue, 4150_B * 43);
    EXPECT_EQ(settings.switches.ports.ecn.kmin, 4150_B * 9);
    EXPECT_EQ(settings.switches.ports.ecn.kmax, 4150_B * 35);
    EXPECT_NEAR(settings.nic.uet.initial_window.count(), 262'926, 1000);
    EXPECT_NEAR(to_microseconds(settings.nic.uet.resend_timeout), 100.7, 0.1);
}

TEST(ALoneUetFlow, TakesItsWireTimeAndOneRoundTrip) {
    const Simulation run{one_uet_flow};
    // 490 packets have 2,031,360 bytes. The last full one is stored at five more hops, and a SACK at six.
    EXPECT_NEAR(run["jobs.0.time_s"], (2'031'360 + 5 * 4150 + 6 * 64) * 8 / 100e9 + 12e-6, 0.3e-6);
    EXPECT_EQ(run["packets.data"], 490);
    EXPECT_NEAR(run["firmware.events_by_type.SACK"], 124, 3);
    EXPECT_EQ(run["packets.timeouts"], 0);
}

TEST(AUetWindow, AllowsItsBytesInEachRoundTrip) {
    const Simulation run{one_uet_flow,
                         {"firmware.params.max_window=41500", "nic.initial_window=41500", "nic.ack_bytes=1"}};
    EXPECT_NEAR(run["jobs.0.time_s"], 49 * 14.02e-6, 14e-6);
}

TEST(ATrimmingSwitch, KeepsItsQueueAndLosesNoPacket) {
    for (const char* firmware : {"nscc", "rccc"}) {
        const Simulation run{uet_fat_tree("kind = 'incast'\nsize = 1000000"),
                             {fmt::format("firmware.source={}", firmware)}};
        EXPECT_GT(run["packets.trimmed"], 300);
        EXPECT_EQ(run["packets.retransmitted"], run["packets.trimmed"]);
        EXPECT_EQ(run["packets.dropped"] + run["packets.timeouts"] + run["pfc.pauses"], 0);
        EXPECT_LE(run["queue_bytes.max_any"], 43 * 4150);
        EXPECT_LT(run["jobs.0.time_s"], 1.04 * run["jobs.0.bound_s"]);
    }
}

TEST(AUetSwitchThatCannotTrim, LeavesLossesToTheTimeout) {
    const Simulation run{uet_fat_tree("kind = 'incast'\nsize = 1000000"), {"switch.flow_control=none"}};
    EXPECT_EQ(run["flows.finished"], 15);
    EXPECT_EQ(run["packets.trimmed"], 0);
    EXPECT_GT(run["packets.dropped"], 0);
    EXPECT_GE(run["packets.timeouts"], run["packets.dropped"]);
}

TEST(EntropyValues, SpreadAPermutationThatOnePathCannot) {
    const std::string toml = uet_fat_tree("kind = 'permutation'\nsize = 2000000");
    for (const char* seed : {"seed=1", "seed=2", "seed=3"}) {
        EXPECT_LT(Simulation(toml, {seed})["jobs.0.time_s"], 210e-6);
        EXPECT_GT(Simulation(toml, {seed, "nic.entropies=1"})["jobs.0.time_s"], 320e-6);
    }
}

TEST(Planes, CarryOneQpTogetherAndSurviveTheLossOfOne) {
    const std::string toml = uet_fat_tree("kind = 'flows'\nlist = [{ src = 0, dst = 13, size = '100MB' }]");
    const double wire_s = 100e6 * 4150 / 4086 * 8 / 100e9;
    for (const char* backend : {"backend=packet", "backend=hybrid", "backend=flow"}) {
        const Simulation run{toml, {"topology.planes=8", backend}};
        EXPECT_NEAR(run["jobs.0.time_s"], wire_s / 8 + 14e-6, 0.02 * wire_s / 8) << backend;
        EXPECT_NEAR(run["flows.slowdown.mean"], 1, 0.02) << backend;
    }
    const Simulation cut{toml, {"topology.planes=4", "fault.0={ kind = 'switch-down', switch = 16 }"}};
    EXPECT_NEAR(cut["jobs.0.time_s"], wire_s / 3 + 14e-6, 0.02 * wire_s / 3);
    EXPECT_EQ(cut["packets.dropped"], 0);
}

TEST(TheHybridBackEnd, SkipsUnderNsccAndNotUnderCredits) {
    const std::string toml = uet_fat_tree("kind = 'allreduce'\nsize = '2MiB'\niterations = 30");
    const Simulation hybrid{toml, {"backend=hybrid"}};
    EXPECT_LT(hybrid["hybrid.packet_share"], 0.7);
    EXPECT_NEAR(hybrid["jobs.0.time_s"] / Simulation{toml}["jobs.0.time_s"], 1, 0.02);
    EXPECT_EQ(Simulation(toml, {"backend=hybrid", "firmware.source=rccc"})["hybrid.packet_share"], 1);
}

TEST(AUetSack, IsReadAsItWasWrittenAcrossTheWrapOfItsNumbers) {
    for (const std::int64_t expected : {40L, 16'383L, 16'384L, 5'000'000'000L}) {
        for (const std::int64_t ahead : {-32, 0, 7968}) {
            const fabric::uet::Sack sack{expected, expected + ahead, expected + ahead + 31, 0x8000'0001};
            fabric::Packet packet{};
            sack.put_in(packet);
            const fabric::uet::Sack read =
                fabric::uet::Sack::in(packet, expected - std::min(expected, 8000L));
            EXPECT_THAT(read, testing::FieldsAre(sack.expected, sack.base, sack.cause, sack.map));
        }
    }
}

TEST(WhatDoesNotFitUet, IsRefusedWithTheCure) {
    for (const auto& [settings, words] : std::vector<std::pair<std::vector<std::string>, std::string>>{
             {{"nic.transport=roce"}, R"(set nic.transport = "uet")"},
             {{"firmware.source=barre", "nic.transport=uet"}, "declares PCCLAB_NEEDS_UET"},
             {{"firmware.override.0={ hosts = [1], source = 'dcqcn' }"}, "'dcqcn' takes the events of RoCE"},
             {{"firmware.source=barre", "switch.flow_control=trim"}, "use --firmware nscc"},
             {{"firmware.source=barre", "topology.planes=2"}, "topology.ports_per_nic"},
             {{"switch.flow_control=pfc"}, R"(write "trim" or "none")"},
             {{"switch.pfc_threshold=100KB"}, "remove pfc_alpha, pfc_threshold and headroom"},
             {{"fault.0.kind=pause-storm"}, "has no PFC"},
             {{"switch.routing=static"}, "nic.entropies = 1"},
             {{"nic.entropies=48"}, "write 64"},
             {{"nic.context_bytes=48"}, "set nic.context_bytes ="},
             {{"topology.planes=2", "topology.ports_per_nic=2"}, "one port on a NIC"}}) {
        const std::vector<std::string>& given = settings;
        EXPECT_THAT(complaint([&] { scenario_from(one_uet_flow, given); }), HasSubstr(words));
    }
    EXPECT_THAT(complaint([] { scenario_from(one_uet_flow, {"backend=verbs"}); }),
                AllOf(HasSubstr("pcclab_transport.h"), HasSubstr("--backend packet")));
}

}  // namespace
}  // namespace pcclab::test
