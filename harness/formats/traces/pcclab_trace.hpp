// pcclab's own trace format, in which a result keeps what it replayed. docs/fabric/traces.md describes it.
#pragma once

#include "formats/file_format.hpp"
#include "workload/trace/trace.hpp"

namespace pcclab {

extern const FileFormat pcclab_trace_format;

/// Throws InputError.
Trace read_pcclab_trace(const fs::path& path);
std::string pcclab_trace_text(const Trace& trace);

}  // namespace pcclab
