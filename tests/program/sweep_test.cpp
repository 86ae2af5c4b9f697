#include <algorithm>

#include "support/background.hpp"
#include "support/program_fixture.hpp"

namespace pcclab::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

using Sweep = WithIncast;

std::vector<Json> each(const Json& sweep, const char* key) {
    std::vector<Json> values;
    for (const Json& run : sweep.at("runs")) values.push_back(run.at(key));
    return values;
}

TEST_F(Sweep, GivesForEachCombinationWhatRunGives) {
    const Json sweep = json(
        "sweep s.toml --seeds 2 --vary nic.cores=1,4 --firmware barre --firmware dcqcn --metric packets.cnp "
        "--out w");
    ASSERT_EQ(sweep["runs"].size(), 8);
    EXPECT_EQ(sweep["runs"][5]["set"], Json({{"firmware.source", "dcqcn"}, {"nic.cores", 1}, {"seed", 2}}));
    Json alone = json("run s.toml --firmware dcqcn --set nic.cores=1 --seed 2");
    Json swept = sweep["runs"][5]["summary"];
    alone.erase("host");
    swept.erase("host");
    EXPECT_EQ(swept, alone);
    EXPECT_THAT(here.read("w/sweep.csv"),
                AllOf(StartsWith("firmware.source,nic.cores,seed,outcome,packets.cnp,"),
                      HasSubstr("\ndcqcn,1,2,done," + alone["packets"]["cnp"].dump() + ',')));
    EXPECT_EQ(
        here.shell(
                R"(mv w moved && mv moved/report.html page && "$PCCLAB" report moved && cmp page moved/report.html)")
            .status,
        0);
}

TEST_F(Sweep, KeepsRunsByContentAndNotByTheirSpelling) {
    here.write("mine.c", firmware_source("results->rate = DOCA_PCC_DEV_MAX_RATE / 4;"));
    const std::string command = "sweep s.toml --firmware mine.c --out w --vary job.0.size=";
    EXPECT_THAT(each(json(command + "1MB,1000KB"), "reused"), ElementsAre(false, true));
    EXPECT_THAT(each(json(command + "500KB,1000000"), "reused"), ElementsAre(false, true));
    here.write("mine.c", firmware_source("results->rate = DOCA_PCC_DEV_MAX_RATE / 5;"));
    EXPECT_THAT(each(json(command + "500KB,1MB"), "reused"), ElementsAre(false, false));
}

TEST_F(Sweep, MakesARunAgainWhoseResultWasReplacedAndKeepsTheOther) {
    const std::string command = "sweep s.toml --backend flow --vary job.0.size=1MB,2MB --out w";
    const Json first = json(command);
    const std::string place = "w/" + first["runs"][0].value("result", "");
    json("run s.toml --backend flow --set job.0.size=7MB --out " + place);
    const Json resumed = json(command);
    EXPECT_THAT(each(resumed, "reused"), ElementsAre(false, true));
    EXPECT_EQ(resumed["runs"][0]["summary"]["jobs"], first["runs"][0]["summary"]["jobs"]);
    EXPECT_THAT(here.read(place + "-other/scenario.toml"), HasSubstr("7MB"));
}

TEST_F(Sweep, CompilesItsFirmwareOnce) {
    here.write("mine.c", firmware_source(""));
    fs::permissions(here.write("cc",
                               "#!/bin/sh\ncase $* in *mine.c*) echo >>\"$COUNT\";; esac\nexec "
                               "riscv64-unknown-elf-gcc \"$@\"\n"),
                    fs::perms::owner_all);
    EXPECT_EQ(
        here.shell(R"(COUNT=$PWD/count PCCLAB_CC=$PWD/cc "$PCCLAB" sweep s.toml --firmware mine.c --seeds 3)")
            .status,
        0);
    EXPECT_EQ(here.read("count"), "\n\n") << "once optimised, and once with its checks";
}

