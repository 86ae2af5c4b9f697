#include "workload/inference/kv_layout.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace pcclab {
namespace {

bool attends(ModelLayer layer) {
    return layer.mixer == ModelLayer::Mixer::attention || layer.mixer == ModelLayer::Mixer::local_attention;
}

}  // namespace

KvLayout::KvLayout(const TransformerModel& model, std::int64_t bytes_per_value)
    : model_(model),
      heads_(model.latent ? 1 : std::max<std::int64_t>(1, model.key_value_heads)),
      token_(bytes_per_value *
             (model.latent ? model.latent->key_value_rank + model.latent->position : 2 * model.head_size)),
      state_(Bytes{2 * std::llround(model.recurrence.state)}.share(heads_)) {}

Bytes KvLayout::token_size() const {
    return token_ * heads_ * std::ranges::count_if(model_.layers, attends);
}

Bytes KvLayout::token_size_on_gpu(ModelLayer layer, std::uint32_t tp) const {
    return attends(layer) ? token_ * divide_up(heads_, tp) : Bytes{};
}

Bytes KvLayout::state_size_on_gpu(ModelLayer layer, std::uint32_t tp) const {
    return layer.mixer == ModelLayer::Mixer::recurrent ? state_ * divide_up(heads_, tp) : Bytes{};
}

Bytes KvLayout::head_size(ModelLayer layer, std::int64_t from, std::int64_t until,
                          std::int64_t prompt) const {
    if (!attends(layer))
        return layer.mixer == ModelLayer::Mixer::recurrent && until == prompt ? state_ : Bytes{};
    // An indexer may choose any earlier token, so its layer keeps them all.
    if (layer.mixer == ModelLayer::Mixer::local_attention && model_.indexer_width == 0 && model_.window != 0)
        from = std::max(from, prompt - (model_.window_is_chunk ? prompt % model_.window : model_.window));
    return token_ * std::max<std::int64_t>(0, until - from);
}

/// Where several GPUs hold the same head, they take turns to send it.
std::vector<KvLayout::Route> KvLayout::routes(std::uint32_t from_tp, std::uint32_t to_tp) const {
    const auto heads_of = [&](std::int64_t gpu, std::int64_t tp) {
        const std::int64_t first = gpu * heads_ / tp;
        return std::pair{first, std::max(first + 1, (gpu + 1) * heads_ / tp)};
    };
    std::vector<std::vector<std::uint32_t>> holders(static_cast<std::size_t>(heads_));
    for (std::uint32_t gpu = 0; gpu < from_tp; ++gpu) {
        for (auto [head, end] = heads_of(gpu, from_tp); head < end; ++head)
            holders[static_cast<std::size_t>(head)].push_back(gpu);
    }
    std::map<std::pair<std::uint32_t, std::uint32_t>, std::int64_t> counts;
    for (std::uint32_t gpu = 0; gpu < to_tp; ++gpu) {
        for (auto [head, end] = heads_of(gpu, to_tp); head < end; ++head) {
            const std::vector<std::uint32_t>& senders = holders[static_cast<std::size_t>(head)];
            ++counts[{senders[gpu % senders.size()], gpu}];
        }
    }
    std::vector<Route> all;
    for (const auto& [ends, heads] : counts) all.push_back({ends.first, ends.second, heads});
    return all;
}

}  // namespace pcclab
