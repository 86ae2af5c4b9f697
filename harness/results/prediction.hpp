// A simulation, held to a run of the same jobs on real NICs.
#pragma once

#include <optional>
#include <span>

#include "results/stored_run.hpp"

namespace pcclab {

struct PredictedFigure {
    /// The share by which the simulation is above the measurement. Nothing if either lacks the figure.
    std::optional<double> error() const;

    std::string job;
    /// The summary's path.
    std::string metric;
    std::optional<double> size_bytes;
    std::optional<double> simulated;
    std::optional<double> measured;
};

struct Prediction {
    /// Nothing unless the runs are one simulated and one measured.
    static std::optional<Prediction> of(std::span<const StoredRun> runs);

    Json to_json() const;

    /// Why the two cannot be compared. Empty if they can.
    std::string mismatch;
    /// Each job's time, or each of its sizes'; its goodput if it never ends.
    std::vector<PredictedFigure> jobs;
    /// Marks, CNPs and pauses, which are shown and not judged.
    std::vector<PredictedFigure> signals;
};

}  // namespace pcclab
