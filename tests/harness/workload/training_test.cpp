#include <fmt/core.h>
#include <gmock/gmock.h>

#include <set>

#include "formats/models/model_config.hpp"
#include "formats/simai/aiob.hpp"
#include "formats/simai/simai_workload.hpp"
#include "support/simulation.hpp"
#include "support/workspace.hpp"
#include "workload/program/program.hpp"

namespace pcclab::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const std::vector<std::string> on_flows{"backend=flow"};

std::set<std::vector<HostId>> groups_of(const Scenario& scenario, Parallelism kind) {
    std::set<std::vector<HostId>> groups;
    for (const Collective& collective : scenario.jobs[0]->rank_program()->collectives()) {
        if (collective.parallelism == kind) groups.insert(collective.group->hosts());
    }
    return groups;
}

TEST(TrainingGroups, AreInMegatronsOrderUnlessPlacedOtherwise) {
    using Hosts = std::vector<HostId>;
    const std::string dense = star(16, "kind = 'training'\nmodel = 'llama-7b'\ntp = 2\npp = 4");
    const Scenario megatron = scenario_from(dense);
    EXPECT_THAT(groups_of(megatron, Parallelism::tp), testing::IsSupersetOf({Hosts{0, 1}, Hosts{2, 3}}));
    EXPECT_THAT(groups_of(megatron, Parallelism::dp),
                testing::IsSupersetOf({Hosts{0, 2}, Hosts{1, 3}, Hosts{4, 6}}));
    EXPECT_THAT(groups_of(megatron, Parallelism::pp),
                testing::IsSupersetOf({Hosts{0, 4}, Hosts{4, 8}, Hosts{12, 8}}));
    EXPECT_THAT(groups_of(scenario_from(dense, {"job.0.placement=tp-pp-dp"}), Parallelism::dp),
                testing::Contains(Hosts{0, 8}));

    const Scenario experts = scenario_from(star(16, "kind = 'training'\nmodel = 'mixtral'\ntp = 2\nep = 4"));
    EXPECT_THAT(groups_of(experts, Parallelism::ep), ElementsAre(Hosts{0, 2, 4, 6}, Hosts{1, 3, 5, 7},
                                                                 Hosts{8, 10, 12, 14}, Hosts{9, 11, 13, 15}));
    EXPECT_THAT(groups_of(experts, Parallelism::dp_ep), testing::Contains(Hosts{2, 10}));
    EXPECT_THAT(groups_of(experts, Parallelism::dp), testing::Contains(Hosts{1, 3, 5, 7, 9, 11, 13, 15}));
}

/// Two stages of two layers, each 1 ms in every column, with a 3 ms embedding and a 5 ms head.
std::string two_stages(const std::string& header = "", int microbatches = 1) {
    std::string text = fmt::format(
        "HYBRID_TRANSFORMER model_parallel_NPU_group: 1 pp: 2 vpp: 2 ga: {} all_gpus: 2 pp_comm 1.0 {}\n{}\n",
        microbatches, header, 4 * microbatches);
    for (int i = 0; i < microbatches; ++i) {
        text +=
            "embedding_layer -1 3000000 NONE 0 0 NONE 0 0 NONE 0 0\nlayer -1 1000000 NONE 0 1000000 NONE 0 "
            "1000000 NONE 0 0\n"
            "layer -1 1000000 NONE 0 1000000 NONE 0 1000000 NONE 0 0\nfinal_column -1 5000000 NONE 0 0 NONE "
            "0 0 NONE 0 0\n";
    }
    return text;
}

Simulation run_workload(const std::string& text, std::vector<std::string> settings = {}) {
    const Workspace workspace;
    settings.emplace_back("backend=flow");
    return Simulation{star(4, "kind = 'training'\nworkload = '" + workspace.write("w", text).string() + "'"),
                      settings};
}

