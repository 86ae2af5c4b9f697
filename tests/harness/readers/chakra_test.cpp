#include <fmt/core.h>
#include <gmock/gmock.h>

#include <protozero/pbf_writer.hpp>

#include "formats/traces/pcclab_trace.hpp"
#include "formats/traces/trace_input.hpp"
#include "support/simulation.hpp"
#include "support/text.hpp"
#include "support/workspace.hpp"

namespace pcclab::test {
namespace {

class ChakraTraces : public testing::Test {
protected:
    enum Type : std::uint8_t { metadata = 1, load = 2, compute = 4, send, receive, collective };
    enum CommType : std::uint8_t { all_reduce, all_gather = 2, broadcast = 5, all_to_all, reduce_scatter };

    struct Node {
        std::uint64_t id;
        int type;
        std::map<std::string, std::int64_t> attributes;
        std::vector<std::uint64_t> after;
        std::string group;
        std::string name;
        std::string inputs;
        std::vector<std::uint64_t> parents;
        std::uint64_t duration_us = 0;
        std::vector<int> dimensions;
    };

    static std::string encoded(const Node& node) {
        std::string message;
        protozero::pbf_writer writer{message};
        writer.add_uint64(1, node.id);
        writer.add_string(2, node.name);
        writer.add_int32(3, node.type);
        writer.add_packed_uint64(4, node.parents.begin(), node.parents.end());
        writer.add_packed_uint64(5, node.after.begin(), node.after.end());
        writer.add_uint64(7, node.duration_us);
        if (!node.inputs.empty()) protozero::pbf_writer{writer, 8}.add_string(1, node.inputs);
        const auto add = [&](const std::string& name, const auto& add_value) {
            protozero::pbf_writer attribute{writer, 10};
            attribute.add_string(1, name);
            add_value(attribute);
        };
        for (const auto& entry : node.attributes)
            add(entry.first, [&](auto& value) { value.add_int64(9, entry.second); });
        if (!node.group.empty()) add("pg_name", [&](auto& value) { value.add_string(29, node.group); });
        if (!node.dimensions.empty()) {
            add("involved_dim", [&](auto& value) {
                protozero::pbf_writer{value, 28}.add_packed_int32(1, node.dimensions.begin(),
                                                                  node.dimensions.end());
            });
        }
        return message;
    }

    void write(int rank, const std::vector<Node>& nodes) const {
        std::string file = std::string{"\x07\x0a\x05"} + "0.0.4";
        for (const Node& node : nodes) {
            const std::string message = encoded(node);
            protozero::add_varint_to_buffer(&file, message.size());
            file += message;
        }
        workspace.write(fmt::format("ranks/w.{}.et", rank), file);
    }

    void write_all(int ranks, const std::vector<Node>& nodes) const {
        for (int rank = 0; rank < ranks; ++rank) write(rank, nodes);
    }

    static Node call(CommType type, std::int64_t size, const std::string& group = {}) {
        return {9, collective, {{"comm_type", type}, {"comm_size", size}}, {}, group};
    }

    /// A call of PyTorch's as the converter writes it, with a kernel that it takes for an AlltoAll.
    static std::vector<Node> converted(const std::string& recorded, std::int64_t size) {
        const std::string tensors = "[[1, 2, 0, 250, 4, 'cuda:0']]";
        return {
            {.id = 1,
             .type = metadata,
             .name = "## process_group:init ##",
             .inputs =
                 R"(['[{"pg_name": "0", "ranks": [], "group_size": 3}, {"pg_name": "1", "ranks": [1, 2]}]'])"},
            {2,
             compute,
             {{"is_cpu_op", 1}},
             {},
             "",
             "record_param_comms",
             fmt::format("[{}, [7, True], {}, [], 0, 1, 3]", tensors, recorded)},
            {3, compute, {{"is_cpu_op", 1}}, {2}, "", "nccl:call", tensors, {2}},
            {4,
             collective,
             {{"comm_type", all_to_all}, {"comm_size", size}},
             {3},
             "",
             "ncclDevKernel_SendRecv",
             tensors,
             {3}}};
    }

    Simulation replay(int hosts, const std::vector<std::string>& settings = {},
                      const std::string& file = "ranks") const {
        return Simulation{star(hosts, "kind = 'trace'\nfile = '" + workspace.path(file).string() + "'"),
                          settings};
    }

