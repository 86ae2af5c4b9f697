#include <fmt/core.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <netinet/ip.h>
#include <netpacket/packet.h>

#include <set>

#include "soft-roce/on_soft_roce.hpp"
#include "system/descriptor.hpp"

namespace pcclab::test {
namespace {

using testing::HasSubstr;

class RealJobs : public OnSoftRoce {
protected:
    /// Runs the job on four ranks, where it must deliver and verify exactly `payload`.
    Json verified(const std::string& job, Bytes payload, const std::string& options = "") {
        // On a busy host an ACK can take over a second, and needless retries make Soft-RoCE fail the QP.
        Json summary = measure(4, job, "--verify " + options);
        EXPECT_EQ(summary["ending"], "finished");
        EXPECT_EQ(at(summary, "testbed.verified_bytes"), payload.count());
        EXPECT_EQ(at(summary, "testbed.payload_errors"), 0);
        EXPECT_EQ(at(summary, "flows.finished"), at(summary, "flows.count"));
        // The kernel's own count of packets must agree.
        EXPECT_GE(at(summary, "testbed.counters.rcvd_pkts"), payload.count() / 4096);
        return summary;
    }
};

TEST_F(RealJobs, AllReduceRunsOnFourDevicesAndFillsAResultFolder) {
    // Each of four ranks sends six quarters, three times.
    const Json summary =
        verified("kind = 'allreduce'\nsize = '1MiB'\niterations = 3\nqps = 2\nchannels = 1", 18_MiB);
    for (int rank = 0; rank < 4; ++rank) {
        const Json& place = summary["testbed"]["ranks"][rank];
        EXPECT_EQ(place["device"], fmt::format("rxe{}", rank));
        EXPECT_EQ(place["gid"], fmt::format("192.0.2.{}", rank + 1));
        EXPECT_GE(at(place, "counters.sent_pkts"), 18 * 256 / 4);
    }
    EXPECT_EQ(at(summary, "testbed.qps"), 8);
    EXPECT_NEAR(at(summary, "jobs.0.sizes.0.time_s") * 3, at(summary, "jobs.0.time_s"),
                at(summary, "jobs.0.time_s") / 2);
    EXPECT_TRUE(summary["packets"]["cnp"].is_null());

    // The series must add up to the totals.
    const Json series = read_json(here.path("result/series.json"));
    ASSERT_EQ(series["panels"][0]["id"], "goodput");
    double gigabits = 0;
    for (const Json& value : series["panels"][0]["lines"][0]["values"]) gigabits += value.get<double>();
    gigabits *= at(summary, "sim_time_s") / static_cast<double>(series["time_us"].size());
    EXPECT_NEAR(gigabits, (18_MiB).bits() / 1e9, 0.015);
    EXPECT_THAT(series["panels"].back().dump(), HasSubstr("sent_pkts"));
    EXPECT_THAT(here.read("result/collectives.csv"), HasSubstr(",allreduce,1048576,4,ring,simple,1,3,"));
    EXPECT_THAT(here.read("result/report.html"), HasSubstr("Soft-RoCE"));
}

TEST_F(RealJobs, AllToAllReachesEveryPair) {
    const Json summary = verified("kind = 'alltoall'\nsize = '2MiB'", 6_MiB);
    EXPECT_EQ(at(summary, "flows.count"), 4 * 3 * 2);
    EXPECT_LT(at(summary, "testbed.signaled"), at(summary, "testbed.work_requests"));
}

TEST_F(RealJobs, DeepEpsExchangesWriteEachTokenAndFlag) {
    // Each token is for all four ranks, so each of 12 pairs has them all, twice.
    const std::string keys = "\nhidden = 1024\nexperts = 4\ntop_k = 4\niterations = 2";
    verified("kind = 'dispatch'\nmode = 'low-latency'\ntokens = 16" + keys, (1072_B * 16 + 8_B) * 24);
    // There are 15 chunks with their tails, the counts, and 5 moves of the head.
    verified("kind = 'combine'\ntokens = 180\nchannels = 1" + keys, (2080_B * 180 + 8_B * 21) * 24);
}

TEST_F(RealJobs, AnIncastsFlowsShareTooFewQps) {
    const Json summary =
        verified("kind = 'incast'\nflows = 9\nsize = 700001", 700'001_B * 9, "--set testbed.flow_qps=2");
    EXPECT_EQ(at(summary, "testbed.qps"), 6);
    EXPECT_THAT(summary["findings"].dump(), HasSubstr("3 flows had to wait for a free QP"));
}

TEST_F(RealJobs, APipelineIsNoQuickerThanItsSchedule) {
    // Eight micro-batches cross three boundaries, each way.
    const Json summary = verified(
        "kind = 'training'\npp = 4\nmicrobatches = 8\nschedule = '1f1b'\nforward = '10ms'\n"
        "backward_input = '10ms'\nbackward_weight = '10ms'\nactivation = '64KiB'",
        64_KiB * 48);
    EXPECT_GE(at(summary, "jobs.0.time_s"), (8 + 3) * 0.030);
    EXPECT_NEAR(at(summary, "jobs.0.split_s.compute"), 8 * 0.030, 1e-9);
    EXPECT_GT(at(summary, "jobs.0.bubble_s"), 0);
    EXPECT_GT(at(summary, "jobs.0.latency_us.pp.p50"), 0);
    json("run s.toml --backend flow --out simulated");
    const auto count_tasks = [&](const char* folder) {
        return here.shell(fmt::format(R"(grep -o '"name": *"\(F\|BW\)' {}/timeline.json | wc -l)", folder))
            .out;
    };
    EXPECT_EQ(count_tasks("result"), "64\n");
    EXPECT_EQ(count_tasks("simulated"), "64\n");
}

TEST_F(RealJobs, ATraceRunsBesideALaterFlow) {
    here.write("t.trace",
               "pcclab-trace 1\ngroup pair pp 0 1\nscript sequential\ncompute 20ms\nsend 300000 peer 1\n"
               "script sequential\nreceive 300000 peer 0\ncompute 30ms after 0\nrank 0 0\nrank 1 0\nend\n");
    const Json summary = verified(
        "kind = 'trace'\nfile = 't.trace'\n[[job]]\nkind = 'flows'\nstart = '500ms'\nlist = [{ src = 3, dst "
        "= 2, size = 1 }]",
        300'001_B);
    EXPECT_GE(at(summary, "jobs.0.time_s"), 0.050);
    EXPECT_GE(at(summary, "sim_time_s"), 0.5);
}

TEST_F(RealJobs, OnePercentLossCostsNoByte) {
    shape("v{0..3}", "loss 1%");
    const Json summary = verified("kind = 'allreduce'\nsize = '2MiB'", 12_MiB);
    // With over 3000 packets, only one run in 10^13 loses none.
    EXPECT_GT(at(summary, "testbed.sequence_errors"), 0);
    EXPECT_THAT(here.shell("tc -s qdisc show | grep -c 'dropped [1-9]'").out,
                testing::MatchesRegex("[1-4]\n"));
}

TEST_F(RealJobs, TheTrafficClassIsOnTheWire) {
    const auto classes_sent = [&](const std::string& options) {
        const FileDescriptor tap{socket(AF_PACKET, SOCK_DGRAM | SOCK_NONBLOCK, htons(ETH_P_IP))};
        const sockaddr_ll link{.sll_family = AF_PACKET,
                               .sll_protocol = htons(ETH_P_IP),
                               .sll_ifindex = static_cast<int>(if_nametoindex("v1"))};
        EXPECT_EQ(bind(tap.get(), reinterpret_cast<const sockaddr*>(&link), sizeof link), 0);
        measure(2, "kind = 'incast'\nsize = '8KiB'", options);
        std::set<int> classes;
        for (iphdr header{}; read(tap.get(), &header, sizeof header) > 0;) classes.insert(header.tos);
        return classes;
    };
    EXPECT_EQ(classes_sent(""), std::set{106});
    EXPECT_EQ(classes_sent("--traffic-class 42"), std::set{42});
}

}  // namespace
}  // namespace pcclab::test