TEST(AWorkloadsPipeline, HasTheEmbeddingOnItsFirstStageAndTheHeadOnItsLast) {
    EXPECT_NEAR(run_workload(two_stages())["jobs.0.time_s"], (3 + 4 * 3 + 5) * 1e-3, 1e-5);
    EXPECT_NEAR(run_workload(two_stages("stage_layers: 1,5"))["jobs.0.time_s"], (3 + 6 * 3 + 5) * 1e-3, 1e-5);
    EXPECT_NEAR(run_workload(two_stages("", 4), {"job.0.layers=1", "job.0.microbatches=1"})["jobs.0.time_s"],
                (3 + 2 * 3 + 5) * 1e-3, 1e-5);
    // The last stage takes 7 ms forward and 4 back, and GPipe's backward passes wait for all its forward
    // ones.
    EXPECT_NEAR(run_workload(two_stages("PP_SCHEDULE: GPipe", 2))["jobs.0.time_s"],
                (5 + 2 * 7 + 3 * 4) * 1e-3, 1e-5);
}

TEST(SimAisFormula, LeavesOutTheEmbeddingAndByDefaultThePipelinesTraffic) {
    const Simulation run =
        run_workload(two_stages("", 4), {"job.0.pp_mode=formula", "job.0.activation=50MB"});
    EXPECT_DOUBLE_EQ(run["jobs.0.simulated_s"], 4 * 14e-3);
    EXPECT_NEAR(run["jobs.0.bubble_s"], 4 * 11e-3 * (2 - 1) / (4 * 2), 1e-12);
    EXPECT_NEAR(run["jobs.0.time_s"], run["jobs.0.simulated_s"] + run["jobs.0.bubble_s"], 1e-12);
    EXPECT_EQ(run["flows.count"], 0);

    const Simulation fine =
        run_workload(two_stages("", 4), {"job.0.activation=50MB", "job.0.overlap.pp=0.25"});
    EXPECT_NEAR(fine["jobs.0.formula.pp_s"], 2 * 2 * 4 * 1e-3 * 0.75, 1e-9);
    EXPECT_NEAR(fine["jobs.0.formula.time_s"], run["jobs.0.time_s"] + fine["jobs.0.formula.pp_s"], 1e-9);
}

TEST(AnIteration, IsSplitIntoComputeTrafficLateRanksAndBubble) {
    const Simulation pipeline{
        star(2, "kind = 'training'\npp = 2\nmicrobatches = 1\nforward = '10ms'\nactivation = '49MB'"),
        on_flows};
    EXPECT_NEAR(pipeline["jobs.0.split_s.compute"], 30e-3, 1e-9);
    EXPECT_NEAR(pipeline["jobs.0.split_s.pp"], 1e-3, 1e-5);
    EXPECT_NEAR(pipeline["jobs.0.split_s.bubble"], 31e-3, 2e-5);

    const Simulation straggler{star(4,
                                    "kind = 'training'\nmicrobatches = 1\nforward = '10ms'\ngradient = "
                                    "'49MB'\nslow_ranks = [2]\nslowdown = 2"),
                               on_flows};
    EXPECT_NEAR(straggler["jobs.0.split_s.compute"], 37.5e-3, 1e-9);
    EXPECT_NEAR(straggler["jobs.0.split_s.late"], 22.5e-3, 1e-9);
    EXPECT_NEAR(straggler["jobs.0.split_s.dp"], 1.5e-3, 2e-5);
    EXPECT_NEAR(straggler["jobs.0.latency_us.dp.max"], 1500, 20);
    EXPECT_NEAR(straggler["jobs.0.split_s.bubble"], 0, 1e-9);
}

TEST(Gradients, OverlapTheLastBackwardPassALayerAtATime) {
    const std::string job = star(
        2, "kind = 'training'\nmicrobatches = 3\nforward = '10ms'\ngradient = '490MB'\nstage_layers = [10]");
    EXPECT_NEAR(Simulation(job, on_flows)["jobs.0.split_s.dp"], 1e-3, 3e-5);
    EXPECT_NEAR(Simulation(job, {"backend=flow", "job.0.overlap_gradients=false"})["jobs.0.split_s.dp"],
                10e-3, 1e-4);
}

TEST(DualPipe, HidesOnePassesAllToAllBehindTheOthersCompute) {
    const auto exposed = [](const std::string& schedule) {
        return Simulation{star(8,
                               "kind = 'training'\nmodel = 'mixtral'\npp = 2\nep = 4\nlayers = "
                               "4\nmicrobatches = 16\nlayer_time = '4ms'\nschedule = '" +
                                   schedule + "'"),
                          on_flows}["jobs.0.split_s.ep"];
    };
    EXPECT_LT(exposed("dualpipe"), 0.6 * exposed("1f1b"));
}

