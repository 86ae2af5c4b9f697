// Runs tasks as child processes of this one.
#include <map>
#include <thread>

#include "experiment/runner/launcher.hpp"
#include "system/process.hpp"

namespace pcclab {
namespace {

std::unique_ptr<ChildProcess> start(const LaunchTask& task) {
    ChildProcessOptions options = ChildProcessOptions::logged_to(task.log);
    // A child must not hold the folder's lock or the metrics server's socket.
    options.kept_files.emplace();
    return task.in_fork ? std::make_unique<ChildProcess>(task.in_fork, options)
                        : std::make_unique<ChildProcess>(task.arguments, options);
}

class LocalLauncher final : public Launcher {
public:
    explicit LocalLauncher(std::size_t jobs) : jobs_(jobs) {}

    bool is_local() const override { return true; }

    /// Runs side by side use the cores better than threads do, so threads get only the cores that are left
    /// over. A user who limits the jobs means to leave those free.
    std::size_t threads_for_each(std::size_t tasks) const override {
        return jobs_ != 0 ? 1 : std::max<std::size_t>(1, usable_cores() / tasks);
    }

    void run(std::span<const LaunchTask> tasks, std::size_t most_at_once, const Listener& listener) override {
        const std::size_t at_once = std::min(most_at_once, jobs_ != 0 ? jobs_ : usable_cores());
        std::map<std::size_t, std::unique_ptr<ChildProcess>> running;
        std::size_t next = 0;
        do {
            std::vector<std::pair<std::size_t, int>> ended;
            for (const auto& [task, child] : running) {
                if (interrupted()) child->interrupt();
                if (const auto status = child->status()) ended.emplace_back(task, *status);
            }
            for (const auto& entry : ended) running.erase(entry.first);
            // The cores get their next tasks before the last ones' results are read.
            for (; next < tasks.size() && running.size() < at_once && !interrupted(); ++next)
                running.emplace(next, start(tasks[next]));
            for (const auto& [task, status] : ended)
                listener.ended(task, "ended with status " + std::to_string(status));
            listener.waiting(running.size());
            if (!running.empty()) std::this_thread::sleep_for(2ms);
        } while (!running.empty());
    }

private:
    std::size_t jobs_;
};

}  // namespace

std::unique_ptr<Launcher> local_launcher(std::size_t jobs) {
    return std::make_unique<LocalLauncher>(jobs);
}

}  // namespace pcclab
