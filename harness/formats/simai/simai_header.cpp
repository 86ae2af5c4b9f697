#include "formats/simai/simai_header.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "workload/flow.hpp"

namespace pcclab {
namespace {

constexpr auto policy_names = std::to_array<Named<SimAiPolicy>>({
    {SimAiPolicy::hybrid, "HYBRID_TRANSFORMER_FWD_IN_BCKWD"},
    {SimAiPolicy::hybrid, "HYBRID_TRANSFORMER"},
    {SimAiPolicy::hybrid, "HYBRID_DATA_MODEL"},
    {SimAiPolicy::hybrid, "HYBRID_MODEL_DATA"},
    {SimAiPolicy::data, "DATA"},
    {SimAiPolicy::data, "MICRO"},
    {SimAiPolicy::model, "MODEL"},
    {SimAiPolicy::inference, "DISTRIBUTED_INFERENCE"},
    {SimAiPolicy::dlrm, "HYBRID_DLRM"},
    {SimAiPolicy::dlrm, "HYBRID_DLRM_ENHANCED"},
    {SimAiPolicy::customized, "HYBRID_CUSTOMIZED"},
});

constexpr std::string_view tp_key = "model_parallel_NPU_group";
constexpr std::string_view long_ep_key = "expert_parallel_npu_group";
constexpr auto header_keys = std::to_array<std::string_view>({tp_key,
                                                              "ep",
                                                              long_ep_key,
                                                              "pp",
                                                              "vpp",
                                                              "ga",
                                                              "all_gpus",
                                                              "pp_comm",
                                                              "checkpoints",
                                                              "checkpoint_initiates",
                                                              "mode",
                                                              "DLRM_LAST_BOTTOM_LAYER",
                                                              "pp_schedule",
                                                              "pp_chunks",
                                                              "stage_layers",
                                                              "overlap_gradients",
                                                              "compute_times",
                                                              "layer_kinds",
                                                              "block_layers",
                                                              "model_layers",
                                                              "end_parameters",
                                                              "cp",
                                                              "expert_tp",
                                                              "recompute",
                                                              "deepep"});

using Words = std::vector<std::string>;

/// Splits the line into keys and values, and then reads them by name.
class HeaderReader {
public:
    HeaderReader(LineReader& lines, TrainingWorkload& workload) : lines_(lines), workload_(workload) {}

    SimAiHeader read() {
        if (!lines_.next() || !looks_like_simai_policy(lines_.fields()[0])) {
            lines_.fail("this is not the header of a SimAI workload",
                        "start the file with a policy such as HYBRID_TRANSFORMER_FWD_IN_BCKWD");
        }
        const SimAiPolicy policy = read_simai_policy(lines_, 0);
        workload_.policy = upper_case(lines_.fields()[0]);
        collect_values();
        read_plan();
        read_pipeline();
        read_layer_kinds();
        read_recompute();
        read_deepep();
        if (const std::string* source = word("compute_times")) workload_.compute_source = printable(*source);
        remark_on_what_is_not_simulated();
        return {policy, values_.contains(tp_key), lines_.origin()};
    }

private:
    /// A key ends in a colon or an equals sign, with or without spaces round it, or in neither.
    void collect_values() {
        constexpr std::size_t longest = 1'000'000;
        if (lines_.line().size() > longest)
            lines_.fail("this header is over 1 MB long", "check that it is the right file");
        std::string text{lines_.line()};
        std::ranges::replace_if(
            text, [](char c) { return c == ':' || c == '='; }, ' ');
        lines_.split(text);
        const Words words{lines_.fields().begin() + 1, lines_.fields().end()};
        lines_.split(lines_.line());
        Words unknown;
        for (auto next = words.begin(); next != words.end();) {
            const std::string& name = *next++;
            const auto* key = std::ranges::find_if(
                header_keys, [&](std::string_view known) { return equal_ignoring_case(name, known); });
            // A value that is a word stands alone, and numbers go on to the next key.
            const bool takes_word =
                key != header_keys.end() &&
                (*key == "pp_schedule" || *key == "compute_times" || *key == "layer_kinds" ||
                 *key == "block_layers" || *key == "model_layers" || *key == "recompute");
            const auto end = takes_word && next != words.end()
                                 ? next + 1
                                 : std::find_if(next, words.end(), [](const std::string& word) {
                                       return std::isalpha(static_cast<unsigned char>(word[0])) != 0;
                                   });
            const Words value{std::exchange(next, end), end};
            if (key == header_keys.end()) {
                unknown.push_back(name);
            } else {
                add_value(*key == long_ep_key ? "ep" : *key, value);
            }
        }
        report_unknown(unknown);
    }

