// Whole runs on the SystemVerilog core.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "backend/packet/rtl_cores.hpp"
#include "results/json.hpp"
#include "support/simulation.hpp"
#include "support/text.hpp"
#include "support/workspace.hpp"

namespace pcclab {
namespace {

using test::Simulation;
using testing::HasSubstr;

/// This incast is congested and lossy, so that every type of event occurs.
const std::string lossy_incast = "duration = '150us'\n" +
                                 test::star(5, "kind = 'incast'\nsenders = 4\nflows = 8") +
                                 "[[fault]]\nkind = 'link-loss'\nrate = 0.002\n";
const std::string short_incast =
    "duration = '30us'\n" + test::star(3, "kind = 'incast'\nsenders = 2\nflows = 8");

Json rtl_work(const Simulation& run) {
    return Json::parse(run.record.files.at(std::string{rtl_work_file}));
}

/// Returns the fingerprint that all of the cores gave.
std::string expect_the_same_on_every_core(const std::string& toml, const std::string& setting) {
    const Simulation fast{toml, {setting}};
    EXPECT_GT(fast["firmware.events"], 20);
    for (const std::string core : {"rtl", "lockstep"}) {
        const Simulation run{toml, {setting, "core=" + core}};
        EXPECT_EQ(run.fingerprint(), fast.fingerprint()) << core;
        EXPECT_EQ(rtl_work(run)["cycles"], fast["firmware.cycles"]) << core;
    }
    return fast.fingerprint();
}

class ShippedFirmware : public testing::TestWithParam<std::string> {};

TEST_P(ShippedFirmware, GivesTheSameResultOnEveryCore) {
    expect_the_same_on_every_core(lossy_incast, "firmware.source=" + GetParam());
}

INSTANTIATE_TEST_SUITE_P(Rtl, ShippedFirmware, testing::ValuesIn(builtin_firmware_names()),
                         [](auto firmware) {
                             std::erase(firmware.param, '-');
                             return firmware.param;
                         });

TEST(RtlRun, StaysOnTheCoreWhenOtherFirmwareTakesOver) {
    expect_the_same_on_every_core(
        short_incast +
            "[[fault]]\nkind = 'firmware-restart'\nat = '10us'\nuntil = '15us'\nsource = 'dcqcn'\n",
        "firmware.source=barre");
}

TEST(RtlRun, GivesTheSameLogAndWarnings) {
    const test::Workspace workspace;
    const fs::path source =
        workspace.write("noisy.c", test::firmware_source(R"(
        shared += 7 / ((volatile uint32_t*)context)[0] + doca_pcc_dev_get_rtt_req_send_timestamp(event);
        doca_pcc_dev_printf("%lu %lu %u\n", __dpa_thread_cycles(), __dpa_thread_inst_ret(), shared);)",
                                                         "#include <dpaintrin.h>\nstatic uint32_t shared;"));
    EXPECT_THAT(expect_the_same_on_every_core(short_incast, "firmware.source=" + source.string()),
                testing::AllOf(HasSubstr("firmware-zero-divisor"), HasSubstr("firmware-wrong-getter"),
                               HasSubstr("firmware-race")));
}

TEST(RtlRun, TakesOnlyTheChosenHosts) {
    const Simulation all{lossy_incast, {"core=rtl"}};
    const Simulation some{lossy_incast, {"core=rtl", "core_hosts=[1,2]"}};
    const Simulation others{lossy_incast, {"core=rtl", "core_hosts=[0,3,4]"}};
    EXPECT_EQ(some.fingerprint(), all.fingerprint());
    EXPECT_EQ(rtl_work(some)["nics"], 2);
    EXPECT_GT(rtl_work(some)["cycles"], 0);
    EXPECT_EQ(rtl_work(some).value("cycles", 0.0) + rtl_work(others).value("cycles", 0.0),
              all["firmware.cycles"]);
}

TEST(RtlRun, EndsWithTheSameFaultAndMessage) {
    const test::Workspace workspace;
    workspace.write("incast.toml", short_incast);
    for (const auto& [handler, problem] : std::map<std::string, std::string>{
             {R"(__asm__ volatile(".word 0");)", "illegal instruction"},
             {R"c(__asm__ volatile("amoadd.w zero, zero, (%0)" : : "r"((char*)context + 2));)c",
              "misaligned atomic"},
             {"results->rate = *(volatile int*)0x7000000;", "read at address 0x7000000"},
             {"((volatile uint32_t*)context)[12] = 1;", "byte 48"},
             {"volatile char big[9000]; big[0] = 1; results->rate = big[0];", "stack overflow"},
             {"((void (*)(void))context)();", "holds no code"},
             {"for (;;) {}", "budget"}}) {
        workspace.write("bad.c", test::firmware_source(handler));
        ASSERT_EQ(workspace.pcclab({"firmware", "build", "bad.c", "-o", "bad.elf"}).status, 0);
        const auto message_on = [&](const char* core) {
            const auto run =
                workspace.pcclab({"run", "incast.toml", "--firmware", "bad.elf", "--core", core, "--json"});
            EXPECT_EQ(run.status, 3) << run.err;
            return Json::parse(run.out).value("message", "");
        };
        const std::string message = message_on("fast");
        EXPECT_THAT(message, testing::AllOf(HasSubstr(problem), HasSubstr("bad.c:")));
        EXPECT_EQ(message_on("rtl"), message);
        EXPECT_EQ(message_on("lockstep"), message);
    }
}

TEST(RtlRun, IsRepeatedByItsStoredScenarioAndByCompare) {
    const test::Workspace workspace;
    workspace.write("incast.toml", short_incast);
    const auto first = workspace.pcclab(
        {"run", "incast.toml", "--core", "lockstep", "--core-hosts", "0,1-2", "--out", "first"});
    EXPECT_THAT(first.err,
                testing::ContainsRegex("lockstep: the engines agreed on [0-9,]+ instructions .* on 3 NICs"));
    EXPECT_EQ(workspace.pcclab({"run", "first/scenario.toml", "--out", "second"}).status, 0);
    EXPECT_EQ(workspace.read("second/rtl.json"), workspace.read("first/rtl.json"));

    workspace.pcclab({"compare", "incast.toml", "--firmware", "barre", "--firmware", "dcqcn", "--core", "rtl",
                      "--out", "both"});
    EXPECT_EQ(read_json(workspace.path("both/dcqcn/rtl.json"))["cycles"],
              read_json(workspace.path("both/dcqcn/summary.json"))["firmware"]["cycles"]);
}

TEST(Sizing, ShowsEventsAndThroughputLostToSlowCores) {
    const std::string toml = read_text(test::source_path("traces/sizing.toml"));
    for (const std::string firmware : {"firmware.source=barre", "firmware.source=dcqcn"}) {
        const Simulation ample{toml, {firmware, "nic.cores=8"}};
        const Simulation scarce{toml, {firmware, "nic.cores=1", "nic.clock=450MHz"}};
        EXPECT_GT(ample["flows.goodput_gbps"], 0.9 * 800) << firmware;
        EXPECT_LT(scarce["flows.goodput_gbps"], 0.6 * 800) << firmware;
        EXPECT_LT(ample["firmware.events_merged"], 0.1 * ample["firmware.events"]) << firmware;
        EXPECT_GT(scarce["firmware.events_merged"], scarce["firmware.events"]) << firmware;
    }
}

/// Returns, for each core, the picoseconds at which one of its one-bit ports rises, as GTKWave's reader sees
/// them.
std::map<std::string, std::vector<std::int64_t>> rises(const std::string& vcd, const std::string& port) {
    std::map<std::string, std::string> core_of_code;
    std::map<std::string, std::vector<std::int64_t>> times;
    std::vector<std::string> scopes;
    std::int64_t now = 0;
    for (const std::string& line : split(vcd, '\n')) {
        if (line.starts_with('#')) now = std::stoll(line.substr(1));
        if (line.starts_with('1') && core_of_code.contains(line.substr(1)))
            times[core_of_code[line.substr(1)]].push_back(now);
        if (!line.starts_with('$')) continue;
        const std::vector<std::string> words = split(line, ' ');
        if (words[0] == "$scope") scopes.push_back(words[2]);
        if (words[0] == "$upscope") scopes.pop_back();
        if (words[0] == "$var" && scopes.size() == 1 && words[4] == port) core_of_code[words[3]] = scopes[0];
    }
    return times;
}

TEST(Waves, ShowEachCoresHandlersOnTheRunsClock) {
    const test::Workspace workspace;
    workspace.write("incast.toml", short_incast);
    const auto run = workspace.pcclab({"run", "incast.toml", "--firmware", "line-rate", "--set",
                                       "nic.clock=1GHz", "--waves", "nic.fst", "--waves-host", "1",
                                       "--waves-from", "5us", "--waves-for", "10us", "--out", "result"});
    ASSERT_EQ(run.status, 0) << run.err;
    const Json work = read_json(workspace.path("result/rtl.json"));
    EXPECT_EQ(work["nics"], 1);
    const std::string vcd = workspace.shell("fst2vcd nic.fst").out;
    EXPECT_THAT(vcd, testing::AllOf(HasSubstr("\t1ps"), HasSubstr("u_divider")));

    const auto starts = rises(vcd, "start_i");
    const auto ends = rises(vcd, "done_o");
    EXPECT_GT(starts.size(), 1);
    // Every handler of this firmware is as long as the others. It starts at the first rising edge.
    const std::int64_t cycles = work.value("cycles", 0) / work.value("handlers", 1);
    std::size_t handlers = 0;
    for (const auto& [core, times] : starts) {
        ASSERT_EQ(ends.at(core).size(), times.size()) << core;
        for (std::size_t i = 0; i < times.size(); ++i, ++handlers) {
            EXPECT_TRUE(times[i] >= 5'000'000 && times[i] < 15'000'000) << times[i];
            EXPECT_EQ(ends.at(core)[i] - times[i], 500 + 1000 * cycles);
        }
    }
    EXPECT_EQ(work["waves"]["handlers"], handlers);
}

TEST(Waves, AndCoresThatCannotBeHadAreRefusedWithTheCure) {
    const test::Workspace workspace;
    workspace.write("incast.toml", short_incast);
    for (const auto& [options, cure] :
         std::map<std::string, std::string>{{"--core spike", "lockstep"},
                                            {"--set core=rlt", "rtl"},
                                            {"--core rtl --core-hosts 3", "from 0 to 2"},
                                            {"--core rtl --core-hosts all", "such as 0,4-7"},
                                            {"--waves incast.toml", "end it in .fst"},
                                            {"--waves incast.toml/a.fst", "a place that you can write to"},
                                            {"--waves a.fst --waves-host 3", "from 0 to 2"},
                                            {"--waves a.fst --waves-for 1s", "up to 10ms"},
                                            {"--waves a.fst --waves-from soon", "not a time"},
                                            {"--waves-for 1us", "add --waves"}}) {
        const auto run = workspace.shell("\"$PCCLAB\" run incast.toml " + options);
        EXPECT_EQ(run.status, 2) << options;
        EXPECT_THAT(run.err, HasSubstr(cure)) << options;
    }
    EXPECT_THAT(workspace.pcclab({"run", "incast.toml", "--waves", "a.fst", "--waves-host", "2"}).err,
                HasSubstr("holds 0 handlers of host 2"));
}

}  // namespace
}  // namespace pcclab
