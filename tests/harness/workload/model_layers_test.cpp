// What each layer and stage of a generated workload computes and sends.
#include <gmock/gmock.h>

#include "support/simulation.hpp"
#include "support/workspace.hpp"
#include "workload/program/program.hpp"
#include "workload/training/generator.hpp"

namespace pcclab::test {
namespace {

using testing::Contains;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pointwise;

// With these sizes, the parts have the counts of parameters below. An MLP is four times as wide inside.
const std::string small_sizes = "hidden = 64, heads = 4, vocabulary = 1000";
const std::string small_experts = ", experts = 8, top_k = 2, expert_intermediate = 32";
constexpr double attention_size = 4 * 64 * 64, mlp_size = 3 * 64 * 256, router_size = 64 * 8,
                 expert_size = 3 * 64 * 32, embedding_size = 64 * 1000;

std::string small_job(const std::string& pattern, const std::string& keys) {
    const bool has_experts = pattern.find('E') != std::string::npos;
    return "kind = 'training'\nmodel = { pattern = '" + pattern + "', " + small_sizes +
           (has_experts ? small_experts : "") + " }\n" + keys;
}

/// Returns the bytes that a rank of each stage puts into collectives of one kind.
std::vector<double> stage_bytes(const Scenario& scenario, Parallelism group, Operation operation) {
    const Program& program = *scenario.jobs[0]->rank_program();
    std::vector<double> bytes(program.roles().size());
    const std::size_t per_stage = program.members().size() / bytes.size();
    for (const Collective& collective : program.collectives()) {
        const HostId first = collective.group->hosts()[0];
        if (collective.parallelism == group && collective.operation == operation && first % per_stage == 0)
            bytes[first / per_stage] +=
                static_cast<double>(collective.size.count() * program.times_run(collective));
    }
    return bytes;
}

TEST(EachStage, SendsTheTokensAndGradientsOfItsOwnLayers) {
    for (const char* overlap : {"true", "false"}) {
        const Scenario scenario = scenario_from(star(
            12,
            small_job("3xAD 3xAE", "pp = 3\nep = 2\nmicrobatches = 1\nsequence = 128\noverlap_gradients = ") +
                overlap));
        // An expert layer sends each token's two copies out and back, in both passes.
        constexpr double layer = 4 * 2 * 128 * 64 * 2;
        EXPECT_THAT(stage_bytes(scenario, Parallelism::ep, Operation::alltoall),
                    ElementsAre(0, layer, 2 * layer));
        EXPECT_THAT(stage_bytes(scenario, Parallelism::dp, Operation::reducescatter),
                    Pointwise(DoubleNear(2), {4 * (embedding_size + 2 * attention_size + 2 * mlp_size),
                                              4 * (2 * attention_size + mlp_size + router_size),
                                              4 * (2 * attention_size + 2 * router_size + embedding_size)}));
        EXPECT_THAT(stage_bytes(scenario, Parallelism::dp_ep, Operation::reducescatter),
                    Pointwise(DoubleNear(2), {0.0, 4 * 4 * expert_size, 2 * 4 * 4 * expert_size}));
    }
}

TEST(InterleavedStages, TakeTheModelsLayersAChunkAtATime) {
    const auto exchanges = [](const std::string& keys) {
        const Scenario scenario = scenario_from(
            star(4, small_job("AD AD AE AE", "pp = 2\nep = 2\nmicrobatches = 2\nsequence = 128\n" + keys)));
        return stage_bytes(scenario, Parallelism::ep, Operation::alltoall);
    };
    constexpr double layer = 2 * 4 * 2 * 128 * 64 * 2;
    EXPECT_THAT(exchanges(""), ElementsAre(0, 2 * layer));
    EXPECT_THAT(exchanges("chunks = 2"), ElementsAre(layer, layer));
    EXPECT_THAT(exchanges("stage_layers = [3, 1]"), ElementsAre(layer, layer));
}

TEST(AHybridModel, RunsTheSameFromItsFileWithOneLayerOnEachStage) {
    const Workspace workspace;
    const std::string model =
        "{ pattern = 'R E A', recurrent_parameters = 9000, " + small_sizes + small_experts + " }";
    const auto made = workspace.pcclab({"workload", "generate", model, "--pp", "3", "--ep", "2",
                                        "--layer-time", "1ms", "--microbatches", "1", "-o", "w"});
    ASSERT_EQ(made.status, 0) << made.err;
    const Simulation file{star(6, "kind = 'training'\nworkload = '" + workspace.path("w").string() + "'"),
                          {"backend=flow"}};
    const Simulation keys{
        star(6, "kind = 'training'\npp = 3\nep = 2\nlayer_time = '1ms'\nmicrobatches = 1\nmodel = " + model),
        {"backend=flow"}};
    EXPECT_EQ(file["jobs.0.time_s"], keys["jobs.0.time_s"]);
    EXPECT_NEAR(keys["jobs.0.split_s.compute"], 3e-3, 1e-5);
}

TEST(LocalAttention, ComputesScoresForItsWindowAlone) {
    TransformerModel model = model_presets()[2];
    model.window = 1024;
    const Gpu& gpu = *find_gpu("h100");
    const auto keys_saved = [&] {
        const ComputeTimes times = estimate_times(model, {{1}, 1, 1, 4096}, gpu, 1);
        // Each of 4096 tokens takes two multiplications and two additions for each key, in 4096 channels.
        return to_seconds(times.attention - times.local_attention) * gpu.flops / (4.0 * 4096 * 4096);
    };
    EXPECT_NEAR(keys_saved(), 2048 - (512 + 3 * 1024) / 4.0, 0.1);
    model.window_is_chunk = true;
    EXPECT_NEAR(keys_saved(), 2048 - 512, 0.1);
}

TEST(MultiTokenPrediction, AddsItsLayerWhenItIsTrained) {
    const Workspace workspace;
    const fs::path file = workspace.write(
        "config.json",
        R"({"model_type": "deepseek_v3", "num_hidden_layers": 4, "num_nextn_predict_layers": 1})");
    const std::string job = star(2, "kind = 'training'\nep = 2\nmodel = '" + file.string() + "'");
    const Scenario plain = scenario_from(job);
    EXPECT_THAT(plain.warnings, Contains(HasSubstr("multi-token prediction will not be trained")));
    EXPECT_EQ(stage_bytes(scenario_from(job, {"job.0.mtp=true"}), Parallelism::ep, Operation::alltoall)[0],
              2 * stage_bytes(plain, Parallelism::ep, Operation::alltoall)[0]);
}

TEST(ATrainingKey, WithNoEffectIsRefusedOrReported) {
    const auto refusal = [](const std::string& job) {
        return complaint([&] { scenario_from(star(4, job)); });
    };
    EXPECT_THAT(refusal(small_job("AD", "layer_time = '1ms'\nefficiency = 0.3")),
                HasSubstr("efficiency has no effect"));
    EXPECT_THAT(refusal(small_job("AD", "global_batch = 8\nmicrobatches = 3")),
                HasSubstr("is 3, and global_batch makes 2"));
    EXPECT_THAT(refusal(small_job("AD", "expert_skew = 1")), HasSubstr("there are no expert layers"));
    EXPECT_THAT(refusal(small_job("AD", "mtp = true")), HasSubstr("the model has no modules"));
    EXPECT_THAT(refusal(small_job("2xAD", "pp = 2\npp_mode = 'formula'\nslow_ranks = [3]")),
                HasSubstr("whose stage is not simulated"));
    EXPECT_THAT(refusal("kind = 'training'\nmodel = { layers = 1, hidden = 1000000, heads = 1000, vocabulary "
                        "= 10000000 }\nstage_layers = [10000]"),
                HasSubstr("too many gradients"));
    EXPECT_THAT(refusal(small_job("AD XD", "")), HasSubstr("pattern is 'AD XD'"));
    EXPECT_THAT(refusal("kind = 'training'\nmodel = { layers = 2, window = 8, " + small_sizes + " }"),
                HasSubstr("no layer has W"));

    const auto warnings = [](const std::string& job) { return scenario_from(star(4, job)).warnings; };
    EXPECT_THAT(warnings(small_job("2xAD", "schedule = 'gpipe'\nchunks = 2")),
                ElementsAre(HasSubstr("only the interleaved schedule has chunks")));
    EXPECT_THAT(warnings(small_job("AE", "expert_skew = 1")),
                ElementsAre(HasSubstr("no expert parallelism")));
    EXPECT_THAT(warnings(small_job("AD", "activation = '1MB'")),
                ElementsAre(HasSubstr("there is one stage")));
    EXPECT_THAT(warnings(small_job("AD", "stage_layers = [3]")),
                ElementsAre(HasSubstr("have 3 layers, and its model has 1")));
    EXPECT_THAT(warnings(small_job("2xAD", "pp = 2\npp_mode = 'formula'\nschedule = 'gpipe'")),
                ElementsAre(HasSubstr("gpipe schedule has no effect")));
}

}  // namespace
}  // namespace pcclab::test
