// The size of a model's KV cache, and how tensor parallelism divides it.
#pragma once

#include "units/units.hpp"
#include "workload/training/model.hpp"

namespace pcclab {

/// A GPU holds its share of the heads of keys and values, and at least one. Latent attention counts as one
/// head, so each GPU holds all of it.
class KvLayout {
public:
    /// A GPU of one TP group sends this many heads to a GPU of another.
    struct Route {
        std::uint32_t from;
        std::uint32_t to;
        std::int64_t heads;
    };

    /// `model` must outlive the layout.
    KvLayout(const TransformerModel& model, std::int64_t bytes_per_value);

    /// Returns the size of a token in all layers, with each head counted once.
    Bytes token_size() const;
    /// These two return what the fullest GPU of a TP group holds in one layer: for each token, and for each
    /// request beside that.
    Bytes token_size_on_gpu(ModelLayer layer, std::uint32_t tp) const;
    Bytes state_size_on_gpu(ModelLayer layer, std::uint32_t tp) const;
    /// Returns what one head of a layer sends for the tokens from `from` up to `until` of a prompt. A layer
    /// with a window sends only the tokens that are in it at the prompt's end, and a recurrent one only its
    /// last state.
    Bytes head_size(ModelLayer layer, std::int64_t from, std::int64_t until, std::int64_t prompt) const;
    std::vector<Route> routes(std::uint32_t from_tp, std::uint32_t to_tp) const;

private:
    const TransformerModel& model_;
    std::int64_t heads_;
    /// These are the sizes of one head in one layer.
    Bytes token_;
    Bytes state_;
};

}  // namespace pcclab
