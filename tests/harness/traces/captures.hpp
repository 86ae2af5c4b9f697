// One small job, as each tool would have recorded it: two servers of two GPUs. All four reduce 8 MiB, then
// ranks 0 and 2 and ranks 1 and 3 gather 2 MiB, and then rank 0 sends 1 MiB to rank 2.
#pragma once

#include <fmt/core.h>

#include <protozero/pbf_writer.hpp>
#include <string>

namespace pcclab::test {

inline std::string nccl_log(int rank) {
    const std::string prefix = fmt::format("node{}:7{}:99 [{}] NCCL INFO ", rank / 2, rank % 2, rank % 2);
    const auto operation = [&](const char* name, int count, int type, int root, const char* comm, int ranks) {
        return fmt::format(
            "{}{}: opCount 0 sendbuff 0x1 recvbuff (nil) count {} datatype {} op 0 root {} comm {} "
            "[nranks={}] stream 0x5\n",
            prefix, name, count, type, root, comm, ranks);
    };
    const std::string world = fmt::format(
        "{}ncclCommInitRankConfig comm 0xa rank {} nranks 4 cudaDev {} nvmlDev 0 busId {}000 commId 0x77 - "
        "Init ",
        prefix, rank, rank % 2, rank % 2);
    const std::string split = fmt::format(
        "{}ncclCommSplit comm 0xb rank {} nranks 2 cudaDev 0 nvmlDev 0 busId {}000 parent 0xa splitCount 1 "
        "color -{} key 0",
        prefix, rank / 2, rank % 2, 5 + rank % 2);
    return world + "START\nloss 0.5\n" + world + "COMPLETE\n" + split + "- Init START\n" + split +
           " - Init COMPLETE\n" + operation("AllReduce", 2 << 20, 7, 0, "0xa", 4) +
           operation("AllGather", 1 << 19, 9, 0, "0xb", 2) +
           (rank % 2 == 0 ? operation(rank == 0 ? "Send" : "Recv", 1 << 20, 1, 1 - rank / 2, "0xb", 2) : "");
}

/// The kernels follow one another with no compute between.
inline std::string kineto_trace(int rank) {
    const auto kernel = [&](int start, const char* name, int in, int out, const char* type,
                            const std::string& more) {
        return fmt::format(
            R"({{"ph": "X", "cat": "kernel", "name": "ncclDevKernel_Any", "ts": {}.5, "dur": 100, "args": {{"Collective name": "{}",
            "In msg nelems": {}, "Out msg nelems": {}, "dtype": "{}", {}}}}},)"
            "\n",
            start, name, in, out, type, more);
    };
    const std::string pair = fmt::format(R"("Process Group Name": "{}", "Process Group Ranks": "[{}, {}]")",
                                         1 + rank % 2, rank % 2, 2 + rank % 2);
    return "{\"traceEvents\": [\n" + kernel(1100, "_allgather_base", 1 << 19, 1 << 20, "BFloat16", pair) +
           kernel(1000, "allreduce", 2 << 20, 2 << 20, "Float",
                  R"("Process Group Name": "0", "Process Group Ranks": "[0, ..., 3]")") +
           (rank % 2 == 0 ? kernel(1200, rank == 0 ? "send" : "recv", 1 << 20, 1 << 20, "Byte",
                                   pair + (rank == 0 ? R"(, "Dst Rank": 2)" : R"(, "Src Rank": 0)"))
                          : "") +
           R"({"ph": "X", "cat": "gpu_user_annotation", "name": "nccl:all_reduce", "ts": 1000, "dur": 5}],)" +
           fmt::format(
               R"("distributedInfo": {{"rank": {}, "world_size": 4, "pg_config": [{{"pg_name": "0", "ranks": [0, 1, 2, 3]}}]}}}})",
               rank);
}

/// Rank 3's ring buffer reaches one operation further back.
inline std::string flight_record(int rank) {
    const auto entry = [](const std::string& name, int group, int sequence, const char* in, const char* out,
                          const char* type) {
        return fmt::format(
            R"({{"process_group": ["{}", "desc"], "collective_seq_id": {}, "p2p_seq_id": 1, "profiling_name": "nccl:{}", "time_created_ns": 1700000000000000000,
            "input_sizes": [{}], "input_dtypes": ["{}"], "output_sizes": [{}], "output_dtypes": ["{}"], "state": "completed"}})",
            group, sequence, name, in, type, out, type);
    };
    const int pair = 1 + rank % 2;
    return fmt::format(
               R"({{"version": "2.4", "pg_config": {{"0": {{"name": "0", "ranks": "[]"}}, "{}": {{"ranks": "[{}, {}]"}}}}, "entries": [)",
               pair, rank % 2, 2 + rank % 2) +
           (rank == 3 ? entry("broadcast", 0, 6, "[9]", "[9]", "Long") + ",\n" : "") +
           entry("all_reduce", 0, 7, "[2048, 1024]", "[2048, 1024]", "Float") + ",\n" +
           entry("_all_gather_base", pair, 1, "[524288]", "[2, 524288]", "Half") +
           (rank % 2 == 0 ? ",\n" + entry(rank == 0 ? "send 0->1" : "recv 1<-0", pair, 1, "[1048576]",
                                          "[1048576]", "Byte")
                          : "") +
           "]}";
}

struct ChakraNode {
    std::uint64_t id;
    int type;
    std::vector<std::uint64_t> after;
    std::vector<std::pair<std::string, std::int64_t>> attributes;
    std::string group;
    std::uint64_t duration_us = 0;
};

inline std::string chakra_file(const std::vector<ChakraNode>& nodes) {
    std::string file{
        "\x07\x0a\x05"
        "0.0.4"};
    for (const ChakraNode& node : nodes) {
        std::string message;
        protozero::pbf_writer writer{message};
        if (node.id != 0) writer.add_uint64(1, node.id);
        writer.add_int32(3, node.type);
        writer.add_packed_uint64(5, node.after.begin(), node.after.end());
        writer.add_uint64(7, node.duration_us);
        for (const auto& [name, value] : node.attributes) {
            protozero::pbf_writer attribute{writer, 10};
            attribute.add_string(1, name);
            attribute.add_int64(9, value);
        }
        if (!node.group.empty()) {
            protozero::pbf_writer attribute{writer, 10};
            attribute.add_string(1, "pg_name");
            attribute.add_string(29, node.group);
        }
        protozero::add_varint_to_buffer(&file, message.size());
        file += message;
    }
    return file;
}

inline std::string chakra_trace(int rank) {
    std::vector<ChakraNode> nodes{
        {5, 7, {0}, {{"comm_type", 2}, {"comm_size", 1 << 20}}, std::to_string(rank % 2)},
        {0, 7, {}, {{"comm_type", 0}, {"comm_size", 8 << 20}}}};
    if (rank % 2 == 0)
        nodes.push_back(
            {9, rank == 0 ? 5 : 6, {5}, {{"comm_size", 1 << 20}, {"comm_dst", 2}, {"comm_tag", 3}}});
    return chakra_file(nodes);
}

}  // namespace pcclab::test