    void add_value(std::string_view key, const Words& value) {
        if (value.empty()) lines_.fail(fmt::format("{} has no value", key), "add one, or remove the key");
        if (const Words& first = values_.try_emplace(key, value).first->second; first != value) {
            lines_.fail(fmt::format("{} is both {} and {}", key, in_quotes(join(first, " ")),
                                    in_quotes(join(value, " "))),
                        "give it once");
        }
    }

    /// SimAI skips the words that it does not know, and its forks add some. One that is near a key which the
    /// header lacks is a slip.
    void report_unknown(Words& unknown) {
        if (unknown.empty()) return;
        constexpr std::size_t most_named = 10;
        unknown.resize(std::min(unknown.size(), most_named));
        Words absent;
        for (const std::string_view key : header_keys) {
            if (!values_.contains(key) && key != "mode") absent.emplace_back(key);
        }
        for (std::string& name : unknown) {
            // Any very short word is near a key of two letters.
            const std::string cure = name.size() > 3 ? suggest(name, absent) : "";
            name = in_quotes(name);
            if (cure.ends_with('?')) lines_.fail(name + " is not a key of the header", cure);
        }
        workload_.remarks.push_back(
            fmt::format("its header has {}, which pcclab does not know and leaves out", join(unknown, ", ")));
    }

    /// Returns the key's one value, or null if the header lacks the key.
    const std::string* word(std::string_view key) const {
        const auto found = values_.find(key);
        if (found == values_.end()) return nullptr;
        if (found->second.size() > 1)
            lines_.fail(fmt::format("{} is {}", key, in_quotes(join(found->second, " "))),
                        "give it one value");
        return found->second.data();
    }

    std::int64_t whole(std::string_view what, std::string_view text, std::int64_t least,
                       std::int64_t most) const {
        const double value = parse_number(text).value_or(-1);
        if (value < static_cast<double>(least) || value > static_cast<double>(most) ||
            value != std::floor(value))
            lines_.fail(fmt::format("{} is {}", what, in_quotes(text)),
                        fmt::format("write a whole number from {} to {}", least, most));
        return static_cast<std::int64_t>(value);
    }

    void update(std::string_view key, std::uint32_t& count) const {
        if (const std::string* text = word(key))
            count = static_cast<std::uint32_t>(whole(key, *text, 1, fabric::max_hosts));
    }

    bool flag(std::string_view key) const {
        const std::string* text = word(key);
        return text != nullptr && whole(key, *text, 0, 1) == 1;
    }

    /// Reads numbers written as "4,4,3", "[4, 4, 3]" or "4 4 3".
    std::vector<std::int64_t> numbers(std::string_view key, std::int64_t least, std::int64_t most) const {
        if (!values_.contains(key)) return {};
        std::string list = join(values_.at(key), ",");
        std::erase_if(list, [](char c) { return c == '[' || c == ']'; });
        std::vector<std::int64_t> result;
        for (const std::string& text : split(list, ',')) {
            if (!text.empty()) result.push_back(whole(fmt::format("a number of {}", key), text, least, most));
        }
        if (result.empty()) lines_.fail(fmt::format("{} has no numbers", key), "add them, or remove the key");
        return result;
    }

    void read_plan() {
        update(tp_key, workload_.plan.tp);
        update("ep", workload_.plan.ep);
        update("pp", workload_.plan.pp);
        update("cp", workload_.plan.cp);
        update("expert_tp", workload_.plan.expert_tp);
        update("all_gpus", workload_.plan.gpus);
        update("vpp", workload_.layers_per_stage);
        update("ga", workload_.microbatches);
    }

    void read_pipeline() {
        if (const std::string* text = word("pp_comm")) {
            // SimAI drops any fraction of a byte.
            const double size = parse_number(*text).value_or(-1);
            if (size < 0 || size > static_cast<double>(largest_transfer.count()))
                lines_.fail("pp_comm is " + in_quotes(*text),
                            "write a size in bytes, up to " + exact_text(largest_transfer));
            workload_.activation = Bytes{static_cast<std::int64_t>(size)};
        }
        if (const std::string* text = word("pp_schedule")) {
            std::string name = *text;
            std::ranges::replace(name, '_', '-');
            for (const Named<Schedule>& row : schedule_names) {
                if (equal_ignoring_case(name, row.name)) workload_.schedule = row.value;
            }
            if (!workload_.schedule)
                lines_.fail(in_quotes(name) + " is not a pipeline schedule",
                            suggest(name, names_in(schedule_names)));
        }
        update("pp_chunks", workload_.chunks);
        for (const std::int64_t layers : numbers("stage_layers", 1, 1'000'000))
            workload_.stage_layers.push_back(static_cast<std::uint32_t>(layers));
        if (!workload_.stage_layers.empty() && workload_.stage_layers.size() != workload_.plan.pp) {
            lines_.fail(
                fmt::format("stage_layers has {} for {}", counted(workload_.stage_layers.size(), "count"),
                            counted(workload_.plan.pp, "stage")),
                "give one for each");
        }
        workload_.overlap_gradients = flag("overlap_gradients");
    }

