// Turns the spans in a program's log into the timeline and the report's pipeline chart.
#pragma once

#include "scenario/jobs/program_job.hpp"

namespace pcclab {

/// Returns one rank's passes, compute steps and collectives. Each of its streams is a thread.
TimelineProcess timeline_of(const ProgramJob& job, const ProgramLog::Watched& watched);
/// Returns the passes of each stage, with times in microseconds from `origin`.
Json pipeline_chart(const ProgramJob& job, const ProgramLog& log, Time origin);

}  // namespace pcclab
