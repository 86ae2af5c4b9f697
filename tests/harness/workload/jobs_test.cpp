#include <gmock/gmock.h>

#include <set>

#include "support/simulation.hpp"
#include "support/workspace.hpp"
#include "workload/load_meter.hpp"
#include "workload/program/program.hpp"
#include "workload/traffic.hpp"

namespace pcclab::test {
namespace {

constexpr double best_gbytes = 50.0 * 4096 / 4178;

TEST(Collectives, ComeCloseToTheLinksRateOnAnIdleSwitch) {
    for (const std::string kind : {"allreduce", "allgather", "reducescatter", "alltoall", "sendrecv"}) {
        const Simulation run{star(4, "size = '64MiB'\nkind = '" + kind + "'")};
        EXPECT_GT(run["jobs.0.busbw_GBps"], 0.95 * best_gbytes) << kind;
        EXPECT_LT(run["jobs.0.busbw_GBps"], best_gbytes) << kind;
        EXPECT_NEAR(run["jobs.0.bound_s"] * 50, run["jobs.0.time_s"] * run["jobs.0.busbw_GBps"], 1e-9)
            << kind;
    }
}

TEST(Collectives, HaveAFlowForEachQpOfEachChannel) {
    EXPECT_EQ(Simulation{star(4, "kind = 'allreduce'\nsize = '8MiB'\nchannels = 3\nqps = 2")}["flows.count"],
              4 * 3 * 2);
}

TEST(Collectives, UseBothPortsOfEveryNic) {
    const Simulation run{
        star(8, "kind = 'allgather'\nsize = '256MiB'"),
        {"topology.gpus_per_server=4", "topology.ports_per_nic=2", "topology.link_rate=100Gbps"}};
    EXPECT_LT(run["jobs.0.time_s"], 1.1 * run["jobs.0.bound_s"]);
}

TEST(Collectives, ThatLeaveByTwoPortsArriveByTwo) {
    const Simulation run{star(4, "kind = 'sendrecv'\nsize = '8MB'"), {"topology.ports_per_nic=2"}};
    EXPECT_LT(run["jobs.0.time_s"], 1.15 * run["jobs.0.bound_s"]);
    EXPECT_EQ(run["packets.cnp"], 0);
}

TEST(Collectives, InsideAServerLetOthersThrough) {
    const Simulation run{
        star(4,
             "kind = 'allreduce'\nsize = '1GB'\n[[job]]\nkind = 'allreduce'\nsize = '1KB'\nstart = '100us'"),
        {"topology.gpus_per_server=4"}};
    EXPECT_LT(run["jobs.1.time_s"], 10e-6);
}

TEST(Collectives, InsideAServerTakeNvLinksTimeAndNoPacket) {
    const Simulation run{star(8, "kind = 'allreduce'\nsize = '360MB'"), {"topology.gpus_per_server=8"}};
    EXPECT_NEAR(run["jobs.0.time_s"], 1e-3 * 2 * 7 / 8 + 14 * 50e-9, 1e-9);
    EXPECT_EQ(run["packets.hops"], 0);
    EXPECT_THAT(run.findings("idle"), testing::HasSubstr("Nothing left the server"));
}

TEST(Collectives, CrossARailOnlyFabricByWayOfNvLink) {
    const Simulation run{star(4, "kind = 'alltoall'\nsize = '16MiB'"),
                         {"topology.kind=graph", "topology.gpus_per_server=2", "topology.switches=2",
                          "topology.edges=[[0,4],[2,4],[1,5],[3,5]]"}};
    EXPECT_EQ(run["completed"], 1);
    EXPECT_LT(run["jobs.0.time_s"], 1.2 * run["jobs.0.bound_s"]);
}

TEST(TrainingConfig, HidesGradientTrafficBehindComputeButNotForwardTraffic) {
    const Workspace workspace;
    const auto iteration = [&](const std::string& second_layer) {
        const std::string text =
            "HYBRID_TRANSFORMER model_parallel_NPU_group: 2 all_gpus: 4\n2\na -1 100000 NONE 0 400000 NONE 0 "
            "100000 NONE 0 1000\n" +
            second_layer;
        return Simulation{
            star(4, "kind = 'training'\nworkload = '" + workspace.write("w", text).string() + "'")};
    };
    const Simulation hidden = iteration("b -1 100000 NONE 0 100000 NONE 0 100000 ALLREDUCE 10000000 1000");
    EXPECT_DOUBLE_EQ(hidden["jobs.0.time_s"], 902e-6);
    EXPECT_NEAR(hidden["jobs.0.latency_us.dp.max"], 10e3 / best_gbytes, 15);
    EXPECT_EQ(hidden["jobs.0.bubble_s"], 0);

    const Simulation exposed = iteration("b -1 100000 ALLREDUCE 10000000 100000 NONE 0 100000 NONE 0 1000");
    EXPECT_NEAR(exposed["jobs.0.time_s"], 902e-6 + exposed["jobs.0.latency_us.tp.max"] * 1e-6, 1e-9);
}

std::vector<HostRate> senders(std::uint32_t count) {
    std::vector<HostRate> all;
    for (HostId host = 0; host < count; ++host) all.push_back({host, 100_Gbps});
    return all;
}

double offered_gbps(const std::vector<Flow>& flows, Time span) {
    Bytes total;
    for (const Flow& flow : flows) total += flow.size;
    return gigabits_per_second(total, span);
}

TEST(Traffic, OffersTheLoadThatItIsAskedFor) {
    Random random{1, RandomStream::jobs, 0};
    EXPECT_NEAR(
        offered_gbps(poisson(senders(8), {{{0, 0}, {1e4, 0.9}, {1e6, 1}}}, 0.4, 100ms, random), 100ms), 320,
        10);
    EXPECT_NEAR(offered_gbps(incast(senders(8), {4, 4, 50_KB, 0.1, 100ms}, random), 100ms), 10, 0.1);
    EXPECT_NEAR(offered_gbps(incast(senders(8), {4, 4, 50_KB, 0.1, 100ms, true}, random), 100ms), 80, 4);
}

TEST(Traffic, InAPermutationReachesEveryHostOnce) {
    Random random{1, RandomStream::jobs, 0};
    std::set<HostId> reached;
    for (const Flow& flow : permutation(senders(50), 1_MB, random)) {
        EXPECT_NE(flow.from, flow.to);
        reached.insert(flow.to);
    }
    EXPECT_EQ(reached.size(), 50);
}

TEST(Flows, ThatDeliverNothingAreNotFinished) {
    EXPECT_EQ(Simulation{star(
                  2, "kind = 'incast'\nuntil = '100us'\n[[fault]]\nkind = 'link-down'")}["flows.finished"],
              0);
}

TEST(Flows, WithNoSizeStopWhenTheyAreTold) {
    const Simulation run{star(
        2, "kind = 'flows'\nstart = '1ms'\nlist = [{ src = 0, dst = 1, start = '100us', until = '300us' }]")};
    EXPECT_DOUBLE_EQ(run["sim_time_s"], 300e-6);
    EXPECT_NEAR(run.record.flows[0].delivered.bits() / 8, 198e3 * best_gbytes, 60e3);
}

TEST(JobOutcomes, MergeTheirEndsAndWhatTheyWaitFor) {
    JobOutcome first{.finish = 5us, .waiting = {"a"}};
    first.merge({.finish = 3us, .waiting = {"b"}});
    EXPECT_EQ(first.finish, 5us);
    EXPECT_THAT(first.waiting, testing::ElementsAre("a", "b"));
    first.merge({.finish = never});
    EXPECT_EQ(first.finish, never);
}

TEST(AJobThatCannotListItsDemand, IsTakenToUseTheNetworkAtItsPriority) {
    struct Unlisted final : Job {
        using Job::Job;
        AgentFactory begin() const override { return {}; }
    };
    const Scenario scenario = scenario_from(star(2, "kind = 'incast'\nsize = 1"));
    const JobLoad load = LoadMeter{*scenario.routes}.measure(Unlisted{{.priority = 5}});
    EXPECT_FALSE(load.is_known);
    EXPECT_TRUE(load.uses_network);
    EXPECT_EQ(load.priorities, fabric::bit_of(5));
}

TEST(CollectiveCalls, AreOrderedByTheirSplitsAndNotByWhereThoseAreStored) {
    const auto call = [](bool returning) {
        return CollectiveCall{
            .operation = Operation::alltoall,
            .splits = std::make_shared<AllToAllSplits>(AllToAllSplits{{0.25, 0.75}, returning})};
    };
    RankRole role;
    EXPECT_EQ(role.call_index(call(true)), 0);
    EXPECT_EQ(role.call_index(call(false)), 1);
    EXPECT_EQ(role.call_index(call(true)), 0);
    EXPECT_EQ(role.calls.begin()->second, 1);
}

TEST(AnNcclTestsLog, OfASendRunsTheOperationThatItIsGiven) {
    const Workspace workspace;
    const fs::path log = workspace.write(
        "send.log",
        "# Collective test starting: send_perf\n"
        "#  size  count  type  redop  root  time  algbw  busbw #wrong  time  algbw  busbw #wrong\n"
        "   1024  256  float  sum  -1  10.0  0.10  0.10  0  10.0  0.10  0.10  0\n");
    const std::string job = star(2, "kind = 'trace'\ngpus = 2\nfile = '" + log.string() + "'");
    EXPECT_THAT(complaint([&] { scenario_from(job); }), testing::HasSubstr("which collective it measured"));
    const Scenario scenario = scenario_from(job, {"job.0.operation=sendrecv"});
    EXPECT_EQ(scenario.jobs[0]->rank_program()->collectives().front().operation, Operation::sendrecv);
}

}  // namespace
}  // namespace pcclab::test
