#include "workload/training/gpu_memory.hpp"

#include <algorithm>

namespace pcclab {
namespace {

/// Returns how many micro-batches of a whole stage have gone forward on a rank and not yet back, at most.
double in_flight(const Pipeline& pipeline, std::uint32_t rank) {
    const double stages = pipeline.stages;
    switch (pipeline.schedule) {
    case Schedule::gpipe:
        return pipeline.microbatches;
    case Schedule::one_f_one_b:
        return stages - rank;
    case Schedule::interleaved:
        return (2 * (stages - rank - 1) + (pipeline.chunks - 1) * stages + 1) / pipeline.chunks;
    case Schedule::zb_h1:
    case Schedule::chimera:
        return stages;
    case Schedule::dualpipe:
        return stages + 1;
    default:
        return 2 * stages - 1;
    }
}

/// Returns the bytes that a layer keeps for the backward pass, for each token, with fused attention. These
/// are the inputs of its norms and matrices, and the outputs of its first MLP matrices.
double kept_by_layer(const TransformerModel& model, const TrainingRun& run, ModelLayer layer) {
    const auto hidden = static_cast<double>(model.hidden);
    const double input = run.fp8 ? 1 : 2;
    const double whole = hidden * (2 + input) * (run.sequence_parallel ? 1 : run.plan.tp);
    const auto inside_mlp = [&](std::int64_t width) {
        return static_cast<double>(width) * ((model.gated ? 4 : 2) + input);
    };
    double bytes = 0;
    if (layer.mixer != ModelLayer::Mixer::none) {
        const auto heads = static_cast<double>(model.heads * model.head_size);
        const double inside = 2 * (heads + static_cast<double>(model.key_value_width()));
        bytes += whole + 2 * heads + inside;
    }
    if (layer.feed_forward == ModelLayer::FeedForward::mlp) bytes += whole + inside_mlp(model.intermediate);
    if (layer.feed_forward == ModelLayer::FeedForward::experts) {
        bytes += whole + inside_mlp(model.shared_intermediate) +
                 static_cast<double>(model.top_k) *
                     (static_cast<double>(model.routed_width()) * input * run.plan.etp() +
                      inside_mlp(model.expert_intermediate));
    }
    return bytes / run.plan.tp;
}

}  // namespace

MemoryNeed most_memory_needed(const TransformerModel& model, const TrainingRun& run, const Pipeline& pipeline,
                              const TrainingWorkload& workload) {
    // A weight has 16 bits and its gradient 32. Adam's shard has the weight and two moments in 32 bits each.
    constexpr double replicated_bytes = 6;
    constexpr double sharded_bytes = 12;
    const ParallelPlan& plan = run.plan;
    const LayerKinds& kinds = *workload.layer_kinds;
    const std::vector<LayerKinds::Layers> stages =
        kinds.deal(workload.stage_layers.empty() ? std::vector(plan.pp, workload.layers_per_stage)
                                                 : workload.stage_layers,
                   pipeline.chunks);
    const double tokens = static_cast<double>(run.micro_batch * run.sequence) / plan.cp;
    const double layer_input =
        2.0 * static_cast<double>(model.hidden) / (run.sequence_parallel ? plan.tp : 1);
    MemoryNeed most;
    for (std::uint32_t rank = 0; rank < plan.pp; ++rank) {
        GpuParameters held;
        for (std::uint32_t copy = 0; copy < (pipeline.is_bidirectional() ? 2 : 1); ++copy) {
            const std::uint32_t stage = pipeline.stage_of(rank, copy);
            held += kinds.parameters_of(stages[stage]);
            if (stage == 0) held += kinds.embedding;
            if (stage + 1 == plan.pp) held += kinds.head;
        }
        double kept = 0;
        double largest = 0;
        for (const std::uint32_t kind : stages[rank]) {
            const double bytes = kept_by_layer(model, run, *ModelLayer::named(kinds.kinds[kind].name));
            kept += run.recompute == Recompute::full ? layer_input : bytes;
            if (run.recompute == Recompute::full) largest = std::max(largest, bytes);
        }
        const MemoryNeed need{
            rank,
            replicated_bytes * (held.dense + held.experts) +
                sharded_bytes * (held.dense / plan.dense_dp() + held.experts / plan.expert_dp()),
            tokens * (kept * std::min<double>(pipeline.microbatches, in_flight(pipeline, rank)) + largest)};
        if (need.total() > most.total()) most = need;
    }
    return most;
}

}  // namespace pcclab
