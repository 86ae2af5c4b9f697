// The generators and what is measured on them, against Yan et al. (SIGCOMM 2025), SimAI's files and a plain
// search.
#include "support/topologies.hpp"

#include <gmock/gmock.h>

#include <set>

#include "analysis/bill.hpp"
#include "analysis/distances.hpp"
#include "formats/fabrics/topology_export.hpp"
#include "formats/fabrics/topology_file.hpp"
#include "formats/price_list.hpp"
#include "support/simulation.hpp"
#include "support/workspace.hpp"

namespace pcclab::test {
namespace {

using namespace fabric;
using testing::HasSubstr;

auto links_of(const Topology& topology) {
    std::multiset<std::tuple<NodeId, NodeId, Rate, Time>> links;
    for (const Link& link : topology.links)
        links.emplace(std::min(link.a, link.b), std::max(link.a, link.b), link.rate, link.delay);
    return std::tuple{topology.hosts, topology.switches, topology.gpus_per_server, links};
}

TEST(ZCubes, HaveThePapersCountsAndPathLengths) {
    for (const auto& [keys, switches, links, longest, mean, failed] :
         std::vector<std::tuple<std::string, int, int, int, double, double>>{
             {"kind = 'zcube', n = 32, k = 2", 64, 3072, 3, 2.93939, 2.94129},
             {"kind = 'zcube', n = 16, k = 3", 768, 20480, 4, 3.80975, 3.81007},
             {"kind = 'zcube-partial', n = 16", 640, 16384, 5, 4.75092, 4.75130},
             {"kind = 'zcube', n = 64", 128, 12288, 3, 2.96923, 2.96971},
             {"kind = 'zcube', hosts = 16384", 256, 49152, 3, 2.98450, 2.98462}}) {
        const LoadedTopology cube = topology_from(keys + ", gpus_per_server = 8");
        EXPECT_EQ(
            std::tuple(cube.topology().switches, cube.topology().links.size(), cube.topology().hosts_relay),
            std::tuple(switches, links, false));
        const Distances distances = measure_distances(*cube.wiring);
        EXPECT_EQ(distances.longest, longest) << keys;
        EXPECT_NEAR(distances.mean, mean, 5e-6) << keys;
        EXPECT_NEAR(
            measure_failures(*cube.wiring, cube.topology().switches == 768 ? INFINITY : 1).distances.mean,
            failed, 5e-6)
            << keys;
    }
}

TEST(Bills, AreThoseOfThePapersTable) {
    for (const auto& [keys, switches, radix, gbps, copper, fibre] :
         std::vector<std::tuple<std::string, int, int, int, int, int>>{
             {"kind = 'rail-optimized', hosts = 1024", 160, 32, 400, 0, 3072},
             {"kind = 'rail-only', hosts = 1024", 96, 32, 400, 0, 2048},
             {"kind = 'hpn', hosts = 1024, radix = 64", 96, 64, 200, 0, 3072},
             {"kind = 'bcube', n = 32", 64, 32, 200, 1024, 1024},
             {"kind = 'dragonfly', global_links = 4", 264, 15, 400, 1980, 528},
             {"kind = 'zcube', n = 32", 64, 64, 200, 1024, 2048},
             {"kind = 'rail-optimized', hosts = 4096", 320, 64, 400, 0, 12288},
             {"kind = 'rail-only', hosts = 4096", 192, 64, 400, 0, 8192},
             {"kind = 'hpn', hosts = 4096, radix = 128", 192, 128, 200, 0, 12288},
             {"kind = 'zcube', n = 64", 128, 128, 200, 4096, 8192},
             {"kind = 'zcube-partial', n = 16", 640, 48, 200, 4096, 12288},
             {"kind = 'rail-optimized', hosts = 16384", 640, 128, 400, 0, 49152},
             {"kind = 'rail-only', hosts = 16384", 384, 128, 400, 0, 32768},
             {"kind = 'hpn', hosts = 16384, radix = 256", 384, 256, 200, 0, 49152},
             {"kind = 'zcube', n = 128", 256, 256, 200, 16384, 32768}}) {
        const LoadedTopology loaded = topology_from(keys + ", gpus_per_server = 8");
        const BillOfMaterials bill = bill_of(*loaded.wiring, {});
        const SwitchRadix largest = radix_of(*loaded.wiring);
        EXPECT_EQ(std::tuple(bill.count(BillOfMaterials::Part::network_switch), largest.ports,
                             largest.port_rate.gbps(), bill.count(BillOfMaterials::Part::copper),
                             bill.count(BillOfMaterials::Part::fibre),
                             bill.count(BillOfMaterials::Part::transceiver)),
                  std::tuple(switches, radix, gbps, copper, fibre, 2 * fibre))
            << keys;
    }
}

TEST(Bills, TakeThePricesOfAnEditedList) {
    const Workspace workspace;
    const auto cost = [&](const std::string& list) {
        return bill_of(*topology_from("kind = 'zcube', n = 4").wiring,
                       read_prices(workspace.write("p", list)))
            .cost_usd();
    };
    // The bill has 8 switches of 1.6 Tb/s, 16 NICs, 16 copper cables, and 16 fibres each of 15 m and of 50 m.
    EXPECT_EQ(cost("\xef\xbb\xbf"
                   "fibre_per_metre = 1\r\nswitch = { 800Gbps = 1000 }\r\nnic = { 200Gbps = 1, 800Gbps = 20, "
                   "1Tbps = 10 }\r\n"
                   "copper = { 200Gbps = 3 }\r\ntransceiver = { 200Gbps = 7 }\r\n"),
              8 * 2000 + 16 * 10 + 16 * 3 + 16 * (15 + 50) + 64 * 7);
    EXPECT_EQ(cost("") - cost("fibre_per_metre = 0"), 16 * (15 + 50) * read_prices().fibre_per_metre);
    EXPECT_THAT(complaint([&] { cost("\n[nic]\n400Gbps = -1"); }), HasSubstr("p:3: nic.400Gbps is -1"));
    EXPECT_THAT(complaint([&] { cost("[switch]\n6.4Tbps = 1"); }), HasSubstr("in quotes"));
    EXPECT_THAT(complaint([&] { cost("[swich]"); }), HasSubstr("did you mean 'switch'"));
}

TEST(SimaiTemplates, GiveTheGraphsOfItsGenerator) {
    if (sample_path("simai-topology").empty())
        GTEST_SKIP() << "other projects' files are not beside the checkout";
    for (const auto& [file, keys] : std::map<std::string, std::string>{
             {"AlibabaHPN_32g_8gps_DualToR_SinglePlane_200Gbps_H100", "kind = 'hpn', hosts = 32"},
             {"AlibabaHPN_64g_8gps_DualToR_DualPlane_200Gbps_H100",
              "kind = 'hpn', hosts = 64, dual_plane = true, hosts_per_leaf = 4, spines = 4"},
             {"DCN+DualToR_64g_8gps_200Gbps_H100",
              "kind = 'dcn-plus', hosts = 64, dual_tor = true, hosts_per_leaf = 16, spines = 4"},
             {"DCN+SingleToR_128g_8gps_400Gbps_H100", "kind = 'dcn-plus', hosts = 128"},
             {"Spectrum-X_128g_8gps_100Gbps_A100",
              "kind = 'spectrum-x', hosts = 128, link_rate = '100Gbps', nvlink_rate = '2400Gbps'"},
             {"Spectrum-X_32g_8gps_400Gbps_H100", "kind = 'spectrum-x', hosts = 32"},
             {"Spectrum-X_64g_8gps_400Gbps_H100",
              "kind = 'spectrum-x', hosts = 64, hosts_per_leaf = 4, spines = 4"}}) {
        const Topology theirs = read_topology_file(sample_path("simai-topology") / file).topology;
        const LoadedTopology ours = topology_from(keys);
        EXPECT_EQ(links_of(ours.topology()), links_of(theirs)) << file;
        EXPECT_EQ(std::tuple(ours.topology().nvlink.rate, ours.topology().nvlink.delay),
                  std::tuple(theirs.nvlink.rate, theirs.nvlink.delay));
    }
}

TEST(TheTemplate, CanSayZCubeATorusAndATwist) {
    EXPECT_EQ(links_of(topology_from("kind = 'atop', hosts = 16, layers = [4, 4], between = [{ lower = 0, "
                                     "upper = 1, lower_blocks = 4, upper_blocks = 4 },"
                                     "{ lower = 0, upper = 2 }, { lower = 1, upper = 2, fanout = 4 }]")
                           .topology()),
              links_of(topology_from("kind = 'zcube', n = 4").topology()));
    EXPECT_EQ(links_of(topology_from("kind = 'atop', hosts = 24, link_rate = '400Gbps', within = { layer = "
                                     "0, sizes = [4, 3, 2], rules = [{}, {}, {}] }")
                           .topology()),
              links_of(topology_from("kind = 'torus', dimensions = [4, 3, 2]").topology()));
    // x goes to -2x + m + 1, modulo 5: 0 to 2, 1 to 0, 2 to 3, 3 to 1, and 4 to itself.
    EXPECT_THAT(complaint([] {
                    topology_from(
                        "kind = 'atop', hosts = 5, within = { layer = 0, rules = { matrix = [[-2]], offset = "
                        "[1] } }");
                }),
                HasSubstr("nothing leads from host 0 to host 4"));
}

TEST(Exports, ReadBackAsTheSameFabric) {
    const Workspace workspace;
    for (const char* keys :
         {"kind = 'hpn', hosts = 36, radix = 32, uplink_rate = '1.6Tbps', link_delay = '1001ps', gpu = "
          "'a100'",
          "kind = 'bcube', n = 3", "kind = 'torus', dimensions = [3, 3], link_rate = '2.5Mbps'"}) {
        const LoadedTopology loaded = topology_from(keys);
        const LoadedTopology simai =
            load_topology(workspace.write("s", simai_topology_text(loaded.topology(), "h100", {})));
        EXPECT_EQ(links_of(simai.topology()), links_of(loaded.topology())) << keys;
        EXPECT_EQ(simai.topology().hosts_relay, loaded.topology().hosts_relay);
        const Topology hpcc =
            read_topology_file(workspace.write("h", hpcc_topology_text(loaded.topology(), {}))).topology;
        EXPECT_EQ(std::get<3>(links_of(hpcc)), std::get<3>(links_of(loaded.topology())));
    }
}

/// Uses Floyd and Warshall's algorithm, with the documented rule for NVLink.
Distances plain_distances(const Topology& topology, NodeId failed) {
    using Matrix = std::vector<std::vector<double>>;
    const auto close = [&](Matrix between) {
        for (NodeId via = topology.hosts_relay ? 0 : topology.hosts; via < topology.nodes(); ++via) {
            for (std::size_t pair = 0; pair < between.size() * between.size() && via != failed; ++pair) {
                std::vector<double>& row = between[pair / between.size()];
                row[pair % between.size()] =
                    std::min(row[pair % between.size()], row[via] + between[via][pair % between.size()]);
            }
        }
        return between;
    };
    Matrix links(topology.nodes(), std::vector<double>(topology.nodes(), INFINITY));
    for (const Link& link : topology.links) {
        links[link.a][link.b] = 1;
        if (!link.one_way) links[link.b][link.a] = 1;
    }
    for (NodeId node = 0; node < topology.nodes(); ++node) links[node][node] = 0;
    const Matrix network = close(links);
    const auto mate = [&](HostId host) { return topology.gpus_per_server == 2 ? host ^ 1 : host; };
    for (HostId host = 0; host < topology.hosts; ++host)
        links[host][mate(host)] = std::min(links[host][mate(host)], 1.0);
    const Matrix relayed = close(links);
    double total = 0;
    double pairs = 0;
    for (std::uint32_t pair = 0; pair < topology.hosts * topology.hosts; ++pair) {
        const HostId a = pair / topology.hosts, b = pair % topology.hosts;
        const double aided =
            topology.hosts_relay
                ? relayed[a][b]
                : std::min({1 + network[mate(a)][b], network[a][mate(b)] + 1, 2 + network[mate(a)][mate(b)]});
        const double distance = std::isinf(network[a][b]) ? aided : network[a][b];
        if (a == b || std::isinf(distance)) continue;
        total += distance;
        ++pairs;
    }
    return {total / pairs, 0, 1 - pairs / topology.hosts / (topology.hosts - 1)};
}

TEST(PathLengths, AreThoseOfAPlainSearchOnRandomGraphs) {
    for (std::uint64_t seed = 0; seed < 60; ++seed) {
        const char* extra =
            std::array{"", ", gpus_per_server = 2", ", gpus_per_server = 2, relay = false", ""}[seed % 4];
        const LoadedTopology loaded =
            topology_from(random_graph_keys(seed, 8, 4, 0.08, seed % 4 == 3) + extra);
        const Topology& topology = loaded.topology();
        EXPECT_NEAR(measure_distances(*loaded.wiring).mean, plain_distances(topology, UINT32_MAX).mean, 1e-12)
            << seed;
        Distances expected{0};
        for (NodeId node = topology.hosts; node < topology.nodes(); ++node) {
            expected.mean += plain_distances(topology, node).mean / topology.switches;
            expected.cut_off += plain_distances(topology, node).cut_off / topology.switches;
        }
        const Distances failed = measure_failures(*loaded.wiring, INFINITY).distances;
        EXPECT_NEAR(failed.mean, expected.mean, 1e-12) << seed;
        EXPECT_NEAR(failed.cut_off, expected.cut_off, 1e-12) << seed;
    }
}

TEST(PathLengths, OfRailsCountNvlinkOnlyBetweenRails) {
    // There are more GPUs than one pass takes. A rail is one switch, so 79 GPUs are two links away, 7 are
    // one, and the others three.
    const LoadedTopology rails = topology_from("kind = 'rail-only', hosts = 640, radix = 80");
    EXPECT_DOUBLE_EQ(measure_distances(*rails.wiring).mean, (79 * 2 + 7 + 553 * 3) / 639.0);
    EXPECT_EQ(measure_failures(*rails.wiring, INFINITY).distances.cut_off, 0);
}

TEST(Topologies, ThatCannotBeBuiltNameTheNearestThatCan) {
    for (const auto& [keys, message] : std::map<std::string, std::string>{
             {"kind = 'rail-optimized', hosts = 1024, radix = 8", "write 16 or more, or keep to 128 hosts"},
             {"kind = 'spectrum-x', hosts = 64, radix = 16, spines = 12", "write 23 or more"},
             {"kind = 'hpn', hosts = 64, dual_plane = true, spines = 5", "write 6"},
             {"kind = 'zcube', hosts = 1000", "write 1024"},
             {"kind = 'zcube-partial', n = 5", "write 6"},
             {"kind = 'bcube', n = 400, k = 8", "stay within 131072"},
             {"kind = 'dragonfly', hosts = 100, global_links = 2", "write 72, or hosts_per_router = 3"},
             {"kind = 'torus', dimensions = [4, 4], hosts = 15", "write 16"},
             {"kind = 'atop', hosts = 16, layers = [4], between = { lower = 0, upper = 1, lower_blocks = 5 }",
              "write 4"},
             {"kind = 'graph', hosts = 4, edges = [[0, 1], [2, 3]]",
              "test.toml:1: the topology is not connected"},
             {"kind = 'graph', hosts = 3, directed = true, edges = [[0, 1], [1, 2], [2, 1]]",
              "nothing leads from host 1 to host 0"},
             {"kind = 'graph', hosts = 2, edges = [[0, 1], [1, 1]]", "joins node 1 to itself"},
             {"kind = 'graph', hosts = 2, edges = [[0, 2]]", "from 0 to 1"}}) {
        const std::string& given = keys;
        EXPECT_THAT(complaint([&] { topology_from(given); }), HasSubstr(message));
    }
}

}  // namespace
}  // namespace pcclab::test
