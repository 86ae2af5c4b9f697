// The hybrid back end, against arithmetic and against the packet back end.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <nlohmann/json.hpp>

#include "backend/packet/time_estimate.hpp"
#include "support/simulation.hpp"
#include "support/sinking_rates.hpp"
#include "support/workspace.hpp"

namespace pcclab::test {
namespace {

using testing::HasSubstr;
using Settings = std::vector<std::string>;

/// This much payload crosses a link of 400 Gb/s in a second.
constexpr double link_bytes_per_s = 50e9 * 4096 / 4178;

Simulation on_hybrid(const std::string& toml, Settings settings = {}, RunOptions options = {}) {
    settings.emplace_back("backend=hybrid");
    return Simulation{toml, settings, std::move(options)};
}

struct BothRuns {
    explicit BothRuns(const std::string& toml, const Settings& settings = {})
        : packet(toml, settings), hybrid(on_hybrid(toml, settings)) {}

    double ratio(std::string_view metric) const { return hybrid[metric] / packet[metric]; }
    double share() const { return hybrid["hybrid.packet_share"]; }

    Simulation packet;
    Simulation hybrid;
};

double bytes_delivered(const Simulation& run) {
    Bytes total;
    for (const FlowRecord& flow : run.record.flows) total += flow.delivered;
    return static_cast<double>(total.count());
}

const std::string pipeline = R"(
    topology = { kind = "leaf-spine", hosts = 16, hosts_per_leaf = 4, spines = 2 }
    [[job]]
    kind = "training"
    pp = 4
    microbatches = 48
    forward = "300us"
    activation = "64KB"
    gradient = "2MB")";

TEST(HybridBackend, IsThePacketOneWhereNothingSettlesOrRepeats) {
    for (const char* job : {"kind = 'poisson'\nsize = '50KB'\nload = 0.6\nuntil = '100us'",
                            "kind = 'alltoall'\nsize = '1MB'", "kind = 'incast'\nsize = '1100KB'"}) {
        const BothRuns runs{star(6, job)};
        EXPECT_EQ(runs.share(), 1) << job;
        for (const char* metric : {"sim_time_s", "flows.fct_us.mean", "packets.hops", "queue_bytes.max"})
            EXPECT_EQ(runs.hybrid[metric], runs.packet[metric]) << job << metric;
        EXPECT_THAT(runs.hybrid.findings("hybrid"), HasSubstr("every byte went as packets"));
    }
}

TEST(HybridBackend, DoesNotChargeTheCnpsOfAnEarlyIncastToTheSendsAfterIt) {
    const BothRuns runs{star(6, R"(kind = "sendrecv"
        ranks = [0, 1]
        size = "1MB"
        iterations = 1000
        [[job]]
        kind = "alltoall"
        ranks = [1, 2, 3, 4, 5]
        matrix = [[0, 0, 0, 0, 0], [900000, 0, 0, 0, 0], [900000, 0, 0, 0, 0], [900000, 0, 0, 0, 0], [900000, 0, 0, 0, 0]]
        iterations = 20)")};
    EXPECT_LT(runs.share(), 0.7);
    EXPECT_NEAR(runs.ratio("packets.cnp"), 1, 0.3);
}

TEST(HybridBackend, SkipsALoneFlowAndCountsAllOfIt) {
    const Simulation run = on_hybrid(star(2, "kind = 'incast'\nsize = '10GB'"));
    EXPECT_NEAR(run["jobs.0.time_s"] * link_bytes_per_s / 10e9, 1, 0.003);
    EXPECT_LT(run["hybrid.packet_share"], 0.01);
    EXPECT_LT(run["hybrid.audit_error"], 0.02);
    EXPECT_EQ(bytes_delivered(run), 10e9);
    EXPECT_NEAR(run["packets.data"] / (10e9 / 4096), 1, 0.01);
    EXPECT_THAT(run.findings("hybrid"), HasSubstr("cannot show a firmware fault"));
}

TEST(HybridBackend, GoesAtTheRateThatTheFirmwareSets) {
    const Workspace here;
    for (const int divisor : {2, 5}) {
        const fs::path source =
            here.write("slow.c", firmware_source(fmt::format("results->rate /= {};", divisor)));
        for (const char* job : {"kind = 'incast'\nsize = '1GB'",
                                "kind = 'sendrecv'\nsize = '2MB'\niterations = 500\nchannels = 1"}) {
            const Simulation run = on_hybrid(star(2, job), {"firmware.source=" + source.string()});
            EXPECT_NEAR(run["jobs.0.time_s"] * link_bytes_per_s / 1e9 / divisor, 1.04, 0.05) << job;
            EXPECT_LT(run["hybrid.packet_share"], 0.06) << job;
        }
    }
}

TEST(HybridBackend, EndsASkipForANewFlow) {
    const Simulation run = on_hybrid(star(3, R"(kind = 'flows'
        list = [{ src = 0, dst = 2, size = '2GB' }, { src = 1, dst = 2, size = '500MB', start = '10ms' }])"),
                                     {"firmware.source=line-rate", "switch.pfc_threshold=100KB"});
    EXPECT_NEAR(run["jobs.0.time_s"] * link_bytes_per_s / 2.5e9, 1, 0.02);
    EXPECT_NEAR(to_seconds(run.record.flows[1].finish - 10ms) * link_bytes_per_s / 1e9, 1, 0.03);
    EXPECT_LT(run["hybrid.packet_share"], 0.15);
}

TEST(HybridBackend, LearnsAgainAfterAFault) {
    const Settings slow{"firmware.source=line-rate", "switch.pfc_threshold=100KB",
                        "fault={ kind = 'link-slow', link = [0, 2], rate = '100Gbps', at = '10ms' }"};
    const double expected_s = 0.01 + 4 * (1e9 / link_bytes_per_s - 0.01);
    for (const char* job : {"kind = 'flows'\nlist = [{ src = 0, dst = 1, size = '1GB' }]",
                            "kind = 'sendrecv'\nsize = '4MB'\niterations = 250"}) {
        const Simulation run = on_hybrid(star(2, job), slow);
        EXPECT_NEAR(run["jobs.0.time_s"] / expected_s, 1.04, 0.06) << job;
        EXPECT_LT(run["hybrid.packet_share"], 0.1) << job;
    }
}

TEST(HybridBackend, ScalesQueuesAndCountersToTheWholeRun) {
    for (const std::string firmware : {"barre", "swift"}) {
        const BothRuns runs{star(5, "kind = 'incast'"),
                            {"duration=100ms", "measure_from=2ms", "firmware.source=" + firmware}};
        EXPECT_LT(runs.share(), 0.5) << firmware;
        EXPECT_NEAR(runs.ratio("flows.goodput_gbps"), 1, 0.01) << firmware;
        for (const char* metric : {"packets.hops", "packets.cnp", "queue_bytes.mean", "firmware.events"})
            EXPECT_NEAR(runs.ratio(metric), 1, 0.25) << firmware << metric;
    }
}

TEST(HybridBackend, ScalesQueuesOfLikeSendsWhereTheirHashesCollide) {
    const std::string toml = R"(topology = { kind = "leaf-spine", hosts = 32, hosts_per_leaf = 8, spines = 4 }
        [[job]]
        kind = "training"
        pp = 4
        microbatches = 64
        forward = "2ms"
        activation = "4MB"
        gradient = "4KB")";
    double queue = 0;
    double cnps = 0;
    for (const char* seed : {"seed=1", "seed=2", "seed=3"}) {
        const BothRuns runs{toml, {seed, "firmware.source=swift"}};
        EXPECT_LT(runs.share(), 0.1);
        queue += runs.ratio("queue_bytes.mean") / 3;
        cnps += runs.ratio("packets.cnp") / 3;
    }
    EXPECT_NEAR(queue, 1, 0.3);
    EXPECT_NEAR(cnps, 1, 0.3);
}

TEST(HybridBackend, WaitsForWindowsThatCollapseByChance) {
    // On these seeds the runs are level at first, and a fifth longer for good after the tenth or so.
    for (const char* seed : {"seed=1", "seed=4", "seed=7"}) {
        const BothRuns runs{read_file(source_path("traces/uet/alltoall.toml")),
                            {seed, "firmware.source=nscc", "job.0.size=2MiB", "job.0.iterations=60"}};
        EXPECT_NEAR(runs.ratio("jobs.0.time_s"), 1, 0.03) << seed;
    }
}

TEST(HybridBackend, IsNotMisledByWhatLooksSteadyForAWhile) {
    // These have a queue that drains, a rate that creeps, a rate between two ticks, and short flows behind
    // long.
    for (const auto& [name, firmware, metric] : {std::tuple{"incast-800g", "barre", "jobs.0.time_s"},
                                                 {"incast", "barre", "jobs.0.time_s"},
                                                 {"spray-slow-link", "dcqcn", "jobs.0.time_s"},
                                                 {"short-flows", "swift", "jobs.1.flows.fct_us.p99"}}) {
        const BothRuns runs{read_file(source_path(fmt::format("traces/suite/{}.toml", name))),
                            {"seed=3", fmt::format("firmware.source={}", firmware)}};
        EXPECT_NEAR(runs.ratio(metric), 1, 0.02) << name;
    }
}

TEST(HybridBackend, DrawsRepeatsAndAuditsThem) {
    const BothRuns runs{star(4, "kind = 'alltoall'\nsize = '256KB'\niterations = 400")};
    EXPECT_NEAR(runs.ratio("jobs.0.time_s"), 1, 0.01);
    EXPECT_NEAR(runs.ratio("packets.data"), 1, 0.05);
    EXPECT_LT(runs.share(), 0.15);
    EXPECT_GT(runs.hybrid["hybrid.audits"], 0);
}

TEST(HybridBackend, WaitsForRatesThatSinkBeforeTheyBind) {
    // Several QPs share each port, so the time is level until their rates add up to less than the port's.
    const Workspace here;
    const BothRuns runs{star(4, "kind = 'alltoall'\nsize = '1MB'\niterations = 400"),
                        {"firmware.source=" + sinking_firmware(here, 1000, 6)}};
    EXPECT_GT(runs.packet["jobs.0.time_s"], 400 * 750e3 / link_bytes_per_s * 2);
    EXPECT_NEAR(runs.ratio("jobs.0.time_s"), 1, 0.02);
    EXPECT_LT(runs.share(), 0.5);
}

TEST(HybridBackend, HasOneOfLikeCollectivesGoThroughALongTransientForAll) {
    const Workspace here;
    const BothRuns runs{alltoalls_under_sinking_rates(here, 50)};
    EXPECT_NEAR(runs.ratio("sim_time_s"), 1, 0.015);
    EXPECT_NEAR(runs.ratio("firmware.rate_changes"), 1, 0.15);
    EXPECT_LT(runs.share(), 0.2);
}

TEST(HybridBackend, SlowsLikeCollectivesWithTheirLeaderWhenRatesBindLate) {
    const Workspace here;
    const BothRuns runs{alltoalls_under_sinking_rates(here, 3)};
    // Until the rates bind, a run takes 10.5 us.
    EXPECT_GT(runs.packet["sim_time_s"], 1.5 * 2000 * 10.5e-6);
    for (int job = 0; job < 4; ++job) EXPECT_NEAR(runs.ratio(fmt::format("jobs.{}.time_s", job)), 1, 0.02);
    EXPECT_LT(runs.share(), 0.3);
}

TEST(HybridBackend, HasANewCollectiveMeetWhatEarlyRanksSendWhileTheyWait) {
    // The gather is under way when three ranks join a ring that is drawn by then, and over before the fourth
    // does.
    const BothRuns runs{star(5, R"(kind = "training"
        ranks = "0-3"
        forward = "1ms"
        gradient = "4MB"
        iterations = 20
        slow_ranks = [3]
        [[job]]
        kind = "gather"
        ranks = [1, 4]
        size = "8MB"
        start = "115510us")"),
                        {"firmware.source=line-rate", "switch.pfc_threshold=100KB"}};
    EXPECT_GT(runs.hybrid["hybrid.repeats"], 10);
    EXPECT_GT(runs.packet["jobs.1.time_s"], 1.25 * 4e6 / link_bytes_per_s);
    EXPECT_NEAR(runs.ratio("jobs.1.time_s"), 1, 0.02);
}

TEST(HybridBackend, DrawsNothingWhileLinksLosePackets) {
    const BothRuns runs{star(2, "kind = 'sendrecv'\nsize = '64KB'\niterations = 100"),
                        {"fault={ kind = 'link-loss', link = [0, 2], rate = 0.001 }"}};
    EXPECT_EQ(runs.hybrid["hybrid.repeats"], 0);
    EXPECT_EQ(runs.ratio("jobs.0.time_s"), 1);
}

TEST(HybridBackend, ListsTheConnectionsOfLikeSendsThatNeverWentAsPackets) {
    const BothRuns runs{pipeline, {"topology.hosts=64", "topology.spines=4"}};
    EXPECT_NEAR(runs.ratio("jobs.0.time_s"), 1, 0.005);
    EXPECT_EQ(runs.ratio("flows.count"), 1);
    EXPECT_EQ(runs.ratio("flows.finished"), 1);
    EXPECT_NEAR(bytes_delivered(runs.hybrid) / bytes_delivered(runs.packet), 1, 1e-3);
    // Without likeness, each of the 96 sends would need three runs of its own.
    EXPECT_GT(runs.hybrid["hybrid.repeats"], 96 * 45);
}

TEST(HybridBackend, HasRingsThatStartTogetherFollowPilotsAtTheFirmwaresRate) {
    const Workspace here;
    const fs::path source = here.write("slow.c", firmware_source("results->rate /= 3;"));
    const Simulation run = on_hybrid(star(48, R"(kind = 'training'
        tp = 24
        forward = '1s'
        gradient = '400MB')"),
                                     {"firmware.source=" + source.string(), "job.0.channels=1"});
    EXPECT_NEAR(run["jobs.0.split_s.dp"] * link_bytes_per_s / 400e6 / 3, 1, 0.05);
    EXPECT_NEAR(run["packets.data"] / (48 * 400e6 / 4096), 1, 0.03);
    // The 24 rings would each send 15% of their bytes to give a sample of their own.
    EXPECT_LT(run["hybrid.packet_share"], 0.04);
}

TEST(HybridBackend, HasTheFirstSendsOfAWidePipelineFollowPilots) {
    const BothRuns runs{star(160, R"(kind = 'training'
        pp = 2
        microbatches = 64
        forward = '200us'
        activation = '64KB'
        gradient = '4KB')")};
    EXPECT_NEAR(runs.ratio("jobs.0.time_s"), 1, 0.005);
    // With no pilots, each of the 80 first sends in either direction would go as packets twice.
    EXPECT_GT(runs.hybrid["hybrid.repeats"], 160 * 62);
}

TEST(HybridBackend, GivesTheSameBytesForAnyThreadsAndWindows) {
    const Settings longer{"job.0.gradient=40MB"};
    const Simulation alone = on_hybrid(pipeline, longer, {.threading = fabric::ThreadOptions{}});
    const fabric::ThreadOptions shared{.threads = 3, .min_blocks_to_share = 0, .backwards = true};
    EXPECT_GT(alone["hybrid.repeats"], 0);
    EXPECT_GT(alone["hybrid.steady_spans"], 0);
    EXPECT_TRUE(alone.fingerprint() == on_hybrid(pipeline, longer, {.threading = shared}).fingerprint());
    EXPECT_TRUE(alone.fingerprint() == on_hybrid(pipeline, longer, {.window = 370ns}).fingerprint());
}

RC_GTEST_PROP(HybridBackendOnAnyCollective, DeliversAllThatPacketsDoInAboutTheirTime, ()) {
    const std::string job =
        fmt::format("kind = '{}'\nsize = {}\niterations = {}",
                    *rc::gen::element("allreduce", "allgather", "reducescatter", "alltoall", "broadcast",
                                      "sendrecv", "gather"),
                    *rc::gen::element(1000, 30'000, 200'000), *rc::gen::element(2, 12, 40));
    const BothRuns runs{star(*rc::gen::element(2, 3, 4), job),
                        {fmt::format("seed={}", *rc::gen::inRange(1, 100))}};
    RC_ASSERT(runs.hybrid["completed"] == 1);
    RC_ASSERT(std::abs(bytes_delivered(runs.hybrid) / bytes_delivered(runs.packet) - 1) < 0.01);
    // A mean time is learnt to a standard error of 1.5%.
    RC_ASSERT(std::abs(runs.ratio("jobs.0.time_s") - 1) < 0.05);
}

TEST(ALongRunOnPackets, IsToldOfTheHybridBackendBeforeItStarts) {
    const std::string huge = star(3, "kind = 'incast'\nsize = '20000GB'");
    EXPECT_NEAR(data_packets_of(scenario_from(huge)), 4e13 / 4096, 1);
    EXPECT_THAT(long_run_note(scenario_from(huge)).value_or(""), HasSubstr("--backend hybrid"));
    EXPECT_TRUE(long_run_note(scenario_from(star(3, "kind = 'incast'"), {"duration=1000s"})));
    for (const char* setting : {"backend=hybrid", "backend=flow", "duration=1s", "job.0.size=1GB"})
        EXPECT_FALSE(long_run_note(scenario_from(huge, {setting}))) << setting;
}

}  // namespace
}  // namespace pcclab::test
