// The layers of a whole model, which one stage's block of a SimAI workload cannot tell.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pcclab {

inline constexpr std::uint32_t most_model_layers = 10'000;

/// Counts of parameters on one GPU. DP reduces the gradients of the dense ones, and DP_EP those of the
/// experts.
struct GpuParameters {
    GpuParameters& operator+=(const GpuParameters& other) {
        dense += other.dense;
        experts += other.experts;
        return *this;
    }
    double total() const { return dense + experts; }

    double dense = 0;
    double experts = 0;
};

struct LayerKinds {
    struct Kind {
        std::string name;
        std::uint32_t lines = 0;
        GpuParameters parameters;
    };
    /// Each entry is an index into `kinds`.
    using Layers = std::vector<std::uint32_t>;

    GpuParameters parameters_of(const Layers& layers) const;
    /// The block has the embedding and the head too, and the prologue's sizes are for all of it.
    GpuParameters block_parameters() const;
    /// Deals the model's layers to the stages, a chunk of each stage at a time, and keeps the first `most` of
    /// each stage. If the stages have more layers than the model, they take its first ones again.
    std::vector<Layers> deal(std::span<const std::uint32_t> stage_layers, std::uint32_t chunks,
                             std::uint32_t most = UINT32_MAX) const;
    /// Returns the stage with the most parameters.
    const Layers& largest(const std::vector<Layers>& stages) const;

    std::vector<Kind> kinds;
    /// The block has a layer of each kind at least.
    Layers block;
    Layers model;
    GpuParameters embedding;
    GpuParameters head;
};

/// Writes names as "3xAD,AE".
std::string runs_text(std::span<const std::string> names);
/// Reads that text, in which spaces may stand for commas. Returns nothing if it is empty or has more than
/// `most_model_layers` names.
std::optional<std::vector<std::string>> parse_runs(std::string_view text);

}  // namespace pcclab
