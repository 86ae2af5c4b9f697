// A transformer's shape, and the workload that training it makes.
#pragma once

#include "workload/gpu.hpp"
#include "workload/training/workload.hpp"

namespace pcclab {

struct TransformerModel {
    /// DeepSeek's attention, which passes queries, keys and values through narrow layers.
    struct LatentAttention {
        std::int64_t query_rank = 0;
        std::int64_t key_value_rank = 0;
        /// The sizes of a head's parts.
        std::int64_t position = 0;
        std::int64_t value = 0;
    };

    double attention_parameters() const;
    /// These count the parameters of a dense layer's MLP, and of one expert.
    double mlp_parameters() const { return (gated ? 3.0 : 2.0) * static_cast<double>(hidden * intermediate); }
    double expert_parameters() const {
        return (gated ? 3.0 : 2.0) * static_cast<double>(hidden * expert_intermediate);
    }
    double embedding_parameters() const {
        return (tied_embeddings ? 1.0 : 2.0) * static_cast<double>(vocabulary * hidden);
    }
    double parameters() const;

    std::string name;
    std::int64_t layers = 0;
    std::int64_t hidden = 0;
    std::int64_t intermediate = 0;
    std::int64_t heads = 0;
    std::int64_t key_value_heads = 0;
    std::int64_t head_size = 0;
    std::int64_t vocabulary = 0;
    /// The sequence length that the model is usually trained on.
    std::int64_t sequence = 0;
    bool gated = true;
    bool tied_embeddings = false;
    /// Routed experts in a layer, how many each token takes, and those that every token takes.
    std::int64_t experts = 0;
    std::int64_t top_k = 0;
    std::int64_t shared_experts = 0;
    std::int64_t expert_intermediate = 0;
    /// This many of the first layers have no experts.
    std::int64_t dense_layers = 0;
    std::optional<LatentAttention> latent;
};

std::span<const TransformerModel> model_presets();

/// The times of one micro-batch's forward pass on one GPU. A backward pass takes as long for the inputs, and
/// as long again for the weights.
struct ComputeTimes {
    Time embedding{};
    Time attention{};
    Time mlp{};
    Time experts{};
    Time head{};
    /// The optimiser runs once in an iteration.
    Time optimizer{};
    /// One word that says where the times are from, for the workload's header.
    std::string source;
};

/// Returns a `source` in words that follow "the times are".
std::string describe_compute_source(const std::string& source);

struct TrainingRun {
    ParallelPlan plan;
    std::uint32_t microbatches = 1;
    /// The number of sequences in a micro-batch.
    std::int64_t micro_batch = 1;
    std::int64_t sequence = 0;
    bool sequence_parallel = true;
};

/// Each part takes the longer of its arithmetic at `efficiency` of the GPU's peak, and its memory traffic.
ComputeTimes estimate_times(const TransformerModel& model, const TrainingRun& run, const Gpu& gpu,
                            double efficiency);

/// Makes a workload in AICB's layout and names, with the backward collectives that AICB leaves out. The plan
/// must fit the model.
TrainingWorkload generate_workload(const TransformerModel& model, const TrainingRun& run,
                                   const ComputeTimes& times);

}  // namespace pcclab