TEST(SkewedExperts, SlowTheAllToAllByTheBusiestOnesShare) {
    const std::string job = star(
        4, "kind = 'training'\nmodel = 'mixtral'\nep = 4\nlayers = 1\nmicrobatches = 1\nlayer_time = '1ms'");
    const Simulation even{job, on_flows};
    const Simulation skewed{job, {"backend=flow", "job.0.expert_skew=1"}};
    const double busiest = 1 / (1 + 1 / 2.0 + 1 / 3.0 + 1 / 4.0);
    EXPECT_NEAR(skewed["jobs.0.latency_us.ep.max"] / even["jobs.0.latency_us.ep.max"], 4 * busiest, 0.03);
    EXPECT_GT(skewed["jobs.0.split_s.late"], 1e-3);
    EXPECT_NEAR(skewed["jobs.0.split_s.compute"], even["jobs.0.split_s.compute"], 1e-9);
}

TEST(Jitter, FollowsTheSeedAndKeepsTheMean) {
    const std::string job = star(8, "kind = 'training'\nmicrobatches = 200\nforward = '1ms'\njitter = 0.2");
    const Simulation run{job, on_flows};
    EXPECT_NEAR(run["jobs.0.split_s.compute"], 0.6, 0.01);
    EXPECT_GT(run["jobs.0.time_s"], run["jobs.0.split_s.compute"] + 0.003);
    EXPECT_NE(run["jobs.0.time_s"], Simulation(job, {"backend=flow", "seed=2"})["jobs.0.time_s"]);
}

TEST(ATrainingPlan, ThatCannotRunIsRefusedWithTheCure) {
    for (const auto& [keys, words] : std::vector<std::pair<std::string, std::string>>{
             {"forward = '1ms'\npp = 3", "test.toml:7: TP 1 x PP 3 x EP 1 does not divide 8 GPUs"},
             {"forward = '1ms'\npp = 4\ndp = 4", "needs 16 GPUs, and there are 8"},
             {"forward = '1ms'\npp = 4\nmicrobatches = 6\nschedule = 'interleaved'",
              "a multiple of 4 micro-batches"},
             {"forward = '1ms'\npp = 4\nmicrobatches = 6\nschedule = 'dualpipe'", "at least 8"},
             {"forward = '1ms'\npp = 4\nstage_layers = [1, 2]", "2 counts for 4 stages"},
             {"model = 'lama-7b'", "did you mean 'llama-7b'"},
             {"model = 'llama-7b'\nep = 2", "0 experts"},
             {"model = 'llama-7b'\nglobal_batch = 12", "write 16"},
             {"model = 'llama-7b'\nforward = '1ms'", "needs one source"}}) {
        const std::string toml = star(8, "kind = 'training'\n" + keys);
        EXPECT_THAT(complaint([&] { scenario_from(toml); }), HasSubstr(words));
    }
    EXPECT_THAT(complaint([] { run_workload(two_stages("pp_schedule: zb-h3")); }),
                HasSubstr("w:1: 'zb-h3' is not a pipeline schedule"));
}

TEST(ModelPresets, HaveTheirPublishedSizes) {
    // The vision towers of Llama 4 are left out, and have under a billion.
    EXPECT_EQ(find_preset("Llama 4")->name, "llama4-maverick");
    const std::map<std::string, double> billions{
        {"gpt3-13b", 12.85},    {"gpt3-175b", 174.6},   {"llama-7b", 6.74},      {"llama-70b", 68.98},
        {"llama-405b", 405.85}, {"mixtral-8x7b", 46.7}, {"deepseek-v3", 671},    {"qwen3-235b", 235.1},
        {"qwen3-8b", 8.19},     {"llama-8b", 8.03},     {"llama4-scout", 107.8}, {"llama4-maverick", 400.7}};
    ASSERT_EQ(model_presets().size(), billions.size());
    for (const TransformerModel& model : model_presets())
        EXPECT_NEAR(model.parameters() / 1e9 / billions.at(model.name), 1, 0.002) << model.name;
}

