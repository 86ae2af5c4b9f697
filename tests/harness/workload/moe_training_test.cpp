// Folded experts, context parallelism, recomputation, FP8 and DeepEP in training, against arithmetic.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/simulation.hpp"
#include "support/workspace.hpp"
#include "workload/program/program.hpp"
#include "workload/training/model.hpp"

namespace pcclab::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

/// Returns the sum, over all ranks, of the sizes of their collectives of one kind of group.
double bytes_of(const Scenario& scenario, Parallelism kind) {
    const CollectiveSet& set = *scenario.jobs[0]->collective_set();
    double total = 0;
    for (const Collective& one : set.collectives()) {
        const double ranks = one.operation == Operation::send ? 1 : one.group->size();
        if (one.parallelism == kind)
            total += ranks * static_cast<double>(one.size.count() * set.times_run(one));
    }
    return total;
}

std::vector<HostId> group_of_rank_0(const Scenario& scenario, Parallelism kind) {
    for (const Collective& one : scenario.jobs[0]->collective_set()->collectives()) {
        if (one.parallelism == kind && one.group->contains(0)) return one.group->hosts();
    }
    return {};
}

std::string small_moe(int hosts, const std::string& keys) {
    return "backend = 'flow'\n" + star(hosts,
                                       "kind = 'training'\nsequence = 1024\n"
                                       "model = { layers = 4, hidden = 256, heads = 8, key_value_heads = 4, "
                                       "vocabulary = 512, experts = 8, top_k = 2 }\n" +
                                           keys);
}

TEST(Qwen3, HasTheBytesThatArithmeticGivesOn256Gpus) {
    const Simulation run{R"(backend = "flow"
        topology = { kind = "rail-optimized", hosts = 256, gpus_per_server = 8, gpu = "h100" }
        job = { kind = "training", model = "qwen3-235b", tp = 2, ep = 64, pp = 4, microbatches = 4 })"};
    EXPECT_EQ(run["completed"], 1);
    EXPECT_EQ(run["jobs.0.plan.expert_tp"], 1);
    EXPECT_EQ(run["jobs.0.plan.dp"], 32);
    // Each of a stage's 64 GPUs passes 4 micro-batches of 4096 tokens through its layers, which are 94 in
    // all.
    constexpr double activation = 4096.0 * 4096 * 2;
    constexpr double passes = 64 * 4;
    EXPECT_EQ(bytes_of(run.scenario, Parallelism::ep), passes * 94 * 4 * (activation / 2 * 8));
    EXPECT_EQ(bytes_of(run.scenario, Parallelism::pp), passes * 3 * 2 * (activation / 2));
    // An attention has four collectives, the embedding one and the head two. The loss and the norms add a
    // little.
    EXPECT_NEAR(bytes_of(run.scenario, Parallelism::tp) / (passes * (94 * 4 + 3) * activation), 1, 1e-5);
    // A dense weight is reduced in 32 bits and gathered in 16. No expert has a second copy.
    constexpr double attention = 2.0 * 4096 * 128 * (64 + 4);
    constexpr double dense = 94 * (attention + 4096 * 128) + 2 * 151'936.0 * 4096;
    EXPECT_NEAR(bytes_of(run.scenario, Parallelism::dp) / (64 * 6 * dense / 2), 1, 1e-8);
    EXPECT_EQ(bytes_of(run.scenario, Parallelism::dp_ep) + bytes_of(run.scenario, Parallelism::etp), 0);
    double delivered = 0;
    for (const FlowRecord& flow : run.record.flows) delivered += static_cast<double>(flow.delivered.count());
    EXPECT_NEAR(delivered / run.scenario.loads[0].network_bytes, 1, 1e-9);
}

