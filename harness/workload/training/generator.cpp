#include "workload/training/generator.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace pcclab {
namespace {

using Column = WorkloadLine::Column;
using Mixer = ModelLayer::Mixer;
using FeedForward = ModelLayer::FeedForward;

constexpr std::string_view flop_model = "flop-model-of-";
constexpr double bytes_per_value = 2;
constexpr double bytes_per_gradient = 4;

double real(std::int64_t count) {
    return static_cast<double>(count);
}

/// The stages at the ends have the embedding and the head, so they are the first to get a layer less.
std::vector<std::uint32_t> stage_layers_of(const TransformerModel& model, std::uint32_t stages) {
    const auto total = static_cast<std::uint32_t>(model.layers.size());
    const std::uint32_t most = (total + stages - 1) / stages;
    std::vector<std::uint32_t> layers(stages, most);
    for (std::uint32_t i = 0; i < most * stages - total; ++i)
        --layers[i % 2 == 0 ? stages - 1 - i / 2 : i / 2];
    return layers;
}

/// The block is the largest stage. A kind that it lacks takes the place of a layer that it has twice.
LayerKinds::Layers block_of(const LayerKinds& kinds, const std::vector<LayerKinds::Layers>& stages) {
    LayerKinds::Layers block = kinds.largest(stages);
    for (std::uint32_t kind = 0; kind < kinds.kinds.size(); ++kind) {
        if (std::ranges::count(block, kind) != 0) continue;
        const auto spare = std::ranges::find_if(
            block, [&](std::uint32_t other) { return std::ranges::count(block, other) > 1; });
        if (spare == block.end()) {
            block.push_back(kind);
        } else {
            *spare = kind;
        }
    }
    return block;
}

/// The kinds have no count of lines yet.
LayerKinds kinds_of(const TransformerModel& model, const TrainingRun& run) {
    const auto on_gpu = [&](double parameters) { return std::ceil(parameters / run.plan.tp); };
    LayerKinds all;
    for (const ModelLayer layer : model.layers) {
        const auto found = std::ranges::find(all.kinds, layer.name(), &LayerKinds::Kind::name);
        all.model.push_back(static_cast<std::uint32_t>(found - all.kinds.begin()));
        if (found != all.kinds.end()) continue;
        const double experts =
            layer.feed_forward == FeedForward::experts ? real(model.experts) / run.plan.ep : 0;
        all.kinds.push_back({layer.name(),
                             0,
                             {on_gpu(model.dense_parameters(layer)),
                              std::ceil(experts * model.expert_parameters() / run.plan.etp())}});
    }
    all.embedding.dense = on_gpu(model.embedding_parameters());
    // The last stage of a pipeline holds its own copy of a tied embedding.
    const bool has_output = !model.tied_embeddings || run.plan.pp > 1;
    all.head.dense = on_gpu((has_output ? model.output_parameters() : 0) + model.joining_parameters());
    all.block = block_of(all, all.deal(stage_layers_of(model, run.plan.pp), run.chunks));
    return all;
}

/// Returns how many tokens a token attends to on average, under a causal mask.
double mean_keys(double sequence, double window, bool is_chunk) {
    if (window >= sequence) return sequence / 2;
    if (!is_chunk) return window - window * window / (2 * sequence);
    const double rest = std::fmod(sequence, window);
    return ((sequence - rest) * window + rest * rest) / (2 * sequence);
}

/// Returns the multiplications for each token that attention has beside those of its matrices.
double score_products(const TransformerModel& model, const TrainingRun& run, Mixer mixer) {
    const double sequence = real(run.sequence);
    if (mixer == Mixer::attention) return sequence / 2 * real(model.score_width());
    return mean_keys(sequence, real(model.window), model.window_is_chunk) * real(model.score_width()) +
           sequence / 2 * real(model.indexer_width);
}

/// Returns how many multiplications in 16 bits take as long as those of so many weights.
double weight_products(const TrainingRun& run, double weights) {
    return run.fp8 ? weights / 2 : weights;
}

class WorkloadGenerator {
public:
    WorkloadGenerator(const TransformerModel& model, const TrainingRun& run, const ComputeTimes& times)
        : model_(model),
          run_(run),
          times_(times),
          tokens_(real(run.micro_batch * run.sequence) / run.plan.cp),
          activation_(bytes_per_value * tokens_ * real(model.hidden)),
          splits_sequence_(run.sequence_parallel && run.plan.tp > 1) {}

