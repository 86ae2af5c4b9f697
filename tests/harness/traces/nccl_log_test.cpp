#include "harness/traces/replay.hpp"

namespace pcclab::test {
namespace {

using testing::HasSubstr;

/// Writes a log for each rank from calls such as "S1 R1 | A", which are a Send, a Recv and an AllReduce. A
/// bar raises opCount.
std::vector<std::string> logs(const std::vector<std::string>& ranks, std::size_t per_server = 8) {
    std::vector<std::string> files;
    for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
        const std::string prefix =
            fmt::format("node{}:{}:9 [{}] NCCL INFO ", rank / per_server, rank, rank % per_server);
        std::string& text = files.emplace_back(
            fmt::format("{}comm 0xa rank {} nranks {} cudaDev 0 busId {} commId 0x7 - Init COMPLETE\n",
                        prefix, rank, ranks.size(), rank));
        int count = 0;
        for (const std::string& call : split(ranks[rank], ' ')) {
            count += call == "|" ? 1 : 0;
            if (call == "|") continue;
            text += fmt::format(
                "{}{}: opCount {:x} sendbuff 0x1 recvbuff 0x2 count 8 datatype 0 op 0 root {} comm 0xa "
                "[nranks={}] stream 0x5\n",
                prefix, call == "A" ? "AllReduce" : (call[0] == 'S' ? "Send" : "Recv"), count,
                call == "A" ? "0" : call.substr(1), ranks.size());
        }
    }
    return files;
}

TEST(NcclLogs, RunAPingPongInTurnsWhetherOrNotOpCountMoves) {
    const Capture still{logs({"S1 R1 S1 R1", "R0 S0 R0 S0"})};
    EXPECT_EQ(still.script(1), "receive 8; send 8 after 0; receive 8; send 8 after 2");
    EXPECT_EQ(still.time_s(), Capture{logs({"S1 | R1 | S1 | R1", "R0 | S0 | R0 | S0"})}.time_s());
    EXPECT_THAT(still.remarks(), HasSubstr("3 sends may have been in one group call"));
}

TEST(NcclLogs, JoinTheCallsThatRaisedOpCountTogether) {
    EXPECT_EQ(Capture{logs({"S1 R1 | S1 R1", "R0 S0 | R0 S0"}, 1)}.script(1),
              "receive 8; send 8; receive 8 after 0; send 8");
    // Rank 1 receives inside its server, which does not raise the count.
    EXPECT_EQ(Capture{logs({"S1 S1", "R0 S2 | R0 S2", "R1 | R1"}, 2)}.script(1),
              "receive 8; send 8 peer 2 after 0; receive 8; send 8 peer 2 after 2");
}

TEST(NcclLogs, JoinCallsThatCouldOnlyEndTogether) {
    const Capture ring{logs({"R2 S1 R2 S1", "R0 S2 R0 S2", "R1 S0 R1 S0"})};
    EXPECT_EQ(ring.script(1), "receive 8; send 8 peer 2; receive 8 after 0; send 8 peer 2");
    EXPECT_GT(ring.time_s(), 0);
}

TEST(NcclLogs, TellAnAllToAllFromAPipeline) {
    EXPECT_EQ(Capture{logs({"S0 R0 S1 R1", "S0 R0 S1 R1"})}.script(1),
              "send 8; receive 8; send 8 peer 1; receive 8 peer 1");
    EXPECT_EQ(Capture{logs({"S1 R1 S2 R2", "S0 R0 S2 R2", "S0 R0 S1 R1"})}.script(1),
              "send 8; receive 8; send 8 peer 2; receive 8 peer 2");
    EXPECT_EQ(Capture{logs({"S1 R1", "R0 S2 R2 S0", "R1 S1"})}.script(1),
              "receive 8; send 8 peer 2 after 0; receive 8 peer 2; send 8 after 2");
}

TEST(NcclLogs, LoseNoMessageToOtherOutput) {
    const std::string clean = join(logs({"A A", "A A"}), "");
    int second = 0;
    std::string stamped;
    for (const std::string& line : split(clean, '\n'))
        stamped += fmt::format("[13:57:{:02}.125]{}\n", ++second, line);
    for (const std::string& text :
         {stamped, "\x1b[32m" + clean, replaced(clean, "COMPLETE\n", "COMPLETEloss 0.5\n"),
          replaced(clean, "0x5\n", "0x5 ### 50%\n"), replaced(clean, "\n", " ")}) {
        EXPECT_EQ(Capture({text}).script(1), "allreduce 8; allreduce 8 after 0") << text;
    }
    EXPECT_THAT(Capture({replaced(clean, "0x5\n", "0x5 [repeated 3x across cluster]\n")}).error(),
                HasSubstr("RAY_DEDUP_LOGS"));
}

TEST(NcclLogs, AreRefusedWhereTheyContradictThemselves) {
    const std::vector<std::string> files = logs({"A", "A"});
    const auto error = [&](std::string_view from, std::string_view to) {
        return Capture({files[0], replaced(files[1], from, to)}).error();
    };
    EXPECT_THAT(error("count 8 datatype 0", "count 2 datatype 7"),
                HasSubstr("datatype 7 and op 0 on rank 1"));
    EXPECT_THAT(error("op 0", "op 2"), HasSubstr("op 2 on rank 1"));
    EXPECT_THAT(error("[nranks=2]", "[nranks=4]"), HasSubstr("4 ranks here, and 2 at"));
}

TEST(NcclLogs, AreDescribedThoughTheirRanksCannotBeJoined) {
    const Workspace workspace;
    const fs::path file = workspace.write(
        "log", replaced(join(logs({"A", "A"}), ""), "busId 1 commId 0x7", "busId 1 commId 0x8"));
    EXPECT_THAT(workspace.pcclab({"inspect", file}).out, HasSubstr("lack some ranks of a communicator"));
}

TEST(NcclLogs, ReportRanksThatWereDealtRoundTheServers) {
    std::vector<std::string> files = logs({"A", "A", "A", "A"}, 2);
    files[1] = replaced(files[1], "node0", "node1");
    files[2] = replaced(files[2], "node1", "node0");
    EXPECT_THAT(Capture{files}.remarks(), HasSubstr("ranks 0 and 1 were on different servers"));
}

}  // namespace
}  // namespace pcclab::test
