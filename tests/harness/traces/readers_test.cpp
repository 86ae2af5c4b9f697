#include <gmock/gmock.h>

#include "formats/nccl-tests/nccl_tests.hpp"
#include "formats/traces/pcclab_trace.hpp"
#include "formats/traces/trace_input.hpp"
#include "harness/traces/captures.hpp"
#include "harness/traces/replay.hpp"
#include "support/simulation.hpp"
#include "support/text.hpp"
#include "support/workspace.hpp"

namespace pcclab::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

struct Tool {
    const char* name;
    std::string (*file_of)(int rank);
};

class EachTool : public testing::TestWithParam<Tool> {
protected:
    /// Writes the ranks' files, the last through `change`.
    fs::path write(const std::function<std::string(std::string)>& change = std::identity{},
                   int ranks = 4) const {
        for (int rank = 0; rank < ranks; ++rank) {
            const std::string text = GetParam().file_of(rank);
            workspace.write(fmt::format("ranks/r.{}", rank), rank + 1 == ranks ? change(text) : text);
        }
        return workspace.path("ranks");
    }

    Workspace workspace;
};
INSTANTIATE_TEST_SUITE_P(Traces, EachTool,
                         testing::Values(Tool{"nccl", nccl_log}, Tool{"kineto", kineto_trace},
                                         Tool{"recorder", flight_record}, Tool{"chakra", chakra_trace}),
                         [](const auto& tool) { return tool.param.name; });

/// Each rank sends 12 MiB, then 1 MiB, and then one sends 1 MiB more.
constexpr double job_s = 14 * 0x1p20 * 4178 / 4096 / 50e9;

TEST_P(EachTool, ReplaysTheSameJobOnBothBackEnds) {
    const fs::path folder = write();
    EXPECT_NEAR(replay(folder)["jobs.0.time_s"], job_s + 15e-6, 5e-6);
    const Simulation packets = replay(folder / "r.{rank}", 4, "packet");
    Bytes delivered;
    for (const FlowRecord& flow : packets.record.flows) delivered += flow.delivered;
    EXPECT_EQ(delivered, 53_MiB);
}

TEST_P(EachTool, ReadsTheSameGzippedAndFromWhatAResultKeeps) {
    const fs::path folder = write();
    const std::string plain = pcclab_trace_text(read_trace_files(folder).trace);
    ASSERT_EQ(workspace.shell("gzip ranks/*").status, 0);
    EXPECT_EQ(pcclab_trace_text(read_trace_files(folder).trace), plain);
    const fs::path kept = workspace.write("kept", plain);
    EXPECT_EQ(pcclab_trace_text(read_trace_files(kept).trace), plain);
    EXPECT_EQ(replay(kept).fingerprint(), replay(folder).fingerprint());
}

TEST_P(EachTool, IsRefusedWhenARankIsMissingOrCutShort) {
    const std::string missing = complaint([&] { replay(write(std::identity{}, 2)); });
    EXPECT_THAT(missing, AllOf(HasSubstr("2 ranks of"), HasSubstr("give the folder")));
    const auto cut = [](const std::string& text) { return text.substr(0, text.size() - 40); };
    EXPECT_THAT(complaint([&] { replay(write(cut)); }),
                AllOf(HasSubstr("ranks/r.3"), HasSubstr("cut short")));
}

TEST(NcclLogs, ReadTheSameAsPeopleSaveThem) {
    const Workspace workspace;
    std::string clean;
    for (int rank = 0; rank < 4; ++rank) clean += nccl_log(rank);
    const auto understood = [&](const std::string& text) {
        return pcclab_trace_text(read_trace_files(workspace.write("log", text)).trace);
    };
    const std::string expected = understood(clean);
    EXPECT_THAT(expected, HasSubstr("gpus_per_server 2"));
    for (const std::string& text :
         {"\xef\xbb\xbf" + replaced(clean, "\n", "\r\n\r\n"), replaced(clean, " ", "\t"), upper_case(clean),
          replaced(clean, "node", "[1,0]<stdout>:node"),
          replaced(clean, "node", " 3: [2026-03-12 13:57:49] node"),
          replaced(clean, "node", "(RayTrainWorker pid=615, ip=192.0.2.1) node"),
          replaced(clean, "\nnode0:70:99 [0] NCCL INFO All",
                   "\n#  8  float  -1node0:70:99 [0] NCCL INFO [2] All")}) {
        EXPECT_EQ(understood(text), expected) << text;
    }
}

TEST(NcclLogs, NameBothLinesWhereRanksDisagree) {
    const Workspace workspace;
    for (int rank = 0; rank < 4; ++rank)
        workspace.write(fmt::format("{}.log", rank),
                        rank == 3 ? replaced(nccl_log(3), "2097152", "5") : nccl_log(rank));
    EXPECT_THAT(
        complaint([&] { read_trace_files(workspace.path()); }),
        AllOf(HasSubstr("3.log:6: collective 1"), HasSubstr("20 bytes on rank 3"), HasSubstr("0.log:6")));
    workspace.write("3.log", nccl_log(3));
    workspace.write("2.log", replaced(nccl_log(2), "Recv:", "Send:"));
    EXPECT_THAT(complaint([&] { read_trace_files(workspace.path()); }),
                HasSubstr("0.log:8: rank 0 sends to rank 2, which has no receive"));
}

