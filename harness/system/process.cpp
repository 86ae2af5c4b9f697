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
#include <cassert>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <span>
#include <system_error>

#include "system/descriptor.hpp"

namespace pcclab {
namespace {

using Clock = std::chrono::steady_clock;

Clock::time_point process_start = Clock::now();
volatile std::sig_atomic_t interrupt_flag = 0;

ResourceUsage usage_of(const rusage& usage, Clock::time_point start) {
    const auto seconds = [](timeval time) {
        return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
    };
    return {seconds(usage.ru_utime) + seconds(usage.ru_stime),
            std::chrono::duration<double>(Clock::now() - start).count(), 1_KiB * usage.ru_maxrss};
}

void redirect(int stream, const ChildProcessOptions::Redirect& target) {
    if (const int* descriptor = std::get_if<int>(&target)) dup2(*descriptor, stream);
    if (const auto* path = std::get_if<std::filesystem::path>(&target)) {
        const int flags = stream == STDIN_FILENO ? O_RDONLY : O_WRONLY | O_CREAT | O_TRUNC;
        const int file = open(path->c_str(), flags, 0666);
        if (file == stream) return;
        dup2(file, stream);
        close(file);
    }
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

int fail_to_start(const std::string& name) {
    std::fprintf(stderr, "%s: %s\n", name.c_str(), std::strerror(errno));
    return status_not_found;
}

/// The whole life of a child. It is noexcept because an exception would carry the child back into its
/// parent's work.
[[noreturn]] void run_as_child(const std::function<int()>& work, ChildProcessOptions options) noexcept {
    process_start = Clock::now();
    if (options.detached) {
        setsid();
    } else {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    }
    for (const int signal : options.ignored_signals) std::signal(signal, SIG_IGN);
    redirect(STDIN_FILENO, options.input);
    redirect(STDOUT_FILENO, options.output);
    redirect(STDERR_FILENO, options.errors);
    if (options.kept_files) close_files_except(std::move(*options.kept_files));
    for (std::string& entry : options.environment) putenv(entry.data());
    if (!options.folder.empty() && chdir(options.folder.c_str()) != 0) _exit(fail_to_start(options.folder));
    _exit(work());
}

/// Replaces this process by the program, and returns only if that fails.
int execute(std::vector<std::string> arguments) {
    assert(!arguments.empty() && "the first argument names the program");
    // Until the program has been loaded, the parent's handler would swallow a SIGTERM.
    if (std::signal(SIGTERM, SIG_DFL) == SIG_IGN) std::signal(SIGTERM, SIG_IGN);
    std::vector<char*> words(arguments.size() + 1);
    for (std::size_t i = 0; i < arguments.size(); ++i) words[i] = arguments[i].data();
    execvp(words[0], words.data());
    return fail_to_start(arguments[0]);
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

ResourceUsage own_usage() {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage_of(usage, process_start);
}

ChildProcessOptions ChildProcessOptions::logged_to(const std::filesystem::path& log) {
    return {.input = "/dev/null", .output = "/dev/null", .errors = log};
}

ChildProcess::ChildProcess(const std::vector<std::string>& arguments, const ChildProcessOptions& options)
    : ChildProcess([&] { return execute(arguments); }, options) {}

ChildProcess::ChildProcess(const std::function<int()>& work, const ChildProcessOptions& options)
    : detached_(options.detached) {
    // Otherwise both processes could write what is waiting in the buffers.
    std::fflush(nullptr);
    id_ = fork();
    if (id_ < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
    if (id_ == 0) run_as_child(work, options);
}

ChildProcess::~ChildProcess() {
    if (status_ || detached_) return;
    kill(id_, SIGKILL);
    reap(0);
}

void ChildProcess::reap(int flags) {
    if (status_) return;
    int status = 0;
    rusage usage{};
    pid_t ended = 0;
    do {
        ended = wait4(id_, &status, flags, &usage);
    } while (ended < 0 && errno == EINTR);
    // An error means that the child has gone and its status with it, as when SIGCHLD is ignored.
    if (ended == 0) return;
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    usage_ = usage_of(usage, start_);
}

std::optional<int> ChildProcess::status() {
    reap(WNOHANG);
    return status_;
}

int ChildProcess::wait() {
    reap(0);
    return *status_;
}

void ChildProcess::interrupt() const {
    if (!status_) kill(id_, SIGTERM);
}

const ResourceUsage& ChildProcess::usage() const {
    assert(status_ && "the child has ended");
    return usage_;
}

ProgramOutput run_program(const std::vector<std::string>& arguments, const std::filesystem::path& folder,
                          const std::vector<std::string>& environment) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) {
        throw std::system_error(errno, std::generic_category(), "cannot make a pipe");
    }
    const FileDescriptor from_child{ends[0]};
    FileDescriptor to_parent{ends[1]};
    ChildProcess child{arguments,
                       {.input = "/dev/null",
                        .output = ends[1],
                        .errors = ends[1],
                        .folder = folder,
                        .environment = environment}};
    // The pipe ends only when no process holds its writing end.
    to_parent = FileDescriptor{};

    ProgramOutput finished;
    std::array<char, 1 << 14> block;
    for (ssize_t count = 0; (count = read(from_child.get(), block.data(), block.size())) > 0;) {
        finished.output.append(block.data(), static_cast<std::size_t>(count));
    }
    finished.status = child.wait();
    finished.usage = child.usage();
    return finished;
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
    // The first object that the loader lists is the program itself.
    dl_iterate_phdr(
        [](dl_phdr_info* program, std::size_t /*size*/, void* found) {
            *static_cast<std::string*>(found) = build_id_in(*program);
            return 1;
        },
        &id);
    return id;
}

void catch_interrupts() {
    std::signal(SIGINT, on_interrupt);
    std::signal(SIGTERM, on_interrupt);
    // Under nohup, a hang-up stays ignored.
    if (std::signal(SIGHUP, on_interrupt) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);
    // A closed pipe then fails the write, and leaves the process to save its work. Unlike ignoring the
    // signal, a handler is not passed on to other programs.
    std::signal(SIGPIPE, [](int) {});
}

bool interrupted() {
    return interrupt_flag != 0;
}

}  // namespace pcclab
