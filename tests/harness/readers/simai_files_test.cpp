// The files of SimAI and AICB: each word and column is understood, refused or reported.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "formats/format_table.hpp"
#include "formats/simai/aiob.hpp"
#include "formats/simai/busbw.hpp"
#include "formats/simai/simai_workload.hpp"
#include "formats/traces/trace_input.hpp"
#include "support/simulation.hpp"
#include "support/workspace.hpp"

namespace pcclab::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class SimAiFiles : public testing::Test {
protected:
    fs::path file(const std::string& text) const { return workspace.write("f", text); }
    TrainingWorkload workload(const std::string& header, const std::string& line = one_line) const {
        return read_simai_workload(file(header + "\n1\n" + line + "\n"));
    }
    FileDescription describe(const std::string& text) const {
        return detect_format(file(text)).describe(file(text));
    }
    TraceInput trace(const std::string& text, TraceHints hints = {}) const {
        return read_trace_files(file(text), hints);
    }

    static constexpr const char* one_line = "l -1 10 ALLREDUCE 8192 20 ALLGATHER 8192 30 ALLREDUCE 8192 40";
    const std::string hybrid = "HYBRID_TRANSFORMER model_parallel_NPU_group: 2 ";
    Workspace workspace;
};

TEST_F(SimAiFiles, HaveHeaderKeysHoweverTheyAreSpaced) {
    for (const char* keys :
         {"pp:4 ga:1", "pp : 4", "pp=4", "PP 4", "checkpoints: 0 pp :4 pp: 4", "mode: 0 pp: 4 # ep: x"}) {
        const TrainingWorkload read = workload(hybrid + keys);
        EXPECT_EQ(read.plan.pp, 4) << keys;
        EXPECT_THAT(read.remarks, IsEmpty()) << keys;
    }
}

TEST_F(SimAiFiles, HaveNoHeaderWordSkipped) {
    EXPECT_THAT(workload(hybrid + "zero: 2 pp: 4").remarks, ElementsAre(HasSubstr("its header has 'zero'")));
    EXPECT_THAT(workload(hybrid + "checkpoints: 2 0 9").remarks, ElementsAre(HasSubstr("recomputation")));
    for (const auto& [keys, words] : std::vector<std::pair<std::string, std::string>>{
             {"all_gpu: 8", "f:1: 'all_gpu' is not a key of the header; did you mean 'all_gpus'?"},
             {"ep: 2 expert_parallel_npu_group: 4", "ep is both '2' and '4'"},
             {"pp: 4 8", "pp is '4 8'"},
             {"pp: ga: 2", "pp has no value"},
             {"checkpoints: 3 0 9", "counts 3 lines, and lists 2"},
             {"pp: 2 stage_layers: 1,2,3", "3 counts for 2 stages"},
             {"ga: 1 layer_kinds: A/1/5/0 block_layers: A model_layers: 2xA end_parameters: 1,1",
              "not the blocks that"}}) {
        const std::string header = hybrid + keys;
        EXPECT_THAT(complaint([&] { workload(header); }), HasSubstr(words));
    }
    EXPECT_THAT(complaint([&] { workload("HYBRID_TRANSFORMR"); }),
                HasSubstr("did you mean 'HYBRID_TRANSFORMER'"));
    EXPECT_THAT(complaint([&] { workload(hybrid, one_line + std::string{" 7"}); }),
                HasSubstr("f:3: this line has 13 fields"));
}

TEST_F(SimAiFiles, HaveTheGroupsThatTheirPolicyGives) {
    const auto groups = [&](const std::string& header, const std::string& more = "") {
        const TrainingWorkload read = workload(header, one_line + more);
        std::string text;
        for (const WorkloadLine::Column& column : read.lines[0].columns)
            text.append(column.operation ? name_of(column.group) : "-").append(" ");
        return text;
    };
    EXPECT_EQ(groups(hybrid), "tp tp dp ");
    EXPECT_EQ(groups("DATA"), "- - dp ");
    EXPECT_EQ(groups("MODEL"), "dp dp - ");
    EXPECT_EQ(groups("DISTRIBUTED_INFERENCE"), "dp - - ");
    EXPECT_EQ(groups("HYBRID_DLRM"), "dp dp dp ");
    EXPECT_EQ(groups("HYBRID_CUSTOMIZED", " MODEL"), "dp dp - ");
    EXPECT_THAT(workload("HYBRID_DATA_MODEL").remarks, ElementsAre(HasSubstr("alone in 2 collectives")));
}

