// Tests of launching ranks, as far as that goes without an RDMA device, and of judging a prediction.
#include <gmock/gmock.h>
#include <netinet/in.h>

#include <nlohmann/json.hpp>

#include "backend/testbed/launch/channel.hpp"
#include "results/json.hpp"
#include "support/background.hpp"
#include "support/made_up_card.hpp"
#include "support/simulation.hpp"
#include "support/text.hpp"

namespace pcclab::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

/// Ranks that have met each other get this far.
const auto got_to_the_device = testing::ContainsRegex("rank [0-9] on [^ ]+: there is no RDMA device");

class WithoutDevices : public testing::Test {
protected:
    WithoutDevices() {
        here.write("s.toml", star(3, "kind = 'allreduce'\nsize = '1MB'") + "\n[testbed]\ntimeout = '100s'");
    }

    /// Returns a shell command for one rank of three, as Slurm would start it.
    std::string rank(int n, const std::string& options = "", const std::string& variables = "") const {
        return "env SLURM_JOB_ID=5 SLURM_STEP_ID=0 SLURM_STEP_NUM_NODES=1 SLURM_STEP_NUM_TASKS=3 "
               "SLURM_PROCID=" +
               std::to_string(n) + ' ' + variables + R"( "$PCCLAB" run s.toml --backend verbs )" + options;
    }

    /// Runs the commands side by side, and returns what each printed, followed by its status.
    std::vector<std::string> together(const std::vector<std::string>& commands) const {
        std::string script = here.environment();
        for (std::size_t i = 0; i < commands.size(); ++i)
            script += "(" + commands[i] + "; echo status $?) >said-" + std::to_string(i) + " 2>&1 &\n";
        here.shell(script + "wait");
        std::vector<std::string> said;
        for (std::size_t i = 0; i < commands.size(); ++i)
            said.push_back(here.read("said-" + std::to_string(i)));
        return said;
    }

    MadeUpCards here;
};

TEST_F(WithoutDevices, EveryCommandSaysHowToGetOne) {
    for (const char* command : {"run s.toml --backend verbs", "testbed check", "testbed snapshot",
                                "testbed calibrate", "testbed apply s.toml --keep"}) {
        const auto output = here.run(command);
        EXPECT_EQ(output.status, 2) << command;
        EXPECT_THAT(output.err,
                    AllOf(HasSubstr("there is no RDMA device"), HasSubstr("rdma link add rxe0 type rxe")))
            << command;
    }
    EXPECT_EQ(here.shell("find . -type f").out, "./s.toml\n");
}

TEST_F(WithoutDevices, RanksMeetUnderTheRealMpirunAndSrun) {
    const std::string run = R"("$PCCLAB" run s.toml --backend verbs)";
    const auto under_mpirun =
        here.shell(here.environment() + "mpirun --allow-run-as-root --oversubscribe -np 3 " + run);
    EXPECT_EQ(under_mpirun.status, 2);
    EXPECT_THAT(under_mpirun.err, got_to_the_device);
    const auto under_srun = here.shell(here.environment() + R"(timeout -s KILL 300 "$1" srun -n 3 )" + run,
                                       {source_path("tools/with-slurm")});
    EXPECT_EQ(under_srun.status, 2);
    EXPECT_THAT(under_srun.err, AllOf(got_to_the_device, testing::ContainsRegex("rank 2 on [^ ]+ ends")));
    EXPECT_THAT(
        here.shell(here.environment() + "mpirun --allow-run-as-root --oversubscribe -np 2 " + run).err,
        HasSubstr(
            "mpirun started 2 ranks, and the topology has 3 hosts; start 3, or add --set topology.hosts=2"));
}

TEST_F(WithoutDevices, ARankWithAnotherScenarioEndsThemAll) {
    EXPECT_THAT(together({rank(0), rank(1, "--device mlx5_7"), rank(2, "--set job.0.size=2MB")}),
                testing::Each(AllOf(HasSubstr("rank 2 on "),
                                    HasSubstr(R"(job.0.size is "2MB" there and "1MB" on rank 0)"),
                                    HasSubstr("status 2"))));
}

TEST_F(WithoutDevices, ARankThatNeverArrivesIsNamed) {
    const std::string brief = "--set testbed.timeout=1s";
    EXPECT_THAT(together({rank(0, brief)})[0],
                AllOf(HasSubstr("rank 1, rank 2 did not arrive"), HasSubstr("status 2")));
    EXPECT_THAT(together({rank(1, brief)})[0], AllOf(HasSubstr("rank 0 never wrote"), HasSubstr("status 2")));
    EXPECT_EQ(here.shell("ls -A | grep rendezvous").out, "");
}

