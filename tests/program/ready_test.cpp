#include "scenario/ready.hpp"

#include "scenario/load.hpp"
#include "support/program_fixture.hpp"

namespace pcclab::test {
namespace {

using testing::HasSubstr;

class ReadyByName : public WithIncast {};

TEST_F(ReadyByName, GivesTheResultOfItsFile) {
    for (const auto& [name, file] : {std::pair{"suite/incast", "traces/suite/incast.toml"},
                                     {"ns3/single/config_rate", "traces/ns3/single/config_rate.txt"}}) {
        const Json by_name = json(std::string{"run "} + name);
        const Json by_file = json("run " + source_path(file).string());
        for (const char* key : {"name", "flows", "packets", "firmware"})
            EXPECT_EQ(by_name[key], by_file[key]);
    }
}

TEST_F(ReadyByName, ServesEveryCommandThatTakesAScenario) {
    const std::string cut = " suite/incast --set job.0.size=1MB ";
    EXPECT_EQ(json("compare" + cut + "--firmware barre --firmware dcqcn")["runs"].size(), 2);
    json("compare" + cut + "--baseline barre --firmware swift --seeds 2");
    json("tune" + cut + "--minimize jobs.0.time_s --vary nic.cores=1..4 --budget 4 --check-seeds 0");
    json("firmware profile" + cut);
    json("firmware profile barre --scenario" + cut);
    EXPECT_EQ(json("inspect suite/incast")["format"], "scenario");
    EXPECT_EQ(json("topology show topology/testbed")["gpus"], 16);
    json("topology score topology/testbed");
    EXPECT_EQ(json("run s.toml --topology topology/testbed")["topology"]["gpus"], 16);
}

TEST_F(ReadyByName, LetsASweepReuseItsRuns) {
    const std::string sweep = "sweep topology/moe-64 --backend flow --vary seed=1,2 --out swept";
    EXPECT_EQ(json(sweep)["runs"][0]["reused"], false);
    EXPECT_EQ(json(sweep)["runs"][0]["reused"], true);
}

TEST_F(ReadyByName, YieldsToAFile) {
    here.write("demo", here.read("s.toml"));
    EXPECT_EQ(json("run demo")["flows"]["count"], 4);
}

TEST_F(ReadyByName, IsSuggestedForANearMiss) {
    for (const std::string typed : {"bare/fig02", "fig02", "barre/fig02.toml", "traces/barre/fig02.toml"})
        EXPECT_THAT(refusal("run " + typed), HasSubstr("did you mean 'barre/fig02'?")) << typed;
    EXPECT_THAT(refusal("scenario copy dem"), HasSubstr("did you mean 'demo'?"));
    EXPECT_THAT(refusal("topology show nothing-like-it"), HasSubstr("pcclab scenario list"));
    EXPECT_THAT(refusal("run nothing-like-it.toml"), HasSubstr("cannot open"));
}

TEST_F(ReadyByName, NeedsNoHomeAndMendsItsCache) {
    const std::string show = "$PCCLAB topology show topology/testbed";
    const std::string expected = here.shell("XDG_CACHE_HOME=$PWD/cache " + show).out;
    EXPECT_THAT(expected, HasSubstr("testbed"));
    EXPECT_EQ(here.shell("for f in cache/pcclab/*/testbed.toml; do rm $f && echo spoilt >$f; done && "
                         "XDG_CACHE_HOME=$PWD/cache " +
                         show)
                  .out,
              expected);
    EXPECT_EQ(here.shell("mkdir tmp; XDG_CACHE_HOME= HOME=$PWD/s.toml TMPDIR=$PWD/tmp " + show).out,
              expected);
    EXPECT_TRUE(fs::is_empty(here.path("tmp")));
}

TEST_F(ReadyByName, IsCopiedOutWithAllThatItNeeds) {
    const Json list = json("scenario list")["scenarios"];
    EXPECT_GT(list.size(), 50);
    for (const Json& entry : list) {
        const std::string name = entry["name"];
        EXPECT_GT(entry.value("about", "").size(), 15) << name;
        const fs::path file = copy_out(ready_scenario(name), here.path(name))[0];
        EXPECT_EQ(complaint([&] { load_scenario({.file = file}); }), "no error");
    }
}

TEST_F(ReadyByName, IsNeverCopiedOverAnEditedFile) {
    EXPECT_EQ(json("scenario copy barre/fig09")["files"], Json({"fig09.toml", "fig09-moe.txt"}));
    json("scenario copy barre/fig09");
    fs::remove(here.path("fig09.toml"));
    here.write("fig09-moe.txt", "precious");
    EXPECT_THAT(refusal("scenario copy barre/fig09"), HasSubstr("fig09-moe.txt: another file"));
    EXPECT_EQ(here.read("fig09-moe.txt"), "precious");
}

}  // namespace
}  // namespace pcclab::test
