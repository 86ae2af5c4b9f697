#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "engine/memory.hpp"

namespace pcclab::cores {

struct Histogram {
    /// The arguments of PCCLAB_CALL_HISTOGRAM_DECLARE. Nothing if they make no histogram.
    static std::optional<Histogram> declare(std::span<const std::uint64_t, 8> arguments, Memory memory);

    void add(std::uint32_t value) {
        if (!enabled) return;
        const auto above = std::upper_bound(edges.begin() + 1, edges.end() - 1, std::uint64_t{value});
        ++counts[static_cast<std::size_t>(above - edges.begin() - 1)];
    }

    std::string description;
    Address description_address = 0;
    /// One more than there are bins. The end bins also take what lies outside.
    std::vector<std::uint64_t> edges;
    std::vector<std::uint64_t> counts;
    bool enabled = false;
};

}  // namespace pcclab::cores
