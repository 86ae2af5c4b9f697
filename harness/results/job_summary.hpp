#pragma once

#include "results/json.hpp"
#include "workload/program/program_job.hpp"
#include "workload/program/program_log.hpp"

namespace pcclab {

/// Adds what a collective, a training job or a trace has beyond the figures of any job.
void add_program_figures(Json& json, const ProgramJob& job, const JobOutcome& outcome);

/// Each kind of collective that finished, those that took the most time first. Times count from `origin`.
Json collective_kinds(const ProgramLog& log, Time origin);

}  // namespace pcclab
