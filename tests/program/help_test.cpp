#include <gmock/gmock.h>

#include <regex>

#include "cli/commands.hpp"
#include "cli/outline.hpp"
#include "support/text.hpp"
#include "support/workspace.hpp"

namespace pcclab::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

/// The outline is held to what CLI11 prints, so that neither can have an option that the other lacks.
TEST(Help, ExplainsEveryCommandAndOption) {
    const Workspace here;
    const CommandOutline program = outline_of(add_commands);
    EXPECT_GT(all_commands(program).size(), 30);
    for (const CommandOutline* command : all_commands(program)) {
        const Workspace::Output help = here.shell("$PCCLAB" + command->name.substr(6) + " --help");
        EXPECT_EQ(help.status, 0) << command->name;
        EXPECT_GT(command->about.size(), 10) << command->name;
        std::size_t named = 0;
        for (const OptionOutline& option : command->options) {
            EXPECT_GT(option.about.size(), 5)
                << command->name << ' ' << join(option.names, ",") << option.value;
            EXPECT_THAT(help.out, HasSubstr(option.about)) << command->name;
            named += option.is_positional() ? 0 : 1;
        }
        const std::regex entry{"\n  -(?!h,--help)"};
        EXPECT_EQ(std::distance(std::sregex_iterator{help.out.begin(), help.out.end(), entry}, {}), named)
            << command->name;
    }
}

TEST(TheManualPage, HasEveryCommandAndOptionAndManReadsItWithNoWarning) {
    const Workspace::Output page = Workspace{}.shell("$PCCLAB manual | MANWIDTH=2000 man --warnings=w -l -");
    EXPECT_EQ(page.err, "");
    const CommandOutline program = outline_of(add_commands);
    for (const CommandOutline* command : all_commands(program)) {
        if (!command->commands.empty()) continue;
        const std::size_t start = page.out.find("\n   " + command->name + '\n');
        ASSERT_NE(start, std::string::npos) << command->name;
        const std::string section = page.out.substr(start, page.out.find("\n   pcclab ", start + 1) - start);
        for (const OptionOutline& option : command->options) {
            EXPECT_THAT(page.out, HasSubstr(option.is_positional() ? option.about : option.names.back()));
            if (option.is_positional() || option.names.back() == "--json") continue;
            EXPECT_THAT(section, HasSubstr(option.names.back()));
        }
    }
}

/// Types into the real shell, on a terminal of zsh's making, and presses Tab.
class CompletionIn : public testing::TestWithParam<std::string> {
protected:
    /// The words that pcclab would then be given.
    std::string completed(const std::string& typed) const {
        const Workspace::Output output =
            here.shell(R"(PATH=${PCCLAB%/*}:$PATH HOME=$PWD timeout 120 zsh -f "$@")",
                       {source_path("tests/support/press-tab.zsh"), GetParam(),
                        source_path("packaging/completion"), typed});
        EXPECT_EQ(output.status, 0) << output.out << output.err;
        return std::string{trim(here.read("line"))};
    }

    Workspace here;
};

TEST_P(CompletionIn, FinishesCommandsOptionsValuesAndFiles) {
    here.write("my own.toml", "");
    EXPECT_EQ(completed("firmware prof"), "firmware|profile");
    EXPECT_EQ(completed("run --set nic.cores=2 training/g"), "run|--set|nic.cores=2|training/gpt3-175b");
    EXPECT_EQ(completed("run demo --backe"), "run|demo|--backend");
    EXPECT_EQ(completed("run demo --backend=f"), "run|demo|--backend=flow");
    EXPECT_EQ(completed("run demo --firmware sw"), "run|demo|--firmware|swift");
    EXPECT_EQ(completed("run my"), "run|my own.toml");
    EXPECT_EQ(completed("run --seed my"), "run|--seed|my");
}

INSTANTIATE_TEST_SUITE_P(Each, CompletionIn, testing::Values("bash", "zsh", "fish"), name_of_test);

TEST(Completion, KnowsWhichArgumentComesNext) {
    const auto after = [](const std::string& words) {
        return split(trim(Workspace{}.shell("$PCCLAB complete -- " + words).out), '\n');
    };
    EXPECT_THAT(after("scenario ''"), UnorderedElementsAre("no files", "list", "copy"));
    EXPECT_THAT(after("run --json ''"), Contains("demo"));
    EXPECT_THAT(after("run demo ''"), UnorderedElementsAre("no files"));
    EXPECT_THAT(after("tune demo ''"), Contains("sizing"));
    EXPECT_THAT(after("scenario copy demo ''"), UnorderedElementsAre("files"));
    EXPECT_THAT(after("firmware stress bar"), UnorderedElementsAre("files", "barre"));
    EXPECT_THAT(after("nonsense --what ''"), Contains("no files"));
}

}  // namespace
}  // namespace pcclab::test
