#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "formats/fabrics/topology_file.hpp"
#include "formats/format_table.hpp"
#include "formats/host_list.hpp"
#include "formats/price_list.hpp"
#include "routing/path.hpp"
#include "scenario/load.hpp"
#include "support/simulation.hpp"
#include "support/workspace.hpp"

namespace pcclab::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

class TopologyText : public testing::Test {
protected:
    TopologyFile read(const std::string& text) const { return read_topology_file(here.write("t", text)); }
    std::string format_of(const std::string& text) const {
        return std::string{detect_format(here.write("t", text)).name};
    }
    /// Returns the complaint about `text` with the first `from` replaced.
    std::string refusal(std::string text, const std::string& from, const std::string& to) const {
        return complaint([&] { read(text.replace(text.find(from), from.size(), to)); });
    }
    std::string scenario_on(const std::string& text, const std::string& flow) const {
        return "topology.file = '" + here.write("t", text).string() + "'\nfirmware.source = 'line-rate'\n" +
               "[[job]]\nkind = 'flows'\nlist = [" + flow + "]\n";
    }

    Workspace here;
};

std::vector<fabric::NodeId> neighbours_in(const fabric::Topology& topology, fabric::NodeId node) {
    std::vector<fabric::NodeId> found;
    for (const fabric::Link& link : topology.links) {
        if (link.a == node || link.b == node) found.push_back(link.a + link.b - node);
    }
    std::ranges::sort(found);
    return found;
}

TEST_F(TopologyText, OfNs3DatacenterHasMoreCountsAndBareRates) {
    for (const std::string header : {"3 1 1 2", "3 1 1 2 25000000000 25000000000"}) {
        const std::string text = header + "\n2\n0 2 100000000000.0 1us 0\n1 2 3125000kBps 0.000002 0\n";
        EXPECT_EQ(format_of(text), "hpcc-topology");
        const fabric::Topology topology = read(text).topology;
        EXPECT_EQ(std::tuple(topology.hosts, topology.links.at(0).rate, topology.links.at(1).rate,
                             topology.links.at(1).delay),
                  std::tuple(2, 100_Gbps, 25_Gbps, 2us));
        EXPECT_THAT(refusal(text, "3 1 1", "3 1 2"), HasSubstr("t:1: the count of top-of-rack switches"));
    }
}

TEST_F(TopologyText, NamesAllItsBadLinesAndItsUnlinkedNodes) {
    EXPECT_THAT(complaint([&] { read("3 1 2\n2\n0 2 fast 1us 0\n1 2 1Gbps 1us 2\n"); }),
                AllOf(HasSubstr("t:3: the rate"), HasSubstr("t:4: the error rate")));
    EXPECT_THAT(read("5 1 2\n2\n0 2 1Gbps 1us 0\n1 2 1Gbps 1us 0\n").notes,
                ElementsAre(HasSubstr("have no link: 3-4")));
}

const std::string two_small_servers =
    "7 2 2 1 8 H100\n4 5 6\n0 4 800Gbps 25ns 0\n1 4 800Gbps 25ns 0\n2 5 800Gbps 25ns 0\n3 5 800Gbps 25ns 0\n"
    "0 6 100Gbps 1us 0\n1 6 100Gbps 1us 0\n2 6 100Gbps 1us 0\n3 6 100Gbps 1us 0\n";

TEST_F(TopologyText, ThatNvLinkCannotStandForIsRefusedByLine) {
    const auto after = [&](const std::string& from, const std::string& to) {
        return refusal(two_small_servers, from, to);
    };
    EXPECT_THAT(after("0 4 800", "0 4 8"), HasSubstr("t:3: GPU 0 has 8 Gbps of NVLink, and most have 800"));
    EXPECT_THAT(after("3 5 800Gbps 25ns", "3 5 800Gbps 1ms"),
                HasSubstr("t:6: the NVLink of GPU 3 has a delay"));
    EXPECT_THAT(after("25ns 0\n2", "25ns 0.1\n2"), HasSubstr("t:4: the NVLink of GPU 1 has the error rate"));
    EXPECT_THAT(after("3 5 800", "3 2 800"),
                AllOf(HasSubstr("t:6: the link joins GPUs 3 and 2"), HasSubstr("GPU 3 has no link")));
    EXPECT_THAT(after("7 2 2", "7 4 2"), HasSubstr("t:5: GPU 2 is not linked to the NVSwitches as"));
    EXPECT_THAT(after("2 5 800", "2 4 800"), HasSubstr("t:5: NVSwitch 4 joins GPUs of two servers"));
    EXPECT_EQ(after("7 2 2 1 8 H100\n4 5 6\n0 4 800", "7 2 0 3 8 H100\n4 5 6\n0 4 8"), "no error");
}

