#pragma once

#include "workload/program/program.hpp"
#include "workload/trace/trace.hpp"

namespace pcclab {

/// `program` is empty so far, and there is a host for each rank. Throws InputError where the ranks disagree.
/// As in training, receives are posted ahead.
Program program_of(const Trace& trace, Program program, const std::vector<HostId>& hosts);

}  // namespace pcclab
