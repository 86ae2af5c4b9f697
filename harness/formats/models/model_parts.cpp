#include "formats/models/model_parts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "support/named.hpp"
#include "support/text.hpp"
#include "workload/training/layer_kinds.hpp"

namespace pcclab {
namespace {

using Mixer = ModelLayer::Mixer;
using FeedForward = ModelLayer::FeedForward;

constexpr std::int64_t most_heads = 10'000;

constexpr auto mixer_names = std::to_array<Named<Mixer>>({
    {Mixer::attention, "full_attention"},
    {Mixer::attention, "attention"},
    {Mixer::local_attention, "sliding_attention"},
    {Mixer::local_attention, "chunked_attention"},
    {Mixer::local_attention, "deepseek_sparse_attention"},
    {Mixer::recurrent, "linear_attention"},
    {Mixer::recurrent, "mamba"},
});

double as_double(std::int64_t count) {
    return static_cast<double>(count);
}

}  // namespace

void ModelParts::experts(std::int64_t count, std::int64_t top_k, std::int64_t intermediate,
                         const LayerTest& has_experts) {
    const ConfigKeys::Names top_k_keys{"num_experts_per_tok", "experts_per_token", "moe_topk", "moe_k",
                                       "ffn_config.moe_top_k"};
    model.experts = keys.count({"num_local_experts", "n_routed_experts", "num_experts", "num_routed_experts",
                                "moe_num_experts", "ffn_config.moe_num_experts"},
                               count, 100'000);
    model.top_k = keys.count(top_k_keys, top_k);
    model.expert_intermediate =
        intermediate == 0 ? model.intermediate : keys.need({"moe_intermediate_size"}, intermediate);
    if (model.experts == 0) return;
    if (keys.need(top_k_keys, top_k) > model.experts)
        keys.fail(top_k_keys, fmt::format("is {}, of only {}", model.top_k, counted(model.experts, "expert")),
                  "correct one of them");
    for (std::size_t i = 0; i < model.layers.size(); ++i) {
        if (has_experts(static_cast<std::int64_t>(i))) model.layers[i].feed_forward = FeedForward::experts;
    }
}

void ModelParts::shared_experts(std::int64_t count) {
    model.shared_intermediate =
        model.expert_intermediate *
        keys.count({"n_shared_experts", "num_shared_experts", "moe_num_shared_experts"}, count, 1000);
}

void ModelParts::qwen_experts(std::int64_t count, std::int64_t top_k, std::int64_t intermediate) {
    const std::int64_t step = keys.need({"decoder_sparse_step"}, 1);
    const auto listed =
        keys.numbers("mlp_only_layers", most_model_layers).value_or(std::vector<std::int64_t>{});
    const std::set<std::int64_t> dense{listed.begin(), listed.end()};
    experts(count, top_k, intermediate,
            [&](std::int64_t i) { return !dense.contains(i) && (i + 1) % step == 0; });
}

void ModelParts::deepseek_experts(std::int64_t count, std::int64_t top_k, std::int64_t intermediate,
                                  std::int64_t shared, std::int64_t dense_layers) {
    const std::int64_t first = keys.count({"first_k_dense_replace"}, dense_layers);
    const std::int64_t step = keys.need({"moe_layer_freq"}, 1);
    const auto listed = keys.list("mlp_layer_types");
    if (listed) expect_one_for_each_layer("mlp_layer_types", listed->size());
    experts(count, top_k, intermediate, [&](std::int64_t i) {
        if (!listed) return i >= first && i % step == 0;
        const std::string& type = (*listed)[static_cast<std::size_t>(i)];
        if (type != "dense" && type != "sparse")
            keys.fail({"mlp_layer_types"}, "has " + in_quotes(type), "write dense or sparse");
        return type == "sparse";
    });
    shared_experts(shared);
    const std::int64_t groups = std::max<std::int64_t>(1, keys.count({"n_group"}, model.expert_groups));
    const std::int64_t top = std::min(groups, keys.count({"topk_group"}, model.top_groups));
    // Groups that leave a token too few experts cannot be what the gate uses.
    const bool is_limited =
        top != 0 && top * (model.experts / groups) >= model.top_k && groups <= model.experts;
    model.expert_groups = is_limited ? groups : 1;
    model.top_groups = is_limited ? top : 1;
}

void ModelParts::latent_attention(std::int64_t query_rank, std::int64_t plain, std::int64_t value) {
    expect("use_mla", "true");
    model.latent = {keys.count({"q_lora_rank"}, query_rank), keys.need({"kv_lora_rank"}, 512),
                    keys.count({"qk_rope_head_dim"}, 64, most_heads),
                    keys.need({"v_head_dim"}, value, most_heads)};
    model.head_size = keys.need({"qk_nope_head_dim"}, plain, most_heads) + model.latent->position;
    expect("qk_head_dim", std::to_string(model.head_size));
}

void ModelParts::indexer(std::int64_t heads) {
    heads = keys.need({"index_n_heads"}, heads, most_heads);
    const std::int64_t head_size = keys.need({"index_head_dim"}, 128, most_heads);
    model.indexer_width = heads * head_size;
    model.extra_attention_parameters =
        as_double(model.latent->query_rank * model.indexer_width + model.hidden * (heads + head_size));
    for (const std::string& type : keys.list("indexer_types").value_or(std::vector<std::string>{})) {
        if (type != "full")
            keys.fail({"indexer_types"}, "has " + in_quotes(type) + ", which is not modelled", by_hand);
    }
    model.window = keys.need({"index_topk"}, 2048, INT32_MAX);
    if (!listed_mixers("layer_types")) set_mixers(Mixer::local_attention, every_layer);
}

void ModelParts::sliding_window(std::int64_t window, const LayerTest& is_local) {
    model.window = keys.count({"sliding_window", "sliding_window_size"}, window, INT32_MAX);
    if (!listed_mixers("layer_types") && model.window != 0) set_mixers(Mixer::local_attention, is_local);
}

void ModelParts::optional_window(const LayerTest& is_local) {
    const bool is_used = keys.flag("use_sliding_window").value_or(false);
    sliding_window(4096, [&](std::int64_t i) { return is_used && is_local(i); });
}

void ModelParts::periodic_window(std::int64_t period) {
    if (const std::int64_t given = keys.count({"sliding_window_pattern", "_sliding_window_pattern"}, 0);
        given != 0)
        period = given;
    sliding_window(4096, [&](std::int64_t i) { return (i + 1) % period != 0; });
}

void ModelParts::linear_attention() {
    const std::int64_t period = keys.need({"full_attention_interval"}, 4);
    if (!listed_mixers("layer_types"))
        set_mixers(Mixer::recurrent, [&](std::int64_t i) { return (i + 1) % period != 0; });
    const std::int64_t key_size = keys.need({"linear_key_head_dim"}, 128, most_heads);
    const std::int64_t value_heads = keys.need({"linear_num_value_heads"}, 32, most_heads);
    const std::int64_t key_width = key_size * keys.need({"linear_num_key_heads"}, 16, most_heads);
    const std::int64_t value_width = value_heads * keys.need({"linear_value_head_dim"}, 128, most_heads);
    const std::int64_t kernel = keys.need({"linear_conv_kernel_dim"}, 4);
    // The matrices are those of the queries, keys, values, gate, two rates for each head, and output.
    model.recurrence = {"linear_attention",
                        as_double(model.hidden * (2 * key_width + 3 * value_width + 2 * value_heads) +
                                  kernel * (2 * key_width + value_width)),
                        as_double(key_size * value_width)};
    expect("attn_output_gate", "true");
    model.extra_attention_parameters = as_double(model.hidden * model.heads * model.head_size);
}

void ModelParts::mamba() {
    const double width = as_double(keys.need({"mamba_expand"}, 2, 1000) * model.hidden);
    const std::int64_t state = keys.need({"mamba_d_state"}, 16);
    const std::int64_t usual_rank = (model.hidden + 15) / 16;
    const std::int64_t rank =
        keys.text("mamba_dt_rank") == "auto" ? usual_rank : keys.need({"mamba_dt_rank"}, usual_rank);
    // Each channel has an input, a gate and an output, a convolution, the time step's two projections, and A,
    // B and C.
    model.recurrence = {
        "mamba", width * as_double(3 * model.hidden + keys.need({"mamba_d_conv"}, 4) + 2 * rank + 3 * state),
        width * as_double(state)};
}

void ModelParts::mamba2(std::int64_t heads, std::int64_t head_size, std::int64_t groups, std::int64_t state) {
    heads = keys.need({"mamba_num_heads", "mamba_n_heads"}, heads, most_heads);
    // Where the heads' size is given, it settles the width whatever this says.
    const std::int64_t expansion = keys.need({"expand", "mamba_expand"}, 2, 1000);
    if (head_size == 0) head_size = expansion * model.hidden / heads;
    if (keys.text("mamba_d_head") != "auto")
        head_size = keys.need({"mamba_head_dim", "mamba_d_head"}, head_size, most_heads);
    state = keys.need({"ssm_state_size", "mamba_d_state", "mamba_state_dim"}, state);
    const double width = as_double(heads * head_size);
    const double convolved =
        width +
        as_double(2 * keys.need({"n_groups", "mamba_n_groups", "mamba_num_groups"}, groups, most_heads) *
                  state);
    model.recurrence = {"mamba",
                        as_double(model.hidden) * (2 * width + convolved + as_double(heads)) +
                            convolved * as_double(keys.need({"conv_kernel", "mamba_d_conv"}, 4)),
                        width * as_double(state)};
}

bool ModelParts::listed_mixers(std::string_view key) {
    const auto names = keys.list(key);
    if (!names) return false;
    expect_one_for_each_layer(key, names->size());
    for (std::size_t i = 0; i < names->size(); ++i) {
        const auto* found = std::ranges::find(mixer_names, (*names)[i], &Named<Mixer>::name);
        if (found == mixer_names.end())
            keys.fail({key}, fmt::format("has {}, which is not modelled", in_quotes((*names)[i])), by_hand);
        model.layers[i].mixer = found->value;
    }
    return true;
}

void ModelParts::set_mixers(Mixer mixer, const LayerTest& has_it) {
    for (std::size_t i = 0; i < model.layers.size(); ++i) {
        if (has_it(static_cast<std::int64_t>(i))) model.layers[i].mixer = mixer;
    }
}

void ModelParts::prediction_modules(std::int64_t count) {
    model.prediction_modules =
        keys.count({"num_nextn_predict_layers", "num_mtp_layers", "mtp_num_hidden_layers", "num_mtp_modules"},
                   count, 16);
    ModelLayer layer = model.layers.back();
    if (layer.mixer == Mixer::recurrent) layer.mixer = Mixer::attention;
    model.prediction_layers = {layer};
}

void ModelParts::expect(std::string_view key, std::string_view value) {
    const std::string given = keys.text(key);
    if (given.empty() || given == value) return;
    keys.fail({key},
              fmt::format("is {}, and this architecture is modelled only with {}", in_quotes(given), value),
              by_hand);
}

void ModelParts::expect_one_for_each_layer(std::string_view key, std::size_t entries) const {
    if (entries == model.layers.size()) return;
    keys.fail({key},
              fmt::format("gives {}, and the model has {}", counted(entries, "layer"), model.layers.size()),
              "correct it, or num_hidden_layers");
}

}  // namespace pcclab
