// The keys of a job of flows whose file is htsim's connection matrix.
#pragma once

#include "formats/fabrics/htsim_matrix.hpp"
#include "scenario/jobs/job_keys.hpp"

namespace pcclab {

/// Whether the job has a `file`, and that is a connection matrix.
bool names_matrix(Section& keys);

/// Reads `file` and `start_unit`. The matrix's nodes are the job's ranks, and the flows that it returns are
/// between their hosts. Throws InputError.
HtsimMatrix read_matrix_keys(JobKeys& job);

}  // namespace pcclab