TEST(AModelConfig, ReadsLikeThePresetOfItsModel) {
    const Workspace workspace;
    const auto parameters = [&](const std::string& text) {
        return read_model_config(workspace.write("config.json", text)).parameters();
    };
    EXPECT_EQ(
        parameters(
            R"({"model_type": "deepseek_v3", "hidden_size": 7168, "intermediate_size": 18432, "num_attention_heads": 128, "first_k_dense_replace": 3,
        "num_hidden_layers": 61, "vocab_size": 129280, "n_routed_experts": 256, "n_shared_experts": 1, "num_experts_per_tok": 8, "moe_intermediate_size": 2048,
        "q_lora_rank": 1536, "kv_lora_rank": 512, "qk_rope_head_dim": 64, "qk_nope_head_dim": 128, "v_head_dim": 128, "tie_word_embeddings": false,
        "rope_scaling": {"factor": 40}})"),
        model_presets().back().parameters());
    // GPT-2 has 124 million, with its biases and positions.
    EXPECT_NEAR(
        parameters(
            R"({"text_config": {"n_embd": 768, "n_head": 12, "n_layer": 12, "n_inner": null, "vocab_size": 50257}})"),
        124e6, 1e6);
    EXPECT_THAT(complaint([&] { parameters("{\"n_layer\": 2,\n\"n_embd\": -5}"); }),
                HasSubstr("config.json:2: n_embd is '-5'"));
}

TEST(AGeneratedWorkload, TakesSixFlopsForEachParameterAndToken) {
    const TransformerModel& model = model_presets()[1];
    const TrainingRun run{{1024, 8, 1, 8}, 96, 1, 2048};
    const TrainingWorkload workload =
        generate_workload(model, run, estimate_times(model, run, *find_gpu("a100"), 0.5));
    const double arithmetic_s = 6 * model.parameters() * 1536 * 2048 / 1024 / (0.5 * 312e12);
    // Attention's scores add a little, and so does the head, which SimAI's block gives to every stage.
    EXPECT_NEAR(workload.compute_s() / arithmetic_s, 1.04, 0.02);
    EXPECT_EQ(workload.activation, Bytes{2 * 2048 * 12288 / 8});
}

TEST(AGeneratedWorkload, RunsTheSameFromItsFile) {
    const Workspace workspace;
    const auto made =
        workspace.pcclab({"workload", "generate", "deepseek-v3", "--pp", "4", "--ep", "2", "--tp", "2",
                          "--schedule", "interleaved", "--gpu", "H800", "-o", "w.txt"});
    EXPECT_THAT(made.out, HasSubstr("FLOP and bandwidth model of the H800"));
    EXPECT_THAT(read_simai_workload(workspace.path("w.txt")).stage_layers, ElementsAre(15, 16, 15, 15));
    const Simulation file{
        star(16, "kind = 'training'\nworkload = '" + workspace.path("w.txt").string() + "'"), on_flows};
    const Simulation keys{
        star(16,
             "kind = 'training'\nmodel = 'deepseek-v3'\npp = 4\nep = 2\ntp = 2\nchunks = 2\ngpu = 'h800'"),
        on_flows};
    EXPECT_EQ(file["jobs.0.time_s"], keys["jobs.0.time_s"]);
}

TEST(AnAiobProfile, IsAddedUpAsAicbAddsIt) {
    const Workspace workspace;
    const auto section = [](const char* name, int least, int mean) {
        return fmt::format("{}:\n    time_gpu_max: 9999\n    time_gpu_min: {}\n    time_gpu_avg: {}\n", name,
                           least, mean);
    };
    const std::string text = "train_iter:10\n" + section("Emb", 1, 7) + section("layernorm", 1, 10) +
                             section("atten_qkv", 1, 20) + section("layernorm2", 1, 100) +
                             section("mlp_gelu", 1, 200) + section("logit_time", 1, 5000) +
                             section("param_time", 1000, 2000);
    const ComputeTimes times = read_aiob_profile(workspace.write("p", text));
    EXPECT_THAT((std::array{times.embedding, times.attention, times.mlp, times.optimizer}),
                ElementsAre(7us, 30us, 300us, 3000us));
    EXPECT_THAT(complaint([&] { read_aiob_profile(workspace.write("p", text.substr(0, text.size() - 24))); }),
                HasSubstr("has no time_gpu_avg"));
}

}  // namespace
}  // namespace pcclab::test
