// The estimate of a run's memory, and the refusal of a run that cannot fit.
#include "system/memory.hpp"

#include "backend/packet/memory_estimate.hpp"
#include "support/distinct_sum.hpp"
#include "support/program_fixture.hpp"

namespace pcclab::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

TEST(DistinctSum, CountsEachKeyOnce) {
    for (const auto& [keys, tolerance] : {std::pair{5000, 0.0}, {200'000, 0.05}}) {
        DistinctSum sum;
        for (int i = 0; i < 2 * keys; ++i) sum.add(mix(i % keys, 1), i % 2 == 0 ? 1 : 5);
        EXPECT_NEAR(sum.keys(), keys, keys * tolerance);
        EXPECT_NEAR(sum.total(), 3 * keys, 3 * keys * tolerance);
    }
}

TEST(AvailableMemory, IsTheLeastOfTheMachinesAndEachGroups) {
    const Workspace root;
    root.write("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable: 3000 kB\nSwapFree: 1000 kB\n");
    EXPECT_EQ(available_memory(root.path()), 4000_KiB);

    root.write("proc/self/cgroup", "0::/slurm/job\n");
    root.write("sys/fs/cgroup/slurm/job/memory.max", "max\n");
    root.write("sys/fs/cgroup/slurm/memory.max", "2048000\n");
    EXPECT_EQ(available_memory(root.path()), 2000_KiB);

    root.write("proc/self/cgroup", "5:cpu:/a\n4:memory:/a\n");
    root.write("sys/fs/cgroup/memory/a/memory.limit_in_bytes", "1024000\n");
    EXPECT_EQ(available_memory(root.path()), 1000_KiB);
}

TEST(MemoryEstimate, CountsAQpOnceHoweverOftenItIsUsed) {
    const Scenario scenario =
        scenario_from(star(8, "kind = 'alltoall'\nsize = '1MB'\niterations = 5\nqps = 3\nchannels = 2"));
    const MemoryEstimate estimate{scenario};
    EXPECT_EQ(estimate.qp_count, 8 * 7 * 2 * (3 + 1));
    EXPECT_EQ(runs_that_fit(scenario, estimate.total() * 3, 8), 3);
    EXPECT_EQ(runs_that_fit(scenario, estimate.total() * 3, 2), 2);
    EXPECT_EQ(runs_that_fit(scenario, std::nullopt, 2), 2);
}

class TooLarge : public WithIncast {
protected:
    Workspace::Output within_a_gigabyte(const std::string& arguments) const {
        return here.shell(R"(ulimit -d 1000000; "$PCCLAB" )" + arguments);
    }

    void SetUp() override {
#ifdef __SANITIZE_ADDRESS__
        GTEST_SKIP() << "the sanitiser reserves terabytes, so no limit can be set";
#endif
    }
};

TEST_F(TooLarge, ByItsQpsIsRefusedWithTheEstimate) {
    for (const std::string command : {"run", "compare --firmware barre --firmware dcqcn"}) {
        const Workspace::Output output = within_a_gigabyte(command + " scale/alltoall --set job.0.qps=4");
        EXPECT_EQ(output.status, 2);
        EXPECT_THAT(output.err, AllOf(HasSubstr("needs about"), HasSubstr("1.02 GB is available"),
                                      HasSubstr("--backend flow")));
    }
    EXPECT_EQ(here.shell("ls -A results").out, "");
}

TEST_F(TooLarge, ByItsFirmwareIsRefusedUnlessFewNicsSend) {
    here.write("big.c", firmware_source("table[0] += 1;", "volatile char table[10000000];"));
    const std::string run = "run s.toml --firmware big.c --set topology.hosts=201 ";
    EXPECT_THAT(within_a_gigabyte(run + "--set firmware.check=false").err,
                HasSubstr("2.00 GB for the firmware's RAM"));
    EXPECT_THAT(within_a_gigabyte(run).err, HasSubstr("4.01 GB for the firmware's RAM"))
        << "each build has its own";
    EXPECT_EQ(within_a_gigabyte(run + "--set job.0.senders=2").status, 0);
}

}  // namespace
}  // namespace pcclab::test