    LayerKinds::Layers read_layers(std::string_view key, const LayerKinds& all) const {
        const auto names = parse_runs(*word(key));
        if (!names)
            lines_.fail(fmt::format("{} is {}", key, in_quotes(*word(key))),
                        "write up to " + with_commas(most_model_layers) + " layers, as in 3xAD,58xAE");
        LayerKinds::Layers layers;
        for (const std::string& name : *names) {
            const auto found = std::ranges::find_if(all.kinds, [&](const LayerKinds::Kind& kind) {
                return equal_ignoring_case(kind.name, name);
            });
            if (found == all.kinds.end())
                lines_.fail(fmt::format("{} has {}", key, in_quotes(name)), "use the names in layer_kinds");
            layers.push_back(static_cast<std::uint32_t>(found - all.kinds.begin()));
        }
        return layers;
    }

    void read_layer_kinds() {
        const auto given = values_.count("layer_kinds") + values_.count("block_layers") +
                           values_.count("model_layers") + values_.count("end_parameters");
        if (given == 0) return;
        if (given != 4)
            lines_.fail("layer_kinds, block_layers, model_layers and end_parameters go together",
                        "give all of them, or none");
        constexpr std::int64_t most_parameters = largest_transfer.count() / 4;
        constexpr std::size_t most_kinds = 64;
        const auto parameters = [&](const std::string& text) {
            return static_cast<double>(whole("a count of parameters", text, 0, most_parameters));
        };
        LayerKinds all;
        for (const std::string& text : split(*word("layer_kinds"), ',')) {
            const Words parts = split(text, '/');
            if (parts.size() != 4 || all.kinds.size() == most_kinds)
                lines_.fail("layer_kinds has " + in_quotes(text),
                            fmt::format("write up to {} kinds as NAME/LINES/DENSE/EXPERTS", most_kinds));
            all.kinds.push_back(
                {parts[0],
                 static_cast<std::uint32_t>(whole("a kind's count of lines", parts[1], 1, 1000)),
                 {parameters(parts[2]), parameters(parts[3])}});
        }
        all.block = read_layers("block_layers", all);
        all.model = read_layers("model_layers", all);
        for (std::uint32_t kind = 0; kind < all.kinds.size(); ++kind) {
            if (std::ranges::count(all.block, kind) == 0)
                lines_.fail("block_layers lacks " + in_quotes(all.kinds[kind].name),
                            "give the block a layer of each kind");
        }
        const std::vector<std::int64_t> ends = numbers("end_parameters", 0, most_parameters);
        if (ends.size() != 2)
            lines_.fail("end_parameters has " + counted(ends.size(), "number"),
                        "give the embedding's and the head's");
        all.embedding.dense = static_cast<double>(ends[0]);
        all.head.dense = static_cast<double>(ends[1]);
        if (all.block_parameters().dense == 0)
            lines_.fail("layer_kinds gives the block no parameters", "give each kind's");
        workload_.layer_kinds = std::move(all);
    }

    void read_recompute() {
        const std::string* text = word("recompute");
        if (text == nullptr) return;
        const auto* row = std::ranges::find_if(
            recompute_names, [&](const auto& one) { return equal_ignoring_case(one.name, *text); });
        if (row == recompute_names.end())
            lines_.fail("recompute is " + in_quotes(*text), suggest(*text, names_in(recompute_names)));
        workload_.recompute = row->value;
    }

    void read_deepep() {
        const std::vector<std::int64_t> list = numbers("deepep", 1, 1 << 24);
        if (list.empty()) return;
        const auto at = [&](std::size_t index) { return static_cast<std::uint32_t>(list[index]); };
        if (list.size() != 7 || at(4) > at(2) || at(5) > at(4) || (at(6) != 8 && at(6) != 16) ||
            at(3) > (at(5) == at(4) ? at(2) : at(5) * (at(2) / at(4)))) {
            lines_.fail(
                "deepep does not describe an exchange",
                "write tokens, hidden, experts, top_k, groups, top_groups and a dispatch's bits, as in "
                "4096,7168,256,8,8,4,8");
        }
        workload_.deepep = {.tokens = at(0),
                            .hidden = at(1),
                            .experts = at(2),
                            .top_k = at(3),
                            .groups = at(4),
                            .top_groups = at(5),
                            .fp8 = at(6) == 8};
    }

