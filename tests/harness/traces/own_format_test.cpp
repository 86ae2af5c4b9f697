#include <nlohmann/json.hpp>

#include "harness/traces/replay.hpp"

namespace pcclab::test {
namespace {

using testing::HasSubstr;

std::string trace_of(const std::string& operations) {
    return "pcclab-trace 1\ngroup all - 0 1 2 3\nscript sequential\n" + operations +
           "\nrank 0 0\nrank 0 0\nrank 0 0\nrank 0 0\nend\n";
}

TEST(AnOwnTrace, AccountsForEveryWord) {
    const std::string plain = trace_of("allreduce 8");
    for (const char* line : {"pcclab-trace 1\n", "script sequential\n", "end\n"})
        EXPECT_NE(Capture({replaced(plain, line, replaced(line, "\n", " 2\n"))}).error(), "no error") << line;
    EXPECT_THAT(Capture({trace_of("gpus_per_server 2\ngpus_per_server 4")}).error(),
                HasSubstr("given twice"));
    EXPECT_THAT(Capture({trace_of("broadcast 8 peer 1 peer 2")}).error(), HasSubstr("`peer` is given twice"));
    const std::string exchange = "script sequential\nalltoall 80 split 1 split 2\n";
    EXPECT_THAT(
        Capture({"pcclab-trace 1\ngroup all - 0 1\n" + exchange + exchange + "rank 0 0\nrank 1 0\nend\n"})
            .remarks(),
        HasSubstr("splits in line 4, 6 do not add up"));
    EXPECT_THAT(Capture({trace_of("allreduce 8 peer 1")}).remarks(),
                HasSubstr("`peer` has no effect on the operation in line 4"));
    EXPECT_THAT(Capture({trace_of("script graph\nallreduce 8")}).remarks(),
                HasSubstr("no rank runs script 1"));
}

TEST(ATracesDescription, SaysWhatItsSizesMean) {
    const FileDescription sizes =
        describe_trace(Capture({trace_of("allgather 1600\nallreduce 8\nallreduce 400")}).read())["sizes"];
    EXPECT_EQ(sizes["allgather"], "1,600 bytes, the gathered total, so each of 4 ranks sends 1,200 bytes");
    EXPECT_EQ(sizes["allreduce"],
              "8 to 400 bytes, each rank's whole buffer, so in the largest each of 4 ranks sends 600 bytes");
}

TEST(AWorkloadsDescription, SaysWhatItsSizesMean) {
    const Workspace workspace;
    workspace.write("w.txt",
                    "HYBRID_TRANSFORMER model_parallel_NPU_group: 8 all_gpus: 8\n1\nlayer -1 1 ALLGATHER 800 "
                    "1 NONE 0 1 NONE 0 1\n");
    EXPECT_THAT(workspace.pcclab({"inspect", "w.txt"}).out,
                HasSubstr("800 bytes, the gathered total, so each of 8 ranks sends 700"));
}

}  // namespace
}  // namespace pcclab::test
