// The workload that training a model makes.
#pragma once

#include "workload/gpu.hpp"
#include "workload/training/model.hpp"
#include "workload/training/workload.hpp"

namespace pcclab {

/// The times of one micro-batch's forward pass on one GPU. A backward pass takes as long for the inputs, and
/// as long again for the weights.
struct ComputeTimes {
    Time embedding{};
    Time attention{};
    Time local_attention{};
    Time recurrent{};
    Time mlp{};
    Time experts{};
    /// If this is not 0, the parts of each layer share it, in place of their own times.
    Time layer{};
    Time head{};
    /// The optimiser runs once in an iteration.
    Time optimizer{};
    /// One word that says where the times are from, for the workload's header.
    std::string source;
    /// What that source has, and these times lack.
    std::vector<std::string> remarks;
};

/// Returns the `source` of times that are estimated for a GPU.
std::string flop_model_of(const Gpu& gpu);
/// Returns a `source` in words that follow "the times are".
std::string describe_compute_source(const std::string& source);

struct TrainingRun {
    ParallelPlan plan;
    std::uint32_t microbatches = 1;
    /// The number of sequences in a micro-batch.
    std::int64_t micro_batch = 1;
    std::int64_t sequence = 0;
    bool sequence_parallel = true;
    std::uint32_t chunks = 1;
    Recompute recompute = Recompute::none;
    /// The matrices run in FP8, and their inputs travel in it.
    bool fp8 = false;
    bool uses_deepep = false;
};

/// Returns the model's exchange in DeepEP's normal mode, with no tokens yet.
ExpertExchange exchange_of(const TransformerModel& model);

/// Each part takes the longer of its arithmetic at `efficiency` of the GPU's peak, and its memory traffic.
ComputeTimes estimate_times(const TransformerModel& model, const TrainingRun& run, const Gpu& gpu,
                            double efficiency);

/// Makes a workload in AICB's layout and names, with the backward collectives that AICB leaves out. The plan
/// must fit the model.
TrainingWorkload generate_workload(const TransformerModel& model, const TrainingRun& run,
                                   const ComputeTimes& times);

}  // namespace pcclab
