// A run on several threads gives the same bytes as on one.
#include "support/program_fixture.hpp"

namespace pcclab::test {
namespace {

struct ThreadedCase {
    std::string file;
    std::vector<std::string> settings;
};

// Between them these cases reach all that crosses threads: the logs of collectives, probes' bodies and the
// firmware.
const std::map<std::string, ThreadedCase> threaded_cases{
    {"collectives", {"demo", {"duration=150us"}}},
    {"telemetry", {"suite/incast", {"duration=300us", "firmware.source=telemetry", "nic.probe=telemetry"}}},
    {"training", {"suite/training", {"duration=1ms"}}},
    {"hybrid",
     {"training/pipeline-under-alltoall",
      {"backend=hybrid", "job.0.activation=200KB", "job.1.size=256KB", "job.1.iterations=100"}}},
    {"restart",
     {"faults/firmware-restart",
      {"duration=300us", "measure_from=0s", "fault.0.at=100us", "fault.0.until=150us"}}},
};

class OnThreads : public testing::TestWithParam<std::string> {};

TEST_P(OnThreads, EveryWindowSharedGivesTheSameResult) {
    const auto& [file, settings] = threaded_cases.at(GetParam());
    const std::string toml = read_file(source_path("traces/" + file + ".toml"));
    const Simulation alone{toml, settings, {.threading = fabric::ThreadOptions{}}};
    const Simulation shared{
        toml, settings, {.threading = fabric::ThreadOptions{.threads = 4, .min_blocks_to_share = 0}}};
    EXPECT_GT(alone["packets.hops"], 1000);
    EXPECT_TRUE(alone.fingerprint() == shared.fingerprint());
}

INSTANTIATE_TEST_SUITE_P(Ready, OnThreads,
                         testing::Values("collectives", "telemetry", "training", "hybrid", "restart"),
                         name_of_test);

class ThreadsOption : public WithIncast {};

TEST_F(ThreadsOption, ChangesNoByteOfAResult) {
    for (const std::string threads : {"1", "3"})
        json("run scale/steady --set duration=100us --threads " + threads + " --out " + threads);
    for (const std::string file : {"flows.csv", "series.json", "scenario.toml"})
        EXPECT_TRUE(here.read("1/" + file) == here.read("3/" + file)) << file;
    const auto summary = [&](const std::string& folder) {
        Json stored = read_json(here.path(folder) / "summary.json");
        stored.erase("host");
        return stored;
    };
    EXPECT_EQ(summary("1"), summary("3"));
}

TEST_F(ThreadsOption, ReportsTheSameFirmwareFault) {
    here.write("bad.c", firmware_source("if (++events == 300) __builtin_trap();", "static int events;"));
    const auto fault = [&](const std::string& threads) {
        const Workspace::Output output = here.pcclab(
            {"run", "scale/steady", "--firmware", "bad.c", "--threads", threads, "--out", "out", "--json"});
        EXPECT_EQ(output.status, 3);
        return Json::parse(output.out)["message"];
    };
    const Json alone = fault("1");
    EXPECT_THAT(alone.dump(), testing::HasSubstr("bad.c"));
    EXPECT_EQ(fault("4"), alone);
}

}  // namespace
}  // namespace pcclab::test
