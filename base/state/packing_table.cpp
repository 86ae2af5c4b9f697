#include "state/packing_table.hpp"

#include <algorithm>

namespace pcclab {

std::uint32_t patience_after(std::uint32_t times_packed) {
    constexpr std::uint32_t free_packings = 2;
    constexpr std::uint32_t most_steps = 8;
    return 1U << 2 * (std::clamp(times_packed, free_packings, free_packings + most_steps) - free_packings);
}

}  // namespace pcclab
