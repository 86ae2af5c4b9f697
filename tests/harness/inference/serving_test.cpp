// Inference jobs, against a replay of their batching rule, against queueing theory, and against arithmetic.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <nlohmann/json.hpp>

#include "support/simulation.hpp"
#include "support/workspace.hpp"
#include "workload/collective/phases.hpp"
#include "workload/inference/kv_cache.hpp"
#include "workload/inference/serving_outcome.hpp"
#include "workload/program/program.hpp"

namespace pcclab::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using Settings = std::vector<std::string>;

/// A token's cache is 4 layers of 4 heads of 2 x 32 values.
constexpr int token_bytes = 4 * 4 * 64 * 2;
const std::string tiny_model =
    "model = { layers = 4, hidden = 256, heads = 8, key_value_heads = 4, vocabulary = 512 }\n";
const std::string tiny_moe =
    "model = { layers = 4, hidden = 256, heads = 8, key_value_heads = 4, vocabulary = 512, experts = 12, "
    "top_k = 2 }\n";

std::string serving(int hosts, const std::string& keys, const std::string& model = tiny_model) {
    return star(hosts, "kind = 'inference'\n" + model + keys);
}

const std::vector<RequestRecord>& requests_of(const Simulation& run) {
    return run.record.jobs[0].serving->requests;
}

/// The manual's rule for one replica with memory to spare, in microseconds. A step takes 900 us and 1 more
/// for each token if it prefills, and otherwise 300 and 20 more for each request.
std::vector<std::array<double, 2>> replay_batches(const std::vector<RequestRecord>& requests, int budget,
                                                  std::size_t most) {
    struct Running {
        std::size_t id;
        int prompt_left;
        int answer_left;
    };
    constexpr double message = 50;
    std::vector<std::array<double, 2>> tokens(requests.size());
    std::vector<Running> running;
    double now = 0;
    const auto known_at = [&](std::size_t id) { return to_microseconds(requests[id].arrival) + message; };
    for (std::size_t next = 0; next < requests.size() || !running.empty();) {
        if (running.empty()) now = std::max(now, known_at(next));
        const int decodes = static_cast<int>(std::ranges::count(running, 0, &Running::prompt_left));
        int left = budget - decodes;
        for (std::size_t i = 0; left > 0; ++i) {
            if (i == running.size()) {
                if (i == most || next == requests.size() || known_at(next) > now) break;
                running.push_back(
                    {next, static_cast<int>(requests[next].prompt), static_cast<int>(requests[next].output)});
                ++next;
            }
            const int chunk = std::min(left, running[i].prompt_left);
            running[i].prompt_left -= chunk;
            left -= chunk;
        }
        now += std::max(left + decodes < budget ? 900.0 + budget - left : 0,
                        decodes != 0 ? 300.0 + 20 * decodes : 0);
        for (Running& one : running) {
            if (one.prompt_left != 0) continue;
            if (one.answer_left-- == static_cast<int>(requests[one.id].output)) tokens[one.id][0] = now;
            tokens[one.id][1] = now;
        }
        std::erase_if(running, [](const Running& one) { return one.answer_left == 0; });
    }
    return tokens;
}

TEST(AReplica, BatchesAsAnIndependentReplayOfTheRuleDoes) {
    for (const char* backend : {"backend=flow", "backend=packet"}) {
        const Simulation run{serving(1, R"(count = 300
            rate = 220
            prompt_tokens = { most = 700 }
            output_tokens = { most = 12 }
            prefill = { max_tokens = 256, max_requests = 4 }
            prefill_time = [[1, "901us"], [101, "1001us"]]
            decode_time = [[1, "320us"], [2, "340us"]])"),
                             {backend}};
        const auto expected = replay_batches(requests_of(run), 256, 4);
        ASSERT_EQ(expected.size(), 300);
        for (const RequestRecord& request : requests_of(run)) {
            EXPECT_NEAR(to_microseconds(request.first_token), expected[request.id][0], 1e-3) << request.id;
            EXPECT_NEAR(to_microseconds(request.finish), expected[request.id][1], 1e-3) << request.id;
        }
        EXPECT_GT(run["jobs.0.split_ms.queueing"], 0.5);
    }
}

