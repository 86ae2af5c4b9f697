// Servers that a test starts, and talks to over loopback.
#pragma once

#include <functional>
#include <map>

#include "support/workspace.hpp"
#include "system/process.hpp"

namespace pcclab::test {

/// Tries until `condition` holds, and throws after two minutes.
void wait_until(const std::function<bool()>& condition, const std::string& what);

/// A shell command that runs beside the test, in the workspace, with "$PCCLAB" as the program.
class Background {
public:
    Background(const Workspace& here, const std::string& command);

    /// Waits until the command's output matches the pattern, and returns the first group of the match.
    std::string await(const std::string& pattern);
    /// Interrupts the command, and returns its status.
    int stop();
    std::string output() const;

private:
    TemporaryFolder folder_;
    ChildProcess child_;
};

struct Reply {
    /// The status is 0 if nothing answered.
    int status;
    std::string body;
};

Reply http(const std::string& method, const std::string& url, const std::string& body = {},
           const std::map<std::string, std::string>& headers = {});

/// Returns the path of a program of Debian's prometheus package, as a word for the shell.
std::string prometheus_program(const std::string& name);

}  // namespace pcclab::test
