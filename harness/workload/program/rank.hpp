#pragma once

#include "workload/job.hpp"
#include "workload/program/program_log.hpp"

namespace pcclab {

/// The agent that runs one member of a program.
std::unique_ptr<Agent> make_rank(const Program& program, const JobHeader& header, std::uint32_t member,
                                 std::shared_ptr<ProgramLog> log, Transport& transport, Callback finished);

}  // namespace pcclab
