// Nothing is lost: results claim their folders, never replace what matters, and failed writes are reported.
#include <set>

#include "support/background.hpp"
#include "support/program_fixture.hpp"

namespace pcclab::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Saving : public WithIncast {
protected:
    Workspace::Output pcclab(const std::string& arguments) const {
        return here.shell(R"("$PCCLAB" )" + arguments);
    }

    std::string ending_of(const std::string& folder) const {
        return read_json(here.path(folder + "/summary.json")).value("ending", "");
    }

    /// Starts a run that would take hours, and returns once it is under way.
    std::unique_ptr<Background> endless_run(const std::string& options) const {
        fs::remove(here.path("live.json"));
        auto run = std::make_unique<Background>(
            here, R"("$PCCLAB" run s.toml --set job.0.size=1000GB --live live.json )" + options);
        wait_until([&] { return fs::exists(here.path("live.json")); }, "the run");
        return run;
    }
};

TEST_F(Saving, FiftyCommandsAtOnceLeaveFiftyResults) {
    const Workspace::Output output = here.shell(R"(
        for i in $(seq 40); do "$PCCLAB" run s.toml --set job.0.size=${i}KB >/dev/null || echo failed & done
        for i in $(seq 10); do
            "$PCCLAB" compare s.toml --set job.0.size=${i}KB --firmware barre --firmware dcqcn >/dev/null || echo failed &
        done
        wait)");
    EXPECT_EQ(output.out, "") << output.err;
    std::set<Json> times;
    std::size_t comparisons = 0;
    for (const fs::directory_entry& entry : fs::directory_iterator{here.path("results")}) {
        const bool is_comparison = fs::exists(entry.path() / "compare.json");
        const fs::path folder = is_comparison ? entry.path() / "barre" : entry.path();
        const Json summary = read_json(folder / "summary.json");
        EXPECT_TRUE(fs::equivalent(summary["host"].value("result", ""), folder));
        if (!is_comparison) times.insert(summary["jobs"][0]["time_s"]);
        comparisons += std::size_t{is_comparison};
    }
    EXPECT_EQ(times.size(), 40);
    EXPECT_EQ(comparisons, 10);
}

TEST_F(Saving, AnInterruptedRunSparesAFinishedResult) {
    json("run s.toml --out r");
    const std::string finished = here.read("r/summary.json");
    const auto run = endless_run("--out r");
    EXPECT_EQ(run->stop(), 130);
    EXPECT_EQ(here.read("r/summary.json"), finished);
    EXPECT_EQ(ending_of("r-interrupted"), "interrupted");
    EXPECT_THAT(run->output(), HasSubstr("r-interrupted"));

    // An interrupted result has no such claim.
    EXPECT_EQ(endless_run("--out r-interrupted")->stop(), 130);
    EXPECT_FALSE(fs::exists(here.path("r-interrupted-interrupted")));
}

TEST_F(Saving, AHangUpSavesTheRun) {
    const Workspace::Output output = here.shell(R"(
        "$PCCLAB" run s.toml --set job.0.size=1000GB --live live.json --out r &
        until [ -e live.json ]; do sleep 0.01; done
        kill -HUP $!
        wait $!)");
    EXPECT_EQ(output.status, 130) << output.err;
    EXPECT_EQ(ending_of("r"), "interrupted");
}

TEST_F(Saving, AResultThatItsUserChangedIsNotReplaced) {
    json("run s.toml --out r");
    json("report r");
    json("run s.toml --out r");
    here.write("r/scenario.toml", here.read("r/scenario.toml") + "# A note of mine.\n");
    EXPECT_THAT(refusal("run s.toml --out r"), HasSubstr("'scenario.toml' has been changed"));
    here.write("r/report.html", "annotated");
    EXPECT_THAT(refusal("report r"), HasSubstr("not as pcclab wrote it"));
}

TEST_F(Saving, AResultOfFormat1IsJudgedByItsFilesTimes) {
    json("run s.toml --out r");
    here.shell("cut -c 67- r/.pcclab-files > names && mv names r/.pcclab-files");
    fs::copy(here.path("r"), here.path("edited"), fs::copy_options::recursive);
    fs::last_write_time(here.path("edited/flows.csv"), fs::file_time_type::clock::now() + 1h);
    json("run s.toml --out r");
    EXPECT_THAT(refusal("run s.toml --out edited"), HasSubstr("'flows.csv' has been changed"));
}

