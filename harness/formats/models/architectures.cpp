#include "formats/models/architectures.hpp"

#include <algorithm>
#include <set>

#include "support/text.hpp"
#include "workload/training/layer_kinds.hpp"

namespace pcclab {
namespace {

using Mixer = ModelLayer::Mixer;
using FeedForward = ModelLayer::FeedForward;
using enum Architecture::Trait;

void unset_window(ModelParts& parts) {
    parts.sliding_window(0);
}

void mistral(ModelParts& parts) {
    parts.sliding_window(4096);
}

template <int count>
void mixtral(ModelParts& parts) {
    parts.sliding_window(0);
    parts.experts(count, 2);
}

template <int period>
void periodic_window(ModelParts& parts) {
    parts.periodic_window(period);
}

void llama4(ModelParts& parts) {
    ConfigKeys& keys = parts.keys;
    const std::int64_t step = keys.need({"interleave_moe_layer_step"}, 1);
    const auto listed = keys.numbers("moe_layers", most_model_layers);
    const auto sparse = listed ? std::set(listed->begin(), listed->end()) : std::set<std::int64_t>{};
    parts.experts(16, 1, 0,
                  [&](std::int64_t i) { return listed ? sparse.contains(i) : (i + 1) % step == 0; });
    parts.model.shared_intermediate = parts.model.expert_intermediate;
    parts.model.intermediate = keys.need({"intermediate_size_mlp"}, 16384);

    // Despite its name, this list has a 1 for each layer that has positions, and those attend in chunks.
    const auto chunked = keys.numbers("no_rope_layers", 1).value_or(std::vector<std::int64_t>{});
    const std::int64_t period = keys.need({"no_rope_layer_interval", "nope_layer_interval"}, 4);
    parts.model.window = keys.count({"attention_chunk_size"}, 8192, INT32_MAX);
    parts.model.window_is_chunk = true;
    if (parts.listed_mixers("layer_types")) return;
    parts.set_mixers(Mixer::local_attention, [&](std::int64_t i) {
        return i < std::ssize(chunked) ? chunked[static_cast<std::size_t>(i)] == 1 : (i + 1) % period != 0;
    });
}

void qwen(ModelParts& parts) {
    const std::int64_t first = parts.keys.count({"max_window_layers"}, 28);
    parts.optional_window([&](std::int64_t i) { return i >= first; });
}

void qwen2_moe(ModelParts& parts) {
    const std::int64_t end = parts.keys.count({"max_window_layers"}, 28);
    parts.optional_window([&](std::int64_t i) { return i % 2 == 0 && i < end; });
    parts.qwen_experts(60, 4, 1408);
    parts.model.shared_intermediate = parts.keys.count({"shared_expert_intermediate_size"}, 5632);
}

void qwen3_moe(ModelParts& parts) {
    parts.optional_window(ModelParts::every_layer);
    parts.qwen_experts(128, 8, 768);
}

void qwen3_vl_moe(ModelParts& parts) {
    parts.qwen_experts(60, 4, 1408);
}

template <int count, int top_k>
void qwen3_next(ModelParts& parts) {
    parts.linear_attention();
    parts.qwen_experts(count, top_k, 512);
    parts.model.shared_intermediate = parts.keys.count({"shared_expert_intermediate_size"}, 512);
    parts.prediction_modules(0);
}

void qwen3_5(ModelParts& parts) {
    parts.linear_attention();
    parts.prediction_modules(0);
}

void deepseek_v2(ModelParts& parts) {
    parts.latent_attention(1536);
    parts.deepseek_experts(64, 0, 1407, 2, 0);
}

void deepseek_v3(ModelParts& parts) {
    parts.model.expert_groups = 8;
    parts.model.top_groups = 4;
    parts.model.is_released_in_fp8 = true;
    parts.latent_attention(1536);
    parts.deepseek_experts(256, 8, 2048, 1, 3);
    parts.prediction_modules(0);
}

void deepseek_v32(ModelParts& parts) {
    deepseek_v3(parts);
    parts.indexer(64);
}

void glm4_moe(ModelParts& parts) {
    parts.deepseek_experts(128, 8, 1408, 1, 1);
    parts.prediction_modules(0);
}

void glm4_moe_lite(ModelParts& parts) {
    parts.latent_attention(768, 192, 256);
    parts.deepseek_experts(64, 4, 1536, 1, 1);
    parts.prediction_modules(0);
}

void glm_moe_dsa(ModelParts& parts) {
    parts.latent_attention(2048, 192, 256);
    parts.indexer(32);
    parts.deepseek_experts(256, 8, 2048, 1, 3);
    parts.prediction_modules(0);
}

void ernie4_5_moe(ModelParts& parts) {
    ConfigKeys& keys = parts.keys;
    const std::int64_t first = keys.count({"moe_layer_start_index"}, 1);
    const std::int64_t last = keys.text("moe_layer_end_index") == "-1"
                                  ? most_model_layers
                                  : keys.count({"moe_layer_end_index"}, most_model_layers);
    const std::int64_t step = keys.need({"moe_layer_interval"}, 1);
    parts.experts(64, 6, 1536,
                  [&](std::int64_t i) { return i >= first && i <= last && (i + 1) % step == 0; });
    parts.shared_experts(2);
    keys.pass_over({"moe_capacity", "moe_gate", "moe_use_aux_free"});
    parts.prediction_modules(0);
}

void minimax_m2(ModelParts& parts) {
    parts.experts(256, 8);
    parts.keys.pass_over({"mlp_intermediate_size"});
    parts.expect("mtp_transformer_layers", "1");
    parts.prediction_modules(0);
    if (!parts.keys.flag("use_mtp").value_or(true)) parts.model.prediction_modules = 0;
}

void gpt_oss(ModelParts& parts) {
    parts.sliding_window(128, [](std::int64_t i) { return i % 2 == 0; });
    parts.experts(128, 4);
}

template <int count, int top_k>
void only_experts(ModelParts& parts) {
    parts.experts(count, top_k);
}

void dbrx(ModelParts& parts) {
    parts.experts(4, 1);
    // The library overwrites this with d_model.
    parts.keys.pass_over({"ffn_config.hidden_size"});
}

void granitemoeshared(ModelParts& parts) {
    parts.experts(8, 2);
    parts.model.shared_intermediate = parts.keys.count({"shared_intermediate_size"}, 0);
}

void granitemoehybrid(ModelParts& parts) {
    parts.experts(8, 2);
    // With no routed experts, the shared one is the MLP.
    parts.model.intermediate = parts.model.shared_intermediate =
        parts.keys.need({"shared_intermediate_size"}, 1024);
    parts.mamba2(128, 0, 1, 256);
    if (!parts.listed_mixers("layer_types") && !parts.listed_mixers("layers_block_type"))
        parts.set_mixers(Mixer::recurrent, ModelParts::every_layer);
}

void jamba(ModelParts& parts) {
    const auto periodic = [&](std::string_view period_key, std::int64_t period, std::string_view offset_key,
                              std::int64_t offset) {
        period = parts.keys.need({period_key}, period);
        offset = parts.keys.count({offset_key}, offset);
        if (offset >= period)
            parts.keys.fail({offset_key}, "is not less than its period", "correct one of them");
        return [period, offset](std::int64_t i) { return i % period == offset; };
    };
    const auto attends = periodic("attn_layer_period", 8, "attn_layer_offset", 4);
    const auto routes = periodic("expert_layer_period", 2, "expert_layer_offset", 1);
    parts.mamba();
    parts.set_mixers(Mixer::recurrent, std::not_fn(attends));
    if (parts.keys.text("num_experts") == "1") {
        parts.keys.pass_over({"num_experts_per_tok"});
        return;
    }
    parts.experts(16, 2, 0, routes);
}

/// Nemotron-H's layers have one part each, and are given as letters or as a list of words.
std::vector<ModelLayer> nemotron_layers(ConfigKeys& keys, std::string_view letters_key,
                                        std::string_view list_key) {
    const auto layers_of = [&](const std::vector<std::string>& names, std::string_view key) {
        if (names.size() > most_model_layers)
            keys.fail({key}, "has too many layers", "keep to " + with_commas(most_model_layers));
        std::vector<ModelLayer> layers;
        for (const std::string& name : names) {
            ModelLayer& layer = layers.emplace_back(ModelLayer{Mixer::none, FeedForward::none});
            if (name == "M" || name == "mamba" || name == "linear_attention") layer.mixer = Mixer::recurrent;
            if (name == "*" || name == "attention" || name == "full_attention")
                layer.mixer = Mixer::attention;
            if (name == "-" || name == "mlp") layer.feed_forward = FeedForward::mlp;
            if (name == "E" || name == "moe") layer.feed_forward = FeedForward::experts;
            if (layer.name().empty())
                keys.fail({key}, "has " + in_quotes(name) + ", which is not modelled", by_hand);
        }
        return layers;
    };
    std::vector<std::string> letters;
    for (const char letter : keys.text(letters_key).substr(0, most_model_layers + 1))
        letters.emplace_back(1, letter);
    const std::vector<ModelLayer> spelt = layers_of(letters, letters_key);
    const std::vector<ModelLayer> listed =
        layers_of(keys.list(list_key).value_or(std::vector<std::string>{}), list_key);
    if (!spelt.empty() && !listed.empty() && spelt != listed)
        keys.fail({list_key}, "differs from " + std::string{letters_key}, "keep the one that is right");
    return spelt.empty() ? listed : spelt;
}

void nemotron_h(ModelParts& parts) {
    ConfigKeys& keys = parts.keys;
    TransformerModel& model = parts.model;
    std::vector<ModelLayer> layers = nemotron_layers(keys, "hybrid_override_pattern", "layers_block_type");
    if (layers.empty()) keys.fail({"hybrid_override_pattern"}, "is missing", "give it, or layers_block_type");
    if (!model.layers.empty())
        parts.expect_one_for_each_layer(
            keys.has({"layers_block_type"}) ? "layers_block_type" : "hybrid_override_pattern", layers.size());
    parts.mamba2(128, 64, 8, 128);
    parts.experts(8, 2, 7688);
    parts.expect("n_shared_experts", "1");
    model.shared_intermediate = keys.count({"moe_shared_expert_intermediate_size"}, 7688);
    model.expert_width = keys.count({"moe_latent_size"}, 0);
    model.layers = std::move(layers);
    parts.prediction_modules(0);
    model.prediction_layers = nemotron_layers(keys, "mtp_hybrid_override_pattern", "mtp_layers_block_type");
    if (model.prediction_layers.empty())
        model.prediction_layers = {{Mixer::attention, FeedForward::none},
                                   {Mixer::none, FeedForward::experts}};
}

void opt(ModelParts& parts) {
    // OPT counts its positions from 2.
    parts.model.positions += 2;
    const std::int64_t width = parts.keys.count({"word_embed_proj_dim"}, 0);
    if (width != parts.model.hidden) parts.model.embedding_width = width;
}

void gpt_bigcode(ModelParts& parts) {
    parts.model.key_value_heads = parts.keys.flag("multi_query").value_or(true) ? 1 : parts.model.heads;
}

void falcon(ModelParts& parts) {
    const std::int64_t grouped = parts.model.key_value_heads;
    gpt_bigcode(parts);
    if (parts.keys.flag("new_decoder_architecture").value_or(false)) parts.model.key_value_heads = grouped;
}

void unnamed(ModelParts& parts) {
    ConfigKeys& keys = parts.keys;
    const std::string activation = keys.text("hidden_act") + keys.text("hidden_activation");
    parts.model.gated =
        activation.find("silu") != std::string::npos || activation.find("glu") != std::string::npos;
    parts.deepseek_experts(0, 0, parts.model.intermediate, 0, 0);
    parts.model.shared_intermediate += keys.count({"shared_expert_intermediate_size"}, 0);
    if (keys.count({"kv_lora_rank"}, 0) != 0) parts.latent_attention(0, 0, 0);
}

constexpr int classic = plain_mlp | ungrouped;

// The defaults are the layers, the hidden and intermediate sizes, the heads, the heads of keys and values,
// the size of a head, the vocabulary and the context.
constexpr auto architecture_table = std::to_array<Architecture>({
    {"bloom", {2, 64, 0, 8, 0, 0, 250880, 2048}, classic | tied},
    {"cohere", {40, 8192, 22528, 64, 0, 0, 256000, 8192}, tied},
    {"cohere2", {40, 8192, 22528, 64, 0, 0, 256000, 8192}, tied, periodic_window<4>},
    {"dbrx", {24, 2048, 3584, 16, 1, 0, 32000, 2048}, 0, dbrx},
    {"deepseek_v2", {32, 4096, 11008, 32, 0, 0, 102400, 2048}, 0, deepseek_v2},
    {"deepseek_v3", {61, 7168, 18432, 128, 0, 0, 129280, 4096}, 0, deepseek_v3},
    {"deepseek_v32", {61, 7168, 18432, 128, 0, 0, 129280, 163840}, 0, deepseek_v32},
    {"ernie4_5_moe", {28, 2560, 12288, 20, 4, 0, 103424, 131072}, tied, ernie4_5_moe},
    {"falcon", {32, 4544, 0, 71, 0, 0, 65024, 2048}, plain_mlp | tied, falcon},
    {"gemma", {28, 3072, 24576, 16, 16, 256, 256000, 8192}, tied},
    {"gemma2", {26, 2304, 9216, 8, 4, 256, 256000, 8192}, tied, periodic_window<2>},
    {"gemma3", {26, 2304, 9216, 8, 4, 256, 262208, 131072}, tied, periodic_window<6>},
    {"glm", {40, 4096, 13696, 32, 2, 128, 151552, 131072}},
    {"glm4", {40, 4096, 13696, 32, 2, 128, 151552, 131072}},
    {"glm4_moe", {46, 4096, 10944, 96, 8, 0, 151552, 131072}, 0, glm4_moe},
    {"glm4_moe_lite", {47, 2048, 10240, 20, 0, 0, 154880, 202752}, 0, glm4_moe_lite},
    {"glm_moe_dsa", {78, 6144, 12288, 64, 0, 0, 154880, 202752}, 0, glm_moe_dsa},
    {"gpt2", {12, 768, 0, 12, 0, 0, 50257, 1024}, classic | tied | learned_positions},
    {"gpt_bigcode", {12, 768, 0, 12, 0, 0, 50257, 1024}, plain_mlp | tied | learned_positions, gpt_bigcode},
    {"gpt_neox", {44, 6144, 24576, 64, 0, 0, 50432, 2048}, classic},
    {"gpt_oss", {36, 2880, 2880, 64, 8, 64, 201088, 131072}, 0, gpt_oss},
    {"gptj", {28, 4096, 0, 16, 0, 0, 50400, 2048}, classic},
    {"granite", {32, 4096, 11008, 32, 0, 0, 32000, 2048}},
    {"granitemoe", {32, 4096, 11008, 32, 0, 0, 32000, 2048}, 0, only_experts<8, 2>},
    {"granitemoehybrid", {32, 4096, 11008, 32, 0, 0, 32000, 2048}, 0, granitemoehybrid},
    {"granitemoeshared", {32, 4096, 11008, 32, 0, 0, 32000, 2048}, 0, granitemoeshared},
    {"jamba", {32, 4096, 14336, 32, 8, 0, 65536, 262144}, 0, jamba},
    {"kimi_k2", {61, 7168, 18432, 128, 0, 0, 129280, 4096}, 0, deepseek_v3},
    {"llama", {32, 4096, 11008, 32, 0, 0, 32000, 2048}},
    {"llama4", {48, 5120, 8192, 40, 8, 128, 202048, 131072}, 0, llama4},
    {"minimax_m2", {62, 3072, 1536, 48, 8, 128, 200064, 196608}, 0, minimax_m2},
    {"ministral", {32, 4096, 14336, 32, 8, 0, 32000, 131072}, 0, mistral},
    {"ministral3", {34, 4096, 14336, 32, 8, 128, 131072, 262144}, 0, unset_window},
    {"mistral", {32, 4096, 14336, 32, 8, 0, 32000, 131072}, 0, mistral},
    {"mixtral", {32, 4096, 14336, 32, 8, 0, 32000, 131072}, 0, mixtral<8>},
    {"nemotron", {32, 6144, 24576, 48, 0, 0, 256000, 4096}, plain_mlp},
    {"nemotron_h", {0, 4096, 21504, 32, 8, 128, 131072, 4096}, plain_mlp | listed_layers, nemotron_h},
    {"olmo", {32, 4096, 11008, 32, 0, 0, 50304, 2048}},
    {"olmo2", {32, 4096, 11008, 32, 0, 0, 50304, 2048}},
    {"olmo3", {32, 4096, 11008, 32, 0, 0, 50304, 2048}, 0, periodic_window<4>},
    {"olmoe", {16, 2048, 2048, 16, 0, 0, 50304, 4096}, 0, only_experts<64, 8>},
    {"opt", {12, 768, 3072, 12, 0, 0, 50272, 2048}, classic | tied | learned_positions, opt},
    {"phi", {24, 2048, 8192, 32, 0, 0, 51200, 2048}, plain_mlp},
    {"phi3", {32, 3072, 8192, 32, 0, 0, 32064, 4096}, 0, unset_window},
    {"phimoe", {32, 4096, 6400, 32, 8, 0, 32064, 131072}, 0, mixtral<16>},
    {"qwen2", {32, 4096, 22016, 32, 32, 0, 151936, 32768}, 0, qwen},
    {"qwen2_5_vl", {80, 8192, 29568, 64, 8, 0, 152064, 32768}, 0, qwen},
    {"qwen2_moe", {24, 2048, 5632, 16, 16, 0, 151936, 32768}, 0, qwen2_moe},
    {"qwen2_vl", {80, 8192, 29568, 64, 8, 0, 152064, 32768}, 0, qwen},
    {"qwen3", {32, 4096, 22016, 32, 32, 128, 151936, 32768}, 0, qwen},
    {"qwen3_5", {32, 4096, 12288, 16, 4, 256, 248320, 32768}, 0, qwen3_5},
    {"qwen3_5_moe", {40, 2048, 0, 16, 2, 256, 248320, 32768}, 0, qwen3_next<256, 8>},
    {"qwen3_moe", {24, 2048, 6144, 32, 4, 0, 151936, 32768}, 0, qwen3_moe},
    {"qwen3_next", {48, 2048, 5632, 16, 2, 256, 151936, 32768}, 0, qwen3_next<512, 10>},
    {"qwen3_vl", {32, 4096, 22016, 32, 32, 128, 151936, 128000}},
    {"qwen3_vl_moe", {24, 2048, 5632, 16, 16, 0, 151936, 128000}, 0, qwen3_vl_moe},
    {"seed_oss", {64, 4096, 27648, 80, 8, 128, 155136, 524288}},
    {"smollm3", {36, 2048, 11008, 16, 4, 0, 128256, 32768}, tied, unset_window},
    {"stablelm", {32, 2560, 6912, 32, 32, 0, 50304, 4096}},
    {"starcoder2", {30, 3072, 12288, 24, 2, 0, 49152, 4096}, plain_mlp | tied, unset_window},
});

}  // namespace

std::span<const Architecture> architectures() {
    return architecture_table;
}

const Architecture& unnamed_architecture() {
    static constexpr Architecture row{"", {.context = 4096}, tied, unnamed};
    return row;
}

}  // namespace pcclab
