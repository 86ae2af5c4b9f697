#include "backend/testbed/launch/launcher_world.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "support/error.hpp"
#include "support/text.hpp"
#include "system/machine.hpp"

namespace pcclab {
namespace {

struct LauncherVariables {
    const char* launcher;
    const char* rank;
    const char* size;
    /// A launcher tells how many ranks this host has, or how many hosts there are.
    const char* local_size;
    const char* hosts;
    std::array<const char*, 2> job;
};

/// The rows are for Open MPI, MPICH and Slurm. Slurm is last, since mpirun may itself run under it. A batch
/// script has SLURM_PROCID too, but only srun's tasks have a step.
constexpr auto launcher_variables = std::to_array<LauncherVariables>({
    {"mpirun",
     "OMPI_COMM_WORLD_RANK",
     "OMPI_COMM_WORLD_SIZE",
     "OMPI_COMM_WORLD_LOCAL_SIZE",
     "",
     {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid"}},
    {"mpirun", "PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS", "", {"SLURM_JOB_ID", "PMI_JOBID"}},
    {"srun",
     "SLURM_PROCID",
     "SLURM_STEP_NUM_TASKS",
     "",
     "SLURM_STEP_NUM_NODES",
     {"SLURM_JOB_ID", "SLURM_STEP_ID"}},
});

std::uint32_t count_in_environment(const char* name) {
    const std::string text = environment_value(name);
    const double count = parse_number(text).value_or(-1);
    if (count < 0 || count > INT32_MAX || count != std::floor(count)) {
        throw InputError({name}, in_quotes(text) + " is not a count",
                         "unset this variable, or let the launcher set it");
    }
    return static_cast<std::uint32_t>(count);
}

}  // namespace

std::optional<LauncherWorld> LauncherWorld::of_this_process() {
    for (const LauncherVariables& names : launcher_variables) {
        if (environment_value(names.rank).empty() || environment_value(names.size).empty()) continue;
        LauncherWorld world{names.launcher, count_in_environment(names.rank),
                            count_in_environment(names.size)};
        if (world.size < 2) return std::nullopt;
        if (world.rank >= world.size) {
            throw InputError({names.rank}, fmt::format("rank {} is not one of {}", world.rank, world.size),
                             "unset this variable, or let the launcher set it");
        }
        for (const char* name : names.job) {
            if (const std::string part = environment_value(name); !part.empty()) world.job += '-' + part;
        }
        world.is_on_one_host = environment_value(names.local_size) == environment_value(names.size) ||
                               environment_value(names.hosts) == "1";
        return world;
    }
    return std::nullopt;
}

}  // namespace pcclab
