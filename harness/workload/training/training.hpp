// The settings of a training job, from which its program is built.
#pragma once

#include <map>

#include "workload/training/workload.hpp"

namespace pcclab {

/// What SimAI adds for the pipeline after a run.
struct PipelineFormula {
    /// The share of each traffic class's time that is taken to be hidden. These are SimAI's defaults.
    std::map<Parallelism, double> overlap{{Parallelism::tp, 0},
                                          {Parallelism::dp, 0},
                                          {Parallelism::ep, 0},
                                          {Parallelism::pp, 1},
                                          {Parallelism::cp, 1}};
    std::uint32_t stages = 1;
    /// SimAI calls these two `vpp` and `ga`.
    std::uint32_t virtual_stages = 1;
    std::uint32_t microbatches = 1;
    /// The time to send one activation at the pipeline's bandwidth.
    Time send{};
    /// If this is set, the formula's estimate is the job's time, and no pipeline is simulated.
    bool is_result = false;
};

/// A training job with every choice made.
struct TrainingConfig {
    /// Counts the lines of SimAI's EndToEnd.csv: the prologue, a block for each micro-batch, and the
    /// epilogue. Each has a cell for each of its columns.
    std::size_t rows() const {
        return layout.prologue.size() + layout.block.size() * pipeline.microbatches + layout.epilogue.size();
    }
    const WorkloadLine& row(std::size_t index) const;

    LayerLayout layout;
    ParallelPlan plan;
    Pipeline pipeline;
    /// The number of layers of each stage. Unless their kinds are known, a stage takes the block's in order,
    /// and starts again if it needs more.
    std::vector<std::uint32_t> stage_layers;
    std::optional<LayerKinds> layer_kinds;
    /// The kind of each layer of each stage, if there are `layer_kinds`.
    std::vector<LayerKinds::Layers> stage_kinds;
    /// What a rank passes to the next stage for a micro-batch.
    Bytes activation;
    /// The prologue's reductions go a layer at a time, each as soon as that layer's gradients are whole.
    bool overlap_gradients = false;
    Recompute recompute = Recompute::none;
    std::shared_ptr<const ExpertExchange> deepep;
    /// The share of the tokens that each rank of an expert group gets. The list is empty if the shares are
    /// equal.
    std::vector<double> expert_shares;
    /// The order in which ranks are numbered, fastest first. Here `dp` is what is left of data parallelism
    /// after `ep`, and context parallelism comes just after `tp`.
    std::array<Parallelism, 4> order{Parallelism::tp, Parallelism::ep, Parallelism::dp, Parallelism::pp};
    /// Each rank's compute times are multiplied by its slowdown. The list is empty if no rank is slow.
    std::vector<double> slowdowns;
    PipelineFormula formula;
};

}  // namespace pcclab
