#include <map>
#include <thread>

#include "experiment/runner/launcher.hpp"
#include "system/process.hpp"

namespace pcclab {
namespace {

class LocalLauncher final : public Launcher {
public:
    explicit LocalLauncher(std::size_t at_once) : at_once_(at_once != 0 ? at_once : usable_cores()) {}

    void run(std::span<const Task> tasks, const Listener& listener) override {
        std::map<std::size_t, Child> running;
        std::size_t next = 0;
        do {
            std::vector<std::pair<std::size_t, int>> ended;
            for (auto& [task, child] : running) {
                if (interrupted()) child.interrupt();
                if (const auto status = child.status()) ended.emplace_back(task, *status);
            }
            for (const auto& entry : ended) running.erase(entry.first);
            // The cores get their next tasks before the last ones' results are read.
            for (; next < tasks.size() && running.size() < at_once_ && !interrupted(); ++next) {
                running.try_emplace(next, tasks[next].arguments, tasks[next].log);
            }
            for (const auto& [task, status] : ended)
                listener.ended(task, "ended with status " + std::to_string(status));
            listener.waiting(running.size());
            if (!running.empty()) std::this_thread::sleep_for(2ms);
        } while (!running.empty());
    }

private:
    std::size_t at_once_;
};

}  // namespace

std::unique_ptr<Launcher> local_launcher(std::size_t at_once) {
    return std::make_unique<LocalLauncher>(at_once);
}

}  // namespace pcclab
