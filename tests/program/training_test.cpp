#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "results/json.hpp"
#include "support/text.hpp"
#include "support/workspace.hpp"

namespace pcclab::test {
namespace {

using testing::HasSubstr;

Json json_of(const Workspace::Output& output) {
    EXPECT_EQ(output.status, 0) << output.err;
    return Json::parse(output.out);
}

TEST(ATrainingRun, WritesSimAisTableATimelineAndItsCollectives) {
    const Workspace workspace;
    workspace.write(
        "w",
        "HYBRID_TRANSFORMER model_parallel_NPU_group: 2 pp: 2 vpp: 1 ga: 2 all_gpus: 4 pp_comm: 1000\n2\n"
        "=cmd -1 100000 ALLREDUCE 3600000 200000 NONE 0 300000 NONE 0 0\n=cmd -1 100000 ALLREDUCE 3600000 "
        "200000 NONE 0 300000 NONE 0 0\n");
    const Json job = json_of(workspace.pcclab({"run", "--workload", "w", "--json", "--out", "r"}))["jobs"][0];
    const std::vector<std::string> rows = split(workspace.read("r/EndToEnd.csv"), '\n');
    EXPECT_THAT(
        rows[1],
        testing::MatchesRegex(
            R"(training, 0 \(0.00%\), 0 \(0.00%\), 20 \(1.1.%\), .*, 1200 \(65.5.%\), 20 \(1.1.%\), 1830)"));
    EXPECT_THAT(rows[3], testing::StartsWith("\"'=cmd\",training,100.000000,300.000000,200.000000,10.100"));
    EXPECT_THAT(rows[5], testing::StartsWith("SUM,training,200.000000,600.000000,400.000000,20.200"));
    EXPECT_THAT(workspace.read("r/collectives.csv"),
                HasSubstr("\ntraining,tp,allreduce,3600000,2,ring,simple,4,4,10.1"));

    std::map<std::string, double> microseconds;
    const Json timeline = read_json(workspace.path("r/timeline.json"));
    for (const Json& event : timeline["traceEvents"]) {
        if (event["ph"] == "X" && event["pid"] == 2) microseconds[event["name"]] += event.value("dur", 0.0);
    }
    EXPECT_NEAR(microseconds["compute"], 1200, 0.01);
    EXPECT_NEAR(microseconds["F 1"], 110.1, 0.01);
    EXPECT_EQ(json_of(workspace.pcclab({"run", "r", "--json"}))["jobs"][0], job);
}

TEST(ThePipelineScenario, ShowsSendsDelayedByAllToAllAndTheFormulaMissingIt) {
    const Workspace workspace;
    const std::string file = source_path("traces/training/pipeline-under-alltoall.toml");
    const Json alone = json_of(workspace.pcclab(
        {"run", file, "--json", "--set", "job.1.iterations=1", "--set", "job.1.size=1KB"}))["jobs"][0];
    const Json shared = json_of(workspace.pcclab({"run", file, "--json"}))["jobs"][0];
    EXPECT_GT(shared["latency_us"]["pp"].value("p99", 0.0), 2 * alone["latency_us"]["pp"].value("p99", 0.0));
    EXPECT_GT(shared.value("time_s", 0.0), 1.05 * alone.value("time_s", 0.0));
    EXPECT_EQ(shared["formula"], alone["formula"]);
}

class Samples : public testing::Test {
protected:
    void SetUp() override {
        if (sample_path("nccl-tests").empty())
            GTEST_SKIP() << "other projects' files are not beside the checkout";
    }

    static std::vector<fs::path> in(const fs::path& folder) {
        return {fs::directory_iterator{sample_path(folder)}, {}};
    }

    Workspace workspace;
};

TEST_F(Samples, AreAllUnderstood) {
    // Request traces are of a kind that pcclab does not read.
    const std::set<std::string> unread{"requests"};
    for (const auto& entry : fs::recursive_directory_iterator{sample_path("nccl-tests").parent_path()}) {
        const std::string name = entry.path().filename();
        if (entry.is_directory() || name == "SOURCES.md") continue;
        const auto output = workspace.pcclab({"inspect", entry.path()});
        if (output.status == 2 && unread.contains(entry.path().parent_path().filename())) continue;
        // This one was published with a count that its lines do not meet.
        if (name.starts_with("L65B-M1-C05")) {
            EXPECT_THAT(output.err, HasSubstr("33 of the 839"));
        } else {
            EXPECT_EQ(output.status, 0) << output.err;
        }
    }
}

TEST_F(Samples, ReplayOrAreRefusedWithTheTrueReason) {
    const std::map<std::string, std::string> refused{
        {"A100_measured_head.csv", "how large its ep_group is"},
        {"gen_tp2_pp2_16g_stage0.csv", "only stage 0 of 2"},
        {"old_no_sizes_16rank_rank0.json", "carry no sizes"},
        {"excerpt_gpt2_extra_tag.log", "1 rank of at least 4"},
        {"excerpt_send_2.14.log", "1 rank of at least 2"},
        {"excerpt_sendrecv_old.log", "1 rank of at least 2"},
        {"L65B-M1-C05_Llama65B_megatron_tp8_pp1_mbs1_A100.txt", "33 of the 839"}};
    for (const char* folder : {"aicb-csv", "chakra", "kineto", "nccl-log", "nccl-tests", "simai-workload"}) {
        for (const fs::path& file : in(folder)) {
            std::vector<std::string> command{"run", "--workload", file, "--backend", "flow", "--json"};
            // The whole job takes a minute, and is left to `pcclab bench`'s like.
            if (file.filename() == "workload_analytical.txt")
                command.insert(command.end(), {"--set", "job.0.dp=16", "--set", "job.0.layers=1"});
            auto output = workspace.pcclab(command);
            if (output.err.find("give --gpus N") != std::string::npos) {
                command.insert(command.end(), {"--gpus", "16"});
                output = workspace.pcclab(command);
            }
            if (const auto reason = refused.find(file.filename()); reason != refused.end()) {
                EXPECT_THAT(output.err, HasSubstr(reason->second));
            } else {
                EXPECT_GT(json_of(output)["jobs"][0].value("time_s", 0.0), 0) << file;
            }
        }
    }
}

TEST_F(Samples, OfEightA100sAreWithinFifteenPercentFromOneGibibyte) {
    int rows = 0;
    for (const fs::path& file : in("nccl-tests")) {
        if (!file.filename().string().starts_with("a100x8_")) continue;
        const Json job = json_of(workspace.pcclab({"run", "--workload", file, "--json"}))["jobs"][0];
        EXPECT_EQ("a100x8_" + job.value("operation", ""), file.stem());
        for (const Json& size : job["sizes"]) {
            if (size["size_bytes"] < 1 << 30) continue;
            EXPECT_NEAR(size.value("time_error", 1.0), 0, 0.15) << file << size;
            ++rows;
        }
    }
    EXPECT_EQ(rows, 24);
}

}  // namespace
}  // namespace pcclab::test
