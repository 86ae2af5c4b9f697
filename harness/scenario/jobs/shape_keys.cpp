#include "scenario/jobs/shape_keys.hpp"

#include <fmt/core.h>

#include "support/text.hpp"
#include "workload/training/layer_kinds.hpp"

namespace pcclab {
namespace {

using Mixer = ModelLayer::Mixer;
using FeedForward = ModelLayer::FeedForward;

constexpr Range<std::int64_t> widths{1, 1'000'000};
constexpr Range<std::int64_t> head_counts{1, 10'000};
constexpr Range<std::int64_t> parameter_counts{1, 1'000'000'000'000};

std::vector<ModelLayer> read_layers(Section& keys) {
    const std::optional<std::string> pattern = keys.find<std::string>("pattern");
    const auto names = parse_runs(upper_case(pattern.value_or(keys.has("experts") ? "AE" : "AD")));
    std::vector<ModelLayer> period;
    for (const std::string& name : names.value_or(std::vector<std::string>{""})) {
        const std::optional<ModelLayer> layer = ModelLayer::named(name);
        if (!layer) {
            keys.fail(
                "pattern", "is " + in_quotes(*pattern),
                fmt::format(
                    R"(write up to {} layers, as in "3xAD 58xAE"; a layer has A, W or R, then D or E, or only one of them)",
                    with_commas(most_model_layers)));
        }
        period.push_back(*layer);
    }
    const Range<std::uint32_t> counts{1, most_model_layers};
    if (pattern && !keys.has("layers")) return period;
    const std::uint32_t count = keys.need("layers", "layers = 32", counts);
    if (count % period.size() != 0) {
        keys.fail("layers", fmt::format("is not a multiple of the pattern's {}", period.size()),
                  "correct one of them, or leave it out");
    }
    std::vector<ModelLayer> layers;
    while (layers.size() < count) layers.insert(layers.end(), period.begin(), period.end());
    return layers;
}

/// Returns whether any layer has a part. If none has, the part's keys are refused.
bool is_used(const Section& keys, std::size_t layers, std::string_view letters,
             std::initializer_list<const char*> names) {
    for (const char* name : names) {
        if (layers == 0 && keys.has(name))
            keys.fail(name, fmt::format("has no effect, since no layer has {}", letters),
                      "remove it, or correct the pattern");
    }
    return layers != 0;
}

void read_attention(Section& keys, TransformerModel& model) {
    const std::size_t local = model.count(Mixer::local_attention);
    if (is_used(keys, local, "W", {"window"}))
        model.window = keys.need<std::int64_t>("window", "window = 4096", {1, INT32_MAX});
    model.heads = keys.need("heads", "heads = 32", head_counts);
    is_used(keys, local + model.count(Mixer::attention), "A or W",
            {"key_value_heads", "head_size", "attention_parameters"});
    model.head_size =
        keys.find("head_size", head_counts).value_or(std::max<std::int64_t>(1, model.hidden / model.heads));
    model.key_value_heads =
        keys.find<std::int64_t>("key_value_heads", {1, model.heads}).value_or(model.heads);
    if (const auto given = keys.find("attention_parameters", parameter_counts)) {
        if (keys.has("key_value_heads"))
            keys.fail("key_value_heads", "has no effect beside attention_parameters", "keep one of them");
        model.extra_attention_parameters = static_cast<double>(*given) - model.attention_parameters();
    }
}

void read_feed_forward(Section& keys, TransformerModel& model) {
    is_used(keys, model.count(FeedForward::mlp) + std::size_t{!keys.has("expert_intermediate")}, "D",
            {"intermediate"});
    model.intermediate = keys.find("intermediate", widths).value_or(4 * model.hidden);
    keys.update("gated", model.gated);
    if (!is_used(keys, model.count(FeedForward::experts), "E",
                 {"experts", "top_k", "expert_intermediate", "shared_intermediate", "expert_width"}))
        return;
    model.experts = keys.need<std::int64_t>("experts", "experts = 8", {1, 100'000});
    model.top_k = keys.need<std::int64_t>("top_k", "top_k = 2", {1, model.experts});
    model.expert_intermediate = keys.find("expert_intermediate", widths).value_or(model.intermediate);
    model.shared_intermediate = keys.find<std::int64_t>("shared_intermediate", {0, widths.most}).value_or(0);
    model.expert_width = keys.find("expert_width", widths).value_or(0);
}

}  // namespace

TransformerModel read_shape(Section keys) {
    TransformerModel model{.name = "the model", .layers = read_layers(keys), .sequence = 4096};
    model.hidden = keys.need("hidden", "hidden = 4096", widths);
    model.vocabulary = keys.need<std::int64_t>("vocabulary", "vocabulary = 32000", {1, 10'000'000});
    keys.update("tied_embeddings", model.tied_embeddings);
    read_attention(keys, model);
    read_feed_forward(keys, model);
    if (is_used(keys, model.count(Mixer::recurrent), "R", {"recurrent_parameters"})) {
        model.recurrence.parameters = static_cast<double>(
            keys.need("recurrent_parameters", "recurrent_parameters = 100_000_000", parameter_counts));
    }
    keys.finish();
    return model;
}

}  // namespace pcclab
