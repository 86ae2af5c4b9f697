// How long a replica computes in one step, and what its weights take of a GPU's memory.
#pragma once

#include "workload/inference/serving_config.hpp"

namespace pcclab {

/// What one TP group does in a step.
struct GroupLoad {
    /// Attention scores this many pairs of tokens, and reads this many tokens of the cache.
    struct Attention {
        double pairs = 0;
        double reads = 0;
    };

    std::int64_t tokens() const { return prefilled + decoded; }
    /// Adds a request's `tokens`, which follow `before` in its cache.
    void add(const TransformerModel& model, std::int64_t before, std::int64_t tokens, bool is_prefill);

    std::int64_t prefilled = 0;
    std::int64_t decoded = 0;
    std::int64_t requests = 0;
    Attention full;
    Attention local;
};

/// The groups of a replica wait for each other at every exchange, so each part takes the time of the slowest.
class StepTimes {
public:
    /// A layer computes before its exchanges and between them. A dense layer has the same two halves.
    struct Layer {
        Time first;
        Time second;
    };

    StepTimes() = default;
    /// `allreduce` is the time of one among a TP group, or 0 if that is simulated.
    StepTimes(const ServingConfig& config, const ServingPool& pool, std::span<const GroupLoad> loads,
              Time allreduce);

    /// The last layer's time has that of the output matrix.
    Layer layer(const TransformerModel& model, std::uint32_t index) const;

    void list_state(auto& state) {
        state(measured_, attention_, local_attention_, recurrent_, mlp_, shared_experts_, routed_experts_,
              head_);
    }

private:
    /// A measured time is spread evenly over the layers.
    std::optional<Time> measured_;
    Time attention_{};
    Time local_attention_{};
    Time recurrent_{};
    Time mlp_{};
    Time shared_experts_{};
    Time routed_experts_{};
    Time head_{};
};

/// Returns whether a layer's second half ends in an AllReduce. Under expert parallelism the combine takes its
/// place.
inline bool reduces_feed_forward(const ServingPool& pool, ModelLayer layer) {
    return layer.feed_forward == ModelLayer::FeedForward::mlp ||
           (layer.feed_forward == ModelLayer::FeedForward::experts && pool.ep == 1);
}

/// Returns about the least time in which the replicas could do their work, in full steps or for the longest
/// answer.
double least_serving_time_s(const ServingConfig& config);

/// Returns the bytes of weights on a GPU of a stage.
double weights_on_gpu(const ServingConfig& config, const ServingPool& pool, std::uint32_t stage);

}  // namespace pcclab
