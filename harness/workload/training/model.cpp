#include "workload/training/model.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace pcclab {
namespace {

using Column = WorkloadLine::Column;

constexpr std::string_view flop_model = "flop-model-of-";
constexpr double bytes_per_value = 2;
constexpr double bytes_per_gradient = 4;

double real(std::int64_t count) {
    return static_cast<double>(count);
}

std::int64_t layers_per_stage(const TransformerModel& model, const TrainingRun& run) {
    return divide_up(model.layers, run.plan.pp);
}

/// All stages share one block, so with several the few dense layers are taken for expert layers.
bool has_experts(const TransformerModel& model, const TrainingRun& run, std::int64_t layer) {
    return model.experts != 0 && (run.plan.pp > 1 || layer >= model.dense_layers);
}

/// The parameters on one GPU. The embeddings are spread over the stages.
struct GpuParameters {
    GpuParameters(const TransformerModel& model, const TrainingRun& run)
        : dense(model.embedding_parameters() / run.plan.pp) {
        for (std::int64_t layer = 0; layer < layers_per_stage(model, run); ++layer) {
            const bool routed = has_experts(model, run, layer);
            dense +=
                model.attention_parameters() +
                (routed ? real(model.shared_experts) * model.expert_parameters() : model.mlp_parameters());
            if (routed) experts += real(model.experts) * model.expert_parameters() / run.plan.ep;
        }
        dense /= run.plan.tp;
        experts /= run.plan.tp;
    }

    double dense;
    double experts = 0;
};

class WorkloadGenerator {
public:
    WorkloadGenerator(const TransformerModel& model, const TrainingRun& run, const ComputeTimes& times)
        : model_(model),
          run_(run),
          times_(times),
          activation_(bytes_per_value * real(run.micro_batch * run.sequence * model.hidden)),
          splits_sequence_(run.sequence_parallel && run.plan.tp > 1) {}

    TrainingWorkload generate() {
        const std::int64_t layers = layers_per_stage(model_, run_);
        add_prologue();
        for (std::uint32_t microbatch = 0; microbatch < run_.microbatches; ++microbatch) {
            add(std::string{embedding_line}, times_.embedding, tensor(Operation::allreduce, activation_), {});
            for (std::int64_t layer = 0; layer < layers; ++layer) {
                add_matrices("attention", times_.attention);
                if (has_experts(model_, run_, layer)) {
                    add_experts();
                } else {
                    add_matrices("mlp", times_.mlp);
                }
            }
            add_column("final_column", times_.head);
        }
        for (const char* name : {"cross_entropy1", "cross_entropy2", "cross_entropy3"}) {
            add(name, {}, tensor(Operation::allreduce, 4 * real(run_.sequence * run_.micro_batch)), {});
        }
        for (const char* name : {"optimizer1", "optimizer2", "optimizer3", "optimizer4"})
            add(name, {}, tensor(Operation::allreduce, 4), {});

        TrainingWorkload workload{
            .plan = run_.plan,
            .layers_per_stage = static_cast<std::uint32_t>(layers),
            .microbatches = run_.microbatches,
            .activation = bytes(run_.plan.pp == 1 ? 0 : activation_ / (splits_sequence_ ? run_.plan.tp : 1)),
            .overlap_gradients = true,
            .compute_source = times_.source,
            .lines = std::move(lines_)};
        // The stages at the ends have the embedding and the head, so they are the first to get a layer less.
        const std::uint32_t stages = run_.plan.pp;
        const auto lighter = static_cast<std::uint32_t>(layers * stages - model_.layers);
        if (lighter != 0) workload.stage_layers.assign(stages, workload.layers_per_stage);
        for (std::uint32_t i = 0; i < lighter; ++i)
            --workload.stage_layers[i % 2 == 0 ? stages - 1 - i / 2 : i / 2];
        return workload;
    }

private:
    static Bytes bytes(double count) { return Bytes{std::llround(count)}; }

    Column tensor(Operation operation, double size) const {
        return run_.plan.tp == 1 ? Column{} : Column{{}, operation, Parallelism::tp, bytes(size)};
    }

    void add(std::string name, Time compute, Column forward, Column input,
             Column weight = {.group = Parallelism::dp}) {
        forward.compute = input.compute = weight.compute =
            std::chrono::floor<std::chrono::nanoseconds>(compute);
        lines_.push_back({std::move(name), {forward, input, weight}, 100ns});
    }

    /// SimAI runs these from the last to the first: reduce the gradients, step, gather the parameters.
    void add_prologue() {
        const GpuParameters held{model_, run_};
        const auto add_gradients = [&](const char* name, Operation operation, Parallelism group,
                                       double size) {
            if (size != 0) add(name, {}, {}, {}, {{}, operation, group, bytes(size)});
        };
        add_gradients("grad_gather", Operation::allgather, Parallelism::dp, bytes_per_value * held.dense);
        add_gradients("moe_grad_norm1", Operation::allgather, Parallelism::dp_ep,
                      bytes_per_value * held.experts);
        add("grad_param_compute", {}, {}, {});
        lines_.back().columns[WorkloadLine::input_gradient].compute = times_.optimizer;
        add_gradients("grad_param_comm", Operation::reducescatter, Parallelism::dp,
                      bytes_per_gradient * held.dense);
        add_gradients("moe_grad_norm2", Operation::reducescatter, Parallelism::dp_ep,
                      bytes_per_gradient * held.experts);
    }

    /// A matrix that is split by columns gathers its input, and sums its input's gradient.
    void add_column(std::string name, Time compute) {
        add(std::move(name), compute, splits_sequence_ ? tensor(Operation::allgather, activation_) : Column{},
            tensor(splits_sequence_ ? Operation::reducescatter : Operation::allreduce, activation_));
    }

