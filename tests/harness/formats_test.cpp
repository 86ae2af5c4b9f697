#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "formats/fabrics/flow_files.hpp"
#include "formats/fabrics/topology_file.hpp"
#include "formats/format_table.hpp"
#include "formats/simai/busbw.hpp"
#include "formats/simai/simai_workload.hpp"
#include "scenario/load.hpp"
#include "support/named.hpp"
#include "support/simulation.hpp"
#include "support/workspace.hpp"

namespace pcclab::test {
namespace {

using testing::HasSubstr;

const std::string hpcc_topology =
    "4 1 3\n0\n0 1 100Gbps 0.001ms 0\n0 2 100Gbps 1000ns 0\n0 3 25Gbps 1us 0.5\n";
const std::string workload =
    "HYBRID_TRANSFORMER_FWD_IN_BCKWD model_parallel_NPU_group: 2 ep: 2 pp: 1 all_gpus: 8 pp_comm: "
    "8388608.0\n2\n"
    "a -1 1000 ALLGATHER 4096 2000 ALLTOALL_EP 8192 3000 REDUCESCATTER 65536 100\n"
    "b -1 1000 NONE 7 2000 NONE 0 3000 ALLGATHER_DP_EP 32768 100\n";

std::string replaced(std::string text, const std::string& from, const std::string& to) {
    for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
        text.replace(at, from.size(), to);
    }
    return text;
}

std::vector<std::string> as_people_save(const std::string& text) {
    std::string utf16 = "\xff\xfe";
    for (const char c : text) utf16 += {c, '\0'};
    return {text,
            replaced(text, "\n", "\r\n"),
            replaced(text, "\n", "\r"),
            "\xef\xbb\xbf" + text,
            replaced(text, " ", " \t"),
            replaced(text, " ", "\xc2\xa0"),
            replaced(text, "\n", " \n\n"),
            "# a note\n" + text,
            text.substr(0, text.size() - 1),
            utf16};
}

TEST(TheTableOfFormats, FindsEachRowByItsOwnName) {
    for (const FileFormat& format : file_formats()) {
        EXPECT_EQ(row_named(file_formats(), format.name), &format) << format.name;
        EXPECT_TRUE(format.match_start != nullptr || format.match_line != nullptr) << format.name;
    }
    EXPECT_EQ(row_named(file_formats(), unknown_format.name), nullptr);
}

TEST(TheTableOfFormats, TellsApartFilesThatStartAlike) {
    const Workspace workspace;
    const std::string log = "a:1:2 [0] NCCL INFO Channel 00\n";
    const std::string heading = "# size count type redop root time algbw busbw\n";
    const std::vector<std::pair<std::string, std::string>> texts_and_names{
        {"2\n1 2 3 100 9 2\n2 1 3 100 9 2\n", "hpcc-flows"},
        {"5\n1 2 3 4 5\n", "hpcc-trace-list"},
        {"# sizes\n0 0\n10 100\n", "flow-size-cdf"},
        {"# rank and step\n0 0\n" + log, "nccl-log"},
        {log + "topology is a ring\n", "nccl-log"},
        {"topology.kind = 'star'\n" + log, "scenario"},
        {log + heading + log, "nccl-tests"},
        {heading + "a:1:2 [0] NCCL INFO AllReduce: opCount 0\n", "nccl-log"},
        {R"({"distributedInfo": {"pg_config": []}})", "kineto"},
        {R"({"pg_config": {}})", "flight-recorder"},
        {R"({"other": 1})", "unknown"},
        {std::string{"a\0b", 3}, "unknown"}};
    for (const auto& [text, name] : texts_and_names)
        EXPECT_EQ(detect_format(workspace.write("f", text)).name, name) << text;
}

TEST(BusbwFiles, ReadTheSameFlatOrAsYaml) {
    const Workspace workspace;
    const std::string flat = "test\nTP:\nallreduce,: 300\nDP:\nallreduce,: null\nallgather,: 47.5\n";
    std::vector<std::string> texts = as_people_save(flat);
    texts.emplace_back("---\nTP:\n  allreduce: '300' # GB/s\nDP:\n\tallreduce: ~\n\t\"allgather\": 47.5\n");
    texts.emplace_back("TP: {allreduce: 300}\nDP: {allreduce: null, allgather: 47.5}\n");
    for (const std::string& text : texts) {
        const fs::path path = workspace.write("b", text);
        EXPECT_EQ(detect_format(path).name, "simai-busbw") << text;
        const auto rates = read_busbw(path).rates;
        EXPECT_EQ(rates.size(), 2) << text;
        EXPECT_EQ(rates.at({Parallelism::tp, Operation::allreduce}), 2400_Gbps);
        EXPECT_EQ(rates.at({Parallelism::dp, Operation::allgather}), 380_Gbps);
    }
    const auto after = [&](const std::string& to) {
        return complaint([&] { read_busbw(workspace.write("b", replaced(flat, ": 300", to))); });
    };
    EXPECT_THAT(after(": fast"), HasSubstr("b:3: the bandwidth in GB/s is 'fast'"));
    EXPECT_THAT(after(": [300"), HasSubstr("b:3: this is not YAML"));
    EXPECT_EQ(after(":300"), "no error");
}

TEST(EndToEndFiles, ReadTheSameFromASpreadsheet) {
    const Workspace workspace;
    const std::string text = "File name, Total time\ntest, 576 (34%)\nl,test,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1\n";
    std::string all_quoted = '"' + replaced(replaced(text, ",", "\",\""), "\n", "\"\n\"");
    all_quoted.pop_back();
    for (const std::string& saved : {text, replaced(text, ",", ";"), replaced(text, ",", "\t"),
                                     replaced(text, "\n", ",\n"), all_quoted}) {
        const fs::path path = workspace.write("e", saved);
        ASSERT_EQ(detect_format(path).name, "simai-endtoend") << saved;
        EXPECT_EQ(detect_format(path).describe(path).dump(),
                  R"({"layers":1,"times_us":{"Total time":576.0}})")
            << saved;
    }
}

TEST(TopologyFiles, NumberHostsFirstHoweverTheyAreSaved) {
    const Workspace workspace;
    for (const std::string& text : as_people_save(hpcc_topology)) {
        const fs::path path = workspace.write("t", text);
        EXPECT_EQ(detect_format(path).name, "hpcc-topology");
        const fabric::Topology topology = read_topology_file(path).topology;
        EXPECT_THAT(topology.file_ids, testing::ElementsAre(1, 2, 3, 0));
        const fabric::Link& last = topology.links.at(2);
        EXPECT_EQ(std::tuple(last.a, last.b, last.rate, last.delay, last.loss),
                  std::tuple(3, 2, 25_Gbps, 1us, 0.5));
    }
}

TEST(TopologyFiles, OfSimAiGiveServersAndNvLink) {
    const Workspace workspace;
    const std::string text =
        "7 2 2 1 8 H100\n4 5 6\n0 4 2880Gbps 0.000025ms 0\n1 4 2880Gbps 0.000025ms 0\n2 5 2880Gbps "
        "0.000025ms 0\n3 5 2880Gbps 0.000025ms 0\n"
        "0 6 400Gbps 0.0005ms 0\n1 6 400Gbps 0.0005ms 0\n2 6 400Gbps 0.0005ms 0\n3 6 400Gbps 0.0005ms 0\n";
    const fabric::Topology topology = read_topology_file(workspace.write("t", text)).topology;
    EXPECT_EQ(std::tuple(topology.hosts, topology.servers(), topology.switches, topology.links.size()),
              std::tuple(4, 2, 1, 4));
    EXPECT_EQ(std::tuple(topology.nvlink.rate, topology.nvlink.delay), std::tuple(2880_Gbps, 50ns));
}

TEST(TopologyFiles, ThatAreWrongNameTheLine) {
    const Workspace workspace;
    const auto after = [&](const std::string& from, const std::string& to) {
        return complaint(
            [&] { read_topology_file(workspace.write("t", replaced(hpcc_topology, from, to))); });
    };
    EXPECT_THAT(after("4 1 3", "4 1 4"), HasSubstr("t:5: the file ends after 3 of the 4 links"));
    EXPECT_THAT(after("0 2 100", "0 9 100"),
                HasSubstr("t:4: the second node is '9'; write a whole number from 0 to 3"));
    EXPECT_THAT(after("0 2 100", "2 2 100"), HasSubstr("t:4: the link joins node 2 to itself"));
    EXPECT_THAT(after("1000ns", "0ns"), HasSubstr("t:4: the delay is '0ns'"));
    EXPECT_THAT(after("25Gbps", "25"), HasSubstr("t:5: the rate is '25'; write a rate such as"));
    EXPECT_THAT(after("4 1 3", "99999999999 1 3"), HasSubstr("t:1: the node count"));
}

TEST(FlowFiles, CountFromTheSecondBeforeTheFirstFlow) {
    const Workspace workspace;
    for (const std::string& text : as_people_save(
             "2\n1 2 3 200 5000 2.000000125\n2 1 4 100 1e6 2.5\n1 3 3 100 9 2\nFirst line: # of flows\n")) {
        const FlowFile file = read_flow_file(workspace.write("f", text));
        EXPECT_EQ(std::tuple(file.origin, file.flows.size(), file.surplus_rows), std::tuple(2s, 2, 1));
        EXPECT_EQ(
            std::tuple(file.flows[0].start, file.flows[0].port, file.flows[1].size, file.flows[1].priority),
            std::tuple(125ns, 200, 1_MB, 4));
    }
    EXPECT_EQ(read_flow_file(workspace.write("f", "1\n1 2 3 5000 2\n")).flows[0].size, 5000_B);
    EXPECT_THAT(complaint([&] { read_flow_file(workspace.write("f", "2\n1 2 3 100 5000 2\n1 2 3 100 50")); }),
                HasSubstr("f:3: this line has 5 fields"));
}

TEST(SizeDistributions, AreLinearBetweenTheirPoints) {
    const Workspace workspace;
    const SizeDistribution sizes = read_size_distribution(workspace.write("c", "0 0\n1000 50\n11000 100\n"));
    EXPECT_DOUBLE_EQ(sizes.mean(), 0.5 * 500 + 0.5 * 6000);
    EXPECT_EQ(sizes.at(0.75), 6000_B);
    EXPECT_THAT(complaint([&] { read_size_distribution(workspace.write("c", "0 0\n1000 50\n")); }),
                HasSubstr("does not reach 100"));
}

TEST(Workloads, TakeTheirGroupsFromColumnAndSuffix) {
    const Workspace workspace;
    for (const std::string& text : as_people_save(workload)) {
        const TrainingWorkload read = read_simai_workload(workspace.write("w", text));
        EXPECT_EQ(std::tuple(read.plan.gpus, read.plan.tp, read.plan.ep, read.plan.dp()),
                  std::tuple(8, 2, 2, 4));
        const auto& first = read.lines[0].columns;
        const auto& second = read.lines[1].columns;
        EXPECT_THAT(
            (std::vector{first[0].group, first[1].group, first[2].group, second[2].group}),
            testing::ElementsAre(Parallelism::tp, Parallelism::ep, Parallelism::dp, Parallelism::dp_ep));
        EXPECT_EQ(second[0].operation, std::nullopt);
    }
}

TEST(Workloads, ThatCannotRunSayWhyAndWhere) {
    const Workspace workspace;
    const auto after = [&](const std::string& from, const std::string& to) {
        return complaint(
            [&] { load_scenario({.workload = workspace.write("w", replaced(workload, from, to))}); });
    };
    EXPECT_EQ(after("\n2\n", "\n2\n"), "no error");
    EXPECT_THAT(after("\n2\n", "\n839\n"), HasSubstr("w:4: the file ends after 2 of the 839 layer lines"));
    EXPECT_THAT(after("ALLTOALL_EP", "ALLTOAL"), HasSubstr("w:3: 'ALLTOAL' is not a collective"));
    EXPECT_THAT(after("ep: 2", "ep: 3"), HasSubstr("w:1: TP 2 x PP 1 x EP 3 does not divide 8 GPUs"));
    EXPECT_THAT(after("pp: 1", "pp: 3"), HasSubstr("w:1: TP 2 x PP 3 x EP 2 does not divide 8 GPUs"));
    EXPECT_THAT(after("all_gpus: 8", ""), HasSubstr("give --gpus N"));
}

TEST(HpccConfigurations, SelectNs3sBehaviourThroughOrdinarySettings) {
    const Scenario scenario = load_scenario({.file = source_path("traces/ns3/victim/config_window.txt")});
    const fabric::NicSettings& nic = scenario.fabric.nic;
    EXPECT_EQ(std::tuple(nic.mtu, nic.header, nic.ack_every, nic.cluster.ideal, nic.window_follows_rate),
              std::tuple(1000_B, 48_B, 1, true, true));
    // 6 us of delay, and payloads of 80, 20 and 80 ns, at 100 Gb/s.
    EXPECT_EQ(nic.window, 77'250_B);
    EXPECT_EQ(scenario.fabric.switches.buffer, 2_MiB);
    EXPECT_EQ(scenario.fabric.switches.ports.ecn.kmin, 400_KB);
    EXPECT_EQ(scenario.fabric.switches.rules.at(0).settings.ecn.kmax, 6400_KB);
    EXPECT_THAT(scenario.notes, testing::Contains(HasSubstr("not used: TRACE_FILE")));
}

TEST(HpccConfigurations, AreFoundFromTheFolderAboveAndNeedFirmwareForOtherModes) {
    const Workspace workspace;
    workspace.write("mix/topology.txt", hpcc_topology);
    workspace.write("mix/flow.txt", "1\n1 2 3 100 1000 2\n");
    const std::string files = "TOPOLOGY_FILE mix/topology.txt\nFLOW_FILE mix/flow.txt\n";
    const std::string config = workspace.write("mix/config.txt", files + "CC_MODE 10\nLINK_DOWN 50 0 3\n");
    EXPECT_THAT(complaint([&] { load_scenario({.file = config}); }),
                testing::AllOf(HasSubstr("config.txt:3: CC_MODE 10"), HasSubstr("--firmware")));
    const Scenario scenario = load_scenario({.file = config, .firmware = "barre"});
    EXPECT_EQ(scenario.jobs[0]->flows()[0].to, 1);
    EXPECT_EQ(scenario.faults.at(0).at, 50us);
    EXPECT_FALSE(load_scenario({.file = config, .firmware = "dcqcn"}).firmware[0]->settings().empty());

    const auto with = [&](const std::string& line) {
        return complaint([&] { load_scenario({.file = workspace.write("mix/config.txt", files + line)}); });
    };
    EXPECT_THAT(with("KMIN_MAP 1 100000000000 400"),
                HasSubstr("config.txt:3: KMIN_MAP has no entry for links of 25 Gbps"));
    EXPECT_THAT(with("RATE_AI fast"), HasSubstr("config.txt:3:"));
    EXPECT_THAT(with("FCT_OUTPUT_FILE summary.json"), HasSubstr("a file name of its own"));
}

}  // namespace
}  // namespace pcclab::test
