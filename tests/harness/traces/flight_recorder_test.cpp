#include "harness/traces/replay.hpp"

namespace pcclab::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using namespace std::string_literals;

/// Sizes are shapes of bytes, and a list of several is written "[1], [2]".
std::string entry(const std::string& name, int collective, int transfer, const std::string& in,
                  const std::string& out, const std::string& more = "") {
    return fmt::format(
        R"({{"process_group": ["0", "default_pg"], "profiling_name": "nccl:{}", "collective_seq_id": {}, "p2p_seq_id": {},
        "input_sizes": [{}], "input_dtypes": ["Byte"], "output_sizes": [{}], "output_dtypes": ["Byte"]{}}})",
        name, collective, transfer, in, out, more);
}

std::string reduction(int sequence, int size, const std::string& more = "") {
    const std::string shape = fmt::format("[{}]", size);
    return entry("all_reduce", sequence, 0, shape, shape, more);
}

std::string transfer(const std::string& name, int sequence, int size, const std::string& more = "") {
    const std::string shape = fmt::format("[{}]", size);
    return entry(name, 0, sequence, shape, shape, more);
}

std::string dump(const std::string& ranks, const std::vector<std::string>& entries) {
    return fmt::format(R"({{"pg_config": {{"0": {{"ranks": "[{}]"}}}}, "entries": [{}]}})", ranks,
                       join(entries, ",\n"));
}

std::string of_two(const std::vector<std::string>& entries) {
    return dump("0, 1", entries);
}

std::string of_three(const std::vector<std::string>& entries) {
    return dump("0, 1, 2", entries);
}

TEST(AFlightRecord, KeepsWhatEveryRingBufferHolds) {
    const Capture capture{
        {of_two(
             {transfer("send 0->1", 10, 5), transfer("send 0->1", 11, 6), reduction(1, 8), reduction(2, 9)}),
         of_two({transfer("recv 1<-0", 11, 6), reduction(1, 8), transfer("recv 1<-0", 12, 7)})}};
    EXPECT_EQ(capture.script(0), "send 6 peer 1; allreduce 8");
    EXPECT_EQ(capture.script(1), "receive 6; allreduce 8 after 0");
    EXPECT_THAT(capture.remarks(),
                AllOf(HasSubstr("1 record of a collective"), HasSubstr("2 records of a send")));
}

TEST(AFlightRecord, PairsTransfersWhoseEndsNumberThemDifferently) {
    const Capture capture{
        {of_three({transfer("send 0->1", 7, 1), transfer("send 0->1", 8, 2), transfer("send 0->1", 9, 3)}),
         of_three({transfer("send 1->2", 14, 1), transfer("recv 1<-0", 15, 2), transfer("send 1->2", 16, 2),
                   transfer("recv 1<-0", 17, 3), transfer("send 1->2", 18, 3)}),
         of_three({transfer("recv 2<-1", 7, 1), transfer("recv 2<-1", 8, 2)})}};
    EXPECT_EQ(capture.script(0), "send 2 peer 1; send 3 peer 1");
    EXPECT_EQ(capture.script(1), "send 1 peer 2; receive 2; send 2 peer 2 after 1; receive 3");
}

TEST(AFlightRecord, PairsUnfinishedTransfersFromTheirStart) {
    const auto pending = [](const std::string& name, int sequence) {
        return transfer(name, sequence, 4, R"(, "state": "scheduled", "retired": false)");
    };
    const Capture capture{
        {of_three({pending("send 0->1", 7), pending("recv 0<-2", 8), pending("send 0->1", 9)}),
         of_three({pending("recv 1<-0", 3)}), of_three({pending("send 2->0", 5)})}};
    EXPECT_EQ(capture.script(0), "send 4 peer 1; receive 4 peer 2");
    EXPECT_THAT(capture.remarks(), HasSubstr("had not finished"));
}

TEST(AFlightRecord, GivesARankWithNoEntriesItsPart) {
    const Capture capture{{of_three({reduction(4, 8), transfer("recv 0<-2", 1, 5)}),
                           of_three({reduction(4, 8)}), R"({"pg_config": {}})"}};
    EXPECT_EQ(capture.script(2), "allreduce 8; send 5");
    EXPECT_THAT(capture.remarks(), HasSubstr("no entries for rank 2"));
    EXPECT_GT(capture.time_s(), 0);
    EXPECT_THAT(Capture({of_two({}), of_two({})}).error(), HasSubstr("has no entries"));
}

