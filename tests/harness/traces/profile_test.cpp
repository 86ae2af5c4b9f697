#include "harness/traces/replay.hpp"

namespace pcclab::test {
namespace {

using testing::HasSubstr;

std::string event(const std::string& category, const std::string& name, int start,
                  const std::string& arguments) {
    return fmt::format(R"({{"cat": "{}", "name": "{}", "ts": {}, "dur": 10, "args": {{{}}}}})", category,
                       name, start, arguments);
}

std::string sizes(const std::string& name, int in, int out, const std::string& more = "") {
    return fmt::format(
        R"("Collective name": "{}", "In msg nelems": {}, "Out msg nelems": {}, "dtype": "Byte"{})", name, in,
        out, more);
}

std::string kernel(int start, const std::string& arguments,
                   const std::string& name = "ncclDevKernel_Generic") {
    return event("kernel", name, start, arguments);
}

std::string call(int start, const std::string& arguments) {
    return event("cpu_op", "record_param_comms", start,
                 fmt::format(R"("External id": {}, {})", start, arguments));
}

std::string profile(int rank, const std::vector<std::string>& events, int world = 2) {
    return fmt::format(R"({{"distributedInfo": {{"rank": {}, "world_size": {}}}, "traceEvents": [{}]}})",
                       rank, world, join(events, ",\n"));
}

/// The CPU has launched both batches before the GPU starts the first.
TEST(AProfile, GivesABatchTheCallsBeforeItsLaunch) {
    const auto rank = [](int own) {
        const std::string peer = fmt::format(R"(, "Rank": {})", 1 - own);
        return profile(own, {call(1, sizes("recv", 4, 4, peer)), call(2, sizes("send", 4, 4, peer)),
                             event("cuda_driver", "cuLaunchKernelEx", 3, R"("correlation": 70)"),
                             call(4, sizes("wait", 0, 0, R"(, "Group size": -1)")),
                             call(5, sizes(own == 0 ? "send" : "recv", 6, 6, peer)),
                             event("cuda_runtime", "cudaLaunchKernelExC", 6, R"("correlation": 71)"),
                             call(7, sizes("send", 9, 9, peer)), kernel(100, R"("correlation": 70)"),
                             kernel(110, R"("correlation": 71)")});
    };
    const Capture capture{{rank(0), rank(1)}};
    EXPECT_EQ(capture.script(0), "receive 4 peer 1; send 4 peer 1; send 6 peer 1 after 0 after 1");
    EXPECT_THAT(capture.remarks(), HasSubstr("2 calls of send or recv with no kernel"));
    EXPECT_GT(capture.time_s(), 0);
}

TEST(AProfile, CountsACallOnceHoweverManyKernelsItHas) {
    const std::string arguments = sizes("allreduce", 8, 8);
    const std::string tied = R"("External id": 1, )" + arguments;
    const Capture capture{{profile(
        0, {kernel(10, ""), call(1, arguments), kernel(20, tied, "rccl_main_kernel"), kernel(30, tied)})}};
    EXPECT_EQ(capture.script(0), "allreduce 8");
    EXPECT_THAT(capture.remarks(), HasSubstr("1 NCCL kernel from before the profile began"));
}

TEST(AProfile, HasRootsAndWholeSizes) {
    const auto rank = [](int own) {
        return profile(own, {kernel(0, sizes("broadcast", 8, 8, R"(, "Rank": 1)")),
                             kernel(10, sizes("gather", 3, 6, R"(, "Rank": 1)")),
                             kernel(20, sizes("all_gather", 2 + 2 * own, 4 + 4 * own),
                                    "ncclDevKernel_Broadcast_RING_LL")});
    };
    EXPECT_EQ(Capture({rank(0), rank(1)}).script(0),
              "broadcast 8 peer 1; gather 6 peer 1 after 0; allgather 6 after 1");
}

TEST(AProfile, FindsTheRanksOfAListThatIsCutShort) {
    std::vector<std::string> files;
    for (int rank = 0; rank < 6; ++rank) {
        const std::string group = fmt::format(
            R"(, "Process Group Name": "g", "Group size": 3, "Process Group Ranks": "[{}, {}, ..., {}]")",
            rank % 2, 2 + rank % 2, 4 + rank % 2);
        files.push_back(profile(rank, {kernel(0, sizes("allreduce", 8, 8, group))}, 6));
    }
    EXPECT_EQ(Capture{files}.read().trace.groups.at(1).ranks, (std::vector<std::uint32_t>{1, 3, 5}));
}

TEST(AProfile, IsAlignedWithTheOthersByItsSequenceNumbers) {
    const auto numbered = [](int sequence) {
        return kernel(10 * sequence,
                      sizes("allreduce", sequence, sequence, fmt::format(R"(, "Seq": {})", sequence)));
    };
    EXPECT_EQ(
        Capture({profile(0, {numbered(1), numbered(2)}), profile(1, {numbered(2), numbered(3)})}).script(0),
        "allreduce 2");
}

TEST(AProfile, ReportsTrafficThatIsNotNccls) {
    const Capture capture{{profile(
        0, {kernel(0, sizes("allreduce", 8, 8)), kernel(10, "", "void vllm::cross_device_reduce_1stage")})}};
    EXPECT_THAT(capture.remarks(), HasSubstr("1 kernel such as 'void vllm::cross_device_reduce"));
}

TEST(AProfile, IsRefusedWhereItContradictsAnother) {
    const std::string reduction = kernel(0, sizes("allreduce", 8, 8));
    EXPECT_THAT(Capture({profile(0, {reduction}), profile(1, {reduction}, 4)}).error(),
                HasSubstr("a job of 4 ranks"));
    EXPECT_THAT(Capture({profile(2, {reduction})}).error(), HasSubstr("rank 2 of a job of 2"));
    const std::string three =
        kernel(0, sizes("allreduce", 8, 8, R"(, "Group size": 3, "Process Group Ranks": "[0, 1]")"));
    EXPECT_THAT(Capture({profile(0, {three})}).error(), HasSubstr("a size of 3"));
    const std::string exchange =
        kernel(0, sizes("all_to_allv", 40, 40, R"(, "In split size": "[1, 3]", "Out split size": "[1, 3]")"));
    EXPECT_THAT(Capture({profile(0, {exchange}), profile(1, {exchange})}).error(),
                HasSubstr("rank 0 receives 30 bytes from rank 1, where 10 are sent"));
}

}  // namespace
}  // namespace pcclab::test