TEST_F(Sweep, ResumesAfterAKillWithTheSameTable) {
    const std::string arguments = "sweep s.toml --set job.0.size=40MB --seeds 8 -j 1 --out ";
    const auto finished = [&] { return here.shell("stat -c '%n %i %y' w/runs/*/summary.json").out; };
    {
        const Background killed{here, R"("$PCCLAB" )" + arguments + "w"};
        wait_until([&] { return std::ranges::count(finished(), '\n') >= 2; }, "two runs");
    }
    const std::string before = finished();
    ASSERT_FALSE(fs::exists(here.path("w/sweep.csv"))) << "it ended before the kill";
    const std::vector<Json> reused = each(json(arguments + "w"), "reused");
    EXPECT_EQ(std::ranges::count(reused, Json(true)), std::ranges::count(before, '\n'));
    EXPECT_EQ(here.shell(R"(grep -cFx -f <(echo -n "$1") <<<"$2")", {before, finished()}).out,
              std::to_string(std::ranges::count(before, '\n')) + '\n');
    json(arguments + "whole");
    EXPECT_EQ(here.read("w/sweep.csv"), here.read("whole/sweep.csv"));
    EXPECT_EQ(here.shell("find w -name '.pcclab-partial*' -o -name .pending").out, "");
}

TEST_F(Sweep, WritesWhatItHasWhenInterruptedAndKeepsOthersOut) {
    const std::string arguments = "sweep s.toml --vary job.0.size=1MB,1000GB -j 1 --out w";
    Background sweep{here, R"("$PCCLAB" )" + arguments};
    wait_until([&] { return here.shell("ls w/runs/*/summary.json").status == 0; }, "the first run");
    EXPECT_THAT(json(arguments, 2).value("error", ""), HasSubstr("another pcclab"));
    EXPECT_EQ(sweep.stop(), 130);
    EXPECT_THAT(each(read_json(here.path("w/sweep.json")), "outcome"), ElementsAre("done", "not-run"));
}

TEST_F(Sweep, ReportsEachKindOfFailureAndRunsTheRest) {
    here.write("loop.c", firmware_source("for (;;) {}"));
    const Json faulty = json(
        "sweep s.toml --firmware loop.c --firmware barre --vary job.0.size=1MB,9MB --set "
        "expect.sim_time_s.max=0.0005",
        3);
    EXPECT_THAT(each(faulty, "outcome"),
                ElementsAre("firmware-fault", "firmware-fault", "done", "expectation-failed"));
    EXPECT_THAT(faulty["runs"][0].value("error", ""), HasSubstr("loop.c:100"));

    const Json crossed =
        json("sweep s.toml --vary switch.ecn.kmin=10KB,300KB --vary switch.ecn.kmax=200KB,1MB", 2);
    EXPECT_THAT(each(crossed, "outcome"), ElementsAre("done", "done", "refused", "done"));

    const auto lost =
        here.shell(R"(ulimit -c 0 -t 1; "$PCCLAB" sweep s.toml --vary job.0.size=1000GB,1MB --json)");
    EXPECT_EQ(lost.status, 70);
    EXPECT_THAT(each(Json::parse(lost.out), "outcome"), ElementsAre("lost", "done"));
}

TEST_F(Sweep, LetsFirmwareLackAParameterThatAnotherHas) {
    const Json sweep =
        json("sweep s.toml --firmware barre --firmware dcqcn --vary firmware.params.beta=0.9..1:3");
    EXPECT_THAT(each(sweep, "reused"), ElementsAre(false, false, false, false, true, true));
}

TEST_F(Sweep, RanksServingByItsLatencyAndNotByItsLength) {
    const Json best =
        json("sweep suite/kv-dispatch --backend flow --vary job.0.rate=500,4000 --seeds 1")["best"];
    EXPECT_EQ(best["metric"], "jobs.0.e2e_ms.mean");
    EXPECT_THAT(best["set"].dump(), testing::HasSubstr("500"));
}

