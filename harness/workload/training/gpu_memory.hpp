// An estimate of the memory that a training plan needs on a GPU.
#pragma once

#include "workload/training/generator.hpp"

namespace pcclab {

/// The sizes are in bytes, and leave out the framework's buffers.
struct MemoryNeed {
    double total() const { return parameters + activations; }

    std::uint32_t stage = 0;
    /// These are the weights, their gradients and the optimiser's shard.
    double parameters = 0;
    double activations = 0;
};

/// Returns the need of the stage that needs most. The workload is the one that was made of the model and the
/// run.
MemoryNeed most_memory_needed(const TransformerModel& model, const TrainingRun& run, const Pipeline& pipeline,
                              const TrainingWorkload& workload);

}  // namespace pcclab