TEST(AProfile, KeepsComputeAndWhatOverlappedIt) {
    const Workspace workspace;
    const auto kernel = [](bool reduces, int start, int length) {
        return fmt::format(
            R"({{"cat": "kernel", "name": "{}", "ts": {}, "dur": {}, "args": {{"Collective name": "allreduce", "In msg nelems": 12250000, "dtype": "Float"}}}})",
            reduces ? "ncclKernel" : "gemm", start, length);
    };
    // The first AllReduce is hidden. The GPU waits for the second, which took 7 ms there and takes 1 ms here.
    const fs::path file =
        workspace.write("t.json", R"({"distributedInfo": {"rank": 1, "world_size": 2}, "traceEvents": [)" +
                                      join({kernel(false, 0, 5000), kernel(true, 1000, 3000),
                                            kernel(true, 5000, 7000), kernel(false, 12500, 1500)},
                                           ",") +
                                      "]}");
    const Simulation run = replay(file, 2);
    EXPECT_NEAR(run["jobs.0.split_s.compute"], 7e-3, 1e-9);
    EXPECT_NEAR(run["jobs.0.split_s.dp"], 1e-3, 2e-5);
    EXPECT_THAT(run.scenario.warnings, testing::Contains(HasSubstr("one rank of 2")));
}

TEST(AProfile, GivesAnUnevenAllToAllItsSplits) {
    const Workspace workspace;
    for (int rank = 0; rank < 2; ++rank) {
        workspace.write(
            fmt::format("{}.json", rank),
            fmt::format(
                R"({{"distributedInfo": {{"rank": {}, "world_size": 2}}, "traceEvents": [{{"cat": "kernel", "name": "ncclKernel", "ts": 1, "dur": 1,
            "args": {{"Collective name": "all_to_allv", "In msg nelems": {}, "In split size": "[1, 3]", "dtype": "Byte"}}}}]}})",
                rank, 4000 * (rank + 1)));
    }
    std::map<HostId, Bytes> sent;
    for (const FlowRecord& flow : Simulation{replay(workspace.path(), 2, "packet")}.record.flows)
        sent[flow.from] += flow.delivered;
    EXPECT_EQ(sent, (std::map<HostId, Bytes>{{0, 3000_B}, {1, 2000_B}}));
}

TEST(AChakraTrace, RunsAsAGraphAndMatchesByTag) {
    const Workspace workspace;
    const auto transfer = [](std::uint64_t id, int type, std::vector<std::uint64_t> after, int tag) {
        return ChakraNode{
            id, type, std::move(after), {{"comm_size", 8 + tag}, {"comm_dst", 1}, {"comm_tag", tag}}};
    };
    workspace.write("t.0.et",
                    chakra_file({transfer(1, 5, {}, 1), {2, 4, {}, {}, "", 3000}, transfer(3, 5, {2}, 2)}));
    workspace.write("t.1.et", chakra_file({transfer(1, 6, {}, 2),
                                           transfer(2, 6, {}, 1),
                                           {3, 4, {2}, {}, "", 2000},
                                           {4, 4, {1}, {}, "", 500},
                                           {5, 4, {}, {{"is_cpu_op", 1}}, "", 3400}}));
    EXPECT_NEAR(replay(workspace.path(), 2)["jobs.0.time_s"], 3.5e-3, 1e-5);
    workspace.write("t.1.et", chakra_file({transfer(1, 6, {2}, 2), transfer(2, 6, {1}, 1)}));
    EXPECT_THAT(complaint([&] { read_trace_files(workspace.path()); }),
                HasSubstr("t.1.et: node 1 waits on a cycle"));
}

const std::string aicb_header = "comm_type,comm_group,comm_group_size,msg_size,stage,dst,src,additional\n";
const std::string aicb_end = "CommType.epoch_end,None,None,0,,None,None,\n";

std::string aicb_stage(const std::vector<std::string>& transfers) {
    std::string text =
        aicb_header + "CommType.all_reduce,CommGroup.dp_group,2,999999999,init,None,None,\n" + aicb_end;
    for (const std::string& direction : transfers) {
        text += direction.empty()
                    ? "CommType.computation,None,None,((2 1) (1 2)),step,None,None,\n"
                    : fmt::format("CommType.i{},CommGroup.pp_group,1,4900000,step,None,None,{}\n",
                                  direction.substr(0, 4), direction);
    }
    return text + aicb_end;
}