TEST_F(SimAiFiles, KeepOrReportBlocksThatDiffer) {
    const std::string lines =
        "\n2\nl -1 1000000 NONE 0 0 NONE 0 0 NONE 0 0\nl -1 5000000 NONE 0 0 NONE 0 0 NONE 0 0\n";
    const Simulation run{
        star(2, "kind = 'training'\nworkload = '" + file(hybrid + "ga: 2" + lines).string() + "'"),
        {"backend=flow"}};
    EXPECT_NEAR(run["jobs.0.time_s"], 6e-3, 1e-9);
    EXPECT_THAT(read_simai_workload(file(hybrid + "ga: 2 pp: 2 vpp: 3" + lines)).remarks,
                ElementsAre(HasSubstr("differ from it in 1 line"), HasSubstr("its vpp of 3")));
}

TEST_F(SimAiFiles, HaveEveryLineOfAProfileAccountedFor) {
    const std::string text = "train_iter:10\natten_qkv:\n time_gpu_avg: 20\nmlp_gelu:\n time_gpu_avg: 30\n";
    const auto after = [&](const std::string& more) {
        return complaint([&] { read_aiob_profile(file(text + more)); });
    };
    EXPECT_THAT(after(text), HasSubstr("f:7: the section 'atten_qkv' comes twice"));
    EXPECT_THAT(after(" time_gpu_avg: 5\n"), HasSubstr("f:6: 'time_gpu_avg' has no section of its own"));
    EXPECT_THAT(after(" time_gpu_mn: 5\n"), HasSubstr("did you mean 'time_gpu_min'"));
    EXPECT_THAT(after("param_time:\n time_gpu_avg: 5\n"),
                HasSubstr("f:6: the section 'param_time' has no time_gpu_min"));
    EXPECT_THAT(read_aiob_profile(file(text + " time_gpu_max: 3\nrouter:\n time_gpu_avg: 5\n")).remarks,
                ElementsAre(HasSubstr("'mlp_gelu' is not between"), HasSubstr("no Emb"),
                            HasSubstr("no param_time"), HasSubstr("'router' are not used")));
}

TEST_F(SimAiFiles, GiveEachBusBandwidthOnce) {
    EXPECT_THAT(complaint([&] { read_busbw(file("TP:\nallreduce,: 300\nallreduce,: 40\n")); }),
                HasSubstr("f:3: this group's allreduce is '40' here, and '300' above"));
    EXPECT_THAT(complaint([&] { read_busbw(file("TP:\nallreduce,allgather: 300\n")); }),
                HasSubstr("has no meaning here"));
}

TEST_F(SimAiFiles, HaveEndToEndsColumnsFoundByTheirHeadings) {
    const std::string totals = "Results, May\nTotal time,File name,total comp\n40,run,30 (75.00%)\n";
    const std::string layers =
        "ig compute,wg compute,fwd compute,run,layer_name\n1,2,3,run,a\n4,5,15,run,b\n";
    EXPECT_EQ(describe(totals + layers + "5,7,18,run,SUM\n").dump(),
              R"({"layers":2,"times_us":{"Total time":40.0,"total comp":30.0}})");
    EXPECT_THAT(describe(totals + layers + "5,7,99,run,SUM\n").dump(),
                HasSubstr("fwd compute comes to 18.000 us"));
    EXPECT_THAT(describe("File name,total comp,Total time\nrun,30 (75.00%),400\n").dump(),
                HasSubstr("is not that share"));
    EXPECT_THAT(complaint([&] { describe(totals + layers + "1,2,3ms,run,c\n"); }),
                HasSubstr("f:7: 'fwd compute' is '3ms'"));
    EXPECT_THAT(complaint([&] { describe(totals + layers + "1,2"); }),
                HasSubstr("f:7: this row has only 2 cells"));
}

const std::string aicb_columns =
    "comm_type,comm_group,comm_group_size,msg_size,dst,src,_elapsed_time,algbw,count\n";
