// Where the time of a training job or a trace went, as simulated and as SimAI would estimate it.
#pragma once

#include "workload/program/program_log.hpp"
#include "workload/training/training.hpp"

namespace pcclab {

/// The parts of a job's time, in seconds, as means over the ranks. They add up to the job's time.
struct IterationSplit {
    IterationSplit(const ProgramLog& log, Time whole);

    /// Returns a traffic class's exposed time.
    double exposed_by_class(Parallelism kind) const;

    double compute = 0;
    ByParallelism<double> exposed{};
    double late = 0;
    double bubble = 0;
};

/// Returns the first stage's cells, and the last stage's where the first has nothing, as for the output head.
std::vector<ProgramLog::Cell> line_cells(const ProgramLog& log);

/// SimAI's estimate of an iteration, in seconds. Collectives take what they took in the run, and the pipeline
/// is SimAI's two formulas.
struct SimAiEstimate {
    SimAiEstimate(const TrainingConfig& training, const ProgramLog& log, std::uint32_t iterations);

    double total() const;

    double compute = 0;
    /// The overlap ratios have been taken off these times.
    ByParallelism<double> exposed{};
    double bubble = 0;
};

}  // namespace pcclab
