// How a run is told to keep checkpoints, or to start from one.
#pragma once

#include "results/checkpoint_files.hpp"

namespace pcclab {

/// With several processes, each must be given the same functions or none, and only the first one's are
/// called.
struct CheckpointOptions {
    /// If this is set, the run gives it a checkpoint `every` so often, and when it is interrupted. It may
    /// lengthen the checkpoint's interval, which then holds from there on.
    std::function<void(Checkpoint&)> keep;
    /// A run that starts from a checkpoint takes the interval of that, unless this is set.
    Time every = never;
    /// If this returns a checkpoint, the run starts from there. Its scenario must be the same up to that
    /// time.
    std::function<std::optional<Checkpoint>()> start;
};

}  // namespace pcclab