    TrainingWorkload generate() {
        LayerKinds kinds = kinds_of(model_, run_);
        add_prologue(kinds.block_parameters());
        for (std::uint32_t microbatch = 0; microbatch < run_.microbatches; ++microbatch) {
            add(std::string{embedding_line}, times_.embedding, tensor(Operation::allreduce, activation_), {});
            for (const std::uint32_t index : kinds.block) {
                LayerKinds::Kind& kind = kinds.kinds[index];
                const std::size_t before = lines_.size();
                add_layer(*ModelLayer::named(kind.name));
                kind.lines = static_cast<std::uint32_t>(lines_.size() - before);
            }
            add_column("final_column", times_.head, activation_);
        }
        for (const char* name : {"cross_entropy1", "cross_entropy2", "cross_entropy3"}) {
            add(name, {}, tensor(Operation::allreduce, 4 * tokens_), {});
        }
        for (const char* name : {"optimizer1", "optimizer2", "optimizer3", "optimizer4"})
            add(name, {}, tensor(Operation::allreduce, 4), {});

        TrainingWorkload workload{
            .plan = run_.plan,
            .layers_per_stage = static_cast<std::uint32_t>(kinds.block.size()),
            .microbatches = run_.microbatches,
            .activation = bytes(run_.plan.pp == 1 ? 0 : activation_ / (splits_sequence_ ? run_.plan.tp : 1)),
            .overlap_gradients = true,
            .recompute = run_.recompute,
            .compute_source = times_.source,
            .lines = std::move(lines_)};
        const std::vector<std::uint32_t> stages = stage_layers_of(model_, run_.plan.pp);
        if (stages != std::vector(stages.size(), workload.layers_per_stage)) workload.stage_layers = stages;
        workload.layer_kinds = std::move(kinds);
        if (run_.uses_deepep) {
            workload.deepep = exchange_of(model_);
            workload.deepep->tokens =
                static_cast<std::uint32_t>(std::min(std::ceil(tokens_ / run_.plan.tp), 1e9));
            workload.deepep->fp8 = run_.fp8;
        }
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
    void add_prologue(const GpuParameters& held) {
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
    void add_column(std::string name, Time compute, double input) {
        add(std::move(name), compute, splits_sequence_ ? tensor(Operation::allgather, input) : Column{},
            tensor(splits_sequence_ ? Operation::reducescatter : Operation::allreduce, activation_));
    }

    void add_matrices(const std::string& name, Time compute) {
        if (!splits_sequence_) {
            add(name + "_layer", compute, tensor(Operation::allreduce, activation_),
                tensor(Operation::allreduce, activation_));
            return;
        }
        const double input = run_.fp8 ? activation_ / 2 : activation_;
        add_column(name + "_column", compute / 2, input);
        add(name + "_row", compute / 2, tensor(Operation::reducescatter, activation_),
            tensor(Operation::allgather, input));
    }

    /// The scores have a line of their own where they are computed again, or where keys and values pass round
    /// the CP group beside them. The backward pass sends those round again, with their gradients, which are
    /// the bytes of an AllReduce.
    void add_attention(Mixer mixer, Time compute) {
        const bool recomputes = run_.recompute == Recompute::selective;
        if (run_.plan.cp == 1 && !recomputes) return add_matrices("attention", compute);
        const double products = score_products(model_, run_, mixer);
        const Time scores = from_seconds(to_seconds(compute) * products /
                                         (products + weight_products(run_, model_.attention_parameters())));
        const double sharers =
            std::min<double>(run_.plan.tp, real(model_.latent ? model_.heads : model_.key_value_heads));
        const Bytes size =
            bytes(bytes_per_value * tokens_ * run_.plan.cp * real(model_.key_value_width()) / sharers);
        const auto context = [&](Operation operation) {
            return run_.plan.cp == 1 ? Column{} : Column{{}, operation, Parallelism::cp, size};
        };
        add("attention_scores", scores, context(Operation::allgather), context(Operation::allreduce));
        if (recomputes) lines_.back().columns[WorkloadLine::input_gradient].compute *= 2;
        add_matrices("attention", compute - scores);
    }

    /// An expert layer has five lines: dispatch, gather, the experts, scatter and combine. A line computes
    /// before it communicates, in both passes.
    void add_experts(Time compute) {
        const std::uint32_t etp = run_.plan.etp();
        const double routed = tokens_ * real(model_.top_k) / run_.plan.tp;
        const double wide = routed * bytes_per_value * real(model_.routed_width());
        const double narrow = run_.fp8 ? routed * fp8_size(model_.routed_width()).bits() / 8 : wide;
        const auto exchange = [](double size) {
            return Column{{}, Operation::alltoall, Parallelism::ep, bytes(size)};
        };
        // Where the plan is not folded, the experts' group is the attention's.
        const Parallelism group = run_.plan.is_folded() ? Parallelism::etp : Parallelism::tp;
        const Column gather =
            etp == 1 ? Column{} : Column{{}, Operation::allgather, group, bytes(narrow * etp)};
        const Column scatter =
            etp == 1 ? Column{} : Column{{}, Operation::reducescatter, group, bytes(wide * etp)};
        add("mlp_moelayer", {}, exchange(narrow), exchange(wide));
        add("mlp_moelayer", {}, gather, scatter);
        add("mlp_moelayer", compute, {}, {});
        add("mlp_moelayer", {}, scatter, gather);
        add("mlp_moelayer", {}, exchange(wide), exchange(narrow));
    }

    void add_layer(ModelLayer layer) {
        const auto time = [&](Time own) {
            if (times_.layer == Time{}) return own;
            return layer.mixer == Mixer::none || layer.feed_forward == FeedForward::none ? times_.layer
                                                                                         : times_.layer / 2;
        };
        if (layer.mixer == Mixer::attention) add_attention(layer.mixer, time(times_.attention));
        if (layer.mixer == Mixer::local_attention) add_attention(layer.mixer, time(times_.local_attention));
        if (layer.mixer == Mixer::recurrent) add_matrices(model_.recurrence.name, time(times_.recurrent));
        if (layer.feed_forward == FeedForward::mlp) add_matrices("mlp", time(times_.mlp));
        if (layer.feed_forward == FeedForward::experts) add_experts(time(times_.experts));
    }

    const TransformerModel& model_;
    const TrainingRun& run_;
    const ComputeTimes& times_;
    /// A TP group has this many tokens of each micro-batch, which have this size between layers.
    double tokens_;
    double activation_;
    bool splits_sequence_;
    std::vector<WorkloadLine> lines_;
};

}  // namespace

std::string flop_model_of(const Gpu& gpu) {
    return std::string{flop_model}.append(gpu.name);
}

std::string describe_compute_source(const std::string& source) {
    if (!source.starts_with(flop_model)) return source == "fixed" ? "fixed" : "from an AIOB profile";
    return "estimates, from a FLOP and bandwidth model of the " +
           upper_case(source.substr(flop_model.size()));
}

ComputeTimes estimate_times(const TransformerModel& model, const TrainingRun& run, const Gpu& gpu,
                            double efficiency) {
    const double tokens = real(run.micro_batch * run.sequence) / run.plan.cp;
    // A layer reads and writes its activations about this often, in norms, residuals and matrices.
    constexpr double activation_passes = 8;
    const double activations = activation_passes * tokens * real(model.hidden);
    const auto time = [&](double flops, double values) {
        const double seconds =
            std::max(flops / (gpu.flops * efficiency), 8 * bytes_per_value * values / real(gpu.memory.bps()));
        return Time{
            std::chrono::ceil<std::chrono::nanoseconds>(from_seconds(std::min(seconds / run.plan.tp, 1e3)))};
    };
    // What is not a product with the weights stays in 16 bits, and so does the output matrix.
    const auto matrices = [&](double used, double read, double other_products = 0) {
        return time(2 * tokens * (weight_products(run, used) + other_products), read + activations);
    };
    const auto attention = [&](Mixer mixer) {
        return matrices(model.attention_parameters(), model.attention_parameters(),
                        score_products(model, run, mixer));
    };
    // Each prediction module runs the output matrix again.
    const double head =
        real(1 + model.trained_modules) * model.output_parameters() + model.joining_parameters();
    // Adam reads a gradient, and reads and writes a weight and two moments, each of four bytes, for its
    // shard.
    constexpr double optimizer_values = 28 / bytes_per_value;
    const double shard = run.plan.optimized(kinds_of(model, run).block_parameters()) / run.plan.dense_dp();
    const TransformerModel::Recurrence& recurrence = model.recurrence;
    return {.embedding = time(0, activations),
            .attention = attention(Mixer::attention),
            .local_attention = attention(Mixer::local_attention),
            // Each token updates the state, and reads it.
            .recurrent = matrices(recurrence.parameters, recurrence.parameters, 2 * recurrence.state),
            .mlp = matrices(model.mlp_parameters(), model.mlp_parameters()),
            .experts = matrices(
                real(model.top_k) * model.expert_parameters() + model.shared_parameters(),
                real(model.experts) / run.plan.ep * model.expert_parameters() * run.plan.tp / run.plan.etp() +
                    model.shared_parameters()),
            .head = matrices(0, head, head),
            .optimizer = time(0, optimizer_values * shard * run.plan.tp),
            .source = flop_model_of(gpu)};
}

ExpertExchange exchange_of(const TransformerModel& model) {
    return {.hidden = model.routed_width(),
            .experts = static_cast<std::uint32_t>(model.experts),
            .top_k = static_cast<std::uint32_t>(model.top_k),
            .groups = static_cast<std::uint32_t>(model.expert_groups),
            .top_groups = static_cast<std::uint32_t>(model.top_groups)};
}

TrainingWorkload generate_workload(const TransformerModel& model, const TrainingRun& run,
                                   const ComputeTimes& times) {
    return WorkloadGenerator{model, run, times}.generate();
}

}  // namespace pcclab