TEST(AFoldedPlan, HasMegatronsGroups) {
    const Scenario scenario = scenario_from(small_moe(32, "tp = 4\ncp = 2\npp = 2\nep = 4\nexpert_tp = 2"));
    EXPECT_THAT(group_of_rank_0(scenario, Parallelism::tp), ElementsAre(0, 1, 2, 3));
    EXPECT_THAT(group_of_rank_0(scenario, Parallelism::cp), ElementsAre(0, 4));
    EXPECT_THAT(group_of_rank_0(scenario, Parallelism::dp), ElementsAre(0, 4, 8, 12));
    EXPECT_THAT(group_of_rank_0(scenario, Parallelism::etp), ElementsAre(0, 1));
    EXPECT_THAT(group_of_rank_0(scenario, Parallelism::ep), ElementsAre(0, 2, 4, 6));
    EXPECT_THAT(group_of_rank_0(scenario, Parallelism::dp_ep), ElementsAre(0, 8));
    EXPECT_THAT(complaint([] { scenario_from(small_moe(32, "cp = 2\npp = 2\nplacement = 'tp-pp-ep-dp'")); }),
                HasSubstr("put pp last"));
}

TEST(ContextParallelism, PassesKeysAndValuesRoundBesideTheScores) {
    const std::string keys = "cp = 4\nep = 4\nmicrobatches = 1\n";
    const Simulation hidden{small_moe(4, keys + "layer_time = '2ms'")};
    // Each of 4 ranks gathers 1024 tokens of 2 x 4 x 32 values in each of 4 layers, forward and backward.
    EXPECT_EQ(bytes_of(hidden.scenario, Parallelism::cp), 4 * 4 * 2 * (1024 * 256 * 2));
    EXPECT_EQ(bytes_of(hidden.scenario, Parallelism::ep), 4 * 4 * 4 * (1024 / 4 * 2 * 256 * 2));
    EXPECT_EQ(hidden["jobs.0.split_s.cp"], 0);
    EXPECT_GT(hidden["jobs.0.latency_us.cp.p50"], 0);
    EXPECT_GT(Simulation{small_moe(4, keys + "layer_time = '2us'")}["jobs.0.split_s.cp"], 0);
}

TEST(Recomputation, RepeatsTheForwardPassWithItsCollectives) {
    const std::string plain =
        "backend = 'flow'\n" + star(2, "kind = 'training'\nforward = '1ms'\npp = 2\nmicrobatches = 4\n");
    EXPECT_NEAR(Simulation{plain + "recompute = true"}["jobs.0.time_s"], (4 + 1) * 4e-3, 2e-5);
    const auto with = [](const char* kind) {
        return Simulation{small_moe(
            4, fmt::format("ep = 4\nlayer_time = '1ms'\nmicrobatches = 1\nrecompute = '{}'", kind))};
    };
    const Simulation none = with("none");
    const Simulation selective = with("selective");
    EXPECT_EQ(bytes_of(with("full").scenario, Parallelism::ep),
              1.5 * bytes_of(none.scenario, Parallelism::ep));
    EXPECT_EQ(bytes_of(selective.scenario, Parallelism::ep), bytes_of(none.scenario, Parallelism::ep));
    // The scores are 512 x 512 of an attention's multiplications, and its matrices 256 x 768.
    EXPECT_NEAR(selective["jobs.0.split_s.compute"] - none["jobs.0.split_s.compute"], 4 * 0.5e-3 * 4 / 7,
                1e-6);
}

TEST(Fp8, HalvesWhatIsDispatchedAndGatheredButNotWhatIsSummed) {
    const Scenario wide = scenario_from(small_moe(8, "tp = 2\nep = 4"));
    const Scenario narrow = scenario_from(small_moe(8, "tp = 2\nep = 4\nfp8 = true"));
    EXPECT_DOUBLE_EQ(bytes_of(narrow, Parallelism::ep) / bytes_of(wide, Parallelism::ep),
                     (256 + 8 + 512) / 1024.0);
    EXPECT_LT(bytes_of(narrow, Parallelism::tp), 0.8 * bytes_of(wide, Parallelism::tp));
    EXPECT_THAT(complaint([] { scenario_from(small_moe(8, "fp8 = true\ngpu = 'a100'")); }),
                HasSubstr("has no FP8"));
}

