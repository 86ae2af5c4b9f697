#include "system/process.hpp"

#include <gmock/gmock.h>

#include <csignal>

#include "support/workspace.hpp"

namespace pcclab::test {
namespace {

TEST(AChild, RunsAProgramWithItsOwnStreamsFolderAndEnvironment) {
    const Workspace here;
    const std::vector<std::string> words{"sh", "-c", "cat - second; echo $WORD >&2; exit 7"};
    here.write("second", "b");
    ChildProcess child{words,
                       {.input = here.write("first", "a"),
                        .output = here.path("out"),
                        .errors = here.path("err"),
                        .folder = here.path(),
                        .environment = {"WORD=c"}}};
    EXPECT_EQ(child.wait(), 7);
    EXPECT_EQ(here.read("out") + here.read("err"), "abc\n");
}

TEST(AChild, EndsWithItsWorksStatusOrItsSignal) {
    const auto work = [] { return std::raise(SIGUSR1) + 5; };
    EXPECT_EQ(ChildProcess{work}.wait(), 128 + SIGUSR1);
    EXPECT_EQ(ChildProcess(work, {.ignored_signals = {SIGUSR1}}).wait(), 5);
    EXPECT_EQ(run_program({"/no/such/program"}, ".").status, status_not_found);
}

}  // namespace
}  // namespace pcclab::test