TEST(AFlightRecord, SplitsAnAllToAllByWhatEachRankReceives) {
    const Capture totals{{of_two({entry("all_to_all", 1, 0, "[400]", "[300]")}),
                          of_two({entry("all_to_all", 1, 0, "[800]", "[900]")})}};
    EXPECT_EQ(totals.script(0), "alltoall 400 split 100 split 300");
    EXPECT_EQ(totals.script(1), "alltoall 800 split 200 split 600");
    EXPECT_THAT(totals.remarks(), HasSubstr("1 uneven AlltoAll"));
    const Capture lists{{of_two({entry("all_to_all", 1, 0, "[1], [2]", "[1], [30]")}),
                         of_two({entry("all_to_all", 1, 0, "[30], [4]", "[2], [4]")})}};
    EXPECT_EQ(lists.script(1), "alltoall 34 split 30 split 4");
    EXPECT_THAT(lists.remarks(), Not(HasSubstr("uneven")));
}

TEST(AFlightRecord, FindsRootsAndSharesInTheSizes) {
    const auto rank = [](const std::string& at_root) {
        return of_two({entry("gather", 1, 0, "[8]", at_root), entry("_broadcast_oop", 2, 0, "[3]", "[3]"),
                       entry("_broadcast_oop", 2, 0, "[5]", "[5]"),
                       entry("ALLGATHER_coalesced", 2, 0, "", "")});
    };
    EXPECT_EQ(Capture({rank("[0]"), rank("[8], [8]")}).script(0),
              "gather 16 peer 1; broadcast 3 after 0; broadcast 5 peer 1");
}

TEST(AFlightRecord, SizesEachTensorByItsOwnType) {
    const std::string mixed = replaced(entry("allreduce_coalesced", 1, 0, "[2, 3], []", "[2, 3], []"),
                                       R"(["Byte"])", R"(["Half", "Double"])");
    EXPECT_EQ(Capture({of_two({mixed})}).script(1), "allreduce 20");
}

TEST(AFlightRecord, TakesABatchsDurationFromItsClosingEntry) {
    const auto rank = [](const std::string& receive, const std::string& send) {
        const std::string start = R"(, "time_created_ns": 1700000000000000001)";
        return of_two({transfer(receive, 1, 4, start), transfer(send, 1, 4, start),
                       entry("coalesced", 0, 1, "", "", start + R"(, "duration_ms": 2.0)"),
                       reduction(1, 8, R"(, "time_created_ns": 1700000000005000001)")});
    };
    EXPECT_EQ(Capture({rank("recv 0<-1", "send 0->1"), rank("recv 1<-0", "send 1->0")}).script(1),
              "receive 4; send 4; compute 3ms after 0; allreduce 8");
}

TEST(AFlightRecord, OverlapsCallsThatCouldNotHaveBlocked) {
    const Capture capture{
        {of_two({transfer("recv 0<-1", 1, 4), transfer("send 0->1", 2, 4), reduction(1, 8)}),
         of_two({transfer("recv 1<-0", 1, 4), transfer("send 1->0", 2, 4), reduction(1, 8)})}};
    EXPECT_EQ(capture.script(1), "receive 4; send 4; allreduce 8 after 0");
    EXPECT_GT(capture.time_s(), 0);
}

TEST(AFlightRecord, IsReadInVersionsThatNumberAllCallsTogether) {
    const auto old = [](const std::vector<std::string>& entries) {
        return replaced(of_three(entries), "collective_seq_id", "seq_id");
    };
    const Capture capture{{old({reduction(1, 8), entry("send 0->1", 2, 0, "[4]", "[4]"), reduction(3, 9)}),
                           old({reduction(1, 8), entry("recv 1<-0", 2, 0, "[4]", "[4]"), reduction(3, 9)}),
                           old({reduction(1, 8), reduction(2, 9)})}};
    EXPECT_EQ(capture.script(2), "allreduce 8; allreduce 9 after 0");
}