TEST_F(TopologyText, AddsUpTheNvLinksOfAGpu) {
    const TopologyFile file = read(
        "4 8 2 0 4 A100\n2 3\n0 2 100Gbps 5ns 0\n0 3 300Gbps 5ns 0\n1 2 100Gbps 5ns 0\n1 3 300Gbps 5ns 0\n");
    EXPECT_EQ(std::tuple(file.topology.nvlink.rate, file.topology.nvlink.delay), std::tuple(400_Gbps, 10ns));
    EXPECT_THAT(file.notes, ElementsAre(HasSubstr("the last has only 2")));
}

TEST_F(TopologyText, WithNoNvSwitchSaysThatPxnIsUnavailable) {
    const Scenario scenario = scenario_from(scenario_on(
        "3 2 0 1 2 H100\n2\n0 2 1Gbps 1us 0\n1 2 1Gbps 1us 0\n", "{ src = 0, dst = 1, size = 1 }"));
    EXPECT_THAT(scenario.notes,
                Contains(AllOf(HasSubstr("1 GPU where the header says 2"), HasSubstr("PXN"))));
}

TEST_F(TopologyText, OfOneIrregularServerRunsLinkByLink) {
    const std::string text = "4 3 1 0 3 A800\n3\n2 0 1Gbps 2us 0\n0 3 200Gbps 2us 0\n1 3 200Gbps 2us 0\n";
    const auto seconds = [&](const std::string& flow) {
        return Simulation{scenario_on(text, flow), {"backend=flow"}}["sim_time_s"];
    };
    // 100 MB are 0.8 Gb, and headers add 2%.
    EXPECT_NEAR(seconds("{ src = 2, dst = 1, size = '100MB' }"), 0.816, 0.01);
    EXPECT_NEAR(seconds("{ src = 0, dst = 1, size = '100MB' }"), 0.816 / 200, 1e-4);
    EXPECT_NEAR(seconds("{ src = 1, dst = 0, size = '100MB' }"), 0.816 / 200, 1e-4);
}

TEST_F(TopologyText, WithOneLongLinkIsWarnedOfThatLinksHeadroom) {
    const Scenario scenario =
        scenario_from(scenario_on("4 2 3\n2 3\n0 2 400Gbps 1us 0\n1 3 400Gbps 1us 0\n2 3 400Gbps 10ms 0\n",
                                  "{ src = 0, dst = 1, size = 1 }"),
                      {"switch.buffer=32MiB"});
    // 400 Gb/s for a round trip of 20 ms is 1 GB.
    EXPECT_THAT(scenario.warnings, Contains(AllOf(HasSubstr("switch 2 port 1 (to switch 3)"),
                                                  HasSubstr("10 ms"), HasSubstr("needs 1 GB"))));
}

TEST(AGraph, IsWarnedOfAnEdgeInsideAServer) {
    EXPECT_THAT(
        scenario_from("topology = { kind = 'graph', hosts = 2, gpus_per_server = 2, edges = [[0, 1]] }\n"
                      "job = [{ kind = 'incast', size = 1 }]")
            .warnings,
        Contains(HasSubstr("takes NVLink and not the edge")));
}

const std::string htsim_three_tiers =
    "Nodes 8\nTiers 3\nPodsize 4\n"
    "Tier 0\nDownlink_speed_Gbps 400\nRadix_Down 2\nRadix_Up 2\nDownlink_Latency_ns 100\nOversubscribed 2\n"
    "Switch_Latency_ns 40\n"
    "Tier 1\ndownlink_speed_gbps 200\nRadix_Down 2\nRadix_Up 4\nDownlink_Latency_ns 200\n"
    "Tier 2\nDownlink_speed_Gbps 100\nRadix_Down 4\nDownlink_Latency_ns 300\nBundle 2\nSwitch_Latency_ns 7\n";

TEST_F(TopologyText, OfHtsimIsWiredAsHtsimWiresIt) {
    EXPECT_EQ(format_of(htsim_three_tiers), "htsim-topology");
    // The hosts are 0-7, the racks' switches 8-11, those of the pods 12-15 and the cores 16-19.
    const fabric::Wiring wiring{read(htsim_three_tiers).topology};
    EXPECT_THAT(neighbours_in(wiring.topology(), 10), ElementsAre(4, 5, 14, 15));
    EXPECT_THAT(neighbours_in(wiring.topology(), 13), ElementsAre(8, 9, 17, 17, 19, 19));
    const fabric::Routes routes{wiring};
    const fabric::Path path = fabric::Path::any(routes, {0, 7});
    EXPECT_EQ(path.bottleneck(), 100_Gbps);
    EXPECT_EQ(path.round_trip(0_B), 2 * (2 * (100ns + 200ns + 300ns) + 2 * 40ns + 7ns));
}