TEST_F(Sweep, RefusesBadInputBeforeAnyRun) {
    here.write("mine/notes.txt", "keep");
    for (
        const auto& [arguments, message] : std::vector<std::pair<std::string, std::string>>{
            {"", "nothing is varied"},
            {"--vary nic.corse=1,2", "did you mean 'cores'"},
            {"--vary nic.cores=1,2,many", "a whole number"},
            {"--vary nic.cores=4..2", "range is empty"},
            {"--vary job.0.size=1..1e30:2", "of one kind"},
            {"--vary seed=9007199254740993..9007199254740999", "too large"},
            {"--vary nic.cores=", "a value is missing"},
            {"--vary nic.cores=1,2 --vary nic.cores=3", "varied twice"},
            {"--vary nic.cores=1,2 --vary 'nic={mtu=1024},{cores=4}'", "replaces 'nic.cores'"},
            {"--vary job.0.size=1MB,2MB --vary job.size=3MB,4MB", "replaces 'job.0.size'"},
            {R"(--vary job.0.size=1MB,2MB --vary 'job=[{kind="incast",size=5}]')", "replaces 'job.0.size'"},
            {R"(--vary firmware.params.beta=0.5,0.9 --set 'firmware.override=[{hosts=["0-4"],params={beta=0.7}}]')",
             "on every host"},
            {"--vary switch.ecn.kmin=10KB,20KB --set 'switch.override=[{tier=1,ecn={kmin=5}}]'",
             "on every port"},
            {"--vary nic.cnp_interval=1us..1ms", "how many values"},
            {"--vary seed=1..200 --vary nic.cores=1..200", "the limit is 10000"},
            {"--seeds 2 --metric flows.jian", "flows.jain"},
            {"--firmware barre --firmware dcqcn --vary firmware.params.bta=1,2", "no firmware of this sweep"},
            {"--seeds 2 --out mine", "is not a folder of"},
            {"--seeds 2 --sbatch=--time=1", "add --on slurm"}}) {
        EXPECT_THAT(refusal("sweep s.toml " + arguments), HasSubstr(message));
    }
    const auto no_slurm = here.shell(R"(PATH=/nowhere "$PCCLAB" sweep s.toml --seeds 2 --on slurm)");
    EXPECT_EQ(no_slurm.status, 2);
    EXPECT_THAT(no_slurm.err, HasSubstr("login node"));
    EXPECT_FALSE(fs::exists(here.path("results")));
}

TEST_F(Sweep, GivesTheSameTableOnARealSlurm) {
    // Six runs need two arrays on this cluster, and must take six tasks although pcclab is killed meanwhile.
    // The folder's name must reach the batch script as text.
    const std::string folder = "on 'slurm' $(touch pwned) %j";
    here.write("script", R"(set -e
        grid=(sweep s.toml --vary job.0.name==1+1,b --vary nic.cores=1..3)
        sweep() { "$PCCLAB" "${grid[@]}" "$@"; }
        sweep --out local
        sweep --on slurm --sbatch=--partition=none --out refused || echo "refused with $?"
        "$PCCLAB" "${grid[@]}" --on slurm --sbatch=--time=5 --out "$1" &
        until scontrol show jobs | grep -q JobName=pcclab; do sleep 0.05; done
        kill -KILL $!
        SQUEUE_PARTITION=other SQUEUE_STATES=SUSPENDED sweep --on slurm --sbatch=--time=5 --out "$1"
        cmp local/sweep.csv "$1/sweep.csv"
        scontrol show jobs --oneliner | grep -c 'JobName=pcclab-.*TimeLimit=00:05:00' | sed 's/^/tasks: /'
        SCANCEL_STATE=PENDING "$PCCLAB" sweep s.toml --vary job.0.size=1000GB --on slurm --out endless &
        until squeue --noheader --states=RUNNING | grep -q pcclab; do sleep 0.1; done
        kill $!
        wait $! || echo "interrupted with $?"
        until grep -q CANCELLED slurm/jobs.txt; do sleep 0.1; done)");
    const auto output =
        here.shell(R"(timeout -s KILL 200 "$1" bash script "$2")", {source_path("tools/with-slurm"), folder});
    ASSERT_EQ(output.status, 0) << output.out << output.err;
    EXPECT_THAT(output.out, AllOf(HasSubstr("refused with 2"), HasSubstr("tasks: 6\n"),
                                  HasSubstr("interrupted with 130")));
    EXPECT_THAT(here.read("local/sweep.csv"), HasSubstr("\n\"'=1+1\",1,done,"));
    EXPECT_EQ(here.shell("find . -name pwned -o -name refused").out, "");
}

TEST_F(Sweep, OpensWhatEachStoredFormatHolds) {
    for (const std::string kind : {"sweep", "tune"}) {
        fs::copy(source_path("tests/stored/" + kind + "-1"), here.path(kind));
        json("report " + kind);
        EXPECT_THAT(here.read(kind + "/report.html"), HasSubstr("nic.cores"));
        here.write(kind + '/' + kind + ".json", R"({"format": 2})");
        EXPECT_THAT(refusal("report " + kind), HasSubstr("use a newer pcclab"));
    }
}

}  // namespace
}  // namespace pcclab::test
