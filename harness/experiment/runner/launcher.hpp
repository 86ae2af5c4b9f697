// Where an experiment's commands run. A launcher knows nothing of what they do.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "system/files.hpp"

namespace pcclab {

/// Its paths are absolute.
struct Task {
    std::vector<std::string> arguments;
    /// Gets its standard error.
    fs::path log;
};

class Launcher {
public:
    struct Listener {
        /// A task has ended. `how` is a clause such as "ended with status 3".
        std::function<void(std::size_t task, const std::string& how)> ended;
        /// Called often, with the number of tasks that have been started or queued and have not ended.
        std::function<void(std::size_t active)> waiting;
    };

    virtual ~Launcher() = default;

    /// Waits for whatever a process that was killed left running for this folder.
    virtual void take_over(const fs::path& /*folder*/) {}
    /// Returns when all have ended, or after an interrupt, when those that had started have been told to.
    virtual void run(std::span<const Task> tasks, const Listener& listener) = 0;
};

/// In child processes, `at_once` at a time, or with 0 one for each core.
std::unique_ptr<Launcher> local_launcher(std::size_t at_once);

/// As job arrays. `options` go to sbatch, and an `at_once` of 0 leaves the limit to Slurm. Throws InputError
/// if Slurm is missing, does not answer, or refuses the options.
std::unique_ptr<Launcher> slurm_launcher(std::size_t at_once, std::vector<std::string> options);

}  // namespace pcclab
