// Checkpoints, --resume and branches, through the real program.
#include "results/checkpoint_files.hpp"
#include "support/program_fixture.hpp"
#include "support/result_bytes.hpp"

namespace pcclab::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Checkpoints : public WithIncast {
protected:
    /// Returns what the command says on standard error.
    std::string said(const std::string& arguments, int status = 0) const {
        const Workspace::Output output = here.shell(R"("$PCCLAB" )" + arguments);
        EXPECT_EQ(output.status, status) << arguments << '\n' << output.err;
        return output.err;
    }
    std::string differ(const char* one, const char* other) const {
        return differences(here.path(one), here.path(other));
    }
    CheckpointFiles files_of(const fs::path& result) const {
        return checkpoints_in(here.path(result) / "checkpoints");
    }

    /// Sends the signal to a command once its first run has simulated something, and returns its status.
    int signalled(const std::string& signal, const std::string& arguments) const {
        return here
            .shell(R"(rm -f live.json; env --default-signal "$PCCLAB" )" + arguments +
                   R"( --live live.json >/dev/null &
            until grep -qs '"progress":0\.0*[1-9]' live.json || ! kill -0 $!; do sleep 0.01; done; kill -)" +
                   signal + " $!; wait $!")
            .status;
    }

    const std::string long_run = "run s.toml --set job.0.size=1500MB";
};

TEST_F(Checkpoints, OfEachSignalLetTheRunGoOnInItsFolder) {
    said(long_run + " --out whole");
    EXPECT_EQ(signalled("INT", long_run + " --out r"), 130);
    const Time first = files_of("r").begin()->first;
    EXPECT_EQ(signalled("HUP", "run --resume r"), 130);
    // A job that Slurm starts again has the same command.
    EXPECT_EQ(signalled("TERM", long_run + " --out r"), 130);
    ASSERT_EQ(files_of("r").size(), 1);
    EXPECT_GT(files_of("r").begin()->first, first);
    EXPECT_THAT(said("run --resume r --threads 2"), HasSubstr("going on from the checkpoint at"));
    EXPECT_EQ(differ("r", "whole"), "");
    EXPECT_TRUE(files_of("r").empty());
}

TEST_F(Checkpoints, SayWhenNoneIsEarlyEnough) {
    said("run s.toml --checkpoint-every 30us --out r");
    EXPECT_THAT(said("run --resume r --at 10us"), HasSubstr("repeated from its start"));
    EXPECT_THAT(said("run --resume r --at 40us"), testing::Not(HasSubstr("repeated from its start")));
}

TEST_F(Checkpoints, OutliveASigkillInTheMiddleOfAWrite) {
    said("run s.toml --out whole");
    // The library kills the program as it writes its third checkpoint.
    here.write("kill.c", R"(#define _GNU_SOURCE
        #include <signal.h>
        #include <string.h>
        #include <sys/syscall.h>
        #include <sys/uio.h>
        #include <unistd.h>
        ssize_t writev(int file, const struct iovec* parts, int count) {
            static int seen;
            if (parts->iov_len > 17 && memcmp(parts->iov_base, "pcclab checkpoint", 17) == 0 && ++seen == 3) {
                write(file, parts->iov_base, parts->iov_len);
                raise(SIGKILL);
            }
            return syscall(SYS_writev, file, parts, count);
        })");
    const auto killed = here.shell(R"(cc -shared -fPIC kill.c -o kill.so &&
        ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=$PWD/kill.so "$PCCLAB" run s.toml --checkpoint-every 30us --out r; echo $?; find r -name file)");
    EXPECT_THAT(killed.out, AllOf(HasSubstr("137\n"), HasSubstr("checkpoints/.pcclab-partial")));
    EXPECT_THAT(said("report r", 2), HasSubstr("--resume"));
    EXPECT_THAT(said("run --resume r"), HasSubstr("checkpoint at 60 us"));
    EXPECT_EQ(differ("r", "whole"), "");
    EXPECT_TRUE(files_of("r").contains(120us));
    EXPECT_EQ(here.shell("find r -name file").out, "");
}

TEST_F(Checkpoints, ThatAreDamagedOrForeignAreDroppedWithANote) {
    said("run s.toml --checkpoint-every 50us --out r");
    const fs::path last = files_of("r").rbegin()->second;
    const std::string sound = read_file(last);
    const auto changed_at = [&](std::size_t place) {
        std::string bytes = sound;
        bytes[place] ^= 1;
        return bytes;
    };
    for (const auto& [bytes, reason] : {std::pair{changed_at(sound.size() / 2), "damaged"},
                                        {changed_at(30), "another build"},
                                        {sound.substr(0, 10), "damaged"},
                                        {read_file(files_of("r").begin()->second), "renamed"}}) {
        write_file(last, bytes);
        EXPECT_THAT(said("run --resume r --out again"),
                    AllOf(HasSubstr("is dropped"), HasSubstr(reason), HasSubstr("going on from")));
        EXPECT_EQ(differ("again", "r"), "");
    }
    const auto stranger = here.shell(R"(XDG_CACHE_HOME=$PWD/other "$PCCLAB" run --resume r --out again)");
    EXPECT_THAT(stranger.err, AllOf(HasSubstr("this user's key"), Not(HasSubstr("going on from"))));
    EXPECT_EQ(differ("again", "r"), "");
}

TEST_F(Checkpoints, AreBoundedAndLeaveAUsersFilesAlone) {
    EXPECT_THAT(said("run s.toml --checkpoint-every 1ns --out r"), HasSubstr("at most 32 checkpoints"));
    EXPECT_THAT(files_of("r").size(), AllOf(testing::Ge(16), testing::Le(32)));
    said("run s.toml --seed 2 --checkpoint-every 100us --out r");
    EXPECT_EQ(files_of("r").begin()->first, 100us);
    EXPECT_EQ(here.shell("ls -d r*").out, "r\n");
    here.write("r/checkpoints/notes.txt", "mine");
    EXPECT_THAT(refusal("run s.toml --out r"), HasSubstr("notes.txt"));
}

