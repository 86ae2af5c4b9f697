// Carries one rank's part of a ProgramLog into the coordinator's log.
#pragma once

#include "backend/testbed/control/messages.hpp"

namespace pcclab {

/// Copies the host's part of `log` into `report`. Does nothing if the host is not in the program.
void export_rank_log(const Program& program, ProgramLog& log, HostId host, protocol::JobReport& report);
void merge_rank_log(const Program& program, const protocol::JobReport& report, ProgramLog& log);

}  // namespace pcclab