    using Sent = std::map<std::pair<HostId, HostId>, std::int64_t>;
    Sent sent(int hosts, const std::vector<std::string>& settings = {}) const {
        Sent bytes;
        const Simulation run = replay(hosts, settings);
        for (const FlowRecord& flow : run.record.flows) {
            if (flow.delivered != Bytes{}) bytes[{flow.from, flow.to}] += flow.delivered.count();
        }
        return bytes;
    }

    TraceInput read() const { return read_trace_files(workspace.path("ranks")); }
    std::string remarks() const { return join(read().trace.remarks, "\n"); }
    std::string refusal() const {
        return complaint([&] { replay(4); });
    }

    Workspace workspace;
};

TEST_F(ChakraTraces, GiveTheSizeOfEachRanksInput) {
    for (const auto& [type, bytes] : {std::pair{all_gather, 3 * 4096},
                                      {reduce_scatter, 3 * 1024},
                                      {all_reduce, 6 * 1024},
                                      {all_to_all, 1024}}) {
        write_all(4, {call(type, 4096)});
        EXPECT_EQ(sent(4, {"job.0.algorithm=ring"}).at({0, 1}), bytes) << int{type};
    }
    Node with_output = call(all_gather, 5 * 4096);
    with_output.inputs = "[[1, 2, 0, 4096, 4, 'cuda:0'], [3, 4, 0, 1024, 4, 'cuda:0'], '<Object>', -1]";
    write_all(4, {with_output});
    EXPECT_EQ(sent(4).at({0, 1}), 3 * 4096);
}

TEST_F(ChakraTraces, RunAnAllToAllOfUnequalInputs) {
    write(0, {call(all_to_all, 1000)});
    write(1, {call(all_to_all, 4000)});
    EXPECT_EQ(sent(2), (Sent{{{0, 1}, 500}, {{1, 0}, 2000}}));
    write_all(3, converted("['0', 'default_pg'], 0, 'all_to_allv', [1, 0, 3]", 1000));
    EXPECT_EQ(sent(3), (Sent{{{0, 2}, 750}, {{1, 0}, 250}, {{1, 2}, 750}, {{2, 0}, 250}}));
}

TEST_F(ChakraTraces, TakePeersAndRootsFromPyTorchsOwnRecord) {
    write(0, {{1, compute}});
    write(1, converted("['1', 'pp'], 1, 'recv', []", 1000));
    write(2, converted("['1', 'pp'], 0, 'send', []", 1000));
    EXPECT_EQ(sent(3), (Sent{{{2, 1}, 1000}}));
    write_all(3, converted("['0', 'default_pg'], 2, 'broadcast', []", 1024));
    EXPECT_EQ(sent(3), (Sent{{{2, 0}, 1024}, {{0, 1}, 1024}}));
}

TEST_F(ChakraTraces, InferAPeerOnlyIfOneRankCanBeIt) {
    write(0, {{1, receive, {{"comm_size", 1000}}}});
    write(1, {{1, send, {{"comm_size", 1000}}}});
    EXPECT_EQ(sent(2), (Sent{{{1, 0}, 1000}}));
    write(2, {{1, send, {{"comm_size", 1000}}}});
    EXPECT_THAT(refusal(), testing::HasSubstr(
                               "w.0.et: node 1 has no comm_src, as Chakra's PyTorch converter writes none"));
}

TEST_F(ChakraTraces, TimeComputeByTheRoofline) {
    write_all(2, {{1, compute, {{"num_ops", 989'000'000'000}, {"tensor_size", 1000}}},
                  {2, compute, {{"num_ops", 1}, {"tensor_size", 6'700'000'000}}},
                  call(all_reduce, 8)});
    EXPECT_NEAR(replay(2)["jobs.0.split_s.compute"], 3e-3, 1e-9);
    workspace.write("kept", pcclab_trace_text(read().trace));
    EXPECT_NEAR(replay(2, {"job.0.gpu=h200", "job.0.efficiency=0.5"}, "kept")["jobs.0.split_s.compute"],
                2e-3 + 6.7e9 / 4.8e12, 1e-9);
}

TEST_F(ChakraTraces, RunWhatIsReadyWhileAnEarlierNodeWaitsForAnotherRank) {
    write(0, {{1, receive, {{"comm_size", 8}, {"comm_src", 1}}},
              {.id = 2, .type = compute, .after = {1}, .duration_us = 1000},
              {.id = 3, .type = compute, .duration_us = 1000},
              {4, send, {{"comm_size", 8}, {"comm_dst", 1}}, {3}}});
    write(1, {{1, receive, {{"comm_size", 8}, {"comm_src", 0}}},
              {2, send, {{"comm_size", 8}, {"comm_dst", 0}}, {1}}});
    EXPECT_NEAR(replay(2)["jobs.0.time_s"], 2e-3, 2e-5);
}

TEST_F(ChakraTraces, WaitForBothKindsOfDependency) {
    Node last = call(all_reduce, 8);
    last.parents = {2};
    write_all(2, {{1, compute}, {.id = 2, .type = compute, .after = {1}}, last});
    EXPECT_THAT(read().trace.scripts[0].events[2].after, testing::ElementsAre(1));
}

TEST_F(ChakraTraces, NameEachNodeOfACycle) {
    write_all(2, {{0, compute, {}, {1}},
                  {1, compute, {}, {3}, "", "a"},
                  {2, compute, {}, {1}, "", "b"},
                  {3, compute, {}, {2}, "", "c"}});
    EXPECT_THAT(refusal(), testing::HasSubstr("next: node 1 ('a'), node 3 ('c'), node 2 ('b');"));
    for (const int rank : {0, 1})
        write(rank, {{1, receive, {{"comm_size", 8}}}, {2, send, {{"comm_size", 8}}, {1}}});
    EXPECT_THAT(refusal(),
                testing::HasSubstr("node 1 of rank 0, node 2 of rank 1, node 1 of rank 1, node 2 of rank 0"));
}

TEST_F(ChakraTraces, TakeTheirGroupsFromTheFileBesideThem) {
    for (int rank = 0; rank < 4; ++rank) write(rank, {call(all_gather, 1024, std::to_string(1 + rank % 2))});
    workspace.write("ranks/w.json", R"({"1": [0, 2], "2": [1, 3], "3": [0, 1, 2, 3]})");
    EXPECT_EQ(sent(4), (Sent{{{0, 2}, 1024}, {{2, 0}, 1024}, {{1, 3}, 1024}, {{3, 1}, 1024}}));
    EXPECT_EQ(remarks(), "");
    fs::remove(workspace.path("ranks/w.3.et"));
    EXPECT_THAT(refusal(), testing::HasSubstr("3 ranks of 4"));
    workspace.write("ranks/w.json", R"({"1": [0, 1], "2": [2]})");
    EXPECT_THAT(refusal(),
                testing::HasSubstr("w.1.et: node 9 uses group '2', whose list does not have rank 1"));
}

TEST_F(ChakraTraces, LetOneRankStandForAll) {
    write(0, {call(all_gather, 1024)});
    EXPECT_THAT(read().refusal->what(), testing::HasSubstr("give --gpus N"));
    EXPECT_EQ(sent(4, {"job.0.gpus=3"}).at({2, 0}), 2048);
    write(0, {call(all_gather, 1024, "5")});
    EXPECT_THAT(complaint([&] { replay(4, {"job.0.gpus=3"}); }), testing::HasSubstr("1 rank of 3"));
}

TEST_F(ChakraTraces, ReportOrRefuseWhatIsNotModelled) {
    write_all(2, {{1, load, {{"tensor_size", 8}, {"colour", 1}}}, call(broadcast, 8)});
    EXPECT_THAT(remarks(), testing::AllOf(testing::HasSubstr("2 nodes of remote memory"),
                                          testing::HasSubstr("not used: 'colour'"),
                                          testing::HasSubstr("1 collective with no root")));
    Node partial = call(all_reduce, 8);
    partial.dimensions = {1, 0};
    write_all(2, {partial});
    EXPECT_THAT(refusal(), testing::HasSubstr("only some dimensions"));
    write_all(2, {{1, collective, {{"comm_size", 8}}}});
    EXPECT_THAT(refusal(), testing::HasSubstr("no comm_type"));
    write_all(2, {{1, 8}});
    EXPECT_THAT(refusal(), testing::HasSubstr("unknown type 8"));
    write_all(2, {{1, send, {{"comm_size", 8}, {"comm_src", 1}, {"comm_dst", 0}}}});
    EXPECT_THAT(refusal(), testing::HasSubstr("a send from rank 1, and by its name this file is of rank 0"));
}

}  // namespace
}  // namespace pcclab::test
