// Runs tasks as Slurm job arrays. Each task writes its exit status to a file in the shared folder, which is
// how this process learns that it has ended. The queue is asked only to find tasks that will never write one.
#include <fmt/core.h>

#include <optional>
#include <set>
#include <thread>
#include <utility>

#include "experiment/runner/exit_status.hpp"
#include "experiment/runner/launcher.hpp"
#include "experiment/runner/slurm_commands.hpp"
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

fs::path status_file(const LaunchTask& task) {
    return task.log.string() + ".status";
}

/// The shell outlasts a pre-emption's signal, so that the task has time for its checkpoint. Such a task
/// writes no status, since Slurm may start it again.
std::string batch_script(std::span<const LaunchTask> tasks) {
    std::string script = fmt::format(
        "#!/bin/sh\ntrap : HUP INT TERM\nended() {{ [ $1 = {} ] || echo $1 >\"$2\"; }}\ncase "
        "$SLURM_ARRAY_TASK_ID in\n",
        exit_status::interrupted);
    for (std::size_t i = 0; i < tasks.size(); ++i) {
        script += fmt::format("{}) {} >/dev/null 2>{}; ended $? {} ;;\n", i, shell_line(tasks[i].arguments),
                              shell_word(tasks[i].log.string()), shell_word(status_file(tasks[i]).string()));
    }
    return script + "esac\n";
}

class SlurmLauncher final : public Launcher {
public:
    SlurmLauncher(std::size_t jobs, std::vector<std::string> options)
        : jobs_(jobs),
          slurm_(std::move(options)),
          array_limit_(std::min(longest_array, slurm_.array_limit())) {
        slurm_.check_options();
    }

    bool is_local() const override { return false; }

    void take_over(const fs::path& folder, const std::function<void(const std::string&)>& say) override {
        name_ = "pcclab-" + sha256_of(folder.string()).substr(0, 12);
        say_ = say;
        if (!slurm_.has_jobs(name_)) return;
        say(fmt::format("slurm: waiting for the earlier jobs of this folder; `{}` ends them",
                        slurm_.cancel_line(name_)));
        do {
            pause_between_polls();
        } while (!interrupted() && slurm_.has_jobs(name_));
    }

    void run(std::span<const LaunchTask> tasks, std::size_t most_at_once, const Listener& listener) override {
        const std::size_t at_once = jobs_ != 0 ? std::min(jobs_, most_at_once) : most_at_once;
        for (std::size_t first = 0; first < tasks.size() && !interrupted();) {
            const std::size_t count = submit_what_fits(tasks.subspan(first), at_once);
            watch(tasks.subspan(first, count),
                  {[&](std::size_t task, const std::string& how) { listener.ended(first + task, how); },
                   listener.waiting});
            first += count;
        }
        if (interrupted()) slurm_.cancel(name_);
    }

private:
    static bool is_due(Clock::time_point& last) {
        if (Clock::now() < last + queue_poll_period) return false;
        last = Clock::now();
        return true;
    }

    static void pause_between_polls(Clock::duration length = queue_poll_period) {
        for (const Clock::time_point end = Clock::now() + length; Clock::now() < end && !interrupted();)
            std::this_thread::sleep_for(file_poll_period);
    }

    /// Returns what SlurmCommands::submit() does.
    std::string submit(std::span<const LaunchTask> tasks, std::size_t at_once) const {
        const TemporaryFolder folder;
        for (const LaunchTask& task : tasks) fs::remove(status_file(task));
        write_file(folder.path() / "array.sh", batch_script(tasks));
        return slurm_.submit({"--job-name=" + name_,
                              fmt::format("--array=0-{}{}", tasks.size() - 1,
                                          at_once < tasks.size() ? fmt::format("%{}", at_once) : ""),
                              folder.path() / "array.sh"});
    }

    /// Submits as many of the first tasks as Slurm takes, and returns how many. Each task of an array counts
    /// against a limit on queued jobs, which only a refusal shows.
    std::size_t submit_what_fits(std::span<const LaunchTask> tasks, std::size_t at_once) {
        const std::size_t wanted = std::min(array_limit_, tasks.size());
        // Room may have come free since the last array, so twice its size is tried.
        std::size_t count = last_fit_ ? std::min(wanted, 2 * *last_fit_) : wanted;
        for (int times_idle = 0; !interrupted();) {
            const std::string refusal = submit(tasks.first(count), at_once);
            if (refusal.empty()) {
                if (count < wanted) last_fit_ = count;
                return count;
            }
            if (!std::exchange(has_met_limit_, true) && say_)
                say_("slurm: a limit on queued jobs refused an array, so the tasks go in as there is room");
            if (slurm_.has_jobs(name_)) {
                // The last array's tasks count until Slurm has cleared them away.
                pause_between_polls(1s);
            } else if (count > 1) {
                count = (count + 1) / 2;
            } else if (slurm_.has_jobs("") || ++times_idle < 3) {
                pause_between_polls();
            } else {
                throw InputError(
                    {"--on slurm"}, "Slurm takes no job, though you have none queued: " + refusal,
                    "choose another account or QOS with --sbatch, or run the same command later");
            }
        }
        return 0;
    }

    void watch(std::span<const LaunchTask> tasks, const Listener& listener) const {
        std::set<std::size_t> active;
        for (std::size_t task = 0; task < tasks.size(); ++task) active.insert(task);
        // A network file system shows a file late, so a task is lost only when the queue has been empty
        // twice.
        int times_empty = 0;
        for (Clock::time_point asked = Clock::now(); !active.empty() && !interrupted();) {
            std::this_thread::sleep_for(file_poll_period);
            if (is_due(asked)) times_empty = slurm_.has_jobs(name_) ? 0 : times_empty + 1;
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
    SlurmCommands slurm_;
    std::size_t array_limit_;
    /// The size of the last array that had to be cut down to fit in the queue.
    std::optional<std::size_t> last_fit_;
    bool has_met_limit_ = false;
    std::function<void(const std::string&)> say_;
    /// The Slurm job name that all of this folder's arrays share.
    std::string name_ = "pcclab";
};

}  // namespace

std::unique_ptr<Launcher> slurm_launcher(std::size_t jobs, std::vector<std::string> sbatch_options) {
    return std::make_unique<SlurmLauncher>(jobs, std::move(sbatch_options));
}

}  // namespace pcclab
