#include "workload/inference/step_times.hpp"

#include "units/count_of.hpp"

namespace pcclab {
namespace {

using Mixer = ModelLayer::Mixer;
using FeedForward = ModelLayer::FeedForward;

/// No part of a layer takes longer, so that no sum of them can overflow.
constexpr double longest_part_s = 10;

/// Each part takes the longer of its arithmetic and its memory traffic on one GPU.
class GpuRoofline {
public:
    GpuRoofline(const ServingConfig& config, const ServingPool& pool) : config_(config), pool_(pool) {}

    Time time(double products, double bytes) const {
        const Gpu& gpu = config_.gpu;
        return from_seconds(std::min(
            longest_part_s,
            std::max(2 * products / gpu.flops, 8 * bytes / count_of(gpu.memory)) / config_.efficiency));
    }

    /// A GPU multiplies `used` weights in all, and reads `read` of them.
    Time matrices(double used, double read) const {
        return time(config_.fp8 && config_.gpu.has_fp8() ? used / 2 : used,
                    read * config_.bytes_per_weight());
    }

    Time dense(double tokens, double weights) const {
        return matrices(tokens * weights / pool_.tp, weights / pool_.tp);
    }

    Time attention(double tokens, Mixer mixer, const GroupLoad::Attention& load) const {
        const TransformerModel& model = config_.model;
        const double cache = count_of(config_.kv_layout().token_size_on_gpu({mixer}, pool_.tp));
        return dense(tokens, model.attention_parameters()) +
               time(load.pairs * static_cast<double>(model.score_width()) / pool_.tp, load.reads * cache);
    }

    /// A GPU reads only the experts that some token has chosen.
    Time routed_experts(double tokens) const {
        const TransformerModel& model = config_.model;
        const auto experts = static_cast<double>(model.experts);
        const auto top_k = static_cast<double>(model.top_k);
        const double on_gpu = model.expert_parameters() / pool_.width();
        return matrices(tokens * top_k * on_gpu * busiest_load(),
                        experts * (1 - std::pow(1 - top_k / experts, tokens)) * on_gpu);
    }

private:
    /// Returns the tokens of the GPU that gets most, over the mean. No expert gets a token twice.
    double busiest_load() const {
        const std::vector<double>& shares = config_.popularity;
        const double most_share = 1.0 / static_cast<double>(config_.model.top_k);
        std::vector<double> on_gpus(shares.empty() ? 0 : pool_.ep);
        for (std::size_t expert = 0; expert < shares.size(); ++expert)
            on_gpus[expert * pool_.ep / shares.size()] += std::min(shares[expert], most_share);
        return shares.empty() ? 1 : std::max(1.0, pool_.ep * std::ranges::max(on_gpus));
    }

