#include <gmock/gmock.h>

#include "document/toml_text.hpp"
#include "scenario/load.hpp"
#include "support/simulation.hpp"
#include "support/workspace.hpp"

namespace pcclab::test {
namespace {

using testing::HasSubstr;

/// Six lines.
const std::string plain = star(4, "kind = 'incast'\nsize = '1MB'");

std::string refusal(const std::string& toml, const std::vector<std::string>& settings = {}) {
    return complaint([&] { scenario_from(toml, settings); });
}

std::string stored(const Scenario& scenario, const std::string& table, const std::string& key) {
    const Value* parent = scenario.resolved.find(table);
    return to_inline_toml(*(table == "firmware" ? parent->find("params") : parent)->find(key));
}

TEST(Scenarios, ThatAreWrongNameTheLineTheKeyAndTheCure) {
    const std::vector<std::pair<std::string, std::string>> cases{
        {"[nic]\ncoers = 2", "test.toml:8: unknown key 'nic.coers'; did you mean 'cores'?"},
        {"[swich]", "test.toml:7: unknown key 'swich'; did you mean 'switch'?"},
        {"[nic]\ncores = 0", "test.toml:8: nic.cores is 0; write a whole number from 1 to 256"},
        {"[nic]\ncnp_interval = 4", "test.toml:8: nic.cnp_interval is 4; write a time such as"},
        {"[nic]\nclock = 1.8GHz", "test.toml:8: "},
        {"[switch]\nrouting = 'sprey'", "did you mean 'spray'?"},
        {"[switch]\necn = { kmin = '2MB' }", "leaves kmin (2MB) above kmax (1MB)"},
        {"[firmware]\nsource = 'bare'", "did you mean 'barre'?"},
        {"[firmware]\nparams = { beat = 0.9 }",
         "test.toml:8: barre has no parameter 'beat'; did you mean 'beta'?"},
        {"[firmware]\nparams = { beta = 2 }", "write a value from 0.5 to 1.0"},
        {"[firmware]\nparams = { alpha = '10us' }", "write a rate such as"},
        {"[firmware]\nparams = { alpha = '1.5Mbps' }", "write a whole number of Mbps"},
        {"ranks = [0, 9]", "test.toml:7: an entry of job.0.ranks is 9; write a whole number from 0 to 3"},
        {"[[job]]\nkind = 'allreduce'\nsize = '1000TB'\niterations = 3000", "job.1 would take over 100000s"},
        {"[[job]]\nkind = 'allreduce'\nsizes = [1, 1]", "job.1.sizes has 1B twice"},
        {"[[firmware.override]]\nhosts = [0]\nsource = 'dcqcn'\n[[fault]]\nkind = 'firmware-restart'\nhost = "
         "0\nparams = { beta = 1 }",
         "dcqcn has no parameter 'beta'"},
        {"ranks = [1, 1]", "names host 1 twice"},
        {"[[job]]\nkind = 'incast'", "its flows would never end"},
        {"[[job]]\nkind = 'allreduce'\nsise = 5",
         "test.toml:9: unknown key 'job.1.sise'; did you mean 'size'?"},
        {"[[job]]\nkind = 'poisson'\nsize = 1\nload = 1\nuntil = '1s'", "comes to over 4,000,000 flows"},
        {"[[fault]]\nkind = 'switch-down'\nswitch = 0", "the hosts are 0 to 3 and the switches 4 to 4"},
        {"[[fault]]\nkind = 'link-down'\nlink = [0, 1]", "which have no link"},
        {"[expect]\n'pfc.pause' = { max = 0 }",
         "test.toml:8: 'pfc.pause' is not a figure of the summary; did you mean 'pfc.pauses'?"},
        {"[expect]\n'pfc.pauses' = 0", "has no limits"},
    };
    for (const auto& [addition, expected] : cases) {
        EXPECT_THAT(refusal(plain + addition), HasSubstr(expected));
    }
    EXPECT_THAT(refusal(""), HasSubstr("topology is missing"));
    EXPECT_THAT(refusal("format = 2\n" + plain), HasSubstr("use a newer pcclab"));
    EXPECT_THAT(refusal(plain, {"topology.link_delay=0"}), HasSubstr("--set topology.link_delay=0: "));
    EXPECT_THAT(refusal(plain, {"job.3.size=1"}), HasSubstr("job is a list of 1, with no entry '3'"));
    EXPECT_THAT(refusal(plain, {"topology.kind=fat-tree", "topology.hosts=17", "topology.radix=4"}),
                HasSubstr("write 6 or more"));
    EXPECT_THAT(refusal(plain, {"topology.kind=graph", "topology.edges=[[0,3],[1,2]]"}),
                HasSubstr("host 1 to host 3, which is unreachable"));
}

TEST(Settings, GoFromDefaultsToPresetToScenarioToTheCommandLine) {
    const std::string tuned = plain +
                              "[firmware]\nsource = 'dcqcn-paper'\nparams = { rpg_threshold = 7, rpg_gd = 10 "
                              "}\n[switch]\necn = { pmax = 0.5 }\n";
    const Scenario scenario = scenario_from(tuned, {"firmware.params.rpg_gd=11"});
    EXPECT_EQ(stored(scenario, "nic", "cores"), "4");
    EXPECT_EQ(stored(scenario, "nic", "cnp_interval"), "\"50us\"");
    EXPECT_EQ(stored(scenario, "firmware", "rpg_time_reset"), "\"55us\"");
    EXPECT_EQ(stored(scenario, "firmware", "rpg_threshold"), "7");
    EXPECT_EQ(stored(scenario, "firmware", "rpg_gd"), "11");
    EXPECT_EQ(scenario.fabric.switches.ports.ecn.kmin, 5_KB);
    EXPECT_EQ(scenario.fabric.switches.ports.ecn.pmax, 0.5);
}

TEST(Parameters, TakeTheUnitsOfTheirTags) {
    const Scenario scenario = scenario_from(plain +
                                            "[firmware.params]\nbeta = 0.99\nalpha = '1Gbps'\ninitial_rtt = "
                                            "'55us'\ndual_lock = false\nprobe_bytes = '4KiB'\nmin_rate = 7");
    const std::map<std::string, std::string> expected{
        {"beta", "0.99"},       {"alpha", "\"1000Mbps\""},    {"initial_rtt", "\"55000ns\""},
        {"dual_lock", "false"}, {"probe_bytes", "\"4096B\""}, {"min_rate", "\"7Mbps\""}};
    for (const auto& [name, text] : expected) EXPECT_EQ(stored(scenario, "firmware", name), text);
}

TEST(Parameters, OfAFirmwareThatIsReplacedAreLeftOutWithANote) {
    const Workspace workspace;
    const std::string file = workspace.write("s.toml", plain + "[firmware]\nparams = { beta = 0.9 }");
    EXPECT_THAT(load_scenario({.file = file, .firmware = "dcqcn"}).notes,
                testing::Contains(HasSubstr("lacks: beta")));
    EXPECT_THAT(
        complaint([&] {
            load_scenario({.file = file, .firmware = "dcqcn", .settings = {"firmware.params.beta=0.9"}});
        }),
        HasSubstr("no parameter 'beta'"));
}

TEST(Presets, ThatAFileHidesAreMentioned) {
    const Workspace workspace;
    const std::string file = workspace.write("s.toml", plain + "[nic]\ncnp_interval = '4us'");
    EXPECT_THAT(load_scenario({.file = file, .firmware = "barre"}).notes,
                testing::Contains(HasSubstr("s.toml:8: nic.cnp_interval stays as it is here")));
    EXPECT_THAT(load_scenario({.file = file, .firmware = "dcqcn"}).notes, testing::IsEmpty());
}

TEST(SourceTrees, AreFoundWithTheHeadersAboveThem) {
    const Workspace workspace;
    workspace.write("apps/common/utils.h", "#error the host's\n");
    workspace.write("apps/common/device/utils.h", "#define HALF 2\n");
    workspace.write("apps/pcc/device/rp/mine/algo/rule.h", "#include \"utils.h\"\nunsigned rule(void);\n");
    workspace.write("apps/pcc/device/rp/mine/algo/rule.c",
                    "#include \"rule.h\"\nunsigned rule(void) { return TOP / HALF; }\n");
    workspace.write("apps/pcc/device/rp/mine/host/tool.c", "#include <stdio.h>\n");
    workspace.write("apps/pcc/device/rp/mine/main.c",
                    firmware_source("results->rate = rule();", "#include \"rule.h\""));
    const FirmwareRequest source{.text = workspace.path("apps/pcc/device/rp/mine"), .defines = {"TOP=8"}};
    const FirmwareFile file = obtain_firmware(source);
    EXPECT_EQ(file.name, "mine");
    EXPECT_EQ(obtain_firmware(source).sha256, file.sha256);

    EXPECT_THAT(complaint([&] { obtain_firmware({source.text}); }),
                testing::AllOf(HasSubstr("rule.c:2:"), HasSubstr("undeclared")));
    EXPECT_THAT(complaint([&] { obtain_firmware({workspace.path("apps/common")}); }),
                HasSubstr("no .c file here defines doca_pcc_dev_user_algo"));
}

TEST(SourceTrees, OfTheBuiltInFirmwareCompileLikeAnyOther) {
    for (const std::string name : {"barre", "dcqcn", "line-rate"}) {
        EXPECT_EQ(obtain_firmware({source_path("firmware/" + name)}).image->code_size,
                  obtain_firmware({name}).image->code_size)
            << name;
    }
}

TEST(TheManual, OpensWithAScenarioThatMeetsItsOwnExpectations) {
    const std::string page = read_text(source_path("docs/running/scenarios.md"));
    const std::size_t start = page.find('\n', page.find("```toml"));
    const Simulation run{page.substr(start, page.find("```", start) - start)};
    EXPECT_EQ(run["expect.0.passed"], 1);
    EXPECT_EQ(run["expect.1.passed"], 1);
}

TEST(ManyJobs, AreRefusedIfTogetherTheyHaveTooManyFlows) {
    const std::string job = "\n[[job]]\nkind = 'incast'\nsize = 1\nflows = 2700000";
    EXPECT_THAT(
        complaint([&] { scenario_from("topology = { kind = 'star', hosts = 2 }" + job + job + job); }),
        testing::HasSubstr("brings the flows of all jobs to over 8,000,000"));
}

TEST(ReadyScenarios, AllLoadWithNoWarning) {
    int count = 0;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator{source_path("traces")}) {
        if (entry.path().extension() != ".toml") continue;
        EXPECT_THAT(load_scenario({.file = entry.path()}).warnings, testing::IsEmpty()) << entry.path();
        ++count;
    }
    EXPECT_GT(count, 10);
}

}  // namespace
}  // namespace pcclab::test
