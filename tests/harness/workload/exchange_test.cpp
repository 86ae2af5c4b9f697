// DeepEP's exchanges, against arithmetic.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <numeric>

#include "support/simulation.hpp"
#include "workload/exchange/token_routing.hpp"
#include "workload/program/program.hpp"

namespace pcclab::test {
namespace {

using testing::HasSubstr;

Simulation exchange_on(int hosts, int in_server, const std::string& job,
                       std::vector<std::string> settings = {}) {
    settings.insert(settings.end(),
                    {fmt::format("topology.gpus_per_server={}", in_server), "firmware.source=line-rate"});
    return Simulation{star(hosts, job), settings};
}

const TokenRouting& routing_of(const Simulation& run) {
    return *run.scenario.jobs[0]->collective_set()->collectives()[0].routing;
}

std::int64_t sum_of(std::span<const std::uint32_t> counts) {
    return std::accumulate(counts.begin(), counts.end(), std::int64_t{0});
}

std::int64_t bytes_on_network(const Simulation& run) {
    Bytes total;
    for (const FlowRecord& flow : run.record.flows) total += flow.delivered;
    return total.count();
}

TEST(ExpertExchanges, HaveTheTokenSizesOfDeepEp) {
    ExpertExchange exchange{.hidden = 7168, .top_k = 8};
    EXPECT_EQ(exchange.token_size(Operation::dispatch), 7472_B);
    EXPECT_EQ(exchange.token_size(Operation::combine), 14'384_B);
    exchange.mode = ExchangeMode::low_latency;
    EXPECT_EQ(exchange.token_size(Operation::dispatch), 7408_B);
    EXPECT_EQ(exchange.token_size(Operation::combine), 14'336_B);
    exchange.fp8 = false;
    EXPECT_EQ(exchange.token_size(Operation::dispatch), 14'352_B);
}

TEST(ALowLatencyDispatch, IsAWriteForEachTokenAndAFlagOnEachQpWithNoClearToSend) {
    // Every token goes to all eight experts, of which six are on other GPUs.
    const Simulation run =
        exchange_on(4, 1, "kind = 'dispatch'\nmode = 'low-latency'\ntokens = 5\nexperts = 8\ntop_k = 8");
    EXPECT_EQ(run["flows.count"], 4 * 6);
    EXPECT_EQ(bytes_on_network(run), 4 * 6 * (5 * 7408 + 8));
    EXPECT_EQ(run["packets.data"], 4 * 6 * (5 * 2 + 1));
}

TEST(ALowLatencyDispatch, SendsItsFlagOnAQpThatHasNoToken) {
    const Simulation run =
        exchange_on(4, 1, "kind = 'dispatch'\nmode = 'low-latency'\ntokens = 1\nexperts = 32\ntop_k = 1");
    EXPECT_EQ(run["flows.count"], 4 * 24);
    EXPECT_GE(std::ranges::count(run.record.flows, 8_B, &FlowRecord::delivered), 4 * 23);
}

TEST(ANormalExchange, CrossesOnceForEachServerAndKeepsToItsRail) {
    // Each token is for every GPU. One channel takes 400 tokens in chunks, and the ring holds 128.
    for (const auto& [kind, token, chunk] : {std::tuple{"dispatch", 7472, 20}, {"combine", 14'384, 12}}) {
        const Simulation run = exchange_on(
            8, 4, fmt::format("kind = '{}'\ntokens = 400\nexperts = 8\ntop_k = 8\nchannels = 1", kind));
        const int chunks = (400 + chunk - 1) / chunk;
        const int signals = chunks + 1 + chunks - 128 / chunk;
        EXPECT_EQ(bytes_on_network(run), 8 * (400 * token + 8 * signals)) << kind;
        for (const FlowRecord& flow : run.record.flows) EXPECT_EQ(flow.from % 4, flow.to % 4);
    }
}

TEST(ANormalExchange, IsHeldBackByItsRingOnALongPath) {
    // Six chunks of 20 tokens go in each round trip, which is 400 us. The counts and the last ACK take one
    // more.
    const Simulation run =
        exchange_on(2, 1, "kind = 'dispatch'\ntokens = 1200\nexperts = 2\ntop_k = 2\nchannels = 1",
                    {"topology.link_delay=100us"});
    EXPECT_NEAR(run["jobs.0.exchange_us"], 10.5 * 400, 200);
}

TEST(TheGate, GivesEachTokenItsExpertsWithinItsGroups) {
    const std::string job = "kind = 'dispatch'\ntokens = 2000\nhidden = 8\nexperts = 64\ntop_k = 8\n";
    const Simulation limited = exchange_on(8, 1, job + "top_groups = 2", {"backend=flow"});
    EXPECT_EQ(sum_of(routing_of(limited).of_sender(3).to_expert), 2000 * 8);
    EXPECT_EQ(sum_of(routing_of(limited).of_sender(3).to_server), 2000 * 2);
    // With no limit, a token misses a server's 8 experts by the hypergeometric law.
    double missed = 1;
    for (int draw = 0; draw < 8; ++draw) missed *= (56.0 - draw) / (64 - draw);
    const Simulation free = exchange_on(8, 1, job + "top_groups = 8", {"backend=flow"});
    EXPECT_NEAR(sum_of(routing_of(free).of_sender(0).to_server) / 2000.0, 8 * (1 - missed), 0.07);
}

TEST(TheGate, FollowsZipfsLawUnderSkewAndNeverRepeatsAnExpert) {
    const std::string job =
        "kind = 'dispatch'\nmode = 'low-latency'\ntokens = 9000\nhidden = 8\nexperts = 4\n";
    const Simulation one = exchange_on(2, 1, job + "top_k = 1\nskew = 1", {"backend=flow"});
    EXPECT_NEAR(std::ranges::max(routing_of(one).of_sender(0).to_expert) / 9000.0, 12.0 / 25, 0.02);
    const Simulation all = exchange_on(2, 1, job + "top_k = 4\nskew = 10", {"backend=flow"});
    EXPECT_THAT(routing_of(all).of_sender(1).to_expert, testing::Each(9000));
}

TEST(ExpertExchanges, TakeTheSameTimeOnAllBackEnds) {
    for (const char* job :
         {"kind = 'dispatch'\nmode = 'low-latency'\ntokens = 32", "kind = 'combine'\ntokens = 256"}) {
        const auto on = [&](const std::string& backend) {
            return exchange_on(8, 2, std::string{job} + "\nexperts = 16\ntop_k = 4\niterations = 40",
                               {"backend=" + backend, "switch.flow_control=credit"});
        };
        const double packets = on("packet")["jobs.0.time_s"];
        const Simulation hybrid = on("hybrid");
        EXPECT_NEAR(hybrid["jobs.0.time_s"] / packets, 1, 0.03) << job;
        EXPECT_LT(hybrid["hybrid.packet_share"], 0.8) << job;
        EXPECT_NEAR(on("flow")["jobs.0.time_s"] / packets, 1, 0.12) << job;
    }
}

TEST(ExpertExchanges, RefuseWhatCannotRun) {
    const auto error = [](const std::string& keys) {
        return complaint([&] { scenario_from(star(4, "kind = 'dispatch'\n" + keys)); });
    };
    EXPECT_THAT(error("experts = 10"), HasSubstr("write 12"));
    EXPECT_THAT(error("experts = 8\ngroups = 4\ntop_groups = 1"), HasSubstr("write 4 or more"));
    EXPECT_THAT(error("experts = 256\ntop_k = 256\ntokens = 1000000"), HasSubstr("too large"));
}

RC_GTEST_PROP(AnyExchange, DeliversItsDemandAndIsTheSameOnAnyThreads, ()) {
    const auto any = [](int least, int most) {
        return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
    };
    const int hosts = any(2, 7);
    const int experts = hosts * any(1, 3);
    const std::string toml = star(
        hosts, fmt::format("kind = '{}'\nmode = '{}'\ntokens = {}\nhidden = 64\nexperts = {}\ntop_k = "
                           "{}\nskew = {}\nchannels = {}\niterations = 2",
                           any(0, 1) != 0 ? "dispatch" : "combine", any(0, 2) != 0 ? "normal" : "low-latency",
                           any(1, 300), experts, any(1, std::min(experts, 3)), any(0, 2), any(1, 2)));
    const std::string servers = fmt::format("topology.gpus_per_server={}", any(1, 4));
    RC_LOG() << toml << '\n' << servers;
    const Simulation run{toml, {servers}};
    RC_ASSERT(run["completed"] == 1 && run["flows.unfinished"] == 0);
    RC_ASSERT(bytes_on_network(run) == std::llround(run.scenario.loads[0].network_bytes));
    RC_ASSERT(run["jobs.0.time_s"] >= run["jobs.0.bound_s"]);
    RC_ASSERT(run.fingerprint() ==
              Simulation(toml, {servers}, {.threading = fabric::ThreadOptions{3, 0, true}}).fingerprint());
}

}  // namespace
}  // namespace pcclab::test
