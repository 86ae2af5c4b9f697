#include "backend/testbed/launch/remote_shell.hpp"

#include "support/text.hpp"
#include "system/machine.hpp"
#include "system/process.hpp"
#include "system/shell.hpp"

namespace pcclab {

std::vector<std::string> remote_command(const ListedHost& host, std::vector<std::string> arguments) {
    std::vector<std::string> words = split(environment_value("PCCLAB_SSH"), ' ');
    std::erase(words, "");
    if (words.empty()) words = {"ssh", "-o", "BatchMode=yes", "-o", "ConnectTimeout=20"};
    const std::string program = environment_value("PCCLAB_REMOTE_PROGRAM");
    arguments.insert(arguments.begin(), program.empty() ? own_program().string() : program);
    // ssh hands its command to the remote shell as text, so that is quoted. The host's name never reaches a
    // shell.
    words.insert(words.end(), {"--", host.name, shell_line(arguments)});
    return words;
}

}  // namespace pcclab
