#include "workload/training/model.hpp"

#include <algorithm>

#include "support/text.hpp"
#include "workload/training/layer_kinds.hpp"

namespace pcclab {
namespace {

using Mixer = ModelLayer::Mixer;
using FeedForward = ModelLayer::FeedForward;

double as_real(std::int64_t count) {
    return static_cast<double>(count);
}

double mlp_size(const TransformerModel& model, std::int64_t width, std::int64_t intermediate) {
    return (model.gated ? 3 : 2) * as_real(width * intermediate);
}

std::vector<ModelLayer> layers_of(std::size_t dense, std::size_t with_experts = 0) {
    std::vector<ModelLayer> layers(dense);
    layers.resize(dense + with_experts, {Mixer::attention, FeedForward::experts});
    return layers;
}

/// Three layers in four attend within chunks, and one in each `expert_step` has experts.
TransformerModel llama4(std::string name, std::int64_t experts, std::size_t expert_step) {
    TransformerModel model{std::move(name), {},      5120, 16384, 40,  8, 128, 202048, 8192, true,
                           false,           experts, 1,    8192,  8192};
    for (std::size_t layer = 1; layer <= 48; ++layer) {
        model.layers.push_back({layer % 4 == 0 ? Mixer::attention : Mixer::local_attention,
                                layer % expert_step == 0 ? FeedForward::experts : FeedForward::mlp});
    }
    model.window = 8192;
    model.window_is_chunk = true;
    return model;
}

std::string letters_of(std::string_view name) {
    std::string letters = upper_case(name);
    std::erase_if(letters, [](char c) { return c == '-' || c == '_' || c == ' '; });
    return letters;
}

}  // namespace

std::optional<ModelLayer> ModelLayer::named(std::string_view name) {
    for (const Mixer mixer : {Mixer::none, Mixer::attention, Mixer::local_attention, Mixer::recurrent}) {
        for (const FeedForward second : {FeedForward::none, FeedForward::mlp, FeedForward::experts}) {
            const ModelLayer layer{mixer, second};
            if (!name.empty() && layer.name() == name) return layer;
        }
    }
    return std::nullopt;
}

std::string ModelLayer::name() const {
    std::string letters;
    if (mixer != Mixer::none) letters += static_cast<char>(mixer);
    if (feed_forward != FeedForward::none) letters += static_cast<char>(feed_forward);
    return letters;
}

double TransformerModel::attention_parameters() const {
    if (!latent)
        return 2 * as_real(hidden * head_size) * as_real(heads + key_value_heads) +
               extra_attention_parameters;
    const double queries = latent->query_rank == 0
                               ? as_real(hidden * heads * head_size)
                               : as_real(latent->query_rank * (hidden + heads * head_size));
    return queries + as_real(hidden * (latent->key_value_rank + latent->position)) +
           as_real(latent->key_value_rank * heads * (head_size - latent->position + latent->value)) +
           as_real(heads * latent->value * hidden) + extra_attention_parameters;
}

double TransformerModel::mlp_parameters() const {
    return mlp_size(*this, hidden, intermediate);
}

double TransformerModel::expert_parameters() const {
    return mlp_size(*this, routed_width(), expert_intermediate);
}

double TransformerModel::shared_parameters() const {
    return as_real(hidden * (experts + 2 * expert_width)) + mlp_size(*this, hidden, shared_intermediate);
}

double TransformerModel::dense_parameters(ModelLayer layer) const {
    double total = 0;
    if (layer.mixer != Mixer::none)
        total += layer.mixer == Mixer::recurrent ? recurrence.parameters : attention_parameters();
    if (layer.feed_forward != FeedForward::none)
        total += layer.feed_forward == FeedForward::mlp ? mlp_parameters() : shared_parameters();
    return total;
}

double TransformerModel::embedding_parameters() const {
    return output_parameters() + as_real(hidden * (positions + 2 * embedding_width));
}

double TransformerModel::output_parameters() const {
    return as_real(vocabulary * (embedding_width != 0 ? embedding_width : hidden));
}

double TransformerModel::joining_parameters() const {
    return as_real(trained_modules) * 2 * as_real(hidden * hidden);
}

double TransformerModel::parameters() const {
    double total =
        embedding_parameters() + (tied_embeddings ? 0 : output_parameters()) + joining_parameters();
    for (const ModelLayer layer : layers) total += dense_parameters(layer);
    return total + static_cast<double>(count(FeedForward::experts)) * as_real(experts) * expert_parameters();
}

std::size_t TransformerModel::count(Mixer mixer) const {
    return static_cast<std::size_t>(std::ranges::count(layers, mixer, &ModelLayer::mixer));
}

std::size_t TransformerModel::count(FeedForward feed_forward) const {
    return static_cast<std::size_t>(std::ranges::count(layers, feed_forward, &ModelLayer::feed_forward));
}

std::string TransformerModel::pattern() const {
    const std::span all{layers};
    std::size_t period = 1;
    while (all.size() % period != 0 ||
           !std::ranges::equal(all.subspan(period), all.first(all.size() - period)))
        ++period;
    std::vector<std::string> names;
    for (const ModelLayer layer : all.first(period)) names.push_back(layer.name());
    return runs_text(names);
}

void TransformerModel::train_prediction_modules() {
    for (; trained_modules < prediction_modules; ++trained_modules)
        layers.insert(layers.end(), prediction_layers.begin(), prediction_layers.end());
}

std::span<const TransformerModel> model_presets() {
    static const std::vector<TransformerModel> presets = [] {
        std::vector<TransformerModel> models{
            {"gpt3-13b", layers_of(40), 5120, 20480, 40, 40, 128, 50257, 2048, false, true},
            {"gpt3-175b", layers_of(96), 12288, 49152, 96, 96, 128, 50257, 2048, false, true},
            {"llama-7b", layers_of(32), 4096, 11008, 32, 32, 128, 32000, 4096},
            {"llama-8b", layers_of(32), 4096, 14336, 32, 8, 128, 128256, 8192},
            {"llama-70b", layers_of(80), 8192, 28672, 64, 8, 128, 32000, 4096},
            {"llama-405b", layers_of(126), 16384, 53248, 128, 8, 128, 128256, 8192},
            llama4("llama4-scout", 16, 1),
            llama4("llama4-maverick", 128, 2),
            {"qwen3-8b", layers_of(36), 4096, 12288, 32, 8, 128, 151936, 4096},
            {"qwen3-235b", layers_of(0, 94), 4096, 12288, 64, 4, 128, 151936, 4096, true, false, 128, 8,
             1536},
            {"mixtral-8x7b", layers_of(0, 32), 4096, 14336, 32, 8, 128, 32000, 4096, true, false, 8, 2,
             14336},
            {"deepseek-v3", layers_of(3, 58), 7168, 18432, 128, 128, 192, 129280, 4096, true, false, 256, 8,
             2048, 2048, TransformerModel::LatentAttention{1536, 512, 64, 128}}};
        models[0].positions = models[1].positions = 2048;
        models.back().expert_groups = 8;
        models.back().top_groups = 4;
        models.back().is_released_in_fp8 = true;
        models.back().prediction_modules = 1;
        models.back().prediction_layers = layers_of(0, 1);
        return models;
    }();
    return presets;
}

const TransformerModel* find_preset(std::string_view name) {
    constexpr auto aliases = std::to_array<std::pair<std::string_view, std::string_view>>(
        {{"mixtral", "mixtral-8x7b"}, {"llama4", "llama4-maverick"}, {"qwen3-235b-a22b", "qwen3-235b"}});
    std::string wanted = letters_of(name);
    for (const auto& [alias, preset] : aliases) {
        if (wanted == letters_of(alias)) wanted = letters_of(preset);
    }
    const std::span<const TransformerModel> presets = model_presets();
    const auto found =
        std::ranges::find(presets, wanted, [](const TransformerModel& one) { return letters_of(one.name); });
    return found == presets.end() ? nullptr : &*found;
}

}  // namespace pcclab
