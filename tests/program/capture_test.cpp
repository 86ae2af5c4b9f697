// Captures, as tshark and Scapy read them.
#include "support/program_fixture.hpp"
#include "support/text.hpp"

namespace pcclab::test {
namespace {

using testing::HasSubstr;

class Capture : public WithIncast {
protected:
    /// How many frames have each combination of the fields.
    std::map<std::string, int> census(const std::string& file, const std::string& fields) const {
        const auto output = here.shell("tshark -n -r " + file +
                                       " -o ip.check_checksum:TRUE -T fields -E separator=, " + fields);
        EXPECT_EQ(output.status, 0) << output.err;
        std::map<std::string, int> counts;
        for (const std::string& line : split(output.out, '\n')) ++counts[line];
        counts.erase("");
        return counts;
    }
};

TEST_F(Capture, HoldsWhatTheSummaryCounts) {
    // 100,001 bytes are 24 whole packets, and 1697 bytes with 3 of padding.
    const Json summary = json(
        "run s.toml --firmware dcqcn --set job.0.size=100001 --set switch.ecn.kmin=5KB --set "
        "switch.ecn.kmax=200KB --pcap host:4 --out r");
    auto counts = census("r/host4-port0.pcap",
                         "-e infiniband.bth.opcode -e frame.len -e ip.dsfield -e infiniband.reth.dmalen -e "
                         "ip.checksum.status -e _ws.expert");
    const auto take = [&](const char* line) {
        return counts.contains(line) ? counts.extract(line).mapped() : 0;
    };
    const int marked_middles = take("7,4154,0x6b,,1,");
    const int marked_ends = take("8,1758,0x6b,,1,");
    EXPECT_GT(marked_middles, 0);
    EXPECT_EQ(marked_middles + marked_ends, summary["packets"]["ecn_marked"]);
    EXPECT_EQ(take("6,4170,0x6a,100001,1,"), 4);
    EXPECT_EQ(take("7,4154,0x6a,,1,") + marked_middles, 4 * 23);
    EXPECT_EQ(take("8,1758,0x6a,,1,") + marked_ends, 4);
    EXPECT_EQ(take("17,62,0x6a,,1,"), 4 * 7);
    EXPECT_EQ(take("129,74,0xc2,,1,"), summary["packets"]["cnp"]);
    EXPECT_THAT(counts, testing::IsEmpty());
}

TEST_F(Capture, KeepsOnlyTheChosenFlowsInBothDirections) {
    const auto run = here.shell(
        R"("$PCCLAB" run s.toml --firmware dcqcn --set job.0.size=100001 --pcap 'switch 5 port 4 (to host 4)' \
            --flow 1:4 --flow 4:1 --out r)");
    EXPECT_THAT(run.err,
                testing::AllOf(HasSubstr("'4:1' matched no packet"), testing::Not(HasSubstr("'1:4'"))));
    EXPECT_THAT(census("r/switch5-port4.pcap", "-e ip.src -e ip.dst"),
                testing::ElementsAre(testing::Pair("10.0.0.1,10.0.0.4", 25),
                                     testing::Pair("10.0.0.4,10.0.0.1", testing::Ge(7))));
    EXPECT_THAT(refusal("run s.toml --pcap host:4 --flow 0"), HasSubstr("SRC:DST"));
}

TEST_F(Capture, HasPausesAndNaksAndTheIcrcsThatScapyComputes) {
    const std::string run =
        "run s.toml --set job.0.size=400KB --set nic.mtu=1024 --set switch.pfc_threshold=20KB --set "
        "switch.ecn.kmin=0 --set switch.ecn.kmax=20KB"
        " --set fault.0.kind=link-loss --set fault.0.rate=0.005";
    EXPECT_EQ(json(run + " --pcap switch:5:0 --pcap-frames 700 --out r")["flows"], json(run)["flows"])
        << "a capture changes no result";
    auto counts = census("r/switch5-port0.pcap",
                         "-e infiniband.bth.opcode -e infiniband.aeth.syndrome -e macc.cbfc.enbv -e "
                         "macc.cbfc.pause_time.c3 -e _ws.malformed");
    for (const char* kind :
         {"6,,,,", "7,,,,", "17,31,,,", "17,96,,,", "100,,,,", "129,,,,", ",,0x0008,65535,", ",,0x0008,0,"}) {
        EXPECT_EQ(counts.erase(kind), 1) << kind;
    }
    counts.erase("8,,,,");
    EXPECT_THAT(counts, testing::IsEmpty());

    const auto scapy = here.shell(R"(/usr/bin/python3 -c "$1")", {R"(
from scapy.contrib.roce import BTH
from scapy.layers.l2 import Ether
from scapy.utils import RawPcapReader
def agrees(frame):
    packet = Ether(frame)
    del packet[BTH].icrc
    return bytes(packet)[-4:] == frame[-4:]
frames = [frame for frame, _ in RawPcapReader("r/switch5-port0.pcap") if frame[12:14] == b"\x08\x00"]
print(len(frames) > 400, all(map(agrees, frames)), agrees(frames[0][:80] + b"x" + frames[0][81:]))
)"});
    EXPECT_EQ(scapy.out, "True True False\n") << scapy.err;
}

TEST_F(Capture, KeepsToItsWindowAndRefusesWhatIsNoPort) {
    json("run s.toml --pcap 0 --pcap-from 20us --pcap-frames 5 --pcap-bytes 60 --out r");
    EXPECT_EQ(census("r/host0-port0.pcap", "-Y 'frame.time_epoch >= 0.00002' -e frame.cap_len"),
              (std::map<std::string, int>{{"60", 5}}));
    EXPECT_THAT(refusal("run s.toml --pcap out.pcap"), HasSubstr("such as host:8"));
    EXPECT_THAT(refusal("run s.toml --pcap host:5"), HasSubstr("no host 5"));
    EXPECT_THAT(refusal("run s.toml --pcap 5:5"), HasSubstr("0 to 4"));
    EXPECT_THAT(refusal("run s.toml --pcap 0 --pcap 5:0"), HasSubstr("captured already"));
    EXPECT_THAT(refusal("run s.toml --pcap 0 --pcap-frames 9000000"), HasSubstr("limit of 1GB"));
}

}  // namespace
}  // namespace pcclab::test
