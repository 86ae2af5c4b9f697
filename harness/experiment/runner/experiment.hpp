#pragma once

#include <cstdio>
#include <memory>
#include <span>

#include "experiment/runner/launcher.hpp"
#include "experiment/runner/trial.hpp"

namespace pcclab {

/// A folder of runs that are kept by content, and the means to make those that it lacks. Each is made by
/// `pcclab run` from a copy of its resolved scenario, so it may be of any back end, and run on any machine
/// that shares the folder.
class Experiment {
public:
    struct Listener {
        /// A trial has its outcome, by running or from the folder.
        std::function<void(const Trial&)> settled = [](const Trial&) {};
        std::function<void(std::size_t active)> waiting = [](std::size_t) {};
    };

    /// `kind` is a word such as "sweep". Throws InputError if the folder holds anything but one of that kind,
    /// or another process is using it.
    Experiment(const fs::path& folder, const std::string& kind, std::unique_ptr<Launcher> launcher,
               Listener listener);

    /// Loads the trial's scenario and gives it its id, or else an outcome that says why not.
    void prepare(Trial& trial) const;
    /// Gives prepared trials their outcomes, unless there is an interrupt. Those that are alike share one
    /// run.
    void run(std::span<Trial> trials);

    /// Side by side, or each `alone`. `ended` also hears what to say if the task has left nothing.
    void run_tasks(std::span<const Task> tasks, bool alone,
                   const std::function<void(std::size_t, const std::string&)>& ended);

    const fs::path& folder() const { return folder_; }
    /// Replaces a file of the folder in one step.
    void write(const fs::path& name, std::string_view content) const;
    /// Removes the copies of scenarios, and whatever processes that were killed left half written.
    void tidy() const;

private:
    fs::path result_of(const Trial& trial) const { return folder_ / "runs" / trial.id; }
    fs::path pending(const fs::path& name = {}) const { return folder_ / ".pending" / name; }
    void stage(const Trial& trial, const Scenario& scenario) const;
    bool gather(Trial& trial) const;

    fs::path folder_;
    std::unique_ptr<std::FILE, int (*)(std::FILE*)> lock_;
    std::unique_ptr<Launcher> launcher_;
    Listener listener_;
};

/// Under results/. The same `words` give the same folder, so that repeating a command resumes it.
fs::path default_experiment_folder(const std::string& name, const std::vector<std::string>& words);

}  // namespace pcclab
