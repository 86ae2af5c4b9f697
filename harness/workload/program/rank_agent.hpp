// The agent that runs one rank of a program.
#pragma once

#include "workload/job.hpp"
#include "workload/program/program_log.hpp"

namespace pcclab {

/// Begins one run of a program. Each member's host gets an agent, and the agents write to `log`.
AgentFactory begin_ranks(const Program& program, const JobHeader& header, std::shared_ptr<ProgramLog> log);

}  // namespace pcclab
