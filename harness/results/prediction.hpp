// Compares a simulation with a run of the same jobs on real NICs.
#pragma once

#include <optional>
#include <span>

#include "results/stored_run.hpp"

namespace pcclab {

struct PredictedFigure {
    /// Returns the share by which the simulation is above the measurement, if both have the figure.
    std::optional<double> error() const;

    std::string job;
    /// The figure's path in the summary.
    std::string metric;
    std::optional<double> size_bytes;
    std::optional<double> simulated;
    std::optional<double> measured;
};

struct Prediction {
    /// There is a prediction only if the runs are one simulated and one measured.
    static std::optional<Prediction> of(std::span<const StoredRun> runs);

    Json to_json() const;

    /// The reason why the two cannot be compared. It is empty if they can.
    std::string mismatch;
    /// A job is compared by its time, by the time of each of its sizes, or by its goodput if it never ends.
    std::vector<PredictedFigure> jobs;
    /// Marks, CNPs and pauses are shown and not judged.
    std::vector<PredictedFigure> signals;
};

}  // namespace pcclab
