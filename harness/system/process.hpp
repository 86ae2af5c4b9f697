// Processes: starting others, and what this one knows of itself.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "units/units.hpp"

namespace pcclab {

/// What a process cost the host.
struct ResourceUsage {
    double cpu_s = 0;
    double wall_s = 0;
    Bytes peak_memory;
};

/// Returns what this process has used since it started or was forked.
ResourceUsage own_usage();

/// The exit status of a child whose program could not be started.
inline constexpr int status_not_found = 127;

/// How a child differs from its parent. The defaults change nothing.
struct ChildProcessOptions {
    /// A standard stream stays the parent's, or becomes an open descriptor, or a file that the child opens.
    using Redirect = std::variant<std::monostate, int, std::filesystem::path>;

    /// Returns the options of a child that reads nothing, and of whose output only the errors are kept.
    static ChildProcessOptions logged_to(const std::filesystem::path& log);

    Redirect input;
    Redirect output;
    Redirect errors;
    /// The child's working folder.
    std::filesystem::path folder;
    /// NAME=VALUE entries to add to the child's environment.
    std::vector<std::string> environment;
    /// If this is set, the child closes every descriptor but these and the three standard ones.
    std::optional<std::vector<int>> kept_files;
    std::vector<int> ignored_signals;
    /// A detached child has a session of its own, and outlives its parent.
    bool detached = false;
};

/// A child process. Every process that pcclab starts is one of these. Unless it is detached, the child is
/// killed if it outlives this object or the thread that started it.
class ChildProcess {
public:
    /// Starts a program, with no shell. If that fails, the child says why and ends with `status_not_found`.
    explicit ChildProcess(const std::vector<std::string>& arguments, const ChildProcessOptions& options = {});
    /// Calls `work` in a fork of this process, which ends with the status that `work` returns.
    explicit ChildProcess(const std::function<int()>& work, const ChildProcessOptions& options = {});
    ChildProcess(ChildProcess&&) = delete;
    ~ChildProcess();

    /// Returns the exit status, or 128 plus the signal, once the child has ended. It does not wait.
    std::optional<int> status();
    /// Waits for the child to end, and returns that status.
    int wait();
    /// Asks the child to end, with SIGTERM.
    void interrupt() const;
    /// Returns what the child used. It must have ended.
    const ResourceUsage& usage() const;

private:
    void reap(int flags);

    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
    bool detached_;
    pid_t id_ = 0;
    std::optional<int> status_;
    ResourceUsage usage_;
};

/// What a program that ran to its end left behind.
struct ProgramOutput {
    /// The exit status, or 128 plus the signal.
    int status = 0;
    /// Standard output and standard error together.
    std::string output;
    ResourceUsage usage;
};

/// Runs a program as a ChildProcess, waits for it and collects what it prints.
ProgramOutput run_program(const std::vector<std::string>& arguments, const std::filesystem::path& folder,
                          const std::vector<std::string>& environment = {});

/// Returns how many cores this process may run on.
std::size_t usable_cores();
/// Returns the path of this program's file.
std::filesystem::path own_program();
/// Returns the linker's hash of this program, in hexadecimal.
std::string own_build_id();

/// After this call, SIGINT, SIGTERM and SIGHUP only make `interrupted` true. A second SIGINT, a second or
/// more after the first, ends the process.
void catch_interrupts();
bool interrupted();

}  // namespace pcclab
