// The pauses of one moment, as trees that start at the queues and storms behind them.
#pragma once

#include "backend/packet/delays/port_sampler.hpp"
#include "results/json.hpp"

namespace pcclab {

/// Returns the trees of the interval that `ports` last sampled, the largest first. A root has `port`, `kind`
/// and `queue_bytes`, and each node has the ports that it `pauses`.
Json pause_trees(const fabric::Wiring& wiring, PortSampler& ports);

}  // namespace pcclab