TEST(DeepEpUnderDualPipe, RunsOnEachBackEndAndHidesSomeOfItsExchanges) {
    const auto run = [](const std::string& schedule, const std::string& backend) {
        return Simulation{
            small_moe(
                8,
                "pp = 2\nep = 4\nmicrobatches = 8\nlayer_time = '40us'\ndispatch = 'deepep'\nschedule = '" +
                    schedule + "'"),
            {"topology.gpus_per_server=2", "backend=" + backend}};
    };
    const Simulation packets = run("dualpipe", "packet");
    EXPECT_EQ(packets["completed"], 1);
    EXPECT_LT(packets["jobs.0.split_s.ep"], 0.9 * run("1f1b", "packet")["jobs.0.split_s.ep"]);
    EXPECT_NEAR(run("dualpipe", "hybrid")["jobs.0.time_s"] / packets["jobs.0.time_s"], 1, 0.03);
    EXPECT_NEAR(run("dualpipe", "flow")["jobs.0.time_s"] / packets["jobs.0.time_s"], 1, 0.15);
}

TEST(AGeneratedWorkload, RunsAsItsModelDoes) {
    const Workspace here;
    const std::string model =
        "{ layers = 4, hidden = 256, heads = 8, key_value_heads = 4, vocabulary = 512, experts = 8, top_k = "
        "2 }";
    const auto made = here.pcclab({"workload", "generate",   model,    "--gpus",      "8",    "--tp",
                                   "2",        "--cp",       "2",      "--ep",        "8",    "--expert-tp",
                                   "1",        "--sequence", "1024",   "--recompute", "full", "--fp8",
                                   "true",     "--dispatch", "deepep", "-o",          "w.txt"});
    ASSERT_EQ(made.status, 0) << made.err;
    const Simulation from_file{
        "backend = 'flow'\n" +
        star(8, fmt::format("kind = 'training'\nworkload = '{}'", here.path("w.txt").string()))};
    const Simulation from_model{small_moe(
        8, "tp = 2\ncp = 2\nep = 8\nexpert_tp = 1\nrecompute = 'full'\nfp8 = true\ndispatch = 'deepep'")};
    EXPECT_EQ(from_file["jobs.0.time_s"], from_model["jobs.0.time_s"]);
}

TEST(APlanThatDoesNotFitTheGpu, IsWarnedOfWithItsCure) {
    const auto warnings = [](const std::string& keys) {
        return scenario_from("backend = 'flow'\n" +
                             star(64, "kind = 'training'\nmodel = 'llama-70b'\n" + keys))
            .warnings;
    };
    // 69 billion parameters take 6 bytes each on a GPU, and 12 more that 64 GPUs share.
    EXPECT_THAT(warnings("recompute = true"), ElementsAre(HasSubstr("needs about 397 GiB for parameters")));
    EXPECT_THAT(warnings("tp = 8\npp = 4"), ElementsAre());
    EXPECT_THAT(warnings("tp = 8\npp = 4\nsequence = 32768"), Contains(HasSubstr("set recompute")));
    EXPECT_THAT(warnings("tp = 8\npp = 4\nsequence = 32768\nrecompute = true"), ElementsAre());
}

TEST(AProfileWithDeepEpKernels, IsToldHowToGiveTheirSizes) {
    const Workspace here;
    here.write("rank0.json", R"json({"distributedInfo": {"rank": 0, "world_size": 8}, "traceEvents": [
        {"ph": "X", "cat": "kernel", "name": "nvshmem_barrier", "ts": 1, "dur": 2},
        {"ph": "X", "cat": "kernel", "name": "void deep_ep::internode_ll::dispatch<true>()", "ts": 5, "dur": 90}]})json");
    const auto output = here.pcclab({"run", "--workload", "rank0.json"});
    EXPECT_EQ(output.status, 2);
    EXPECT_THAT(output.err, testing::AllOf(HasSubstr("DeepEP's dispatch and combine"),
                                           HasSubstr("tokens, hidden, experts and top_k")));
}

}  // namespace
}  // namespace pcclab::test
