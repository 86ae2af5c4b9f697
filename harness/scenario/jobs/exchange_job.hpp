// The limits on DeepEP's exchanges, for every kind of job that has them.
#pragma once

#include "document/section.hpp"
#include "workload/exchange/expert_exchange.hpp"

namespace pcclab {

/// Throws InputError if the exchange cannot run on so many ranks, or is too large to draw.
void check_exchange(const Section& keys, const ExpertExchange& exchange, std::uint32_t ranks);

}  // namespace pcclab
