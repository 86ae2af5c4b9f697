#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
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

/// Calls `task(0)` up to `task(count - 1)`, each in a forked process and as many at a time as there are
/// cores. `tick` is called here ten times a second. Returns their exit statuses. An interrupt is passed on to
/// them.
std::vector<int> run_forked(std::size_t count, const std::function<int(std::size_t)>& task,
                            const std::function<void()>& tick = {});

/// From now on SIGINT and SIGTERM only set the flag; a second SIGINT, a second or more later, ends the
/// process.
void catch_interrupts();
bool interrupted();

}  // namespace pcclab
