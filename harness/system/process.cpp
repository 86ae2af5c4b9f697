#include "system/process.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <map>
#include <system_error>
#include <thread>

namespace pcclab {
namespace {

using Clock = std::chrono::steady_clock;

Clock::time_point process_start = Clock::now();
volatile std::sig_atomic_t interrupt_flag = 0;

Usage usage_of(const rusage& usage, Clock::time_point start) {
    const auto seconds = [](timeval time) {
        return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
    };
    return {seconds(usage.ru_utime) + seconds(usage.ru_stime),
            std::chrono::duration<double>(Clock::now() - start).count(), 1_KiB * usage.ru_maxrss};
}

int status_of(int wait_status) {
    return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}

pid_t checked_fork() {
    std::fflush(nullptr);
    const pid_t child = fork();
    if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        process_start = Clock::now();
    }
    return child;
}

[[noreturn]] void become(std::vector<std::string> arguments, const std::filesystem::path& folder,
                         std::vector<std::string> environment, int output) {
    dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    for (std::string& entry : environment) putenv(entry.data());
    std::vector<char*> words(arguments.size() + 1);
    for (std::size_t i = 0; i < arguments.size(); ++i) words[i] = arguments[i].data();
    if (chdir(folder.c_str()) == 0) execvp(arguments.at(0).c_str(), words.data());
    std::fprintf(stderr, "%s: %s\n", arguments.at(0).c_str(), std::strerror(errno));
    _exit(status_not_found);
}

std::size_t usable_cores() {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? static_cast<std::size_t>(CPU_COUNT(&cores)) : 1;
}

void on_interrupt(int signal) {
    // A child hears of one Ctrl-C twice: from the terminal and from its parent.
    static volatile std::time_t first = 0;
    const std::time_t now = std::time(nullptr);
    if (interrupt_flag == 0) first = now;
    if (signal == SIGINT && now - first > 1) _exit(128 + SIGINT);
    interrupt_flag = 1;
}

}  // namespace

Usage own_usage() {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage_of(usage, process_start);
}

Finished run_program(const std::vector<std::string>& arguments, const std::filesystem::path& folder,
                     const std::vector<std::string>& environment) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) {
        throw std::system_error(errno, std::generic_category(), "cannot make a pipe");
    }
    const Clock::time_point start = Clock::now();
    const pid_t child = checked_fork();
    if (child == 0) become(arguments, folder, environment, ends[1]);
    close(ends[1]);

    Finished finished;
    std::array<char, 1 << 14> block;
    for (ssize_t count = 0; (count = read(ends[0], block.data(), block.size())) > 0;) {
        finished.output.append(block.data(), static_cast<std::size_t>(count));
    }
    close(ends[0]);
    int status = 0;
    rusage usage{};
    wait4(child, &status, 0, &usage);
    finished.status = status_of(status);
    finished.usage = usage_of(usage, start);
    return finished;
}

std::vector<int> run_forked(std::size_t count, const std::function<int(std::size_t)>& task,
                            const std::function<void()>& tick) {
    std::vector<int> statuses(count);
    std::map<pid_t, std::size_t> running;
    Clock::time_point next_tick = Clock::now();
    for (std::size_t next = 0; next < count || !running.empty();) {
        if (next < count && running.size() < usable_cores()) {
            const pid_t child = checked_fork();
            // An exception must not carry the child back into its parent's work.
            if (child == 0) [&]() noexcept { _exit(task(next)); }();
            running[child] = next++;
            continue;
        }
        const std::size_t ended = std::erase_if(running, [&](const auto& entry) {
            int status = 0;
            if (interrupted()) kill(entry.first, SIGTERM);
            if (waitpid(entry.first, &status, WNOHANG) != entry.first) return false;
            statuses[entry.second] = status_of(status);
            return true;
        });
        if (ended == 0) std::this_thread::sleep_for(2ms);
        if (tick && Clock::now() >= next_tick) {
            tick();
            next_tick = Clock::now() + 100ms;
        }
    }
    return statuses;
}

void catch_interrupts() {
    std::signal(SIGINT, on_interrupt);
    std::signal(SIGTERM, on_interrupt);
}

bool interrupted() {
    return interrupt_flag != 0;
}

}  // namespace pcclab
