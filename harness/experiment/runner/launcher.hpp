// Where an experiment's processes run: on this machine, or on a Slurm cluster. A launcher does not know what
// they do.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "system/files.hpp"

namespace pcclab {

/// A command to run. Its paths are absolute, since it may run on another machine.
struct LaunchTask {
    std::vector<std::string> arguments;
    /// The file that gets the command's standard error.
    fs::path log;
    /// If this is set, it does what the command does. This machine then calls it in a fork, which spares a
    /// short task the time that a program takes to load.
    std::function<int()> in_fork;
};

class Launcher {
public:
    struct Listener {
        /// Is called when a task has ended. `how` is a clause such as "ended with status 3".
        std::function<void(std::size_t task, const std::string& how)> ended;
        /// Is called often, with the number of tasks that are running or queued.
        std::function<void(std::size_t active)> waiting;
    };

    virtual ~Launcher() = default;

    /// Whether the tasks share this machine's memory, and end when this process does.
    virtual bool is_local() const = 0;
    /// Returns how many threads each task may use if no more than `tasks` of them can run at once.
    virtual std::size_t threads_for_each(std::size_t /*tasks*/) const { return 1; }
    /// Waits for any tasks of this folder that a killed process left running, and tells `say` if there are.
    virtual void take_over(const fs::path& /*folder*/,
                           const std::function<void(const std::string&)>& /*say*/) {}
    /// Runs the tasks, no more than `most_at_once` together, and returns when all have ended. After an
    /// interrupt it starts no more, and tells those that have started to end.
    virtual void run(std::span<const LaunchTask> tasks, std::size_t most_at_once,
                     const Listener& listener) = 0;
};

/// The user's choice of launcher, as --on, --jobs and --sbatch give it.
struct LaunchOptions {
    /// Returns among how many processes to share work that can be cut at will.
    std::size_t processes() const;

    /// "local" or "slurm".
    std::string place = "local";
    /// The most tasks at once. With 0 there is one for each core, or as many as Slurm sees fit.
    int jobs = 0;
    std::vector<std::string> sbatch;
};

/// Throws InputError if Slurm is wanted and is missing, does not answer, or refuses the options.
std::unique_ptr<Launcher> make_launcher(const LaunchOptions& options);

std::unique_ptr<Launcher> local_launcher(std::size_t jobs);
std::unique_ptr<Launcher> slurm_launcher(std::size_t jobs, std::vector<std::string> sbatch_options);

}  // namespace pcclab
