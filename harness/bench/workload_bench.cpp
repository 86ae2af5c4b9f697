#include "bench/workload_bench.hpp"

#include <fmt/core.h>

#include <fstream>

#include "system/embedded.hpp"
#include "system/files.hpp"

namespace pcclab {
namespace {

/// This is the shape of SimAI's largest example: 96 layers of experts on 9216 GPUs.
constexpr std::string_view moe_config =
    R"({"hidden_size": 6144, "num_hidden_layers": 96, "num_attention_heads": 48,
    "vocab_size": 32000, "num_local_experts": 64, "num_experts_per_tok": 4, "intermediate_size": 16384})";
constexpr std::string_view moe_scenario = R"(backend = "flow"
topology = { kind = "leaf-spine", hosts = 9216, gpus_per_server = 8 }
job = { kind = "training", model = "config.json", tp = 2, pp = 12, ep = 16, microbatches = 24 })";

struct LargeFile {
    const char* name;
    std::string start;
    std::string repeated;
    std::string end;
};

constexpr int repeats = 400'000;

std::vector<LargeFile> large_files() {
    const auto init = [](int rank) {
        return fmt::format(
            "node0:7:9 [{0}] NCCL INFO comm 0x55b6aa64a99{0} rank {0} nranks 2 cudaDev {0} busId {0} commId "
            "0x5 - Init COMPLETE\n",
            rank);
    };
    const auto call = [](int rank) {
        return fmt::format(
            "node0:7:9 [{0}] NCCL INFO AllReduce: opCount 1f sendbuff 0x7f505e93c000 recvbuff 0x7f505e93c000 "
            "count 2097152 "
            "datatype 7 op 0 root 0 comm 0x55b6aa64a99{0} [nranks=2] stream 0x55b6a98daaf0\n",
            rank);
    };
    return {
        {"SimAI workload", fmt::format("HYBRID_TRANSFORMER model_parallel_NPU_group: 8\n{}\n", 2 * repeats),
         "attention_column\t-"
         "1\t1750840\tALLGATHER\t50331648\t875420\tREDUCESCATTER\t50331648\t875420\tNONE\t0\t100\n"
         "attention_row\t-"
         "1\t1750840\tREDUCESCATTER\t50331648\t875420\tALLGATHER\t50331648\t875420\tNONE\t0\t100\n"},
        {"AICB CSV",
         "comm_type,comm_group,comm_group_size,msg_size,stage,dst,src,additional,_elapsed_time,algbw,busbw,"
         "count\n",
         "CommType.all_gather,CommGroup.dp_group,2,16777216,forward.MegatronColumnLinear,None,None,,0."
         "14028799533843994,119.59,104.64,1\n"
         "CommType.reduce_scatter,CommGroup.dp_group,2,16777216,forward.MegatronRowLinear,None,None,,0."
         "16281600296497345,103.04,90.16,1\n"},
        {"NCCL log", init(0) + init(1), call(0) + call(1)},
        {"PyTorch profile", R"({"distributedInfo": {"rank": 0, "world_size": 2}, "traceEvents": [)",
         R"({"ph": "X", "cat": "kernel", "name": "ampere_bf16_s16816gemm_bf16_128x128_ldg8_f2f_stages_64x3_nn", "pid": 0, "tid": 7,)"
         R"( "ts": 4458677009853.422, "dur": 636.669, "args": {"External id": 12945, "device": 0, "stream": 7, "correlation": 60047,)"
         R"( "registers per thread": 96, "grid": [8, 1, 1], "block": [544, 1, 1]}},)"
         "\n",
         R"({"cat": "kernel", "name": "nccl", "ts": 4458677009853, "dur": 1, "args": {"Collective name": "barrier", "In msg nelems": 0}}]})"},
        {"flight recorder", R"({"version": "2.4", "pg_config": {"0": {"ranks": "[0, 1]"}}, "entries": [)",
         R"({"record_id": 11, "pg_id": 0, "process_group": ["0", "default_pg"], "collective_seq_id": 12, "p2p_seq_id": 0, "op_id": 12,)"
         R"( "profiling_name": "nccl:all_reduce", "time_created_ns": 1700000000000000000, "input_sizes": [[3, 4096]], "input_dtypes":)"
         R"( ["Float"], "output_sizes": [[3, 4096]], "output_dtypes": ["Float"], "state": "completed", "is_p2p": false},)"
         "\n",
         "]}"}};
}

}  // namespace

std::vector<BenchFigure> bench_flow(int repeat) {
    const TemporaryFolder scratch;
    unpack_embedded("traces/training/", scratch.path());
    write_file(scratch.path() / "config.json", moe_config);
    write_file(scratch.path() / "moe.toml", moe_scenario);
    std::vector<BenchFigure> figures;
    for (const auto& [name, file] :
         {std::pair<std::string, std::string>{"GPT-3 175B on 1024 GPUs", "traces/training/gpt3-175b.toml"},
          {"experts on 9216 GPUs", "moe.toml"}}) {
        const ResourceUsage usage = time_pcclab({"run", file, "--out", "result"}, scratch.path(), repeat);
        figures.insert(figures.end(), {{name, usage.cpu_s, "CPU s"},
                                       {name + ", memory", megabytes(usage.peak_memory), "MB"}});
    }
    return figures;
}

std::vector<BenchFigure> bench_inference(int repeat) {
    const TemporaryFolder scratch;
    std::vector<BenchFigure> figures;
    // Ten minutes on packets would take long, so that side grows from a tenth of the minute.
    for (const auto& [backend, fewer, more] :
         {std::tuple{"hybrid", 33, 330}, {"flow", 330, 3300}, {"flow", 3300, 33'000}}) {
        const auto usage_of = [&, name = backend](int count) {
            return time_pcclab({"run", "inference/llama-70b", "--backend", name, "--set",
                                fmt::format("job.0.count={}", count), "--threads", "1", "--out", "result"},
                               scratch.path(), repeat);
        };
        const ResourceUsage small = usage_of(fewer);
        const ResourceUsage large = usage_of(more);
        const std::string name = fmt::format("{} requests on the {} back end", more, backend);
        figures.insert(figures.end(),
                       {{name + ", CPU time", large.cpu_s, "s"},
                        {name + ", CPU time of a tenth of them", small.cpu_s, "s"},
                        {name + ", memory", megabytes(large.peak_memory), "MB"},
                        {name + ", memory of a tenth of them", megabytes(small.peak_memory), "MB"}});
    }
    return figures;
}

std::vector<BenchFigure> bench_readers(int repeat) {
    const TemporaryFolder scratch;
    const fs::path path = scratch.path() / "large";
    std::vector<BenchFigure> figures;
    for (const LargeFile& file : large_files()) {
        std::ofstream stream{path};
        stream << file.start;
        for (int i = 0; i < repeats; ++i) stream << file.repeated;
        stream << file.end << std::flush;
        const ResourceUsage usage = time_pcclab({"inspect", path}, scratch.path(), repeat);
        const double size = static_cast<double>(fs::file_size(path)) / 1e6;
        figures.insert(figures.end(), {{file.name, size / usage.cpu_s, "MB/s"},
                                       {fmt::format("{} of {:.0f} MB, memory", file.name, size),
                                        megabytes(usage.peak_memory), "MB"}});
    }
    return figures;
}

}  // namespace pcclab
