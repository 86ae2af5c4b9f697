#include "experiment/runner/launcher.hpp"

#include "support/error.hpp"
#include "system/process.hpp"

namespace pcclab {

std::size_t LaunchOptions::processes() const {
    constexpr std::size_t on_slurm = 8;
    if (jobs != 0) return static_cast<std::size_t>(jobs);
    return place == "slurm" ? on_slurm : usable_cores();
}

std::unique_ptr<Launcher> make_launcher(const LaunchOptions& options) {
    const auto jobs = static_cast<std::size_t>(options.jobs);
    if (options.place == "slurm") return slurm_launcher(jobs, options.sbatch);
    if (!options.sbatch.empty())
        throw InputError({"--sbatch"}, "the runs are not going to Slurm", "add --on slurm");
    return local_launcher(jobs);
}

}  // namespace pcclab
