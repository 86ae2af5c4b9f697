// `compare` and `validate` on the shared runner: resuming, Slurm, and leaving no runs behind.
#include <algorithm>

#include "support/background.hpp"
#include "support/program_fixture.hpp"

namespace pcclab::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Resuming : public WithIncast {
protected:
    /// Returns how many finished runs the temporary folders hold.
    std::ptrdiff_t kept_runs() const {
        const std::string files =
            here.shell("find . -path '*.unfinished*/runs/*summary.json' ! -path '*/.pcclab-partial*'").out;
        return std::ranges::count(files, '\n');
    }

    std::string leftovers() const {
        return here.shell("find . -name '*.unfinished*' -o -name '.pcclab-partial*'").out;
    }

    static std::string reuse_note(std::ptrdiff_t reused) {
        return "note: " + std::to_string(reused) + " of ";
    }
};

TEST_F(Resuming, AComparisonAfterAKillGivesTheSameVerdicts) {
    const std::string arguments =
        "compare s.toml --set job.0.size=20MB --baseline barre --firmware dcqcn --seeds 5 -j 1";
    {
        const Background killed{here, R"("$PCCLAB" )" + arguments};
        wait_until([&] { return kept_runs() >= 2; }, "two runs");
    }
    const std::ptrdiff_t kept = kept_runs();
    ASSERT_FALSE(fs::exists(here.path("results/verdict"))) << "it ended before the kill";
    EXPECT_THAT(here.shell(R"("$PCCLAB" )" + arguments).err, HasSubstr(reuse_note(kept) + "10 runs"));
    json(arguments + " --out whole");
    EXPECT_EQ(here.read("results/verdict/junit.xml"), here.read("whole/junit.xml"));
    EXPECT_EQ(leftovers(), "");
}

TEST_F(Resuming, AValidationAfterAnInterruptGivesTheSameTable) {
    const std::string arguments = "validate --only faults/cnp-storm -j 1 --out ";
    Background first{here, R"("$PCCLAB" )" + arguments + "v"};
    wait_until([&] { return kept_runs() >= 1; }, "a run");
    ASSERT_EQ(first.stop(), 130);
    EXPECT_THAT(first.output(), HasSubstr("v.unfinished"));
    const std::ptrdiff_t kept = kept_runs();
    EXPECT_THAT(here.shell(R"("$PCCLAB" )" + arguments + "v").err, HasSubstr(reuse_note(kept)));
    json(arguments + "whole");
    EXPECT_EQ(here.read("v/validation.json"), here.read("whole/validation.json"));
    EXPECT_TRUE(here.read("v/report.html") == here.read("whole/report.html"));
    EXPECT_EQ(leftovers(), "");
}

TEST_F(Resuming, AComparisonSparesAnotherThatIsUnderWay) {
    const std::string arguments = "compare s.toml --firmware barre --firmware dcqcn --out c";
    Background endless{here, R"("$PCCLAB" )" + arguments + " --set job.0.size=1000GB -j 1"};
    wait_until([&] { return here.shell("ls c.unfinished/.pending/*/log").status == 0; }, "its first run");
    EXPECT_EQ(json(arguments)["runs"].size(), 2);
    EXPECT_EQ(leftovers(), "./c.unfinished\n");

    // What was recorded is saved, and there is no finished run to resume from.
    EXPECT_EQ(endless.stop(), 130);
    EXPECT_EQ(read_json(here.path("c-interrupted/barre/summary.json"))["ending"], "interrupted");
    EXPECT_EQ(read_json(here.path("c/barre/summary.json"))["ending"], "finished");
    EXPECT_EQ(leftovers(), "");
}

TEST_F(Resuming, LeavesAloneAFolderThatIsNotOurs) {
    here.write("c.unfinished/notes.txt", "keep");
    json("compare s.toml --firmware barre --firmware barre --out c");
    EXPECT_EQ(here.shell("LC_ALL=C ls -A . c.unfinished").out,
              ".:\nc\nc.unfinished\ns.toml\n\nc.unfinished:\nnotes.txt\n");
    EXPECT_THAT(refusal("compare c/barre-1 c/barre-2 --on slurm"), HasSubstr("already run"));
}

TEST_F(Resuming, ALostRunEndsAComparisonWithItsReason) {
    const auto lost = here.shell(
        R"(ulimit -c 0 -t 1; "$PCCLAB" compare s.toml --firmware barre --firmware dcqcn --set job.0.size=1000GB)");
    EXPECT_EQ(lost.status, 2);
    EXPECT_THAT(lost.err, HasSubstr("left no result"));
    EXPECT_EQ(leftovers(), "");
}

TEST_F(Resuming, AComparisonGivesTheSameOnARealSlurm) {
    here.write("script", R"(set -e
        verdicts=(compare s.toml --baseline barre --firmware dcqcn --seeds 2)
        "$PCCLAB" "${verdicts[@]}" --out local
        "$PCCLAB" "${verdicts[@]}" --on slurm --sbatch=--partition=none --out refused || echo "refused with $?"
        "$PCCLAB" "${verdicts[@]}" --on slurm --sbatch=--time=5 --out cluster
        cmp local/junit.xml cluster/junit.xml
        plain=(compare s.toml --firmware barre --firmware dcqcn)
        "$PCCLAB" "${plain[@]}" --out plain-local
        "$PCCLAB" "${plain[@]}" --on slurm --sbatch=--time=5 -j 1 --out plain-cluster
        cmp plain-local/report.html plain-cluster/report.html
        scontrol show jobs --oneliner | grep -c 'JobName=pcclab-.*TimeLimit=00:05:00' | sed 's/^/tasks: /')");
    const auto output =
        here.shell(R"(timeout -s KILL 200 "$1" bash script)", {source_path("tools/with-slurm")});
    ASSERT_EQ(output.status, 0) << output.out << output.err;
    EXPECT_THAT(output.out, AllOf(HasSubstr("refused with 2"), HasSubstr("tasks: 6\n")));
    EXPECT_EQ(leftovers(), "");
}

}  // namespace
}  // namespace pcclab::test
