#pragma once

#include "workload/training/workload.hpp"

namespace pcclab {

/// What SimAI adds for the pipeline after a run.
struct PipelineFormula {
    /// The share of each class's time that is taken to be hidden, by Parallelism. These are SimAI's defaults.
    std::array<double, traffic_classes.size()> overlap{0, 0, 0, 1};
    std::uint32_t stages = 1;
    /// `vpp` and `ga`.
    std::uint32_t virtual_stages = 1;
    std::uint32_t microbatches = 1;
    /// One activation at the pipeline's bandwidth.
    Time send{};
    /// The estimate is the job's time, and no pipeline is simulated.
    bool is_result = false;
};

/// A training job with every choice made.
struct Training {
    /// The lines of SimAI's EndToEnd.csv: the prologue, a block for each micro-batch, and the epilogue. Each
    /// has a cell for each of its columns.
    std::size_t rows() const {
        return anatomy.prologue.size() + anatomy.block.size() * pipeline.microbatches +
               anatomy.epilogue.size();
    }
    const WorkloadLine& row(std::size_t index) const;

    LayerLayout anatomy;
    ParallelPlan plan;
    Pipeline pipeline;
    /// For each stage. A stage with more than the block has takes them from its start again.
    std::vector<std::uint32_t> stage_layers;
    /// What a rank passes to the next stage for a micro-batch.
    Bytes activation;
    /// The prologue's reductions go a layer at a time, each as soon as that layer's gradients are whole.
    bool overlap_gradients = false;
    /// The share of the tokens that each rank of an expert group gets. Empty if they are equal.
    std::vector<double> expert_shares;
    /// How ranks are numbered, fastest first. `dp` is what is left of it after `ep`.
    std::array<Parallelism, 4> order{Parallelism::tp, Parallelism::ep, Parallelism::dp, Parallelism::pp};
    /// By rank.
    std::vector<double> slowdowns;
    PipelineFormula formula;
};

}  // namespace pcclab
