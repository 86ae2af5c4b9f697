// Zero-bubble schedules, after Qi et al., ICLR 2024.
//
// No stage waits for a weight gradient, so a stage can put it off until it would be idle. The price is
// memory, since a micro-batch's activations stay until its weight gradient is done. ZB-H1 keeps as many
// micro-batches as 1F1B, and has about a third of its bubble. ZB-H2 keeps twice as many, and has no bubble if
// the three passes take equally long. ZB-2P searches for a schedule that suits the real times, within ZB-H2's
// memory.
#pragma once

#include "workload/training/schedule.hpp"

namespace pcclab {

/// Returns ZB-H1 for a `depth` of 1, and ZB-H2 for 2.
PassOrder handcrafted_order(const Pipeline& pipeline, std::uint32_t rank, std::uint32_t depth);

/// Returns ZB-2P. It tries ZB-H1, ZB-H2 and several greedy schedules that keep at most twice as many
/// micro-batches alive as there are stages. Of those that end no later than ZB-H1, it takes the one with the
/// least bubble.
std::vector<PassOrder> search_zero_bubble(const Pipeline& pipeline, std::span<const PassTimes> times,
                                          Time send);

}  // namespace pcclab