TEST_F(WithoutDevices, StrayCallersChangeNothing) {
    Background first{here, "; " + here.environment() + "exec " + rank(0)};
    const fs::path file = here.path(".pcclab-rendezvous-5-0");
    wait_until([&] { return fs::exists(file) && split(read_file(file), '\n').size() == 5; },
               "the rendezvous");
    EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_read | fs::perms::owner_write);
    const std::vector<std::string> lines = split(read_file(file), '\n');
    ASSERT_EQ(lines[1], "127.0.0.1");

    // There are more silent connections than rank 0 has room for, one that speaks HTTP, and one that
    // announces 4 GB.
    std::vector<FileDescriptor> strays;
    const sockaddr_in address{AF_INET, htons(std::stoi(lines[2])), {htonl(INADDR_LOOPBACK)}};
    for (int i = 0; i < 100; ++i) {
        const FileDescriptor& stray = strays.emplace_back(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
        ASSERT_EQ(connect(stray.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
        const std::string_view words =
            i == 98 ? "GET / HTTP/1.1\r\n\r\n" : (i == 99 ? "\x7fpcclab\x01\xff\xff\xff\xff" : "");
        send(stray.get(), words.data(), words.size(), MSG_NOSIGNAL);
    }
    const std::string place = "PCCLAB_RENDEZVOUS=127.0.0.1:" + lines[2];
    EXPECT_THAT(together({rank(1, "--set testbed.timeout=5s",
                               place + " PCCLAB_SECRET=sixteen-or-more-but-wrong")})[0],
                AllOf(testing::ContainsRegex("did not accept this rank's secret|does not answer"),
                      HasSubstr("status 2")));
    EXPECT_THAT(together({rank(1, "", place)})[0], HasSubstr("has no secret"));

    EXPECT_THAT(together({rank(1), rank(2, "", place + " PCCLAB_SECRET=" + lines[3])}),
                testing::Each(got_to_the_device));
    first.await("(there is no RDMA device)");
}

TEST_F(WithoutDevices, SshGetsHostsAsArgumentsAndItsFailuresAreNamed) {
    // The remote shell must take this path as one word.
    const fs::path program = here.path("a b;$(touch pwned)/pcclab");
    fs::create_directories(program.parent_path());
    fs::create_symlink(PCCLAB_PROGRAM, program);
    const auto output = here.shell(
        here.environment() + R"(PCCLAB_REMOTE_PROGRAM=$1 "$PCCLAB" run s.toml --backend verbs --hosts a:2,b)",
        {program});
    EXPECT_EQ(output.status, 2);
    EXPECT_THAT(output.err, got_to_the_device);
    EXPECT_EQ(here.shell("sort ssh.log").out, "a\na\nb\n");
    // Calibration uses two different hosts, however many slots the first has.
    EXPECT_EQ(here.shell(here.environment() +
                         R"(rm ssh.log; "$PCCLAB" testbed calibrate --hosts a:8,b:8; sort ssh.log)")
                  .out,
              "a\nb\n");

    EXPECT_THAT(here.run("run s.toml --backend verbs --hosts a,unreachable,b").err,
                HasSubstr("rank 1 on unreachable has gone (ssh ended with status 255)"));
    EXPECT_THAT(here.run("run s.toml --backend verbs --hosts silent:3 --set testbed.timeout=1s").err,
                HasSubstr("rank 2 on silent did not arrive within 1 s"));
    EXPECT_THAT(here.run("run s.toml --backend verbs --hosts=-oProxyCommand=x,a,b").err,
                HasSubstr("is not a host's name"));
}

TEST_F(WithoutDevices, APredictionIsJudgedByJobAndSize) {
    here.write(
        "two.toml",
        star(3, "kind = 'allreduce'\nsizes = ['64KiB', '1MiB']\n[[job]]\nkind = 'incast'\nuntil = '100us'"));
    ASSERT_EQ(
        here.shell(
                R"("$PCCLAB" run two.toml --out simulated && cp -r simulated measured && "$PCCLAB" run s.toml --out other)")
            .status,
        0);
    Json summary = read_json(here.path("measured/summary.json"));
    summary["backend"] = "verbs";
    Json& seconds = summary["jobs"][0]["sizes"][1]["time_s"];
    seconds = seconds.get<double>() * 1.25;
    summary["packets"]["cnp"] = 4321;
    summary["pfc"]["pauses"] = nullptr;
    here.write("measured/summary.json", summary.dump());

    const auto passed = here.run("compare measured simulated --fail-above 21 --out new");
    EXPECT_EQ(passed.status, 0) << passed.err;
    EXPECT_THAT(passed.out, AllOf(testing::ContainsRegex("allreduce +1.049 MB [^\n]* -20.0%"),
                                  testing::ContainsRegex("incast [^\n]*Gb/s +\\+0.0%"),
                                  testing::ContainsRegex("CNPs +[0-9,]+ +4,321"), HasSubstr("no counter")));
    const auto failed = here.run("compare simulated measured --fail-above 19 --json");
    EXPECT_EQ(failed.status, 1);
    EXPECT_THAT(failed.err, HasSubstr("jobs.0.sizes.1.time_s of allreduce is off by -20.0%"));
    EXPECT_NEAR(number_at(Json::parse(failed.out), "prediction.jobs.1.error").value(), -0.2, 1e-9);

    EXPECT_THAT(here.run("compare other measured --fail-above 5").err,
                HasSubstr("the simulation has 1 job and the measurement 2"));
    EXPECT_THAT(here.run("compare other simulated --fail-above 5").err, HasSubstr("no prediction to judge"));
}

}  // namespace
}  // namespace pcclab::test
