// One run on several processes, under the real mpirun and srun. Nothing leaves this machine.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "scenario/jobs/job_kinds.hpp"
#include "scenario/load.hpp"
#include "support/program_fixture.hpp"
#include "support/random_scenario.hpp"
#include "support/result_bytes.hpp"

namespace pcclab::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

// Open MPI leaks, which would change the status of a sanitised program.
const std::string on_loopback =
    "export ASAN_OPTIONS=detect_leaks=0 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader "
    "OMPI_MCA_oob_tcp_if_include=lo "
    "OMPI_MCA_rmaps_base_oversubscribe=1 "
    "OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_odls_base_sigkill_timeout=0 OMPI_ALLOW_RUN_AS_ROOT=1 "
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1\n";

class OverMpi : public WithIncast {
protected:
    Workspace::Output run_on(int processes, const std::string& arguments) const {
        return here.shell(on_loopback + fmt::format(R"(timeout 200 mpirun -n {} "$PCCLAB" run --mpi {})",
                                                    processes, arguments));
    }
    /// Signals the second process of a long run, once that has a checkpoint. The whole run is made first.
    Workspace::Output after_signal(const std::string& signal) {
        json("run s.toml --set job.0.size=300MB --out whole");
        return here.shell(
            on_loopback +
                R"(timeout 200 mpirun -n 2 sh -c 'echo $$ >pid$OMPI_COMM_WORLD_RANK; exec "$@"' - "$PCCLAB" run --mpi \
                    s.toml --set job.0.size=300MB --checkpoint-every 1ms --out r &
                until [ -e r/checkpoints/2000000000ps.checkpoint ] || ! kill -0 $!; do sleep 0.005; done
                kill -s "$1" $(cat pid1); wait $!; echo "status $?"
                timeout 20 sh -c 'while ps -o stat= -p $(cat pid0) | grep -qv Z; do sleep 0.05; done' &&
                    echo "the other is gone")",
            {signal});
    }
    std::string differ(const char* one, const char* other) const {
        return differences(here.path(one), here.path(other));
    }
};

// Starting MPI takes longer than these runs, so the test has a third of the usual cases.
RC_GTEST_FIXTURE_PROP(OverMpi, OneTwoAndThreeProcessesWriteTheSameBytes, ()) {
    static std::size_t turn = 0;
    if (turn++ % 3 != 0) return;
    const std::string toml = any_scenario_with(job_kinds[turn / 3 % job_kinds.size()].name, here);
    RC_LOG(toml);
    here.write("any.toml", toml);
    const int status = run_on(1, "any.toml --out one").status;
    RC_ASSERT(status == 0 || status == 4);
    RC_ASSERT(run_on(2, fmt::format("any.toml --checkpoint-every {}us --threads {} --out two", between(3, 60),
                                    between(1, 2)))
                  .status == status);
    RC_ASSERT(differ("two", "one") == "");
    RC_ASSERT(run_on(3, fmt::format("--resume two --at {}us --out three", between(0, 100))).status == status);
    RC_ASSERT(differ("three", "one") == "");
}

TEST_F(OverMpi, AStallAndAFirmwareFaultAreTheSameToo) {
    here.write(
        "bad.c",
        firmware_source(
            "if (++events == 50) doca_pcc_dev_printf(\"late\\n\"); if (events == 300) __builtin_trap();",
            "static int events;"));
    const std::vector<std::pair<std::string, int>> cases{
        {"s.toml --firmware bad.c", 3},
        {"s.toml --set fault.kind=pause-storm --set fault.host=4 --set fault.at=9us --set stall_after=1ms",
         4},
        {"s.toml --set fault.kind=link-down --set fault.host=4 --set nic.retries=1 --set nic.timeout=1ms", 4},
        {"s.toml --set hpcc.qlen_file=qlen.txt --set hpcc.pfc_file=pfc.txt --set core=rtl --set "
         "core_hosts=[0,3] --set job.0.size=200KB",
         0}};
    for (const auto& [arguments, status] : cases) {
        json("run --out one " + arguments, status);
        EXPECT_EQ(run_on(3, "--out three " + arguments).status, status) << arguments;
        EXPECT_EQ(differ("three", "one"), "") << arguments;
    }
}

