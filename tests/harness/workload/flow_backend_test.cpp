#include <fmt/core.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <deque>
#include <list>

#include "flow/max_min.hpp"
#include "support/simulation.hpp"
#include "support/workspace.hpp"

namespace pcclab::test {
namespace {

using testing::HasSubstr;

constexpr double payload_share = 4096.0 / 4178;

/// Rates are max-min fair exactly when they fit, and each fluid has a full link on which none is faster.
RC_GTEST_PROP(MaxMinRates, FitAndEachHasABottleneckAfterEveryChange, ()) {
    const auto below = [](int count) { return *rc::gen::resize(100, rc::gen::inRange(0, count)); };
    std::vector<double> capacities(1 + below(8));
    for (double& capacity : capacities) capacity = below(5) * 100.0;
    fabric::MaxMin solver{capacities};
    std::list<std::pair<fabric::MaxMin::Id, std::vector<fabric::LinkLoad>>> fluids;
    for (int change = 0; change < 60; ++change) {
        if (!fluids.empty() && below(3) == 0) {
            const auto leaving = std::next(fluids.begin(), below(static_cast<int>(fluids.size())));
            solver.remove(leaving->first);
            fluids.erase(leaving);
        } else {
            auto& [id, loads] = fluids.emplace_back();
            const auto count = static_cast<std::uint32_t>(capacities.size());
            for (auto link = static_cast<std::uint32_t>(below(count)); link < count; link += 1 + below(4))
                loads.push_back({link, 0.5 * (1 + below(4))});
            id = solver.add(loads);
        }
        if (below(2) == 0) continue;
        solver.solve();
        std::vector<double> used(capacities.size());
        std::vector<double> fastest(capacities.size());
        for (const auto& [id, loads] : fluids) {
            for (const auto& [link, weight] : loads) {
                used[link] += weight * solver.rate(id);
                fastest[link] = std::max(fastest[link], solver.rate(id));
            }
        }
        for (std::size_t link = 0; link < used.size(); ++link)
            RC_ASSERT(used[link] <= capacities[link] + 1e-6);
        for (const auto& fluid : fluids) {
            RC_ASSERT(std::ranges::any_of(fluid.second, [&](const fabric::LinkLoad& load) {
                return used[load.link] > capacities[load.link] - 1e-6 &&
                       solver.rate(fluid.first) > fastest[load.link] - 1e-6;
            }));
        }
    }
}

TEST(TheFlowBackEnd, SharesLinksMaxMinFairly) {
    // Host 3 takes three flows, which leaves host 0's other flow two thirds of its link.
    const Simulation run{star(5,
                              "kind = 'flows'\nuntil = '1ms'\nlist = [{src=0,dst=3}, {src=1,dst=3}, "
                              "{src=2,dst=3}, {src=0,dst=4}]"),
                         {"backend=flow", "measure_from=500us"}};
    for (const auto& [flow, share] : {std::pair{0, 1 / 3.0}, {2, 1 / 3.0}, {3, 2 / 3.0}}) {
        EXPECT_NEAR(run.record.flows[flow].measured.bits(), 400e9 * 500e-6 * share * payload_share, 1e4)
            << flow;
    }
    EXPECT_THAT(run.findings("idle"), HasSubstr("No congestion control ran"));
    EXPECT_TRUE(std::isnan(run["pfc.pauses"]));
    EXPECT_TRUE(std::isnan(run["firmware.events"]));
}

TEST(TheFlowBackEnd, GivesALoneFlowItsIdealTime) {
    for (const char* size : {"1", "5000", "10MB"}) {
        const Simulation run{star(2, fmt::format("kind = 'incast'\nsize = '{}'", size)), {"backend=flow"}};
        EXPECT_NEAR(run["flows.fct_us.max"], to_microseconds(run.record.flows[0].ideal), 0.001) << size;
    }
}

class Uncongested : public testing::TestWithParam<std::pair<int, const char*>> {};
INSTANTIATE_TEST_SUITE_P(
    Jobs, Uncongested,
    testing::Values(
        std::pair{1, "kind = 'permutation'\nsize = '4MB'"},
        std::pair{1, "kind = 'allreduce'\nsize = '32MiB'"},
        std::pair{1, "kind = 'allreduce'\nsize = '256KiB'\nalgorithm = 'ring'"},
        std::pair{4, "kind = 'allreduce'\nsize = '128MiB'"},
        std::pair{1, "kind = 'allreduce'\nsize = '32MiB'\nalgorithm = 'halving-doubling'"},
        std::pair{1, "kind = 'allgather'\nsize = '2MiB'"},
        std::pair{2, "kind = 'reducescatter'\nsize = '64MiB'"},
        std::pair{1, "kind = 'broadcast'\nsize = '32MiB'"},
        std::pair{1, "kind = 'sendrecv'\nsize = '8MiB'\niterations = 3"},
        std::pair{8, "kind = 'alltoall'\nsize = '64MiB'"},
        std::pair{1, "kind = 'training'\npp = 4\nforward = '100us'\nactivation = '2MB'\ngradient = '8MB'"}));

TEST_P(Uncongested, TakeAsLongAsOnPackets) {
    const std::string servers = fmt::format("topology.gpus_per_server={}", GetParam().first);
    const Simulation packets{star(8, GetParam().second), {servers, "firmware.source=line-rate"}};
    const Simulation fluid{star(8, GetParam().second), {servers, "backend=flow"}};
    EXPECT_NEAR(fluid["jobs.0.time_s"] / packets["jobs.0.time_s"], 1, 0.03);
    EXPECT_EQ(fluid["flows.count"], packets["flows.count"]);
}

TEST(TheFlowBackEnd, IsWithinATenthOfPacketsUnderEachAlgorithmAndProtocol) {
    const auto error = [](const std::string& job, std::vector<std::string> settings) {
        const std::string scenario = star(8, "kind = 'allreduce'\nsize = '6MB'\n" + job);
        settings.emplace_back("firmware.source=line-rate");
        const double packets = Simulation{scenario, settings}["jobs.0.time_s"];
        settings.back() = "backend=flow";
        return Simulation{scenario, settings}["jobs.0.time_s"] / packets - 1;
    };
    const std::vector<std::string> h100{"topology.gpus_per_server=4", "topology.gpu=h100"};
    for (const char* algorithm : {"ring", "tree"}) {
        for (const char* protocol : {"simple", "ll128", "ll"}) {
            const std::string job = fmt::format("algorithm = '{}'\nprotocol = '{}'", algorithm, protocol);
            EXPECT_NEAR(error(job, {}), 0, 0.1) << job;
            EXPECT_NEAR(error(job, h100), 0, 0.1) << job;
        }
    }
    EXPECT_NEAR(error("algorithm = 'ring'\nprotocol = 'll'\nchannels = 1", {"topology.link_delay=10us"}), 0,
                0.02);
    EXPECT_NEAR(error("algorithm = 'nvls-tree'", h100), 0, 0.1);
}

TEST(TheFlowBackEnd, TakesThePacketsRoutes) {
    const std::string scenario =
        "[topology]\nkind = 'leaf-spine'\nhosts = 16\nhosts_per_leaf = 4\n[[job]]\nkind = "
        "'permutation'\nsize = '2MB'";
    const Simulation packets{scenario, {"switch.flow_control=credit", "firmware.source=line-rate"}};
    const Simulation fluid{scenario, {"backend=flow"}};
    for (std::size_t flow = 0; flow < 16; ++flow)
        EXPECT_EQ(fluid.record.flows[flow].path, packets.record.flows[flow].path);
    EXPECT_GT(fluid["flows.slowdown.max"], 1.7);
    for (const std::string routing : {"static", "spray"}) {
        EXPECT_LT(Simulation(scenario, {"backend=flow", "switch.routing=" + routing})["flows.slowdown.max"],
                  1.001)
            << routing;
    }
}

TEST(TheFlowBackEnd, FollowsFaultsOfLinks) {
    const std::string scenario =
        "backend = 'flow'\n[topology]\nkind = 'graph'\nhosts = 2\nswitches = 3\nedges = "
        "[[0,2],[1,3],[2,3],[2,4,'100Gbps'],[4,3]]\n"
        "[[job]]\nkind = 'incast'\nsize = '100MB'\n[[fault]]\nkind = 'link-down'\nlink = [2, 3]\nat = '1ms'";
    const double rest_s = (100e6 / payload_share - 50e6) / 12.5e9;
    // A QP that is still sending moves with the routes. One whose send queue ran out waits for its timeout.
    EXPECT_NEAR(Simulation(scenario, {"nic.send_queue=0"})["jobs.0.time_s"], 1e-3 + 1e-3 + rest_s, 20e-6);
    EXPECT_NEAR(Simulation(scenario, {"nic.adaptive_timeout=5ms", "noise=false"})["jobs.0.time_s"],
                1e-3 + 5e-3 + rest_s, 20e-6);
    for (const std::string backend : {"flow", "packet"}) {
        const Simulation from_start{
            scenario,
            {"fault.0.at=0us", "job.0.size=1MB", "firmware.source=line-rate", "backend=" + backend}};
        EXPECT_NEAR(from_start["jobs.0.time_s"], 1e6 / payload_share / 12.5e9, 20e-6) << backend;
    }
    const Simulation cut_off{scenario, {"fault.0.link=[0,2]"}};
    EXPECT_EQ(cut_off.record.ending.kind, fabric::Ending::Kind::stalled);
    EXPECT_THAT(cut_off.record.ending.message, HasSubstr("rank 0 waits for its flow to rank 1"));
    EXPECT_THAT(complaint([&] {
                    scenario_from(scenario, {"fault.0.kind=link-loss", "fault.0.rate=0.1"});
                }),
                HasSubstr("needs packets"));
}

TEST(TheFlowBackEnd, KeepsAQpOnThePortsThatItWasOpenedOn) {
    for (const char* job :
         {"kind = 'incast'\nsize = '10MB'", "kind = 'allreduce'\nsize = '1MB'\niterations = 99"}) {
        const std::string scenario =
            "backend = 'flow'\n" + star(2, job) + "[[fault]]\nkind = 'link-down'\nlink = [0, 2]\nindex = 0";
        const Simulation lost{scenario, {"topology.ports_per_nic=2", "fault.0.at=10us"}};
        EXPECT_EQ(lost.record.ending.kind, fabric::Ending::Kind::stalled) << job;
        EXPECT_THAT(lost.record.ending.message, HasSubstr("used up nic.retries"));
        EXPECT_TRUE(Simulation(scenario, {"topology.ports_per_nic=2"}).record.completed()) << job;
    }
}

TEST(TheFlowBackEnd, RefusesLossThatATopologyFileGives) {
    const Workspace workspace;
    const fs::path file = workspace.write("t.txt", "3 1 2\n2\n0 2 100Gbps 1us 0\n1 2 100Gbps 1us 0.01\n");
    EXPECT_THAT(complaint([&] {
                    scenario_from("backend = 'flow'\ntopology.file = '" + file.string() +
                                  "'\n[[job]]\nkind = 'incast'\nsize = 1");
                }),
                HasSubstr("loss needs packets"));
}

TEST(TheFlowBackEnd, SendsOneWindowEachRoundTrip) {
    // A frame and its ACK cross two links of 400 Gb/s and 1 us, there and back.
    const double round_trip_s = 4e-6 + 2 * (4178 + 86) / 50e9;
    const Simulation run{star(2, "kind = 'incast'\nsize = '400KiB'"), {"backend=flow", "nic.window=4KiB"}};
    EXPECT_NEAR(run["jobs.0.time_s"], 100 * round_trip_s, 0.2e-6);
}

TEST(TheFlowBackEnd, GivesEachMessageItsCost) {
    const std::string scenario = "backend = 'flow'\n" + star(2, "kind = 'incast'\nsize = 1\nflows = 5");
    EXPECT_NEAR(Simulation(scenario, {"nic.message_cost=10us"})["jobs.0.time_s"], 5 * 10e-6 + 4e-6, 0.1e-6);
}

TEST(TheFlowBackEnd, FollowsPacketsUnderAWindowOrTheCostOfMessages) {
    for (const char* setting : {"nic.window=32KiB", "nic.message_cost=20us"}) {
        for (const char* job : {"kind = 'incast'\nsize = '1MB'", "kind = 'allreduce'\nsize = '4MiB'",
                                "kind = 'alltoall'\nsize = '1MiB'"}) {
            const Simulation packets{star(4, job), {setting, "firmware.source=line-rate"}};
            const Simulation fluid{star(4, job), {setting, "backend=flow"}};
            EXPECT_NEAR(fluid["jobs.0.time_s"] / packets["jobs.0.time_s"], 1, 0.2) << setting << ' ' << job;
        }
    }
}

TEST(TheFlowBackEnd, SharesALinkRightlyAmongTooManyFlowsToSolveEachChange) {
    // Under processor sharing, a flow of the nth size ends when each flow has had that size or its own.
    constexpr int flows = 2000;
    std::string list;
    for (int flow = 1; flow <= flows; ++flow)
        list += fmt::format("{{ src = 0, dst = 1, size = {} }},", 4096 * (100 + flow));
    const Simulation run{star(2, "kind = 'flows'\nlist = [" + list + "]"), {"backend=flow"}};
    double packets = 100 * flows;
    for (int flow = 0; flow < flows; ++flow) {
        packets += flows - flow;
        EXPECT_NEAR(to_seconds(run.record.flows[flow].finish) * 50e9 / 4178 / packets, 1, 0.015) << flow;
    }
}

TEST(TheFlowBackEnd, KeepsTheMeanTimeOfProcessorSharingWhileFlowsKeepArriving) {
    // Equal flows on one link end in the order in which they start. Each has then had one size of service.
    constexpr int flows = 3000;
    constexpr double size_s = 25 * 4178 / 50e9;
    constexpr double gap_s = 1e-6;
    std::string list;
    std::deque<double> service_at_end;
    double service = 0;
    double now = 0;
    double flow_seconds = 0;
    for (int started = 0; started < flows || !service_at_end.empty();) {
        const auto count = static_cast<double>(service_at_end.size());
        const double to_start = started < flows ? started * gap_s - now : INFINITY;
        const double to_end = count > 0 ? (service_at_end.front() - service) * count : INFINITY;
        const double step = std::min(to_start, to_end);
        now += step;
        service += step / std::max(1.0, count);
        flow_seconds += step * count;
        if (to_end < to_start) {
            service_at_end.pop_front();
        } else {
            list += fmt::format("{{ src = 0, dst = 1, size = 102400, start = '{}us' }},", started++);
            service_at_end.push_back(service + size_s);
        }
    }
    const Simulation run{star(2, "kind = 'flows'\nlist = [" + list + "]"), {"backend=flow"}};
    constexpr double round_trip_us = 4.2;
    EXPECT_NEAR((run["flows.fct_us.mean"] - round_trip_us) / (1e6 * flow_seconds / flows), 1, 0.002);
}

TEST(BusBandwidths, TimeTheCollectivesThatTheyName) {
    const Workspace workspace;
    const fs::path table = workspace.write("busbw.yaml",
                                           "---\nrun\nTP:\n  allreduce,: 300 # NVLink\nDP:\nallgather,: "
                                           "null\nEP:\nalltoall,: 80\nPP:\nbusbw: 47.5");
    const fs::path workload =
        workspace.write("w",
                        "HYBRID_TRANSFORMER model_parallel_NPU_group: 2 ep: 4 all_gpus: 8\n2\n"
                        "a -1 0 ALLREDUCE 600000000 0 ALLTOALL_EP 320000000 0 NONE 0 0\nb -1 0 NONE 0 0 NONE "
                        "0 0 ALLGATHER 4000000 0");
    const Simulation run{star(8, "kind = 'training'\nworkload = '" + workload.string() + "'"),
                         {"busbw=" + table.string()}};
    EXPECT_NEAR(run["jobs.0.latency_us.tp.max"], 2000, 1e-3);
    EXPECT_NEAR(run["jobs.0.latency_us.ep.max"], 3000, 1e-3);
    EXPECT_NEAR(run["jobs.0.latency_us.dp.max"], 3e6 / 50e3 / payload_share, 8);
}

}  // namespace
}  // namespace pcclab::test
