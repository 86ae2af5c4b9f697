// A language model's shape.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pcclab {

/// A layer has a part that mixes the tokens, then one that treats each token alone. Either may be missing.
/// The values are the letters of a pattern.
struct ModelLayer {
    enum class Mixer : char { none, attention = 'A', local_attention = 'W', recurrent = 'R' };
    enum class FeedForward : char { none, mlp = 'D', experts = 'E' };

    /// Reads a name such as "AE".
    static std::optional<ModelLayer> named(std::string_view name);
    std::string name() const;
    bool operator==(const ModelLayer&) const = default;

    Mixer mixer = Mixer::attention;
    FeedForward feed_forward = FeedForward::mlp;
};

/// The counts of parameters leave out biases and norms, which are under a thousandth of a large model.
struct TransformerModel {
    /// DeepSeek's attention, which passes queries, keys and values through narrow layers.
    struct LatentAttention {
        std::int64_t query_rank = 0;
        std::int64_t key_value_rank = 0;
        /// The sizes of a head's parts.
        std::int64_t position = 0;
        std::int64_t value = 0;
    };
    /// Mamba, or linear attention: a mixer that keeps a state of a fixed size.
    struct Recurrence {
        std::string name = "recurrent";
        double parameters = 0;
        double state = 0;
    };

    double attention_parameters() const;
    double mlp_parameters() const;
    double expert_parameters() const;
    /// Counts what every token of an expert layer passes: the router, the shared experts and the projections.
    double shared_parameters() const;
    /// Counts all but the layer's routed experts.
    double dense_parameters(ModelLayer layer) const;
    double embedding_parameters() const;
    /// Counts the output matrix, whether or not it is the embedding's.
    double output_parameters() const;
    /// Counts the matrices that join the trained prediction modules to the model.
    double joining_parameters() const;
    double parameters() const;

    /// Returns the width of a token as it goes to the routed experts.
    std::int64_t routed_width() const { return expert_width != 0 ? expert_width : hidden; }
    /// Returns the width of a token's keys and values in all heads, as attention sees them in training.
    std::int64_t key_value_width() const {
        return latent ? heads * (head_size + latent->value) : 2 * key_value_heads * head_size;
    }
    /// Returns the multiplications of attention for each pair of tokens: a score and a weighted value.
    std::int64_t score_width() const { return heads * (head_size + (latent ? latent->value : head_size)); }

    std::size_t count(ModelLayer::Mixer mixer) const;
    std::size_t count(ModelLayer::FeedForward feed_forward) const;
    /// Returns the shortest pattern that repeats to give the layers.
    std::string pattern() const;
    /// Puts the layers of the prediction modules after the others.
    void train_prediction_modules();

    std::string name;
    std::vector<ModelLayer> layers;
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
    /// Routed experts in a layer, and how many each token takes.
    std::int64_t experts = 0;
    std::int64_t top_k = 0;
    std::int64_t expert_intermediate = 0;
    /// The shared experts of a layer, taken together.
    std::int64_t shared_intermediate = 0;
    std::optional<LatentAttention> latent;
    /// The routed experts form this many groups, and each token keeps to a few of them.
    std::int64_t expert_groups = 1;
    std::int64_t top_groups = 1;
    bool is_released_in_fp8 = false;
    /// If these are not 0, the routed experts and the embedding are this wide, and are projected to `hidden`.
    std::int64_t expert_width = 0;
    std::int64_t embedding_width = 0;
    /// The number of learned position embeddings.
    std::int64_t positions = 0;
    /// What an attention has beyond its four matrices, such as an output gate.
    double extra_attention_parameters = 0;
    /// Local attention sees this many tokens: the last ones, or those of its own chunk, or an indexer's
    /// choice.
    std::int64_t window = 0;
    bool window_is_chunk = false;
    /// An indexer scores every earlier token, with heads that are this wide together.
    std::int64_t indexer_width = 0;
    Recurrence recurrence;
    /// Modules for multi-token prediction, and the layers of each. Published counts leave them out.
    std::int64_t prediction_modules = 0;
    std::vector<ModelLayer> prediction_layers;
    std::int64_t trained_modules = 0;
    /// What the model's file has, and this shape lacks.
    std::vector<std::string> remarks;
};

std::span<const TransformerModel> model_presets();
/// Returns null if no preset has this name or alias. Letter case and punctuation make no difference.
const TransformerModel* find_preset(std::string_view name);

}  // namespace pcclab
