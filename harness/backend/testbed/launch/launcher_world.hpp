// What mpirun or srun tells a process through its environment.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace pcclab {

struct LauncherWorld {
    /// Nothing unless a launcher started two processes or more. Throws InputError if its variables are
    /// nonsense.
    static std::optional<LauncherWorld> of_this_process();

    /// "mpirun" or "srun".
    std::string launcher;
    std::uint32_t rank = 0;
    std::uint32_t size = 0;
    /// Tells this launch from others. Empty if the launcher gives nothing for that.
    std::string job;
    bool is_on_one_host = false;
};

}  // namespace pcclab
