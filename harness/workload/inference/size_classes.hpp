// The sizes to which a step's collectives are rounded.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

namespace pcclab {

/// A back end learns or plans each distinct collective once, so steps share a few sizes, much as an engine
/// pads its batches to those of its CUDA graphs.
class SizeClasses {
public:
    /// The sizes go from 1 to `most`, with up to `in_octave` in each doubling.
    SizeClasses(std::uint32_t most, std::uint32_t in_octave) {
        for (std::uint32_t size = 1; size < most; size += std::max(1U, std::bit_floor(size) / in_octave))
            sizes_.push_back(size);
        sizes_.push_back(most);
    }

    const std::vector<std::uint32_t>& sizes() const { return sizes_; }
    /// Returns the index of the size that is nearest.
    std::size_t nearest(double size) const {
        auto above = std::lower_bound(sizes_.begin(), sizes_.end() - 1, size);
        if (above != sizes_.begin() && size - above[-1] < *above - size) --above;
        return static_cast<std::size_t>(above - sizes_.begin());
    }

private:
    std::vector<std::uint32_t> sizes_;
};

}  // namespace pcclab
