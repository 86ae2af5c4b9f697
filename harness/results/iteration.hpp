// Where the time of a training job or a trace went, as simulated and as SimAI would estimate it.
#pragma once

#include "workload/program/program_log.hpp"
#include "workload/training/training.hpp"

namespace pcclab {

/// The mean over the ranks, in seconds. The parts add up to the job's time.
struct IterationSplit {
    IterationSplit(const ProgramLog& log, Time whole);

    /// With `dp_ep` in `dp`.
    double exposed_by_class(Parallelism kind) const;

    double compute = 0;
    /// By Parallelism.
    std::array<double, parallelism_names.size()> exposed{};
    double late = 0;
    double bubble = 0;
};

/// The first stage's, and the last's where the first has nothing, as for the output head.
std::vector<ProgramLog::Cell> line_cells(const ProgramLog& log);

/// In seconds. Collectives take what they took in the run, and the pipeline is SimAI's two formulas.
struct SimAiEstimate {
    SimAiEstimate(const Training& training, const ProgramLog& log, std::uint32_t iterations);

    double total() const;

    double compute = 0;
    /// By Parallelism, after the overlap ratios.
    std::array<double, parallelism_names.size()> exposed{};
    double bubble = 0;
};

}  // namespace pcclab
