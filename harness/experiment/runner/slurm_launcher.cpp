// Runs tasks as Slurm job arrays. Each task writes its exit status to a file in the shared folder, which is
// how this process learns that it has ended. The queue is asked only to find tasks that will never write one.
#include <fmt/core.h>
#include <unistd.h>

#include <set>
#include <thread>

#include "experiment/runner/launcher.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "system/process.hpp"
#include "system/sha256.hpp"
#include "system/shell.hpp"

namespace pcclab {
namespace {

using Clock = std::chrono::steady_clock;

/// This limit keeps a batch script well under Slurm's limit on its size.
constexpr std::size_t longest_array = 1000;
/// The controller is shared with others, so it is asked seldom, and the tasks' own files are watched in
/// between.
constexpr auto queue_poll_period = 5s;
constexpr auto file_poll_period = 100ms;

std::string run_slurm_command(const std::vector<std::string>& command) {
    const ProgramOutput finished = run_program(command, ".");
    if (finished.status == 0) return finished.output;
    throw InputError({"--on slurm"},
                     fmt::format("{} failed: {}", command[0], printable(trim(finished.output))),
                     finished.status == status_not_found
                         ? "run this on a cluster's login node, or leave out --on to use this machine"
                         : "check that `sinfo` works, and any --sbatch options");
}

/// Returns the most tasks of one array. Slurm's MaxArraySize is one more than the highest index.
std::size_t array_limit() {
    for (const std::string& line : split(run_slurm_command({"scontrol", "show", "config"}), '\n')) {
        if (!line.starts_with("MaxArraySize")) continue;
        const double limit = parse_number(trim(line.substr(line.find('=') + 1))).value_or(0);
        if (limit >= 1) return std::min(longest_array, static_cast<std::size_t>(limit));
    }
    throw InputError({"--on slurm"}, "this cluster allows no job arrays",
                     "ask for MaxArraySize to be raised");
}

fs::path status_file(const LaunchTask& task) {
    return task.log.string() + ".status";
}

std::string batch_script(std::span<const LaunchTask> tasks) {
    std::string script = "#!/bin/sh\ncase $SLURM_ARRAY_TASK_ID in\n";
    for (std::size_t i = 0; i < tasks.size(); ++i) {
        script += fmt::format("{}) {} >/dev/null 2>{}; echo $? >{} ;;\n", i, shell_line(tasks[i].arguments),
                              shell_word(tasks[i].log.string()), shell_word(status_file(tasks[i]).string()));
    }
    return script + "esac\n";
}

class SlurmLauncher final : public Launcher {
public:
    SlurmLauncher(std::size_t jobs, std::vector<std::string> options)
        : jobs_(jobs), options_(std::move(options)), array_limit_(array_limit()) {
        sbatch({"--test-only", "--wrap=true"});
    }

    bool is_local() const override { return false; }

    void take_over(const fs::path& folder, const std::function<void(const std::string&)>& say) override {
        name_ = "pcclab-" + sha256_of(folder.string()).substr(0, 12);
        if (!has_jobs()) return;
        say(fmt::format("slurm: waiting for the earlier jobs of this folder; `scancel --name={}` ends them",
                        name_));
        for (Clock::time_point asked = Clock::now(); !interrupted();
             std::this_thread::sleep_for(file_poll_period)) {
            if (is_due(asked) && !has_jobs()) return;
        }
    }

    void run(std::span<const LaunchTask> tasks, std::size_t most_at_once, const Listener& listener) override {
        for (std::size_t first = 0; first < tasks.size() && !interrupted(); first += array_limit_) {
            const auto array = tasks.subspan(first, std::min(array_limit_, tasks.size() - first));
            submit(array, jobs_ != 0 ? std::min(jobs_, most_at_once) : most_at_once);
            watch(array,
                  {[&](std::size_t task, const std::string& how) { listener.ended(first + task, how); },
                   listener.waiting});
        }
        if (interrupted()) run_program({"scancel", "--name=" + name_, user()}, ".");
    }

private:
    static std::string user() { return fmt::format("--user={}", getuid()); }

    static bool is_due(Clock::time_point& last) {
        if (Clock::now() < last + queue_poll_period) return false;
        last = Clock::now();
        return true;
    }

    /// Later options win, so the user's can replace our defaults but not those in `last`.
    void sbatch(const std::vector<std::string>& last) const {
        std::vector<std::string> command{"sbatch", "--ntasks=1", "--output=/dev/null"};
        command.insert(command.end(), options_.begin(), options_.end());
        command.insert(command.end(), last.begin(), last.end());
        run_slurm_command(command);
    }

    void submit(std::span<const LaunchTask> tasks, std::size_t at_once) const {
        const TemporaryFolder folder;
        for (const LaunchTask& task : tasks) fs::remove(status_file(task));
        write_file(folder.path() / "array.sh", batch_script(tasks));
        sbatch({"--job-name=" + name_,
                fmt::format("--array=0-{}{}", tasks.size() - 1,
                            at_once < tasks.size() ? fmt::format("%{}", at_once) : ""),
                folder.path() / "array.sh"});
    }

    /// A controller that does not answer counts as having jobs, since they go on while it restarts.
    bool has_jobs() const {
        const ProgramOutput queue =
            run_program({"squeue", "--noheader", "--all", "--format=%i", "--name=" + name_, user()}, ".");
        return queue.status != 0 || !trim(queue.output).empty();
    }

    void watch(std::span<const LaunchTask> tasks, const Listener& listener) const {
        std::set<std::size_t> active;
        for (std::size_t task = 0; task < tasks.size(); ++task) active.insert(task);
        // A network file system shows a file late, so a task is lost only when the queue has been empty
        // twice.
        int times_empty = 0;
        for (Clock::time_point asked = Clock::now(); !active.empty() && !interrupted();) {
            std::this_thread::sleep_for(file_poll_period);
            if (is_due(asked)) times_empty = has_jobs() ? 0 : times_empty + 1;
            std::erase_if(active, [&](std::size_t task) {
                const fs::path file = status_file(tasks[task]);
                const std::string status = fs::exists(file) ? read_file(file) : "";
                if (status.ends_with('\n')) {
                    listener.ended(task, fmt::format("ended with status {}", trim(status)));
                } else if (times_empty == 2) {
                    listener.ended(task,
                                   "was cancelled, passed a limit of Slurm's, or ran on a node that does not "
                                   "share this folder");
                }
                return status.ends_with('\n') || times_empty == 2;
            });
            listener.waiting(active.size());
        }
    }

    std::size_t jobs_;
    std::vector<std::string> options_;
    std::size_t array_limit_;
    /// The Slurm job name that all of this folder's arrays share.
    std::string name_ = "pcclab";
};

}  // namespace

std::unique_ptr<Launcher> slurm_launcher(std::size_t jobs, std::vector<std::string> sbatch_options) {
    return std::make_unique<SlurmLauncher>(jobs, std::move(sbatch_options));
}

}  // namespace pcclab
