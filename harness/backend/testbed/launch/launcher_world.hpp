// What mpirun or srun tells a process through its environment.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace pcclab {

struct LauncherWorld {
    /// Returns nothing unless a launcher started two processes or more. Throws InputError if its variables
    /// are invalid.
    static std::optional<LauncherWorld> of_this_process();

    /// The launcher is "mpirun" or "srun".
    std::string launcher;
    std::uint32_t rank = 0;
    std::uint32_t size = 0;
    /// An id that tells this launch from others. It is empty if the launcher gives none.
    std::string job;
    bool is_on_one_host = false;
};

}  // namespace pcclab