TEST_F(Saving, ARunWhosePlaceIsTakenMeanwhileIsSavedBesideIt) {
    json("run s.toml --out r");
    const Workspace::Output output = here.shell(R"(
        "$PCCLAB" run s.toml --set job.0.size=300MB --live live.json --out r &
        until [ -e live.json ]; do sleep 0.005; done
        touch r/.DS_Store
        wait $!)");
    EXPECT_EQ(output.status, 2);
    EXPECT_THAT(output.err, AllOf(HasSubstr(".DS_Store"), HasSubstr("r-2")));
    EXPECT_THAT(output.out, HasSubstr("r-2/report.html"));
    EXPECT_EQ(ending_of("r-2"), "finished");
    EXPECT_TRUE(fs::exists(here.path("r/.DS_Store")));
}

TEST_F(Saving, ARunWhoseFolderVanishesIsSavedInTheTemporaryFolder) {
    const Workspace::Output output = here.shell(R"(
        mkdir disk scratch
        TMPDIR=$PWD/scratch "$PCCLAB" run s.toml --set job.0.size=300MB --live live.json --out disk/r &
        until [ -e live.json ]; do sleep 0.005; done
        rmdir disk && touch disk
        wait $!)");
    EXPECT_EQ(output.status, 2);
    EXPECT_THAT(output.err, HasSubstr("scratch/pcclab-result/result"));
    EXPECT_EQ(ending_of("scratch/pcclab-result/result"), "finished");
}

TEST_F(Saving, ARepeatThatDiffersFromItsResultSaysSo) {
    json("run s.toml --out r");
    EXPECT_EQ(pcclab("run r").err, "");
    Json summary = read_json(here.path("r/summary.json"));
    summary["sim_time_s"] = 0.5;
    here.write("r/summary.json", to_text(summary));
    EXPECT_THAT(pcclab("run r").err, HasSubstr("the stored result took 0.5 s"));
    EXPECT_EQ(pcclab("run r --seed 2").err, "");
}

TEST_F(Saving, AResultThatAppearsMeanwhileIsNotReplaced) {
    const Workspace::Output output = here.shell(R"(
        "$PCCLAB" run s.toml --set job.0.size=300MB --live live.json --out same &
        until [ -e live.json ]; do sleep 0.005; done
        kill -STOP $!
        "$PCCLAB" run s.toml --set name=quick --out same
        kill -CONT $!
        wait $!)");
    EXPECT_EQ(output.status, 2);
    EXPECT_THAT(output.err, HasSubstr("another command has saved its result here"));
    EXPECT_EQ(read_json(here.path("same/summary.json"))["name"], "quick");
    EXPECT_TRUE(fs::exists(here.path("same-2/summary.json")));
}

TEST_F(Saving, TheLiveSeriesGoIntoAPipeAndLeaveItThere) {
    const Workspace::Output output =
        here.shell(R"(mkfifo p; cat p > got & "$PCCLAB" run s.toml --live p && wait)");
    EXPECT_EQ(output.status, 0) << output.err;
    EXPECT_TRUE(fs::is_fifo(here.path("p")));
    EXPECT_EQ(read_json(here.path("got"))["progress"], 1);
}

TEST_F(Saving, ATuningSparesAScriptOfItsUsers) {
    const std::string command =
        "tune s.toml --set job.0.size=9KB --minimize sim_time_s --vary nic.cores=1,2 "
        "--budget 2 --check-seeds 0 --out t";
    json(command);
    fs::last_write_time(here.write("t/sysfs.sh", "mine"), fs::file_time_type::clock::now() - 1h);
    json(command);
    EXPECT_EQ(here.read("t/sysfs.sh"), "mine");
}

class OutputFile : public Saving, public testing::WithParamInterface<const char*> {};

TEST_P(OutputFile, ReplacesOnlyWhatPcclabWroteAndNobodyChanged) {
    json("run s.toml --out r");
    const std::string command = std::string{GetParam()} + " f.fst";
    here.write("f.fst", "my notes\n");
    EXPECT_THAT(refusal(command), HasSubstr("not as pcclab wrote it"));
    EXPECT_EQ(here.read("f.fst"), "my notes\n");

    here.write("f.fst", "");
    json(command);
    json(command);
    const std::string edited = here.read("f.fst") + "\n# EOF\n";
    EXPECT_GT(edited.size(), 20);
    here.write("f.fst", edited);
    refusal(command);
    EXPECT_EQ(here.read("f.fst"), edited);
}

