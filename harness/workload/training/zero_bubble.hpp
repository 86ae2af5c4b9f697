// Schedules that put off weight gradients to fill bubbles, after Qi et al., ICLR 2024.
#pragma once

#include "workload/training/schedule.hpp"

namespace pcclab {

/// ZB-H1 with a `depth` of 1, and ZB-H2 with 2.
PassOrder handcrafted_order(const Pipeline& pipeline, std::uint32_t rank, std::uint32_t depth);

/// ZB-2P: of several greedy schedules that keep at most twice as many micro-batches alive as there are
/// stages, and of ZB-H1 and ZB-H2, the one with the least bubble that ends no later than ZB-H1.
std::vector<PassOrder> search_zero_bubble(const Pipeline& pipeline, std::span<const PassTimes> times,
                                          Time send);

}  // namespace pcclab
