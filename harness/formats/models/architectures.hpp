// The architectures of Hugging Face's transformers library that pcclab knows.
#pragma once

#include "formats/models/model_parts.hpp"

namespace pcclab {

struct Architecture {
    /// What the library takes for keys that a file leaves out.
    struct Defaults {
        std::int64_t layers = 0;
        std::int64_t hidden = 0;
        /// This is 0 for four times `hidden`.
        std::int64_t intermediate = 0;
        std::int64_t heads = 0;
        /// This is 0 for as many as `heads`.
        std::int64_t key_value_heads = 0;
        /// This is 0 for `hidden` divided by `heads`.
        std::int64_t head_size = 0;
        std::int64_t vocabulary = 0;
        std::int64_t context = 0;
    };
    enum Trait : std::uint8_t {
        /// An MLP has two matrices, and no gate.
        plain_mlp = 1,
        /// The embeddings are tied unless the file says otherwise.
        tied = 2,
        learned_positions = 4,
        /// Each head has its own keys and values.
        ungrouped = 8,
        /// The file lists its layers, and need not count them.
        listed_layers = 16,
    };

    /// The name is the file's `model_type`.
    std::string_view name;
    Defaults defaults;
    int traits = 0;
    /// Reads what the architecture has beyond attention and an MLP in each layer.
    void (*read_parts)(ModelParts&) = nullptr;
};

std::span<const Architecture> architectures();
/// This is for a file that someone wrote with no `model_type`, and has no default sizes.
const Architecture& unnamed_architecture();

}  // namespace pcclab
