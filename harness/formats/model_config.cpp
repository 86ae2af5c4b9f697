#include "formats/model_config.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "formats/file_format.hpp"
#include "formats/text/json_reader.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

class ModelConfigReader final : public JsonReader {
public:
    TransformerModel model_of(const fs::path& path) {
        read(path);
        TransformerModel model{
            .name =
                printable(values_.contains("model_type") ? values_["model_type"].text : path.stem().string()),
            .layers = need({"num_hidden_layers", "n_layer", "num_layers", "n_layers"}, 10'000),
            .hidden = need({"hidden_size", "n_embd", "d_model"}),
            .heads = need({"num_attention_heads", "n_head", "n_heads"}, 10'000),
            .vocabulary = need({"vocab_size", "padded_vocab_size"}, 10'000'000)};
        model.intermediate =
            find({"intermediate_size", "ffn_hidden_size", "ffn_dim", "n_inner"}).value_or(4 * model.hidden);
        model.key_value_heads = find({"num_key_value_heads", "num_kv_heads"}, 10'000).value_or(model.heads);
        model.head_size = find({"head_dim"}, 10'000).value_or(divide_up(model.hidden, model.heads));
        // Long contexts come from fine-tuning, and most of the training is on short sequences.
        model.sequence = std::min<std::int64_t>(
            4096, find({"max_position_embeddings", "n_positions", "seq_length"}, INT32_MAX).value_or(4096));
        const std::string activation = values_["hidden_act"].text + values_["hidden_activation"].text;
        model.gated = activation.find("silu") != std::string::npos ||
                      activation.find("glu") != std::string::npos || model.name.starts_with("gemma");
        model.tied_embeddings = values_["tie_word_embeddings"].text != "false";
        read_experts(model);
        if (const auto rank = find({"kv_lora_rank"})) {
            model.latent = {find({"q_lora_rank"}).value_or(0), *rank, need({"qk_rope_head_dim"}, 10'000),
                            need({"v_head_dim"}, 10'000)};
            model.head_size = need({"qk_nope_head_dim"}, 10'000) + model.latent->position;
        }
        return model;
    }

private:
    struct Entry {
        std::string text;
        Origin origin;
    };
    /// The keys that different families of models use for one setting.
    using Names = std::initializer_list<const char*>;

    /// A multimodal model keeps its language model's keys a level down.
    void on_value(std::string_view text) override {
        constexpr std::size_t most_keys = 10'000;
        if (values_.size() == most_keys)
            throw InputError(origin(), "there are too many keys for a model's config.json",
                             "check that it is the right file");
        if (depth() == 1) values_.try_emplace(std::string{last_key()}, Entry{std::string{text}, origin()});
        if (depth() == 2 && key(0) == "text_config")
            values_[std::string{last_key()}] = {std::string{text}, origin()};
    }

    std::optional<std::int64_t> find(Names names, std::int64_t most = 1'000'000) const {
        for (const char* name : names) {
            const auto found = values_.find(name);
            if (found == values_.end() || found->second.text == "null" || found->second.text == "0") continue;
            const double value = parse_number(found->second.text).value_or(0);
            if (value >= 1 && value <= static_cast<double>(most)) return static_cast<std::int64_t>(value);
            throw InputError(found->second.origin, std::string{name} + " is " + in_quotes(found->second.text),
                             "write a whole number from 1 to " + with_commas(most));
        }
        return std::nullopt;
    }

    std::int64_t need(Names names, std::int64_t most = 1'000'000) const {
        if (const auto value = find(names, most)) return *value;
        throw InputError({origin().source}, std::string{*names.begin()} + " is missing",
                         "give the config.json of a transformer language model");
    }

    void read_experts(TransformerModel& model) const {
        model.experts = find({"num_local_experts", "n_routed_experts", "num_experts"}, 100'000).value_or(0);
        if (model.experts == 0) return;
        model.top_k = need({"num_experts_per_tok", "moe_topk"}, model.experts);
        model.expert_intermediate = find({"moe_intermediate_size"}).value_or(model.intermediate);
        model.shared_experts =
            find({"n_shared_experts"}, 1000)
                .value_or(find({"shared_expert_intermediate_size"}).value_or(0) / model.expert_intermediate);
        model.dense_layers = find({"first_k_dense_replace"}, model.layers).value_or(0);
    }

    std::map<std::string, Entry> values_;
};

FormatMatch match_model_config(const FileStart& start) {
    return certain_if(start.has_json_key({"vocab_size", "model_type", "hidden_size"}));
}

FileDescription describe_model_config(const fs::path& path) {
    const TransformerModel model = read_model_config(path);
    return {{"name", model.name},   {"layers", model.layers},   {"hidden", model.hidden},
            {"heads", model.heads}, {"experts", model.experts}, {"parameters", model.parameters()}};
}

}  // namespace

TransformerModel read_model_config(const fs::path& path) {
    return ModelConfigReader{}.model_of(path);
}

extern const FileFormat model_config_format{.name = "model-config",
                                            .title = "a model's config.json",
                                            .match_start = match_model_config,
                                            .describe = describe_model_config};

}  // namespace pcclab