    const ServingConfig& config_;
    const ServingPool& pool_;
};

/// A step that prefills carries its decodes along as further tokens.
Time measured_time(const MeasuredSteps& steps, const GroupLoad& load) {
    return std::max(load.prefilled != 0 ? steps.prefill.at(load.tokens()) : Time{},
                    load.decoded != 0 ? steps.decode.at(load.decoded) : Time{});
}

}  // namespace

void GroupLoad::add(const TransformerModel& model, std::int64_t before, std::int64_t tokens,
                    bool is_prefill) {
    (is_prefill ? prefilled : decoded) += tokens;
    ++requests;
    const auto count = static_cast<double>(tokens);
    const auto context = static_cast<double>(before) + count;
    const double mean_keys = context - (count - 1) / 2;
    const auto window = static_cast<double>(model.window);
    full = {full.pairs + count * mean_keys, full.reads + context};
    local = {local.pairs + count * std::min(mean_keys, window),
             local.reads + std::min(context, window + count)};
}

StepTimes::StepTimes(const ServingConfig& config, const ServingPool& pool, std::span<const GroupLoad> loads,
                     Time allreduce) {
    const TransformerModel& model = config.model;
    const GpuRoofline gpu{config, pool};
    const auto raise = [](Time& slowest, Time time) { slowest = std::max(slowest, time); };
    double all_tokens = 0;
    for (const GroupLoad& load : loads) {
        if (load.requests == 0) continue;
        if (config.measured) {
            measured_ = std::max(measured_.value_or(Time{}), measured_time(*config.measured, load));
            continue;
        }
        const auto tokens = static_cast<double>(load.tokens());
        const auto requests = static_cast<double>(load.requests);
        all_tokens += tokens;
        raise(attention_, gpu.attention(tokens, Mixer::attention, load.full) + allreduce);
        raise(local_attention_, gpu.attention(tokens, Mixer::local_attention, load.local) + allreduce);
        // A recurrent layer updates its state for each token, and reads and writes it once for each request.
        const double state = model.recurrence.state / pool.tp;
        raise(recurrent_, gpu.dense(tokens, model.recurrence.parameters) +
                              gpu.time(2 * tokens * state, 4 * requests * state) + allreduce);
        raise(mlp_, gpu.dense(tokens, model.mlp_parameters()) + allreduce);
        raise(shared_experts_, gpu.dense(tokens, model.shared_parameters()));
        raise(head_, gpu.dense(requests, model.output_parameters()));
    }
    if (model.experts != 0)
        routed_experts_ = gpu.routed_experts(all_tokens) + (pool.ep == 1 ? allreduce : Time{});
}

StepTimes::Layer StepTimes::layer(const TransformerModel& model, std::uint32_t index) const {
    if (measured_) {
        const std::int64_t halves = 2 * std::ssize(model.layers);
        const Time half = *measured_ / halves;
        return {half, half + (index == 0 ? *measured_ % halves : Time{})};
    }
    const auto [mixer, feed_forward] = model.layers[index];
    Layer times{mixer == Mixer::attention         ? attention_
                : mixer == Mixer::local_attention ? local_attention_
                : mixer == Mixer::recurrent       ? recurrent_
                                                  : Time{},
                index + 1 == model.layers.size() ? head_ : Time{}};
    if (feed_forward == FeedForward::mlp) times.second += mlp_;
    if (feed_forward == FeedForward::experts)
        times = {times.first + shared_experts_, times.second + routed_experts_};
    return times;
}

double least_serving_time_s(const ServingConfig& config) {
    const auto step_s = [&](const ServingPool& pool, const GroupLoad& load) {
        const StepTimes times{config, pool, {&load, 1}, {}};
        double total = 0;
        for (std::uint32_t index = 0; index < config.model.layers.size(); ++index) {
            const StepTimes::Layer layer = times.layer(config.model, index);
            total += to_seconds(layer.first + layer.second);
        }
        return total / pool.pp;
    };
    const ServingPool& prefill = config.pools.front();
    const ServingPool& decode = config.pools.back();
    const RequestLoad& load = config.load;
    const std::int64_t batch = std::min(decode.max_requests, decode.max_tokens);
    const double longest =
        load.listed.empty() ? load.output.most : std::ranges::max(load.listed, {}, &Request::output).output;
    return std::max({load.prompt_tokens() / prefill.max_tokens / prefill.replicas / prefill.groups() *
                         step_s(prefill, {prefill.max_tokens, 0, 1}),
                     load.output_tokens() / static_cast<double>(batch) / decode.replicas / decode.groups() *
                         step_s(decode, {0, batch, batch}),
                     longest * step_s(decode, {0, 1, 1})});
}

double weights_on_gpu(const ServingConfig& config, const ServingPool& pool, std::uint32_t stage) {
    const TransformerModel& model = config.model;
    const std::size_t layers = model.layers.size();
    double dense = stage == 0 ? model.embedding_parameters() : 0;
    if (stage + 1 == pool.pp && (!model.tied_embeddings || pool.pp > 1)) dense += model.output_parameters();
    double experts = 0;
    for (std::uint32_t layer = pool.first_layer(stage, layers); layer < pool.first_layer(stage + 1, layers);
         ++layer) {
        dense += model.dense_parameters(model.layers[layer]);
        if (model.layers[layer].feed_forward == FeedForward::experts)
            experts += static_cast<double>(model.experts) * model.expert_parameters();
    }
    return (dense / pool.tp + experts / pool.width()) * config.bytes_per_weight();
}

}  // namespace pcclab
