// A run that is stopped and resumed ends as one that never was.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "backend/backend.hpp"
#include "scenario/jobs/job_kinds.hpp"
#include "state/state.hpp"
#include "support/random_scenario.hpp"
#include "support/simulation.hpp"
#include "support/sinking_rates.hpp"
#include "system/compression.hpp"

namespace pcclab::test {
namespace {

fabric::ThreadOptions any_threads() {
    return {.threads = static_cast<std::uint32_t>(between(1, 3)), .min_blocks_to_share = 0};
}

RunOptions starting_from(std::optional<Checkpoint> checkpoint) {
    RunOptions options;
    options.checkpoints.start = [checkpoint = std::move(checkpoint)] { return checkpoint; };
    return options;
}

/// Returns the checkpoint of a run that is interrupted at this time, if it lasts that long.
std::optional<Checkpoint> interrupted_at(Time time, const std::string& toml, RunOptions options = {}) {
    std::optional<Checkpoint> kept;
    options.progress = [=](Time now, double /*done*/) { return now < time; };
    options.checkpoints.keep = [&](Checkpoint& checkpoint) { kept = checkpoint; };
    const Simulation stopped{toml, {}, options};
    return kept;
}

// The cases take the kinds of job in turn.
RC_GTEST_PROP(AResumedRun, EndsAsOneThatWasNeverStopped, ()) {
    static std::size_t turn = 0;
    const Workspace here;
    const std::string toml = "backend = '" + one_of({"packet", "hybrid"}) + "'\n" +
                             any_scenario_with(job_kinds[turn++ % job_kinds.size()].name, here);
    RC_LOG(toml);
    const Simulation whole{toml};
    const Time origin = whole.scenario.origin();
    // A stall may come seconds after the last packet.
    const Time length = std::min<Time>(whole.record.ending.time - origin, between(0, 3) == 0 ? never : 2ms);
    const auto any_time = [&] { return origin + length / 1000 * between(1, 999); };

    RunOptions first{.threading = any_threads()};
    std::optional<Checkpoint> start = interrupted_at(any_time(), toml, first);
    std::vector<Checkpoint> later;
    RunOptions second = starting_from(start);
    second.threading = any_threads();
    second.checkpoints.every = std::max(whole.record.ending.time / between(2, 9), Time{1});
    second.checkpoints.keep = [&](Checkpoint& checkpoint) { later.push_back(checkpoint); };
    const bool is_same_after_interrupt = Simulation(toml, {}, second).fingerprint() == whole.fingerprint();
    RC_ASSERT(is_same_after_interrupt);
    if (later.empty()) return;
    const Checkpoint& periodic = later[between(0, static_cast<int>(later.size()) - 1)];
    const bool is_same_again =
        Simulation(toml, {}, starting_from(periodic)).fingerprint() == whole.fingerprint();
    RC_ASSERT(is_same_again);
}

class AHybridRun : public testing::TestWithParam<std::string> {};

const std::map<std::string, std::string> skipping_jobs{
    {"drawn",
     "[[job]]\nkind = 'alltoall'\nsize = '1MB'\niterations = 80\n[[job]]\nkind = 'allreduce'\nsize = "
     "'300MB'\n"},
    {"steady", "[[job]]\nkind = 'permutation'\nsize = '400MB'\n"},
    {"pilots",
     "[[job]]\nkind = 'training'\nmodel = { layers = 20, hidden = 1024, heads = 8, vocabulary = 1000 }\npp = "
     "10\ndp = 2\n"
     "microbatches = 20\nsequence = 64\nlayer_time = '300us'\n"}};

void expect_to_resume_while_skipping(const std::string& toml) {
    const Simulation whole{toml};
    ASSERT_LT(whole["hybrid.packet_share"], 0.9);
    // Each run goes on from the one before, so that whatever any of them loses shows in the last.
    constexpr int stops = 12;
    std::optional<Checkpoint> latest;
    for (int stop = 1; stop < stops; ++stop) {
        if (auto next = interrupted_at(whole.record.end / stops * stop, toml, starting_from(latest)))
            latest = std::move(next);
    }
    ASSERT_GT(latest.value().time, whole.record.end / 2);
    EXPECT_TRUE(Simulation(toml, {}, starting_from(latest)).fingerprint() == whole.fingerprint());
}

TEST(AHybridRunWithALeader, ResumesWithItsFollowers) {
    const Workspace here;
    expect_to_resume_while_skipping("backend = 'hybrid'\n" + alltoalls_under_sinking_rates(here, 3));
}

TEST_P(AHybridRun, ResumesInTheMiddleOfWhatItSkips) {
    expect_to_resume_while_skipping(
        "backend = 'hybrid'\ntopology = { kind = 'leaf-spine', hosts = 20, hosts_per_leaf = 10, spines = 10, "
        "gpu = 'h100' }\n" +
        skipping_jobs.at(GetParam()));
}

INSTANTIATE_TEST_SUITE_P(Each, AHybridRun, testing::Values("drawn", "steady", "pilots"), name_of_test);

TEST(AResumedRun, KeepsThousandsOfPackedQpsAndTheWorkOfRtlCores) {
    for (const std::string& toml :
         {star(3, "kind = 'poisson'\nload = 0.5\nsize = '8KB'\nuntil = '600us'"),
          "core = 'lockstep'\ncore_hosts = [0]\n" + star(3, "kind = 'incast'\nsize = '100KB'")}) {
        const Simulation whole{toml};
        const Simulation resumed{
            toml, {}, starting_from(interrupted_at(whole.record.end * 2 / 3, toml).value())};
        EXPECT_TRUE(resumed.fingerprint() == whole.fingerprint());
        EXPECT_EQ(resumed.record.files, whole.record.files);
    }
}

// tests/fuzz/checkpoint_fuzz.cpp searches further.
TEST(TheReaderOfCheckpoints, RefusesDamageOrReadsItWithinBounds) {
    struct WasRead {};
    const std::string toml = read_file(source_path("tests/fuzz/checkpoint.toml"));
    const Scenario scenario = scenario_from(toml);
    const Checkpoint sound = interrupted_at(150us, toml).value();
    Random random{1, RandomStream::draws, 0};
    int refused = 0;
    constexpr int tries = 150;
    for (int done = 0; done < tries; ++done) {
        Checkpoint damaged = sound;
        std::string& part =
            random.chance(0.5) ? damaged.common : damaged.devices[random.below(damaged.devices.size())];
        std::string bytes = decompressed(part).value();
        for (int count = 0; count < 20; ++count)
            bytes[random.below(bytes.size())] = static_cast<char>(random.next());
        part = Compressor{}(bytes);
        RunOptions options = starting_from(damaged);
        options.kernel = [](fabric::Run& /*run*/) { throw WasRead{}; };
        try {
            run_scenario(scenario, options);
        } catch (const DamagedState&) {
            ++refused;
        } catch (const WasRead&) {
            // Many bytes, such as those of the firmware's RAM, may have any value.
        }
    }
    EXPECT_GT(refused, tries / 2);
}

}  // namespace
}  // namespace pcclab::test
