// The settings of an inference job, with every choice made.
#pragma once

#include "workload/collective/communicator.hpp"
#include "workload/gpu.hpp"
#include "workload/inference/kv_cache.hpp"
#include "workload/inference/kv_layout.hpp"
#include "workload/inference/time_table.hpp"

namespace pcclab {

/// Replicas that are alike. A stage of a replica has one TP group, or as many as fill its expert group. Each
/// of those has its own requests and KV memory, and all take their steps together.
struct ServingPool {
    enum class Role : std::uint8_t { both, prefill, decode };

    std::uint32_t width() const { return std::max(tp, ep); }
    std::uint32_t groups() const { return width() / tp; }
    std::uint32_t gpus() const { return width() * pp; }
    /// The stages share a model's layers equally.
    std::uint32_t first_layer(std::uint32_t stage, std::size_t layers) const {
        return static_cast<std::uint32_t>(stage * layers / pp);
    }
    std::uint32_t stage_of(std::uint32_t layer, std::size_t layers) const {
        return static_cast<std::uint32_t>(((layer + 1UL) * pp - 1) / layers);
    }
    /// Returns the blocks that a request holds with this many tokens in its cache.
    std::int64_t blocks_for(std::int64_t tokens) const {
        return divide_up(tokens, kv_block_tokens) + state_blocks;
    }

    Role role = Role::both;
    std::uint32_t replicas = 1;
    std::uint32_t tp = 1;
    std::uint32_t pp = 1;
    std::uint32_t ep = 1;
    /// A TP group holds at most this many requests, and has at most this many tokens in a step.
    std::uint32_t max_requests = 128;
    std::uint32_t max_tokens = 512;
    /// A TP group has the first number of blocks. A request takes the second for its recurrent layers.
    std::int64_t kv_blocks = 0;
    std::int64_t state_blocks = 0;
};

/// The times of whole steps, by the tokens that a step prefills and by the requests that it decodes.
struct MeasuredSteps {
    TimeTable prefill;
    TimeTable decode;
};

/// `automatic` sends a prompt of 512 tokens or more layer by layer, as Splitwise does.
enum class KvTransfer : std::uint8_t { automatic, layers, whole };
enum class RouterPolicy : std::uint8_t { least_loaded, round_robin };

struct ServingConfig {
    KvLayout kv_layout() const { return {model, kv_fp8 ? 1 : 2}; }
    double bytes_per_weight() const { return fp8 ? 1 : 2; }
    bool is_disaggregated() const { return pools.size() > 1; }

    TransformerModel model;
    RequestLoad load;
    /// There is one pool for both roles, or one that prefills and then one that decodes.
    std::vector<ServingPool> pools;

    Gpu gpu;
    /// Without measured times, steps reach this share of the GPU's peak arithmetic and memory bandwidth.
    std::optional<MeasuredSteps> measured;
    double efficiency = 0.5;
    /// These say whether the weights, the KV cache and the dispatched tokens are in FP8.
    bool fp8 = false;
    bool kv_fp8 = false;
    bool fp8_dispatch = true;
    /// Each expert's share of the tokens. The list is empty if the shares are equal.
    std::vector<double> popularity;

    KvTransfer kv_transfer = KvTransfer::automatic;
    ConnectionOptions kv_connections{.qps = 2};
    RouterPolicy router = RouterPolicy::least_loaded;
    /// Each of the scheduler's messages takes this long.
    Time message_delay = 50us;

    Time ttft_limit = 2s;
    Time tpot_limit = 100ms;
};

}  // namespace pcclab
