// The fixture of tests that run the real program on a small scenario.
#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "results/json.hpp"
#include "support/simulation.hpp"
#include "support/workspace.hpp"

namespace pcclab::test {

/// A workspace with s.toml, a small incast.
class WithIncast : public testing::Test {
protected:
    WithIncast() { here.write("s.toml", star(5, "kind = 'incast'\nsize = '2MB'")); }

    /// Returns what pcclab prints with --json, for arguments as a shell takes them.
    Json json(const std::string& arguments, int status = 0) const {
        const Workspace::Output output = here.shell(R"("$PCCLAB" )" + arguments + " --json");
        EXPECT_EQ(output.status, status) << arguments << '\n' << output.err;
        return Json::parse(output.out);
    }

    /// Returns pcclab's error message, for arguments that must be refused before anything is written.
    std::string refusal(const std::string& arguments) const {
        const std::string before = here.shell("find . ! -name results").out;
        std::string message = json(arguments, 2).value("error", "");
        EXPECT_EQ(here.shell("find . ! -name results").out, before) << arguments;
        return message;
    }

    Workspace here;
};

/// A name that holds markup, a spreadsheet formula, and the quotes of Prometheus labels and of a shell.
inline const std::string hostile_name = R"x(=</script><img src=x onerror=alert(1)>"\ '$(touch pwned)' %j)x";

}  // namespace pcclab::test