INSTANTIATE_TEST_SUITE_P(
    Each, OutputFile,
    testing::Values(
        "topology export s.toml -o", "topology show s.toml --draw", "topology score s.toml --out",
        "workload generate llama-7b -o", "firmware build barre -o", "metrics r -o",
        "run s.toml --set job.0.size=9KB --live", "run s.toml --set job.0.size=9KB --waves-for 1us --waves",
        "firmware profile s.toml --lcov",
        "compare s.toml --set job.0.size=9KB --baseline barre --firmware dcqcn --seeds 2 --junit",
        "compare s.toml --set job.0.size=9KB --baseline barre --firmware dcqcn --seeds 2 --markdown"),
    [](const auto& test) { return std::to_string(test.index); });

TEST_F(Saving, AFileThatCannotBeWrittenWholeLeavesTheOldOne) {
    json("firmware build dcqcn -o f.elf");
    const std::string old = here.read("f.elf");
    const Workspace::Output output = here.shell(R"(ulimit -f 1; "$PCCLAB" firmware build barre -o f.elf)");
    EXPECT_EQ(output.status, 2);
    EXPECT_THAT(output.err, HasSubstr("f.elf: cannot write the file"));
    EXPECT_TRUE(here.read("f.elf") == old);
    EXPECT_EQ(here.shell("ls -A").out, ".pcclab-outputs\nf.elf\ns.toml\n");
}

TEST_F(Saving, AnOutputFollowsALinkAndMayBeADevice) {
    fs::create_directory(here.path("real"));
    here.write("real/t", "");
    fs::create_symlink("real/t", here.path("link"));
    json("topology export s.toml -o link");
    EXPECT_TRUE(fs::is_symlink(here.path("link")));
    EXPECT_EQ(here.read("real/t"), pcclab("topology export s.toml").out);
    json("topology export s.toml -o /dev/null");
    EXPECT_THAT(refusal("topology export s.toml -o /dev/full"), HasSubstr("cannot write"));
}

TEST_F(Saving, AFailedWriteToAStandardStreamIsAFailure) {
    for (const char* command : {"run s.toml --json", "run s.toml", "topology export s.toml", "manual",
                                "--help", "workload generate gpt3-175b", "inspect missing.toml --json"}) {
        const Workspace::Output output = pcclab(std::string{command} + " > /dev/full");
        EXPECT_EQ(output.status, 2) << command;
        EXPECT_THAT(output.err, HasSubstr("cannot write to standard output")) << command;
    }
    EXPECT_EQ(pcclab("run s.toml --out closed >&-").status, 2);
    EXPECT_EQ(ending_of("closed"), "finished");
    EXPECT_EQ(pcclab("workload generate llama-7b 2> /dev/full").status, 2);
    EXPECT_EQ(pcclab("run missing.toml 2> /dev/full").status, 2);
}

TEST_F(Saving, ASweepSparesItsFinishedTableAndItsUsersEdits) {
    json("sweep s.toml --vary job.0.size=1KB,2KB --out w");
    const std::string finished = here.read("w/sweep.json");
    Background endless{here, R"("$PCCLAB" sweep s.toml --vary job.0.size=1KB,1000GB --out w)"};
    wait_until([&] { return here.shell("ls w/.pending/*/log").status == 0; }, "its run");
    EXPECT_EQ(endless.stop(), 130);
    EXPECT_EQ(here.read("w/sweep.json"), finished);
    EXPECT_EQ(read_json(here.path("w/interrupted/sweep.json"))["completed"], false);

    here.write("w/sweep.csv", "my columns\n");
    EXPECT_THAT(pcclab("sweep s.toml --vary job.0.size=1KB,3KB --out w").out, HasSubstr("sweep-2.csv"));
    EXPECT_EQ(here.read("w/sweep.csv"), "my columns\n");
    EXPECT_THAT(here.read("w/sweep-2.csv"), HasSubstr("3KB"));
}

TEST_F(Saving, ASweepOfAnEditedScenarioHasAFolderOfItsOwn) {
    const auto folder = [&] { return json("sweep s.toml --vary nic.cores=1,2").value("folder", ""); };
    const std::string first = folder();
    EXPECT_EQ(folder(), first);
    here.write("s.toml", star(5, "kind = 'incast'\nsize = '1MB'"));
    EXPECT_NE(folder(), first);
}

}  // namespace
}  // namespace pcclab::test