TEST_F(Checkpoints, LetABranchPartFromItsOriginalAndRepeatFromTheStart) {
    here.write("faults.toml", "[[fault]]\nkind = 'link-slow'\nhost = 4\nat = '110us'\n");
    for (const std::string backend : {"packet", "hybrid"}) {
        said(
            "run s.toml --set 'fault=[{kind=\"cnp-loss\",until=\"9us\"}]' --checkpoint-every 50us --out r "
            "--backend " +
            backend);
        for (const std::string change :
             {"--at 100us --set firmware.params.beta=0.5", "--at 73us --firmware dcqcn",
              "--at 100us --with faults.toml",
              "--set fault.kind=pause-storm --set fault.host=4 --set fault.until=1ms"}) {
            SCOPED_TRACE(backend + ' ' + change);
            const auto branch = here.shell(R"("$PCCLAB" run --resume r --out b )" + change);
            EXPECT_THAT(branch.err, AllOf(HasSubstr("the run branches at"), HasSubstr("going on from")));
            EXPECT_THAT(branch.out, testing::ContainsRegex("original +branch"));
            EXPECT_THAT(differ("b", "r"), HasSubstr("series.json"));
            EXPECT_THAT(here.read("b/scenario.toml"), HasSubstr("cnp-loss"));
            said("run b --out again");
            EXPECT_EQ(differ("again", "b"), "");
        }
    }
}

TEST_F(Checkpoints, RefuseABranchThatWouldChangeThePast) {
    said("run s.toml --set fault.0.kind=ecn-off --checkpoint-every 50us --out r");
    for (const auto& [options, text] :
         {std::pair{"--set topology.hosts=9", "cannot change topology.hosts"},
          {"--seed 3", "cannot change seed"},
          {"--set nic.cores=1", "nic.cores"},
          {"--backend flow", "backend"},
          {"--set fault.0.until=1s", "a new one is fault.1"},
          {"--at 100us --set fault.1.kind=cnp-loss --set fault.1.at=99us", "fault.1.at is before the branch"},
          {"--at 1s --firmware dcqcn", "the run was over"},
          {"--set firmware.params.betta=1", "beta"},
          {"s.toml", "its result's own scenario"}}) {
        EXPECT_THAT(refusal(std::string{"run --resume r "} + options), HasSubstr(text));
    }
    EXPECT_THAT(said("run --resume r --backend packet --out same"), Not(HasSubstr("branches")));
    EXPECT_THAT(refusal("run --resume s.toml"), HasSubstr("not the result of a run"));
    EXPECT_THAT(refusal("run s.toml --at 1us"), HasSubstr("--resume"));
    EXPECT_THAT(refusal("run s.toml --backend flow --checkpoint-every 1us"),
                HasSubstr("keeps no checkpoints"));
}

TEST_F(Checkpoints, GiveToolsWhatTheyWouldSeeFromTheStart) {
    const std::string run = "run s.toml --set job.0.size=10MB --set switch.pfc_threshold=50KB";
    said(run + " --checkpoint-every 100us --out r");
    said(run + " --out plain");
    const std::string tools = " --watch results.rate --record --from 450us --pcap host:0 --pcap-from 400us";
    EXPECT_THAT(said("run r --out near" + tools), HasSubstr("checkpoint at 300 us"));
    said("run plain --out far" + tools);
    EXPECT_EQ(differ("near", "far"), "");

    const Json near = json("explain r --flow 0:4 --at 650us");
    const Json far = json("explain plain --flow 0:4 --at 650us");
    EXPECT_EQ(near["repeated_from_us"], 400);
    EXPECT_EQ(near["exact"], true);
    EXPECT_EQ(near["pauses"], far["pauses"]);
    const Json& changes = near["flow"]["changes"];
    ASSERT_GT(changes.size(), 0);
    EXPECT_TRUE(std::equal(changes.rbegin(), changes.rend(), far["flow"]["changes"].rbegin()));
}

/// The task is stopped early in its run, so that it cannot end before Slurm's signals come, of which the
/// first is SIGCONT.
TEST_F(Checkpoints, LetAPreemptedTaskOfASweepGoOnUnderTheRealSlurm) {
    here.write("script", R"sh(
        "$PCCLAB" sweep s.toml --vary job.0.size=6GB --on slurm --out w --json >table.json &
        cpu_ticks() { cut -d ' ' -f 14 "/proc/$1/stat" 2>/dev/null || echo 0; }
        until task=$(pgrep -nx pcclab) && ((task != $! && $(cpu_ticks "$task") >= 25)); do sleep 0.02; done
        kill -STOP "$task"
        job=$(squeue -h -o %A) && scontrol requeue "$job"
        until scontrol update jobid="$job" starttime=now 2>/dev/null; do sleep 0.1; done
        wait $!)sh");
    const auto sweep =
        here.shell(R"(timeout -s KILL 200 "$1" bash script)", {source_path("tools/with-slurm")});
    ASSERT_EQ(sweep.status, 0) << sweep.err;
    EXPECT_THAT(sweep.err, HasSubstr("going on from the checkpoint"));
    EXPECT_EQ(read_json(here.path("table.json"))["runs"][0]["summary"]["flows"],
              json("run s.toml --set job.0.size=6GB")["flows"]);
    EXPECT_EQ(here.shell("find w -name '*checkpoint*'").out, "");
}

}  // namespace
}  // namespace pcclab::test
