#include "system/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <link.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <map>
#include <span>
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

[[noreturn]] void fail_to_become(const std::string& program) {
    std::fprintf(stderr, "%s: %s\n", program.c_str(), std::strerror(errno));
    _exit(status_not_found);
}

[[noreturn]] void become(std::vector<std::string> arguments, const std::filesystem::path& folder,
                         std::vector<std::string> environment, int output, int errors) {
    dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(errors, STDERR_FILENO);
    for (std::string& entry : environment) putenv(entry.data());
    if (chdir(folder.c_str()) != 0) fail_to_become(arguments.at(0));
    become_program(std::move(arguments));
}

std::string build_id_in(const dl_phdr_info& program) {
    const auto padded = [](std::size_t size) { return (size + 3) / 4 * 4; };
    std::string id;
    for (const auto& segment : std::span{program.dlpi_phdr, program.dlpi_phnum}) {
        const auto* start = reinterpret_cast<const std::uint8_t*>(program.dlpi_addr + segment.p_vaddr);
        for (std::size_t at = 0; segment.p_type == PT_NOTE && at < segment.p_memsz;) {
            const auto& note = *reinterpret_cast<const ElfW(Nhdr)*>(start + at);
            at += sizeof note + padded(note.n_namesz);
            for (std::size_t i = 0; note.n_type == NT_GNU_BUILD_ID && i < note.n_descsz; ++i) {
                id += fmt::format("{:02x}", start[at + i]);
            }
            at += padded(note.n_descsz);
        }
    }
    return id;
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
    if (child == 0) become(arguments, folder, environment, ends[1], ends[1]);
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

Child::Child(const std::vector<std::string>& arguments, const std::filesystem::path& log)
    : id_(checked_fork()) {
    if (id_ != 0) return;
    // Until the program is there, a handler of the parent's would swallow an interrupt.
    std::signal(SIGTERM, SIG_DFL);
    become(arguments, ".", {}, open("/dev/null", O_WRONLY | O_CLOEXEC),
           open(log.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
}

Child::Child(const std::function<int()>& task) : id_(checked_fork()) {
    // An exception must not carry the child back into its parent's work.
    if (id_ == 0) [&]() noexcept { _exit(task()); }();
}

Child::~Child() {
    if (status_) return;
    kill(id_, SIGKILL);
    waitpid(id_, nullptr, 0);
}

std::optional<int> Child::status() {
    if (int raw = 0; !status_ && waitpid(id_, &raw, WNOHANG) == id_) status_ = status_of(raw);
    return status_;
}

void Child::interrupt() const {
    if (!status_) kill(id_, SIGTERM);
}

void become_program(std::vector<std::string> arguments) {
    std::vector<char*> words(arguments.size() + 1);
    for (std::size_t i = 0; i < arguments.size(); ++i) words[i] = arguments[i].data();
    execvp(arguments.at(0).c_str(), words.data());
    fail_to_become(arguments.at(0));
}

void close_files_except(std::vector<int> kept) {
    std::ranges::sort(kept);
    int next = STDERR_FILENO + 1;
    for (const int file : kept) {
        for (; next < file; ++next) close(next);
        next = std::max(next, file + 1);
    }
    closefrom(next);
}

std::size_t usable_cores() {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? static_cast<std::size_t>(CPU_COUNT(&cores)) : 1;
}

std::filesystem::path own_program() {
    return std::filesystem::read_symlink("/proc/self/exe");
}

std::string own_build_id() {
    std::string id;
    // The program itself comes first.
    dl_iterate_phdr(
        [](dl_phdr_info* program, std::size_t /*size*/, void* found) {
            *static_cast<std::string*>(found) = build_id_in(*program);
            return 1;
        },
        &id);
    return id;
}

std::vector<int> run_forked(std::size_t count, const std::function<int(std::size_t)>& task,
                            const std::function<void()>& tick, std::size_t at_once) {
    std::vector<int> statuses(count);
    std::map<pid_t, std::size_t> running;
    Clock::time_point next_tick = Clock::now();
    for (std::size_t next = 0; next < count || !running.empty();) {
        if (next < count && running.size() < at_once) {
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
