// Parameters stay with the firmware that they were written for. Barre and TIMELY both have a `beta`.
#include <gmock/gmock.h>

#include "scenario/load.hpp"
#include "scenario/setting_lookup.hpp"
#include "support/simulation.hpp"
#include "support/workspace.hpp"

namespace pcclab::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

const std::string small_incast = star(3, "kind = 'incast'\nsize = '10KB'");
const std::string barre = small_incast + "[firmware]\nsource = 'barre'\nparams = { beta = 0.9 }\n";
const std::string timelys_own = "0.8";

class BarresBeta : public testing::Test {
protected:
    Scenario load(const std::string& toml, ScenarioRequest request) const {
        request.file = here.write("s.toml", toml);
        return load_scenario(request);
    }

    Workspace here;
};

TEST_F(BarresBeta, DoesNotBecomeTimelysHoweverThatIsNamed) {
    const std::string fragment = here.write("timely.toml", "[firmware]\nsource = 'timely'");
    for (const std::string& toml : {barre, small_incast + "[firmware]\nparams = { beta = 0.9 }"}) {
        for (const ScenarioRequest& request : {ScenarioRequest{.firmware = "timely"},
                                               {.fragments = {fragment}},
                                               {.settings = {"firmware.source=timely"}},
                                               {.settings = {"firmware={ source = 'timely' }"}}}) {
            const Scenario scenario = load(toml, request);
            EXPECT_EQ(setting_text(scenario, "firmware.params.beta"), timelys_own);
            EXPECT_THAT(scenario.notes, Contains(HasSubstr("firmware.params.beta was written for barre")));
        }
    }
}

TEST_F(BarresBeta, StaysOutOfTimelysOverridesWritesAndRestarts) {
    const std::string toml = barre +
                             "[[firmware.override]]\nhosts = [0]\nparams = { beta = 0.7 }\n"
                             "[[firmware.override]]\nhosts = [1]\nsource = 'barre'\nparams = { beta = 0.6 }\n"
                             "[[fault]]\nkind = 'firmware-restart'\nhost = 2\nparams = { beta = 0.7 }\n"
                             "[[firmware.write]]\nhosts = [2]\nparams = { beta = 0.7 }\n";
    const Scenario scenario = load(toml, {.firmware = "timely"});
    EXPECT_EQ(setting_text(scenario, "firmware.override.0.params.beta"), timelys_own);
    EXPECT_EQ(setting_text(scenario, "firmware.override.1.params.beta"), "0.6");
    EXPECT_EQ(setting_text(scenario, "fault.0.params.beta"), timelys_own);
    EXPECT_THAT(scenario.fabric.nic.calls, testing::IsEmpty());
    EXPECT_EQ(setting_text(load(toml, {.settings = {"firmware.override.1.source=timely"}}),
                           "firmware.override.1.params.beta"),
              timelys_own);
}

TEST_F(BarresBeta, IsWrittenOnlyToTheHostsThatRunBarre) {
    const Scenario scenario = load(barre +
                                       "[[firmware.override]]\nhosts = [1]\nsource = 'timely'\n"
                                       "[[firmware.write]]\nparams = { beta = 0.7 }",
                                   {});
    ASSERT_EQ(scenario.fabric.nic.calls.size(), 1);
    EXPECT_THAT(scenario.fabric.nic.calls[0].hosts, testing::ElementsAre(0, 2));
}

TEST_F(BarresBeta, GoesToAnotherBuildOfBarre) {
    const std::string elf = here.write("mine.elf", obtain_firmware({"barre"}).image->file);
    const Scenario scenario = load(barre, {.firmware = elf});
    EXPECT_EQ(setting_text(scenario, "firmware.params.beta"), "0.9");
    EXPECT_THAT(scenario.notes, testing::IsEmpty());
}

TEST_F(BarresBeta, IsNotWhatIsGivenForTimely) {
    const std::string fragment = here.write("f.toml", "[firmware.params]\nbeta = 0.6\nt_low = '30us'");
    for (const ScenarioRequest& request :
         {ScenarioRequest{.firmware = "timely", .settings = {"firmware.params.beta=0.6"}},
          {.settings = {"firmware.params.beta=0.6", "firmware.source=timely"}},
          {.firmware = "timely", .fragments = {fragment}}}) {
        EXPECT_EQ(setting_text(load(barre, request), "firmware.params.beta"), "0.6");
    }
}

TEST_F(BarresBeta, ShowsInAComparisonAndASweep) {
    here.write("s.toml", barre);
    const auto compared = here.pcclab({"compare", "s.toml", "--firmware", "barre", "--firmware", "timely"});
    EXPECT_THAT(compared.out, testing::ContainsRegex("firmware.params.beta +0.9 +0.8")) << compared.err;
    EXPECT_THAT(compared.out, testing::Not(HasSubstr("derived")));
    const auto swept = here.pcclab({"sweep", "s.toml", "--firmware", "barre", "--firmware", "timely",
                                    "--vary", "firmware.params.beta=0.6,0.7"});
    EXPECT_THAT(swept.err, HasSubstr("firmware.params.beta goes to each firmware that has this name"));
}

}  // namespace
}  // namespace pcclab::test
