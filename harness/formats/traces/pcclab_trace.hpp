// pcclab's own trace format, in which a result keeps what it replayed. docs/fabric/traces.md describes it.
#pragma once

#include "system/files.hpp"
#include "workload/trace/trace.hpp"

namespace pcclab {

/// Throws InputError.
Trace read_pcclab_trace(const fs::path& path);
std::string pcclab_trace_text(const Trace& trace);

}  // namespace pcclab
