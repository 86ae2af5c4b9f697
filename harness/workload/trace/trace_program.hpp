// Turns a trace into a program. Each script becomes a role, with a stream for each group and for each peer.
#pragma once

#include "workload/program/program.hpp"
#include "workload/trace/trace.hpp"

namespace pcclab {

/// Fills an empty program, given a host for each rank. Throws InputError where the ranks disagree. As in
/// training, receives are posted ahead.
Program program_of(const Trace& trace, Program program, const std::vector<HostId>& hosts);

}  // namespace pcclab
