// Starts pcclab on another host, over ssh.
#pragma once

#include <string>
#include <vector>

#include "formats/host_list.hpp"

namespace pcclab {

/// Returns the command that runs pcclab with these arguments on a host. PCCLAB_SSH replaces `ssh -o
/// BatchMode=yes`, and PCCLAB_REMOTE_PROGRAM replaces this program's path. They are not scenario keys, so
/// that no file can name a command.
std::vector<std::string> remote_command(const ListedHost& host, std::vector<std::string> arguments);

}  // namespace pcclab
