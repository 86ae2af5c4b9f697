#include "experiment/runner/launcher.hpp"

#include "support/error.hpp"

namespace pcclab {

std::unique_ptr<Launcher> make_launcher(const LaunchOptions& options) {
    const auto jobs = static_cast<std::size_t>(options.jobs);
    if (options.place == "slurm") return slurm_launcher(jobs, options.sbatch);
    if (!options.sbatch.empty())
        throw InputError({"--sbatch"}, "the runs are not going to Slurm", "add --on slurm");
    return local_launcher(jobs);
}

}  // namespace pcclab