TEST_F(TopologyText, OfHtsimMustAgreeWithItself) {
    const auto after = [&](const std::string& from, const std::string& to) {
        return refusal(htsim_three_tiers, from, to);
    };
    EXPECT_THAT(after("Oversubscribed 2", "Oversubscribed 1"), HasSubstr("t:9: Oversubscribed is 1"));
    EXPECT_THAT(after("Radix_Down 4", "Radix_Down 8"), HasSubstr("t:18: Radix_Down is 8"));
    EXPECT_THAT(after("Podsize 4", "Podsize 3"), HasSubstr("t:1: Nodes 8 is not a multiple"));
    EXPECT_THAT(after("Tiers 3", "Tiers 2"), HasSubstr("t:16: Tiers is 2, and tier 2 is described too"));
    EXPECT_THAT(after("Bundle", "Bundel"), HasSubstr("t:20: 'Bundel' is not a key"));
    EXPECT_THAT(after("Radix_Up 4\n", ""), HasSubstr("t:11: tier 1 has no Radix_Up"));
    EXPECT_THAT(read(htsim_three_tiers + "Queue_Down 9000\n").warnings,
                ElementsAre(HasSubstr("t:22: Queue_Down")));
}

const std::string astra_three_dimensions =
    "topology: [ Ring, FullyConnected, Switch ]\nnpus_count: [ 4, 3, 2 ]\nbandwidth: [ 200, 100, 12.5 ] # "
    "GB/s\n"
    "latency: [ 50, 500, 936.25 ]\n";

TEST_F(TopologyText, OfAstraSimJoinsEachDimension) {
    EXPECT_EQ(format_of(astra_three_dimensions), "astra-network");
    const fabric::Topology topology = read(astra_three_dimensions).topology;
    EXPECT_EQ(std::tuple(topology.hosts, topology.switches, topology.links.size()),
              std::tuple(24, 12, 3 * 24));
    EXPECT_THAT(neighbours_in(topology, 16), ElementsAre(12, 17, 19, 20, 24 + 4));
    EXPECT_EQ(std::tuple(topology.links.back().rate, topology.links.back().delay),
              std::tuple(100_Gbps, Time{936'250}));
}

TEST_F(TopologyText, OfAstraSimHasServersIfItsFirstDimensionOfSeveralIsASwitch) {
    const fabric::Topology servers =
        read("topology: [Switch, Ring]\nnpus_count: [8, 2]\nbandwidth: [400, 50]\nlatency: [900, 1000]\n")
            .topology;
    EXPECT_EQ(std::tuple(servers.gpus_per_server, servers.nvlink.rate, servers.nvlink.delay),
              std::tuple(8, 3200_Gbps, 1800ns));
    EXPECT_THAT(neighbours_in(servers, 3), ElementsAre(11));
    const fabric::Topology star =
        read("topology: [Switch]\nnpus_count: [4]\nbandwidth: [50]\nlatency: [500]\n").topology;
    EXPECT_EQ(std::tuple(star.gpus_per_server, star.switches, star.links.at(3).rate),
              std::tuple(1, 1, 400_Gbps));
}

TEST_F(TopologyText, OfAstraSimIsRefusedByLine) {
    const auto after = [&](const std::string& from, const std::string& to) {
        return refusal(astra_three_dimensions, from, to);
    };
    EXPECT_THAT(after("Ring", "Mesh"), HasSubstr("t:1: topology has 'Mesh'"));
    EXPECT_THAT(after("200, 100", "tbd, 0"),
                AllOf(HasSubstr("t:3: bandwidth has 'tbd'"), HasSubstr("has '0'")));
    EXPECT_THAT(after("50, 500", "50"), HasSubstr("t:4: latency has 2 values"));
    EXPECT_THAT(after("4, 3", "4, 99"), HasSubstr("t:2: this comes to 101 links for each NPU"));
    EXPECT_THAT(after("latency", "faults: [1]\nlatency"), HasSubstr("t:4: 'faults' is not a key"));
}

TEST(APriceList, IsToldFromAScenario) {
    const Workspace here;
    for (const std::string_view text : {default_prices_text(), std::string_view{"[nic]\n\"400Gbps\"=5\n"}})
        EXPECT_EQ(detect_format(here.write("p.toml", text)).name, "price-list");
    EXPECT_EQ(detect_format(here.path("p.toml")).describe(here.path("p.toml"))["nic"].dump(),
              R"({"400Gbps":5.0})");
    EXPECT_EQ(detect_format(here.write("p.toml", "[nic]\nmtu = 1000\n[switch]\n")).name, "scenario");
}

TEST(AHostsWords, AllHaveTheirEffect) {
    EXPECT_EQ(parse_listed_host("a max_slots=4", {}).slots, 4);
    for (const char* line : {"a:2 slots=4", "a slots=4 max-slots=2", "a max_slots=x", "a device=b device=c"})
        EXPECT_NE(complaint([&] { parse_listed_host(line, {}); }), "no error") << line;
}

}  // namespace
}  // namespace pcclab::test
