// Runs the commands of README.md and docs/ as they are written. Each page's commands run in order, in one
// empty folder. exceptions.toml says which commands are cut down or only parsed, and why.
#include <gmock/gmock.h>

#include <regex>
#include <set>

#include "cli/commands.hpp"
#include "cli/outline.hpp"
#include "document/toml_text.hpp"
#include "support/background.hpp"
#include "support/text.hpp"
#include "system/shell.hpp"

namespace pcclab::test {
namespace {

using testing::HasSubstr;

constexpr const char* exceptions_file = "tests/manual/exceptions.toml";

std::vector<std::string> matches_in(const std::string& text, const char* pattern) {
    const std::regex expression{pattern};
    return {std::sregex_token_iterator{text.begin(), text.end(), expression, 1}, {}};
}

/// In running text, a command's bare name, or a form with a placeholder in capitals, is not meant to be
/// typed.
bool is_mention(const std::string& text) {
    static const CommandOutline program = outline_of(add_commands);
    return std::regex_search(text, std::regex{"[ =][A-Z]{3}"}) || text.starts_with("./dev") ||
           text.find(' ') == std::string::npos ||
           std::ranges::count(all_commands(program), text, &CommandOutline::name) != 0;
}

struct ShownCommand {
    std::string text;
    bool is_mention;
};

/// Returns each line of an `sh` block, and each span of code that starts with one of the project's programs.
std::vector<ShownCommand> commands_of(const std::string& page) {
    std::vector<ShownCommand> commands;
    std::string fence, continued;
    for (const std::string& line : split(read_text(source_path(page)), '\n')) {
        if (line.starts_with("```")) {
            fence = fence.empty() ? line : "";
        } else if (fence == "```sh" && line.ends_with('\\')) {
            continued += std::string{trim(line.substr(0, line.size() - 1))} + ' ';
        } else if (fence == "```sh") {
            if (!line.empty())
                commands.push_back({std::exchange(continued, {}) + std::string{trim(line)}, false});
        } else if (fence.empty()) {
            for (const std::string& span :
                 matches_in(line, R"(`((pcclab |\./dev |tools/|build/bin/)[^`]*)`)"))
                commands.push_back({span, is_mention(span)});
        }
        EXPECT_TRUE(fence == "```sh" ||
                    !std::regex_search(line, std::regex{R"(^( {4})?(\$ )?pcclab \w+ [^ ]*[-/.])"}))
            << page << ": put this in an sh block: " << line;
    }
    return commands;
}

void check_form(const ShownCommand& command) {
    const Workspace scratch;
    EXPECT_EQ(scratch.shell(R"(bash -n -c "$1")", {command.text}).err, "");
    const std::string code = command.text.substr(0, command.text.find(" #"));
    for (const std::string& arguments : matches_in(code, R"((?:^| )pcclab ([^&|;>]*))")) {
        std::vector<std::string> words = split(scratch.shell("printf '%s\\n' pcclab " + arguments).out, '\n');
        words.pop_back();
        const std::string error = complaint_of_command_line(words, add_commands);
        EXPECT_TRUE(error.empty() || (command.is_mention && error.find(" is required") != std::string::npos))
            << error;
    }
    for (const std::string& job : matches_in(code, R"(\./dev ([a-z]+))"))
        EXPECT_THAT(scratch.shell(R"("$1" help)", {source_path("dev")}).out, HasSubstr("\n  " + job + ' '));
    for (const std::string& tool : matches_in(code, R"((tools/[-\w]+))"))
        EXPECT_TRUE(fs::exists(source_path(tool))) << tool;
}

std::string text_in(const Value* table, std::string_view key) {
    const Value* value = table != nullptr ? table->find(key) : nullptr;
    return value != nullptr ? *value->as<std::string>() : "";
}

std::vector<std::string> manual_pages() {
    std::vector<std::string> pages{"README.md", "traces/README.md"};
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator{source_path("docs")}) {
        if (entry.path().extension() == ".md")
            pages.push_back("docs" / entry.path().lexically_relative(source_path("docs")));
    }
    std::ranges::sort(pages);
    return pages;
}

class ManualPage : public testing::TestWithParam<std::string> {
protected:
    static constexpr const char* environment = R"(export PATH=$PWD/bin:${PCCLAB%/*}:$PATH; unset PCCLAB; )";

    /// Returns the page's first exception that matches `command`, or null, and marks it as used.
    const Value* exception_for(const std::string& command) {
        if (page == nullptr || page->find("except") == nullptr) return nullptr;
        for (const Value& exception : page->find("except")->children) {
            if (command.find(text_in(&exception, "has")) == std::string::npos) continue;
            EXPECT_NE(text_in(&exception, "why"), "") << exception.origin.text();
            used.insert(&exception);
            return &exception;
        }
        return nullptr;
    }

    void run(const std::string& command) const {
        const std::vector<std::string> status = matches_in(command, R"(# status (\d+))");
        const Workspace::Output output =
            here.shell(environment + std::string{R"(SOURCE=$2 timeout 300 bash -ec "$1" </dev/null)"},
                       {command, source_path("")});
        ASSERT_EQ(output.status, status.empty() ? 0 : std::stoi(status[0]))
            << command << '\n'
            << output.out << output.err << "If it cannot run here, say so in " << exceptions_file;
    }

    void run(std::string command, const Value* exception) const {
        if (exception == nullptr) return run(command);
        if (exception->find("becomes") == nullptr) return;
        const std::string part = text_in(exception, "has");
        command.replace(command.find(part), part.size(), text_in(exception, "becomes"));
        if (exception->find("serves") == nullptr) return run(command);
        Background server{here,
                          "env PCCLAB=\"$PCCLAB\" bash -c " + shell_word(environment + ("exec " + command))};
        server.await('(' + text_in(exception, "serves") + ')');
    }

    const Value exceptions = parse_toml(read_text(source_path(exceptions_file)), exceptions_file);
    const Value* page = exceptions.find(GetParam());
    std::set<const Value*> used;
    Workspace here;
};

TEST_P(ManualPage, HasCommandsThatWork) {
    ASSERT_NO_FATAL_FAILURE(run(text_in(page, "given")));
    for (const ShownCommand& command : commands_of(GetParam())) {
        SCOPED_TRACE(command.text);
        check_form(command);
        if (command.is_mention) continue;
        ASSERT_NO_FATAL_FAILURE(run(command.text, exception_for(command.text)));
    }
    if (page == nullptr || page->find("except") == nullptr) return;
    for (const Value& exception : page->find("except")->children)
        EXPECT_TRUE(used.contains(&exception)) << exception.origin.text() << ": no command has this";
}

INSTANTIATE_TEST_SUITE_P(Each, ManualPage, testing::ValuesIn(manual_pages()), name_of_test);

TEST(TheManual, IsListedInTheReadmeAndItsLinksLeadSomewhere) {
    const std::string readme = read_text(source_path("README.md"));
    for (const std::string& page : manual_pages()) {
        if (page.starts_with("docs/")) {
            EXPECT_THAT(readme, HasSubstr('(' + page + ')'));
        }
        for (const std::string& line : split(read_text(source_path(page)), '\n')) {
            for (const std::string& link : matches_in(line, R"(\]\(([^):#]+)[)#])"))
                EXPECT_TRUE(fs::exists(source_path(page).parent_path() / link)) << page << ": " << link;
        }
    }
}

}  // namespace
}  // namespace pcclab::test
