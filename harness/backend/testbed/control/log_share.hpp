// Carrying one rank's part of a ProgramLog to the coordinator's.
#pragma once

#include "backend/testbed/control/messages.hpp"

namespace pcclab {

/// Leaves `share` alone if the host is not in the program.
void take_log_share(const Program& program, ProgramLog& log, HostId host, talk::JobShare& share);
void merge_log_share(const Program& program, const talk::JobShare& share, ProgramLog& log);

}  // namespace pcclab
