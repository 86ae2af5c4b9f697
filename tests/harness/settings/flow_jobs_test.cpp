// The keys and files of jobs that are lists of flows.
#include <gmock/gmock.h>

#include "scenario/load.hpp"
#include "support/simulation.hpp"
#include "support/workspace.hpp"

namespace pcclab::test {
namespace {

using testing::HasSubstr;

TEST(FlowFiles, OfOneScenarioShareOneClock) {
    const Workspace here;
    const auto job = [&](const char* name, const char* row) {
        return "kind = 'flows'\nfile = '" + here.write(name, std::string{"1\n"} + row).string() + "'\n";
    };
    const std::string toml = star(
        3, job("late.txt", "1 2 3 100 100000 4.5") + "[[job]]\n" + job("early.txt", "0 2 3 100 100000 2.0"));
    for (const std::string backend : {"packet", "flow"}) {
        const Simulation run{toml, {"backend=" + backend}};
        EXPECT_EQ(run.record.flows.at(0).start, 2500ms) << backend;
        EXPECT_EQ(run.record.flows.at(1).start, Time{}) << backend;
        EXPECT_EQ(run["flows.finished"], 2) << backend;
    }
    EXPECT_THAT(complaint([&] { scenario_from(toml, {"job.0.priority=5"}); }),
                HasSubstr("job.0.priority has no meaning with a file"));
}

TEST(TheUntilOfAJob, IsRefusedWhereItEndsNoFlow) {
    for (const char* job :
         {"kind = 'incast'\nsize = 1", "kind = 'permutation'\nsize = 1",
          "kind = 'flows'\nlist = [{ src = 0, dst = 1, size = 1 }, { src = 0, dst = 1, until = '9us' }]"}) {
        EXPECT_THAT(complaint([&] { scenario_from(star(2, job), {"job.0.until=5us"}); }),
                    HasSubstr("job.0.until only ends a flow that has no size"))
            << job;
    }
}

}  // namespace
}  // namespace pcclab::test