const std::string aicb_row = "CommType.all_reduce,CommGroup.dp_group,4,1073741824,None,None,";
const std::string aicb_rows =
    aicb_row + "None,None,1\nCommType.epoch_end,None,None,0,None,None,None,None,1\n";

TEST_F(SimAiFiles, MayHaveATitleAboveAicbsHeader) {
    for (const char* title : {"", "sep=,\n", "Workload of May,,,\n\n"}) {
        const TraceInput input = trace(title + aicb_columns + aicb_rows);
        EXPECT_EQ(input.world_size, 4) << title;
        EXPECT_THAT(input.trace.remarks, IsEmpty()) << title;
    }
    // pandas writes an index in a column with no heading.
    EXPECT_EQ(trace("," + aicb_columns + "0," + aicb_row + "None,None,1\n").world_size, 4);
}

TEST_F(SimAiFiles, HaveAicbsRootsAndComputeTimesRead) {
    const TraceInput input = trace(aicb_columns +
                                   "CommType.reduce,CommGroup.dp_group,4,64,3,None,None,None,1\n"
                                   "CommType.computation,None,None,((2, 1), (1, 2)),None,None,7000,None,1\n"
                                   "CommType.computation,None,None,((2 1) (1 2)),None,None,1.5,0,1\n");
    const std::vector<TraceEvent>& events = input.trace.scripts[0].events;
    ASSERT_EQ(events.size(), 3);
    EXPECT_EQ(std::tuple(events[0].peer, events[1].duration, events[2].duration), std::tuple(3, 7us, 1500us));
}

TEST_F(SimAiFiles, HaveWhatAicbSaysTwiceCompared) {
    const auto remarks = [&](const std::string& row) {
        return trace(aicb_columns + row + aicb_rows).trace.remarks;
    };
    EXPECT_THAT(remarks(aicb_row + "100,10.0,1\n"), IsEmpty());
    EXPECT_THAT(remarks(aicb_row + "100,10.74,1\n"), IsEmpty());
    EXPECT_THAT(remarks(aicb_row + "100,20.0,1\n"), ElementsAre(HasSubstr("first on line 2, algbw is not")));
    EXPECT_THAT(remarks(aicb_row + "None,None,5\n"), ElementsAre(HasSubstr("count other than 1")));
    EXPECT_THAT(trace("unit," + aicb_columns + "MB," + aicb_row + "None,None,1\n").trace.remarks,
                Contains(HasSubstr("no column 'unit'")));

    const std::string experts = "CommType.all_to_all,CommGroup.ep_group,2,64,None,None,None,None,1\n";
    EXPECT_THAT(complaint([&] { trace("[rank2 ~ rank3]\n" + aicb_columns + aicb_rows); }),
                HasSubstr("f:1: these are neither the job's 4 ranks"));
    EXPECT_THAT(complaint([&] { trace("[ pp_stage1: [rank0, rank1] ]\n" + aicb_columns + aicb_rows); }),
                HasSubstr("stage 1 comes where stage 0 should"));
    EXPECT_THAT(complaint([&] { trace(aicb_columns + experts + aicb_rows, {.ep = 4}); }),
                HasSubstr("its EP is 2, and the job's ep is 4"));
    EXPECT_THAT(complaint([&] {
                    trace(aicb_columns + experts +
                          "CommType.all_reduce,CommGroup.ep_dp_group,4,64,None,None,None,None,1\n" +
                          aicb_rows);
                }),
                HasSubstr("f:3: ep_dp_group has 4 ranks, and the other groups make it 2"));
}

TEST_F(SimAiFiles, RunAicbsTestOfManyAllReducesOnEveryRank) {
    const TraceInput input = trace(
        aicb_columns + "CommType.all_reduce,CommGroup.pp_group,2,64,None,None,None,None,1\n" + aicb_rows);
    EXPECT_FALSE(input.refusal);
    EXPECT_EQ(input.world_size, 8);
    const std::string alone = "CommType.all_reduce,CommGroup.pp_group,1,64,None,None,None,None,1\n";
    EXPECT_THAT(trace(aicb_columns + aicb_rows + alone).trace.remarks,
                Contains(HasSubstr("nothing is sent")));
}

}  // namespace
}  // namespace pcclab::test
