// How far a batch of runs has come, while each run is in a process of its own.
#pragma once

#include <span>
#include <vector>

#include "scenario/scenario.hpp"

namespace pcclab {

/// Returns roughly how many packets a run sends, so that short runs do not set the estimate of the time left.
double estimated_packets(const Scenario& scenario);

/// It keeps each run's progress in memory that forks of this process share.
class BatchProgress {
public:
    /// There is a positive weight for each run, and at least one run.
    explicit BatchProgress(std::vector<double> weights);
    BatchProgress(BatchProgress&&) = delete;
    ~BatchProgress();

    std::size_t size() const { return weights_.size(); }
    /// Records the share of one run that is done. A fork may call this.
    void set(std::size_t run, double done) const;
    /// Returns the share of the whole batch that is done.
    double done() const;

private:
    std::vector<double> weights_;
    std::span<double> shares_;
};

}  // namespace pcclab
