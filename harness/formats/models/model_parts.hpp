// Readers of the parts that several architectures share. Their arguments are the defaults of keys.
#pragma once

#include <functional>

#include "formats/models/config_keys.hpp"
#include "workload/training/model.hpp"

namespace pcclab {

/// The model has its common sizes already, and layers of attention and a dense MLP.
struct ModelParts {
    /// Tells whether the layer with an index has some part.
    using LayerTest = std::function<bool(std::int64_t)>;
    static bool every_layer(std::int64_t /*index*/) { return true; }

    /// An `intermediate` of 0 makes each expert as large as the dense MLP.
    void experts(std::int64_t count, std::int64_t top_k, std::int64_t intermediate = 0,
                 const LayerTest& has_experts = every_layer);
    /// Reads shared experts that are each as large as a routed one.
    void shared_experts(std::int64_t count);
    /// Reads experts as Qwen places them, with `decoder_sparse_step` and `mlp_only_layers`.
    void qwen_experts(std::int64_t count, std::int64_t top_k, std::int64_t intermediate);
    /// Reads experts as DeepSeek places them, after some dense layers.
    void deepseek_experts(std::int64_t count, std::int64_t top_k, std::int64_t intermediate,
                          std::int64_t shared, std::int64_t dense_layers);

    /// `plain` is the part of a head's query and key that has no position.
    void latent_attention(std::int64_t query_rank, std::int64_t plain = 128, std::int64_t value = 128);
    /// Reads DeepSeek's sparse attention, in which an indexer chooses the tokens.
    void indexer(std::int64_t heads);
    /// `layer_types`, if the file has it, overrides the test.
    void sliding_window(std::int64_t window, const LayerTest& is_local = every_layer);
    /// Reads a window that only `use_sliding_window` turns on.
    void optional_window(const LayerTest& is_local);
    /// Reads a window that every layer has but the last of each period.
    void periodic_window(std::int64_t period);
    /// Reads Qwen's gated delta rule, and the gated attention that takes turns with it.
    void linear_attention();
    void mamba();
    void mamba2(std::int64_t heads, std::int64_t head_size, std::int64_t groups, std::int64_t state);

    /// Reads a list that names each layer's mixer. Returns false if the file lacks it.
    bool listed_mixers(std::string_view key);
    void set_mixers(ModelLayer::Mixer mixer, const LayerTest& has_it);
    /// Each module is a layer like the last, with attention.
    void prediction_modules(std::int64_t count);
    /// Refuses the key if it has another value.
    void expect(std::string_view key, std::string_view value);
    /// Refuses a list that does not have an entry for each layer.
    void expect_one_for_each_layer(std::string_view key, std::size_t entries) const;

    ConfigKeys& keys;
    TransformerModel& model;
};

inline constexpr std::string_view by_hand =
    R"(give the shape by hand in place of the file, as in model = { layers = 48, pattern = "AD AE", hidden = 5120, )"
    R"(heads = 40, vocabulary = 202048, experts = 128, top_k = 1 }, whose keys docs/fabric/models.md lists)";

}  // namespace pcclab