TEST_F(OverMpi, AProcessThatDiesEndsAllAndTheLastCheckpointStands) {
    const auto killed = after_signal("KILL");
    EXPECT_THAT(killed.out, HasSubstr("status 137"));
    EXPECT_THAT(killed.out + killed.err, AllOf(HasSubstr("rank 1"), HasSubstr("the other is gone")));
    EXPECT_THAT(here.pcclab({"run", "--resume", "r"}).err, HasSubstr("going on from the checkpoint"));
    EXPECT_EQ(differ("r", "whole"), "");
}

TEST_F(OverMpi, ASignalToOneProcessStopsAllAtACheckpoint) {
    const auto stopped = after_signal("TERM");
    EXPECT_THAT(stopped.out, HasSubstr("status 130"));
    EXPECT_THAT(stopped.err, HasSubstr("to go on: pcclab run --resume"));
    json("run --resume r");
    EXPECT_EQ(differ("r", "whole"), "");
}

TEST_F(OverMpi, ProcessesThatDifferStopAtOnceAndSayWhich) {
    const auto refusal_of = [&](const std::string& second) {
        const auto output = here.shell(
            on_loopback + R"(timeout 200 mpirun -n 1 "$PCCLAB" run --mpi s.toml : -n 1 )" + second);
        EXPECT_EQ(output.status, 2);
        return output.err;
    };
    EXPECT_THAT(refusal_of(R"("$PCCLAB" run --mpi s.toml --seed 5)"),
                AllOf(HasSubstr("process 1 on"), HasSubstr("seed is 5 there, and 1")));
    EXPECT_THAT(refusal_of(R"("$PCCLAB" run --mpi none.toml)"),
                AllOf(HasSubstr("process 1 on"), HasSubstr("none.toml")));
    std::string program = read_file(PCCLAB_PROGRAM, 4_GB);
    // The build's id follows the name of its note.
    program[program.find(std::string{"\x14\0\0\0\3\0\0\0GNU\0", 12}) + 12] ^= 1;
    fs::permissions(here.write("other/bin/pcclab", program), fs::perms::owner_all);
    EXPECT_THAT(here.shell("other/bin/pcclab run --mpi s.toml").err,
                HasSubstr("install the package pcclab-mpi"));
    fs::create_directory_symlink(fs::path{PCCLAB_BINARY_DIR} / "lib", here.path("other/lib"));
    EXPECT_THAT(refusal_of("other/bin/pcclab run --mpi s.toml"), HasSubstr("process 1 runs build"));
    EXPECT_THAT(run_on(2, "s.toml --backend hybrid").err, HasSubstr("only the packet back end"));
    EXPECT_EQ(here.shell("find . -name scenario.toml").out, "");
}

TEST_F(OverMpi, ProcessesThatWereNotToldToShareSaySo) {
    EXPECT_THAT(here.shell(on_loopback + R"(timeout 200 mpirun -n 2 "$PCCLAB" run s.toml)").err,
                HasSubstr("To share one run among them, add --mpi"));
}

TEST_F(OverMpi, AJobMayHaveMoreConnectionsThanOnOneProcess) {
    const auto load = [](int hosts, bool is_shared) {
        return load_scenario({.file = "scale/alltoall",
                              .settings = {"topology.kind=fat-tree", fmt::format("topology.hosts={}", hosts)},
                              .is_shared = is_shared});
    };
    EXPECT_THAT([&] { load(3200, false); }, testing::ThrowsMessage<InputError>(HasSubstr("--mpi")));
    EXPECT_NEAR(load(3200, true).loads[0].connections, 3200.0 * 3199, 1e6);
    EXPECT_THAT([&] { load(32768, true); }, testing::ThrowsMessage<InputError>(HasSubstr("over 300000000")));
}

TEST_F(OverMpi, OneRunGoesThroughTheRealSrun) {
    json("run s.toml --out one");
    here.write("script",
               on_loopback + R"(srun -n 2 --mpi=none "$PCCLAB" run --mpi s.toml --out none || echo "refused"
        srun -n 3 --mpi=pmix "$PCCLAB" run --mpi s.toml --out three)");
    const auto output =
        here.shell(R"(timeout -s KILL 200 "$1" bash script)", {source_path("tools/with-slurm")});
    ASSERT_EQ(output.status, 0) << output.err;
    EXPECT_THAT(output.out, HasSubstr("refused"));
    EXPECT_EQ(read_json(here.path("three/summary.json"))["host"]["mpi"]["processes"], 3);
    EXPECT_EQ(differ("three", "one"), "");
}

}  // namespace
}  // namespace pcclab::test