TEST(AFlightRecord, IsRefusedWhereItContradictsItself) {
    const auto error = [](const std::string& first, const std::string& second) {
        return Capture({of_two({first}), of_two({second})}).error();
    };
    EXPECT_THAT(error(transfer("send 0->1", 3, 4), transfer("recv 1<-0", 3, 5)),
                HasSubstr("receives 5 bytes"));
    EXPECT_THAT(error(transfer("recv 1<-0", 3, 4), transfer("send 0->1", 3, 4)),
                HasSubstr("that of member 1"));
    EXPECT_THAT(error(reduction(1, 8), replaced(reduction(1, 2), "Byte", "Float")),
                HasSubstr("'Float' on rank 1"));
    EXPECT_THAT(error(reduction(1, 8), reduction(2, 8)), HasSubstr("no operation is in the records of all"));
    const std::string exchange = entry("all_to_all", 1, 0, "[8]", "[6]");
    EXPECT_THAT(error(exchange, exchange), HasSubstr("send 16 bytes in all, and receive 12"));
    const std::string gather = entry("_all_gather_base", 1, 0, "[2]", "[8]");
    EXPECT_THAT(error(gather, gather), HasSubstr("shares of 2 bytes in a whole of 8"));
    EXPECT_THAT(Capture({dump("", {gather}), dump("", {gather})}).error(),
                HasSubstr("2 ranks of 4, without 2-3"));
}

std::string pickled(const std::string& text) {
    return "X"s + static_cast<char>(text.size()) + "\0\0\0"s + text;
}

/// The opcodes are those of PyTorch's own pickler. The output's shape and type refer to the input's.
std::string pickled_dump() {
    return "\x80\x02}("s + pickled("pg_config") + "}(" + pickled("0") + "q\x01}(" + pickled("ranks") +
           pickled("[0, 1]") + "uu" + pickled("entries") + "](}(" + pickled("process_group") + "h\x01" +
           pickled("default_pg") + "\x86" + pickled("profiling_name") + pickled("nccl:all_reduce") +
           pickled("collective_seq_id") + "K\x05" + pickled("time_created_ns") +
           "\x8a\x08\x01\x02\x03\x04\x05\x06\x07\x18" + pickled("duration_ms") + "G\x3f\xf0\0\0\0\0\0\0"s +
           pickled("input_sizes") + "](](M\x01\x02J\x01\0\x01\0eeq\x02"s + pickled("input_dtypes") + "](" +
           pickled("Half") + "eq\x03" + pickled("output_sizes") + "h\x02" + pickled("output_dtypes") +
           "h\x03" + pickled("retired") + "\x88" + pickled("time_discovered_started_ns") + "Nueu.";
}

TEST(APickle, IsReadAsItsJsonIs) {
    constexpr int size = 513 * 65537 * 2;
    const std::string json = replaced(of_two({reduction(5, size / 2)}), "Byte", "Half");
    EXPECT_EQ(Capture({pickled_dump(), json}).script(0), fmt::format("allreduce {}", size));
    // Python frames a pickle of protocol 4, numbers its memo itself and has an opcode for a short string.
    const std::string framed =
        "\x80\x04\x95\0\0\0\0\0\0\0\0}\x94\x8c\x09pg_config\x94}\x8c\x01k}h\x01]Nasss."s;
    EXPECT_THAT(Capture({pickled_dump(), framed}).remarks(), HasSubstr("no entries for rank 1"));
}

TEST(APickle, IsRefusedUnlessItIsPlainData) {
    const auto error = [](const std::string& body) { return Capture({"\x80\x02" + body}).error(); };
    EXPECT_THAT(error("cmath\nsqrt\n."), HasSubstr("opcode GLOBAL at byte 2"));
    EXPECT_THAT(error("NN\x93."), HasSubstr("opcode STACK_GLOBAL"));
    EXPECT_THAT(error("N)R."), HasSubstr("opcode REDUCE"));
    EXPECT_THAT(error("N}b."), HasSubstr("opcode BUILD"));
    EXPECT_THAT(error("]."), HasSubstr("not a flight record"));
    EXPECT_THAT(error("h\x07."), HasSubstr("a value that it does not have"));
    EXPECT_THAT(error("]NNs."), HasSubstr("do not fit their container"));
    EXPECT_THAT(error("].]."), HasSubstr("more follows"));
    EXPECT_THAT(error("]q\x01h\x01\x61."), HasSubstr("nests more than 64 deep"));
    std::string doubling = "N";
    for (int level = 0; level < 60; ++level) doubling += "2\x86";
    EXPECT_THAT(error(doubling + "."), HasSubstr("repeats its values"));
    const std::string whole = pickled_dump();
    for (std::size_t size = 2; size < whole.size(); size += 7)
        EXPECT_THAT(Capture({whole.substr(0, size)}).error(), HasSubstr("cut short")) << size;
}

}  // namespace
}  // namespace pcclab::test