TEST(AnAicbCsv, NeverTakesASizesThousandsForTheSize) {
    const Workspace workspace;
    const auto read = [&](const std::string& cells) {
        const std::string text =
            "comm_type,comm_group,comm_group_size,stage,msg_size\nCommType.all_reduce,CommGroup.dp_group,2," +
            cells;
        return complaint([&] { replay(workspace.write("w.csv", text)); });
    };
    EXPECT_EQ(read(R"("warm, then timed",4096)"), "no error");
    EXPECT_EQ(read(R"("a ""warm"", then timed",4096)"), "no error");
    EXPECT_THAT(read(R"("warm,4096)"), HasSubstr("w.csv:2: a quote in this row"));
    EXPECT_THAT(read(R"(warm,"4,096")"), HasSubstr("w.csv:2: msg_size is '4,096'"));
    EXPECT_THAT(read("warm,4,096"), HasSubstr("w.csv:2: this row has 6 cells, and the header 5"));
}

TEST(AnAicbCsv, PostsAReceiveTogetherWithTheSendAfterIt) {
    const Workspace workspace;
    const std::string first = aicb_stage({"recv_next", "send_next"});
    const std::string text = first + aicb_stage({"recv_prev", "", "send_prev"});
    EXPECT_NEAR(replay(workspace.write("w.csv", text))["jobs.0.time_s"], 200e-6, 10e-6);
    std::string all_quoted = '"' + replaced(replaced(text, ",", "\",\""), "\n", "\"\n\"");
    all_quoted.pop_back();
    for (const std::string& saved : {replaced(text, ",", ";"), replaced(text, ",", "\t"), upper_case(text),
                                     all_quoted, "[rank0 ~ rank3]\n\n" + text}) {
        EXPECT_EQ(replay(workspace.write("saved.csv", saved)).fingerprint(),
                  replay(workspace.path("w.csv")).fingerprint())
            << saved;
    }
    EXPECT_THAT(complaint([&] { replay(workspace.write("w.csv", first)); }),
                HasSubstr("holds only stage 0 of 2 stages"));
    EXPECT_THAT(complaint([&] { replay(workspace.write("w.csv", text.substr(0, text.size() - 20))); }),
                HasSubstr("w.csv:13: this row has 2 of the header's 8 cells"));
}

TEST(NcclTestsOutput, IsReplayedBesideItsMeasurements) {
    const Workspace workspace;
    const std::string text =
        "#  Rank  0 Pid 1 on a device  0 [0x10] NVIDIA H100\n#  Rank  1 Pid 1 on b device  0 [0x10] NVIDIA "
        "H100\n"
        "#  size  count  type  redop  root  time  algbw  busbw #wrong  time  algbw  busbw #wrong\n"
        "  0  0  float  sum  -1  9.0  0.00  0.00  0  9.0  0.00  0.00  0\n"
        "  98000000  12250000  float  sum  -1a:1:2 [0] NCCL INFO Channel 00\n  2e+03  49.00  24.50  0a:1:2 "
        "[0] NCCL INFO Launch\n  2000  49.00  24.50  0\n";
    for (const std::string& saved : {text, "[1,0]<stdout>:" + replaced(text, "\n", "\r\n[1,0]<stdout>:"),
                                     " 0: " + replaced(text, "\n", "\n 0: ")}) {
        const fs::path file = workspace.write("out", saved);
        EXPECT_EQ(read_nccl_tests(file).tests[0].operation, Operation::reducescatter);
        EXPECT_NEAR(replay(file, 2)["jobs.0.sizes.0.time_error"], -0.5, 0.01) << saved;
    }
    EXPECT_THAT(complaint([&] { read_nccl_tests(workspace.write("out", text.substr(0, text.size() - 10))); }),
                HasSubstr("out:7: the output stops inside a row"));
}

TEST(HostileFiles, AreRefusedQuickly) {
    const Workspace workspace;
    const auto refusal = [&](const fs::path& name) {
        return complaint([&] { read_trace_files(workspace.path(name)); });
    };
    workspace.write("dump_0",
                    "\x80\x04"
                    "cos\nsystem\n(S'touch loaded'\ntR.");
    EXPECT_THAT(refusal("dump_0"), HasSubstr("pickle"));
    workspace.write("deep.json", "{\"traceEvents\":" + std::string(100'000, '['));
    EXPECT_THAT(refusal("deep.json"), HasSubstr("nests more than 64 deep"));
    ASSERT_EQ(workspace
                  .shell("(echo '{\"traceEvents\": ['; yes '{},' | head -c 100000000) | gzip > bomb.gz; head "
                         "-c 3000 bomb.gz > cut.gz;"
                         "(echo comm_type; head -c 20000000 /dev/zero | tr '\\0' x) > long.csv")
                  .status,
              0);
    EXPECT_THAT(refusal("bomb.gz"), HasSubstr("unzips to over 400 times its size"));
    EXPECT_THAT(refusal("cut.gz"), HasSubstr("cut short"));
    workspace.shell("sed -i '1s/.*/comm_type,comm_group,msg_size/' long.csv");
    EXPECT_THAT(refusal("long.csv"), HasSubstr("long.csv:2: this line is longer than 16MiB"));
}

}  // namespace
}  // namespace pcclab::test