    void add_matrices(const std::string& name, Time compute) {
        if (!splits_sequence_) {
            add(name + "_layer", compute, tensor(Operation::allreduce, activation_),
                tensor(Operation::allreduce, activation_));
            return;
        }
        add_column(name + "_column", compute / 2);
        add(name + "_row", compute / 2, tensor(Operation::reducescatter, activation_),
            tensor(Operation::allgather, activation_));
    }

    /// An expert layer has five lines: dispatch, gather, the experts, scatter and combine. A line computes
    /// before it communicates, in both passes.
    void add_experts() {
        const double routed = activation_ * real(model_.top_k);
        const Column exchange{{}, Operation::alltoall, Parallelism::ep, bytes(routed / run_.plan.tp)};
        const Column gather = tensor(Operation::allgather, routed);
        const Column scatter = tensor(Operation::reducescatter, routed);
        add("mlp_moelayer", {}, exchange, exchange);
        add("mlp_moelayer", {}, gather, scatter);
        add("mlp_moelayer", times_.experts, {}, {});
        add("mlp_moelayer", {}, scatter, gather);
        add("mlp_moelayer", {}, exchange, exchange);
    }

    const TransformerModel& model_;
    const TrainingRun& run_;
    const ComputeTimes& times_;
    double activation_;
    bool splits_sequence_;
    std::vector<WorkloadLine> lines_;
};

}  // namespace

double TransformerModel::attention_parameters() const {
    if (!latent) return 2 * real(hidden * head_size) * real(heads + key_value_heads);
    const double queries = latent->query_rank == 0 ? real(hidden * heads * head_size)
                                                   : real(latent->query_rank * (hidden + heads * head_size));
    return queries + real(hidden * (latent->key_value_rank + latent->position)) +
           real(latent->key_value_rank * heads * (head_size - latent->position + latent->value)) +
           real(heads * latent->value * hidden);
}

double TransformerModel::parameters() const {
    const std::int64_t dense = experts == 0 ? layers : dense_layers;
    return embedding_parameters() + real(layers) * attention_parameters() + real(dense) * mlp_parameters() +
           real((layers - dense) * (experts + shared_experts)) * expert_parameters();
}

std::span<const TransformerModel> model_presets() {
    static const std::vector<TransformerModel> presets{
        {"gpt3-13b", 40, 5120, 20480, 40, 40, 128, 50257, 2048, false, true},
        {"gpt3-175b", 96, 12288, 49152, 96, 96, 128, 50257, 2048, false, true},
        {"llama-7b", 32, 4096, 11008, 32, 32, 128, 32000, 4096},
        {"llama-70b", 80, 8192, 28672, 64, 8, 128, 32000, 4096},
        {"llama-405b", 126, 16384, 53248, 128, 8, 128, 128256, 8192},
        {"mixtral-8x7b", 32, 4096, 14336, 32, 8, 128, 32000, 4096, true, false, 8, 2, 0, 14336},
        {"deepseek-v3", 61, 7168, 18432, 128, 128, 192, 129280, 4096, true, false, 256, 8, 1, 2048, 3,
         TransformerModel::LatentAttention{1536, 512, 64, 128}}};
    return presets;
}

std::string describe_compute_source(const std::string& source) {
    if (!source.starts_with(flop_model)) return source == "fixed" ? "fixed" : "from an AIOB profile";
    return "estimates, from a FLOP and bandwidth model of the " +
           upper_case(source.substr(flop_model.size()));
}

ComputeTimes estimate_times(const TransformerModel& model, const TrainingRun& run, const Gpu& gpu,
                            double efficiency) {
    const double tokens = real(run.micro_batch * run.sequence);
    // A layer reads and writes its activations about this often, in norms, residuals and matrices.
    constexpr double activation_passes = 8;
    const double activations = activation_passes * tokens * real(model.hidden);
    const auto time = [&](double flops, double values) {
        const double seconds =
            std::max(flops / (gpu.flops * efficiency), bytes_per_value * values / gpu.memory_bytes_per_s);
        return Time{
            std::chrono::ceil<std::chrono::nanoseconds>(from_seconds(std::min(seconds / run.plan.tp, 1e3)))};
    };
    const auto matrices = [&](double used, double read) {
        return time(2 * tokens * used, read + activations);
    };
    // Attention computes scores and their weighted sum, over the half of the sequence that a causal mask
    // leaves.
    const double score_weights =
        real(run.sequence * model.heads) *
        real(model.head_size + (model.latent ? model.latent->value : model.head_size)) / 2;
    const double head = real(model.vocabulary * model.hidden);
    // Adam reads a gradient, and reads and writes a weight and two moments, each of four bytes, for its
    // shard.
    constexpr double optimizer_values = 28 / bytes_per_value;
    const GpuParameters held{model, run};
    const double shard = (held.dense + held.experts * run.plan.ep) / run.plan.dp();
    return {time(0, activations),
            matrices(model.attention_parameters() + score_weights, model.attention_parameters()),
            matrices(model.mlp_parameters(), model.mlp_parameters()),
            matrices(
                real(model.top_k + model.shared_experts) * model.expert_parameters(),
                (real(model.experts) / run.plan.ep + real(model.shared_experts)) * model.expert_parameters()),
            matrices(head, head),
            time(0, optimizer_values * shard * run.plan.tp),
            std::string{flop_model}.append(gpu.name)};
}

TrainingWorkload generate_workload(const TransformerModel& model, const TrainingRun& run,
                                   const ComputeTimes& times) {
    return WorkloadGenerator{model, run, times}.generate();
}

}  // namespace pcclab