TEST(ASingleQueue, WaitsAsPollaczekAndKhinchineSay) {
    // The service is 1 to 5 steps of a millisecond, so its first two moments are 3 and 11.
    for (const auto& [answer, mean, square] : {std::tuple{"3", 3.0, 9.0}, {"{ most = 5 }", 3.0, 11.0}}) {
        const Simulation run{
            serving(1, fmt::format("count = 200000\nrate = 200\nprompt_tokens = 8\noutput_tokens = "
                                   "{}\nprefill.max_requests = 1\n"
                                   "prefill_time = '1ms'\ndecode_time = '1ms'\nmessage_delay = '10us'",
                                   answer)),
            {"backend=flow"}};
        const double wait_ms = 0.2 * square / (2 * (1 - 0.2 * mean));
        EXPECT_NEAR((run["jobs.0.split_ms.queueing"] - 0.01) / wait_ms, 1, 0.03) << answer;
    }
}

TEST(AKvCache, ArrivesWhenSplitwisesFormulaSays) {
    // A layer's part of 4096 tokens is 2 MiB, which takes 42.8 us.
    constexpr double layer_us = 4096.0 * token_bytes / 4 * 4178 / 4096 / 50e3;
    const auto wait_us = [](const std::string& keys, const char* backend) {
        const Simulation run{
            serving(2,
                    "count = 1\nprompt_tokens = 4096\noutput_tokens = 3\ndecode = {}\ndecode_time = '1ms'\n" +
                        keys),
            {backend}};
        EXPECT_EQ(run["jobs.0.kv_bytes"], 4096 * token_bytes);
        EXPECT_NEAR(run["jobs.0.tbt_ms.max"], 1 + run["jobs.0.kv_transfer_ms.max"], 1e-6);
        // The last ACK and the scheduler's message follow.
        return 1e3 * run["jobs.0.kv_transfer_ms.mean"] - 4 - 50;
    };
    for (const char* backend : {"backend=flow", "backend=packet", "backend=hybrid"}) {
        EXPECT_NEAR(wait_us("prefill_time = '1ms'\nkv_transfer = 'whole'", backend), 4 * layer_us, 2);
        EXPECT_NEAR(wait_us("prefill_time = '1ms'", backend), layer_us, 2);
        EXPECT_NEAR(wait_us("prefill_time = '40us'", backend), 10 + 4 * layer_us - 40, 2);
    }
}

