// Joins the processes that mpirun or srun has started for one run.
#pragma once

#include <functional>
#include <memory>

#include "experiment/runner/exit_status.hpp"
#include "scenario/scenario.hpp"
#include "state/process_link.hpp"

namespace pcclab {

/// Loads the MPI module that is installed with the program, and starts MPI. Throws InputError.
std::unique_ptr<ProcessLink> start_mpi();

/// What every process must be given alike.
struct SharedWork {
    const Scenario* scenario;
    /// These are the options that decide what the processes exchange, by their names.
    std::map<std::string, std::string> options;
};

/// Has each process prepare its work. Returns nothing if all are of one build, and have the same work.
/// Otherwise all get the same error, which names the process.
std::optional<CommandError> prepare_together(ProcessLink& link, const std::function<SharedWork()>& prepare);

}  // namespace pcclab
