// How much an error in a collective's time matters, which decides how well that time must be known.
#pragma once

#include <algorithm>

namespace pcclab {

struct ErrorBudget {
    /// The error that one collective may add to its job's time is about this share of it.
    static constexpr double share_of_job = 0.0025;
    /// A collective that is allowed this much error matters little to its job.
    static constexpr double coarse = 0.05;
    /// A QP's rate is often well above its speed, so it may move this many times as far before that matters.
    static constexpr double of_rates = 4;

    double exposed_s(double run_s) const { return run_s * runs * exposure; }
    /// Returns the share by which the mean time of a run may be wrong, if it is about `run_s`.
    double tolerance(double run_s) const {
        constexpr double finest = 0.015;
        constexpr double coarsest = 0.25;
        if (job_s == nullptr) return finest;
        return std::clamp(share_of_job * *job_s / exposed_s(run_s), finest, coarsest);
    }

    /// It is to run this many times.
    double runs = 1;
    /// The job waits for about this share of a run's time.
    double exposure = 1;
    /// The job takes at least this long, and the figure grows as the job goes on. It is null for a flow,
    /// whose own time is a result.
    const double* job_s = nullptr;
    /// This is false where `runs` is only the most that there can be.
    bool knows_runs = true;
};

}  // namespace pcclab