    void remark_on_what_is_not_simulated() {
        bool recomputes = false;
        for (const std::string_view key : {"checkpoints", "checkpoint_initiates"}) {
            const std::vector<std::int64_t> list = numbers(key, 0, INT32_MAX);
            if (!list.empty() && list[0] != std::ssize(list) - 1) {
                lines_.fail(
                    fmt::format("{} counts {}, and lists {}", key, counted(list[0], "line"), list.size() - 1),
                    "write the count, and then the index of each line");
            }
            recomputes |= list.size() > 1;
        }
        std::vector<std::string>& remarks = workload_.remarks;
        if (recomputes)
            remarks.emplace_back(
                "the recomputation that its checkpoints ask for is not simulated; recompute = \"full\" "
                "repeats every layer");
        if (flag("mode") && workload_.plan.pp > 1)
            remarks.emplace_back("it is for inference, but its stages send gradients back as in training");
        if (workload_.policy.starts_with("HYBRID_DLRM")) {
            remarks.emplace_back(
                "its first line's AlltoAlls block the GPU, and do not overlap the bottom MLP as in SimAI");
        } else if (values_.contains("DLRM_LAST_BOTTOM_LAYER")) {
            remarks.emplace_back("DLRM_LAST_BOTTOM_LAYER has no effect under its policy");
        }
    }

    LineReader& lines_;
    TrainingWorkload& workload_;
    std::map<std::string_view, Words> values_;
};

std::string layer_kinds_text(const LayerKinds& all) {
    Words kinds;
    for (const LayerKinds::Kind& kind : all.kinds)
        kinds.push_back(fmt::format("{}/{}/{:.0f}/{:.0f}", kind.name, kind.lines, kind.parameters.dense,
                                    kind.parameters.experts));
    const auto layers_text = [&](const LayerKinds::Layers& layers) {
        Words names;
        for (const std::uint32_t kind : layers) names.push_back(all.kinds[kind].name);
        return runs_text(names);
    };
    return fmt::format(" layer_kinds: {} block_layers: {} model_layers: {} end_parameters: {:.0f},{:.0f}",
                       join(kinds, ","), layers_text(all.block), layers_text(all.model), all.embedding.dense,
                       all.head.dense);
}

}  // namespace

bool looks_like_simai_policy(std::string_view word) {
    const std::string name = upper_case(word);
    return name.starts_with("HYBRID_") || row_named(policy_names, name) != nullptr;
}

SimAiPolicy read_simai_policy(const LineReader& lines, std::size_t field) {
    const std::string name = upper_case(lines.fields()[field]);
    const std::optional<SimAiPolicy> policy = value_in(policy_names, name);
    if (!policy)
        lines.fail(in_quotes(name) + " is not a policy of SimAI's", suggest(name, names_in(policy_names)));
    return *policy;
}

SimAiHeader read_simai_header(LineReader& lines, TrainingWorkload& workload) {
    return HeaderReader{lines, workload}.read();
}

std::string simai_header_text(const TrainingWorkload& workload) {
    const ParallelPlan& plan = workload.plan;
    std::string text = fmt::format(
        "{} model_parallel_NPU_group: {} ep: {} pp: {} vpp: {} ga: {} all_gpus: {} checkpoints: 0 "
        "checkpoint_initiates: 0 pp_comm: {}",
        workload.policy, plan.tp, plan.ep, plan.pp, workload.layers_per_stage, workload.microbatches,
        plan.gpus, workload.activation.count());
    // SimAI skips the keys that it does not know.
    if (workload.schedule) text += fmt::format(" pp_schedule: {}", name_of(*workload.schedule));
    if (workload.chunks > 1) text += fmt::format(" pp_chunks: {}", workload.chunks);
    for (const std::uint32_t& layers : workload.stage_layers) {
        text +=
            fmt::format("{}{}", &layers == workload.stage_layers.data() ? " stage_layers: " : ",", layers);
    }
    if (workload.overlap_gradients) text += " overlap_gradients: 1";
    if (plan.is_folded()) text += fmt::format(" cp: {} expert_tp: {}", plan.cp, plan.etp());
    if (workload.recompute != Recompute::none)
        text += fmt::format(" recompute: {}", name_in(recompute_names, workload.recompute));
    if (const std::optional<ExpertExchange>& one = workload.deepep) {
        text += fmt::format(" deepep: {},{},{},{},{},{},{}", one->tokens, one->hidden, one->experts,
                            one->top_k, one->groups, one->top_groups, one->fp8 ? 8 : 16);
    }
    if (!workload.compute_source.empty()) text += " compute_times: " + workload.compute_source;
    if (workload.layer_kinds) text += layer_kinds_text(*workload.layer_kinds);
    return text;
}

}  // namespace pcclab