TEST(AKvCache, GoesToEachGpuThatHoldsItsHeads) {
    const auto sent = [](const std::string& model, int from, int to) {
        const Simulation run{serving(16,
                                     fmt::format("count = 1\nprompt_tokens = 1000\noutput_tokens = "
                                                 "2\nprefill = {{ tp = {}, kv_memory = '1GB' }}\n"
                                                 "decode = {{ tp = {}, kv_memory = '1GB' }}",
                                                 from, to),
                                     model),
                             {"backend=flow", "topology.gpus_per_server=8"}};
        return std::pair{run["jobs.0.kv_bytes"] / 1000, run["flows.count"] / 2};
    };
    EXPECT_EQ(sent(tiny_model, 8, 2), (std::pair<double, double>{token_bytes, 4}));
    EXPECT_EQ(sent(tiny_model, 8, 8), (std::pair<double, double>{2 * token_bytes, 8}));
    EXPECT_EQ(sent("model = 'deepseek-v3'\n", 8, 4), (std::pair<double, double>{4 * 70'272, 4}));
    const std::string windowed =
        "model = { pattern = 'WD AD', window = 100, hidden = 256, heads = 4, vocabulary = 9 }\n";
    EXPECT_DOUBLE_EQ(sent(windowed, 8 / 2, 4).first, 1.1 * 4 * 128 * 2);
}

TEST(ASharedPrefix, IsComputedAndSentOnce) {
    const Simulation run{serving(2,
                                 "count = 5\nrate = 10\narrivals = 'even'\nprompt_tokens = "
                                 "1100\nshared_prefix = 1024\noutput_tokens = 2\ndecode = {}"),
                         {"backend=flow"}};
    EXPECT_EQ(run["jobs.0.cached_tokens"], 4 * 1024);
    EXPECT_EQ(run["jobs.0.kv_bytes"], (1100 + 4 * 76) * token_bytes);
}

TEST(TheKvCache, KeepsUnusedPiecesUntilTheirRoomIsNeeded) {
    KvCache cache{100};
    const std::array<std::uint64_t, 2> first{1, 2};
    KvCache::Holding holding = cache.acquire(first, 70);
    cache.share(holding, first);
    EXPECT_EQ(cache.needed(first, 70), 6);
    cache.release(holding, first);
    EXPECT_EQ(cache.used(), 0);
    KvCache::Holding other = cache.acquire({}, 40);
    cache.release(other, {});
    EXPECT_EQ(cache.acquire(first, 70).shared, 1);
}

TEST(AReplicaThatRunsOutOfMemory, EvictsItsYoungestRequestAndSaysSo) {
    // There is room for 64 tokens. Both prompts fit, and both answers do not.
    const Simulation run{serving(1, fmt::format("count = 2\narrivals = 'together'\nprompt_tokens = "
                                                "16\noutput_tokens = 40\nprefill.kv_memory = {}\n"
                                                "prefill_time = '1ms'\ndecode_time = '1ms'",
                                                64 * token_bytes)),
                         {"backend=flow"}};
    EXPECT_EQ(requests_of(run)[0].evictions, 0);
    EXPECT_EQ(requests_of(run)[1].evictions, 1);
    // The second has 17 tokens when it is evicted, and goes on once the first has its 40.
    EXPECT_EQ(requests_of(run)[1].finish, 50us + 40ms + 23ms);
    EXPECT_EQ(run["jobs.0.kv_peak"], 1);
    EXPECT_THAT(run.findings("evictions"), HasSubstr("1 request had to be prefilled again"));
}

TEST(APipeline, OverlapsTheChunksOfAPrompt) {
    const Simulation run{
        serving(4,
                "count = 1\nprompt_tokens = 8\noutput_tokens = 1\nprefill = { pp = 4, max_tokens = 1 }\n"
                "prefill_time = '40ms'\ndecode_time = '1ms'\nmessage_delay = '10us'"),
        {"backend=flow"}};
    EXPECT_NEAR(run["jobs.0.ttft_ms.mean"], (8 + 3) * 10, 0.2);
    EXPECT_NEAR(run["jobs.0.split_ms.compute"], (8 + 3) * 10, 0.2);
}

TEST(TheGpuModel, ReadsTheWeightsToDecodeAndMultipliesThemToPrefill) {
    const Simulation run{
        serving(
            1,
            "count = 1\nprompt_tokens = 2048\noutput_tokens = 2\nprefill.max_tokens = 2048\nefficiency = 1",
            "model = 'llama-8b'\n"),
        {"backend=flow"}};
    // The layers have 6.98 billion weights, and the output matrix 0.525.
    const double scores = 32 * 2048.0 * 2049 / 2 * 8192;
    EXPECT_NEAR(run["jobs.0.ttft_ms.mean"] - 0.05,
                1e3 * (2 * (6.98e9 * 2048 + scores) / 989e12 + 1.05e9 / 3350e9), 0.02);
    EXPECT_NEAR(run["jobs.0.tbt_ms.mean"], 1e3 * (2 * 7.505e9 + 2049 * 131'072) / 3350e9, 0.01);
}

TEST(AnAllReduceInsideAServer, IsTimedAsARunOfItTakes) {
    for (const char* size : {"16KB", "64MB"}) {
        const Simulation run{star(8, fmt::format("kind = 'allreduce'\nsize = '{}'", size)),
                             {"topology.gpus_per_server=8", "topology.gpu=h100"}};
        const Time alone = time_alone(run.scenario.jobs[0]->collective_set()->collectives()[0],
                                      run.scenario.topology().nvlink);
        EXPECT_NEAR(to_seconds(alone) / run["jobs.0.time_s"], 1, 0.02) << size;
    }
}

TEST(ALoadBeyondTheReplicas, IsReportedAsSuchAndNotAsALatency) {
    const auto at_rate = [](int rate, int seed) {
        return Simulation{
            serving(
                1,
                fmt::format(
                    "count = 400\nrate = {}\nprompt_tokens = 8\noutput_tokens = 1\nprefill.max_requests = 1\n"
                    "prefill_time = '10ms'\ndecode_time = '1ms'",
                    rate)),
            {"backend=flow", fmt::format("seed={}", seed)}};
    };
    for (int seed = 1; seed <= 10; ++seed) {
        EXPECT_EQ(at_rate(90, seed)["jobs.0.overloaded"], 0);
        const Simulation run = at_rate(150, seed);
        EXPECT_TRUE(std::isnan(run["jobs.0.ttft_ms.mean"]));
        EXPECT_NEAR(run["jobs.0.overload.served_per_s"], 100, 2);
        EXPECT_THAT(run.findings("overload"), HasSubstr("cannot keep up"));
    }
}

TEST(ARunThatIsCutOff, CountsItsRequestsWithTheirAge) {
    const Simulation run{
        serving(
            1, "count = 1\nprompt_tokens = 8\noutput_tokens = 99\nprefill_time = '1ms'\ndecode_time = '1ms'"),
        {"backend=flow", "duration=20ms"}};
    EXPECT_EQ(run["jobs.0.unfinished_requests"], 1);
    EXPECT_EQ(run["jobs.0.e2e_ms.max"], 20);
    EXPECT_EQ(run["jobs.0.slo_attainment"], 0);
    EXPECT_THAT(run.findings("unfinished"), HasSubstr("cut off 1 request"));
}

TEST(KvCachesOnADecodePort, HoldUpItsDispatchesUnlessTheyHaveTheirOwnPriority) {
    const std::string toml = read_file(source_path("traces/suite/kv-dispatch.toml"));
    const Simulation shared{toml, {"firmware.source=line-rate"}};
    const Simulation apart{toml, {"firmware.source=line-rate", "job.0.kv_priority=1"}};
    EXPECT_GT(shared["jobs.0.split_ms.exchange"], 1.5 * apart["jobs.0.split_ms.exchange"]);
    double explained_s = 0;
    double queued_s = 0;
    for (const auto& [delay, seconds] : shared.record.delays.jobs[0]) {
        explained_s += seconds;
        if (delay.kind == DelayKind::contention || delay.kind == DelayKind::pause) queued_s += seconds;
    }
    EXPECT_NEAR(1e3 * explained_s / shared["jobs.0.e2e_ms.mean"], 1, 1e-6);
    EXPECT_GT(1e3 * queued_s, 0.5 * (shared["jobs.0.split_ms.exchange"] - apart["jobs.0.split_ms.exchange"]));
}

TEST(Serving, HasThePacketsLatenciesOnTheHybridBackEnd) {
    const std::string toml = read_file(source_path("traces/suite/kv-dispatch.toml"));
    // How deeply a KV cache's transfer cuts the rates of the exchanges is chance.
    double ratio = 0;
    for (const char* seed : {"seed=1", "seed=2", "seed=3"}) {
        Settings settings{"job.0.output_tokens=150", "job.0.count=8", seed};
        const Simulation packets{toml, settings};
        settings.emplace_back("backend=hybrid");
        const Simulation hybrid{toml, settings};
        EXPECT_GT(hybrid["hybrid.repeats"], 500);
        ratio += hybrid["jobs.0.split_ms.exchange"] / packets["jobs.0.split_ms.exchange"] / 3;
    }
    EXPECT_NEAR(ratio, 1, 0.05);
}

TEST(AnInferenceJob, RefusesWhatCannotRunWithTheCure) {
    const auto error = [](const std::string& keys, const std::string& model = tiny_model) {
        return complaint([&] {
            scenario_from(serving(4, "count = 1\nprompt_tokens = 99\noutput_tokens = 99\n" + keys, model));
        });
    };
    EXPECT_THAT(error("prefill.tp = 4\ndecode.tp = 2"),
                AllOf(HasSubstr("test.toml:"), HasSubstr("6 GPUs, and there are 4")));
    EXPECT_THAT(error("", "model = 'llama-70b'\n"),
                AllOf(HasSubstr("128 GiB of weights"), HasSubstr("raise its tp or pp")));
    EXPECT_THAT(error("decode.kv_memory = '300KB'"),
                AllOf(HasSubstr("can never fit"), HasSubstr("decode has KV memory for 144 tokens")));
    EXPECT_THAT(error("prefill = { tp = 4, ep = 2 }", tiny_moe), HasSubstr("not a multiple of TP 4"));
    EXPECT_THAT(error("kv_qps = 4"), HasSubstr("no cache moves"));
    EXPECT_THAT(error("prefill_time = '1ms'"), HasSubstr("decode_time"));
}

RC_GTEST_PROP(AnyServingJob, EndsEachRequestOnceWithinItsMemoryOnAnyThreads, ()) {
    const auto any = [](int least, int most) {
        return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
    };
    int gpus = 0;
    const auto pool = [&](const char* name) {
        const int tp = any(1, 2);
        const int ep = any(0, 1) == 0 ? 1 : tp * any(1, 3);
        const int replicas = any(1, 2);
        const int pp = any(1, 3);
        gpus += replicas * pp * std::max(tp, ep);
        // Memory is for one or two of the longest requests.
        return fmt::format(
            "{} = {{ replicas = {}, tp = {}, pp = {}, ep = {}, max_requests = {}, max_tokens = {}, kv_memory "
            "= {} }}\n",
            name, replicas, tp, pp, ep, any(1, 6), any(1, 8) * 100,
            any(672, 1300) * token_bytes / 4 / tp * ((4 + pp - 1) / pp));
    };
    const int count = any(1, 12);
    std::string keys = fmt::format(
                           "count = {}\nrate = 1e5\nprompt_tokens = {{ least = 500, most = 640 "
                           "}}\noutput_tokens = {{ most = {} }}\nshared_prefix = {}\n",
                           count, any(1, 20), 512 * any(0, 1)) +
                       pool("prefill");
    const bool is_disaggregated = any(0, 2) != 0;
    if (is_disaggregated) keys += pool("decode") + (any(0, 1) != 0 ? "kv_transfer = 'whole'" : "");
    const std::string toml = serving(std::max(gpus, 2), keys,
                                     "model = { layers = 4, hidden = 16, head_size = 32, heads = 8, "
                                     "key_value_heads = 4, vocabulary = 9, experts = 12, top_k = 1 }\n");
    const std::string servers = fmt::format("topology.gpus_per_server={}", any(1, 4));
    const std::string backend = std::array{"backend=flow", "backend=packet", "backend=hybrid"}[any(0, 2)];
    RC_LOG() << toml << '\n' << servers << ' ' << backend;
    const Simulation run{toml, {servers, backend}};
    RC_ASSERT(run["completed"] == 1 && run["jobs.0.requests"] == count);
    double tokens = 0;
    for (const RequestRecord& request : requests_of(run)) {
        RC_ASSERT(request.generated == request.output);
        RC_ASSERT(request.arrival < request.first_step && request.first_step < request.first_token &&
                  request.first_token <= request.finish);
        RC_ASSERT(request.compute + request.exchange + request.kv_transfer <=
                  request.finish - request.first_step + 1ns);
        const std::int64_t sent = request.kv_bytes.count() / token_bytes;
        const std::int64_t all = is_disaggregated && request.output > 1 ? request.prompt : 0;
        RC_ASSERT(sent == all || sent == all - 512);
        tokens += request.output;
    }
    // Tokens are counted by the replicas, one by one.
    RC_ASSERT(run["jobs.0.output_tokens"] == tokens);
    RC_ASSERT(run["jobs.0.kv_peak"] <= 1);
    if (backend != "backend=flow")
        RC_ASSERT(run.fingerprint() ==
                  Simulation(toml, {servers, backend}, {.threading = fabric::ThreadOptions{3, 0, true}})
                      .fingerprint());
}

}  // namespace
}  // namespace pcclab::test
