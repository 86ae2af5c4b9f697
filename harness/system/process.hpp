#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "units/units.hpp"

namespace pcclab {

/// What a process cost the host.
struct Usage {
    double cpu_s = 0;
    double wall_s = 0;
    Bytes peak_memory;
};

/// Of this process, since it started or was forked.
Usage own_usage();

struct Finished {
    /// The exit status, or 128 and the signal.
    int status = 0;
    /// Standard output and standard error together.
    std::string output;
    Usage usage;
};

inline constexpr int status_not_found = 127;

/// Runs a program to its end, with no shell. `environment` has NAME=VALUE entries to add.
Finished run_program(const std::vector<std::string>& arguments, const std::filesystem::path& folder,
                     const std::vector<std::string>& environment = {});

/// A program that runs beside this one, with no shell. It is killed if it outlives this object or the thread
/// that started it.
class Child {
public:
    /// Its standard error goes to the file `log`, and its standard output nowhere.
    Child(const std::vector<std::string>& arguments, const std::filesystem::path& log);
    /// A fork of this process, which ends with the status that `task` returns.
    explicit Child(const std::function<int()>& task);
    Child(Child&&) = delete;
    ~Child();

    /// Its exit status, or 128 and the signal, once it has ended.
    std::optional<int> status();
    /// Asks it to end, with SIGTERM.
    void interrupt() const;

private:
    pid_t id_ = 0;
    std::optional<int> status_;
};

/// Becomes the program, with no shell. If that fails, it says why and ends with `status_not_found`.
[[noreturn]] void become_program(std::vector<std::string> arguments);
/// Closes every file but the three standard ones and `kept`.
void close_files_except(std::vector<int> kept);

/// The cores that this process may run on.
std::size_t usable_cores();
/// This program's file.
std::filesystem::path own_program();
/// The linker's hash of this program, in hexadecimal.
std::string own_build_id();

/// Calls `task(0)` up to `task(count - 1)`, each in a forked process and `at_once` at a time.
/// `tick` is called here ten times a second. Returns their exit statuses. An interrupt is passed on to
/// them.
std::vector<int> run_forked(std::size_t count, const std::function<int(std::size_t)>& task,
                            const std::function<void()>& tick = {}, std::size_t at_once = usable_cores());

/// From now on SIGINT and SIGTERM only set the flag; a second SIGINT, a second or more later, ends the
/// process.
void catch_interrupts();
bool interrupted();

}  // namespace pcclab
