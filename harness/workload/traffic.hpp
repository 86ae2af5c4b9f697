// Patterns of flows. Each returns at most max_flows + 1, so that the caller can tell when there are too many.
#pragma once

#include <span>
#include <vector>

#include "support/random.hpp"
#include "workload/flow.hpp"

namespace pcclab {

/// A host, and the rate of its ports together.
struct HostRate {
    HostId host;
    Rate rate;
};

struct Incast {
    std::uint32_t senders = 1;
    /// The number of flows in one incast. The senders take them in turn.
    std::uint32_t flows = 1;
    Bytes size = Flow::endless;
    /// With a load above 0, the incast recurs until `until`, and offers this share of the receiver's rate.
    double load = 0;
    Time until{};
    /// Each incast has hosts that are drawn at random, and comes at a Poisson time. The load is then a share
    /// of all the hosts' rates.
    bool random = false;
};

/// The first hosts send to the last.
std::vector<Flow> incast(std::span<const HostRate> hosts, const Incast& shape, Random& random);
/// Each host sends one flow and receives one, never to itself.
std::vector<Flow> permutation(std::span<const HostRate> hosts, Bytes size, Random& random);
/// Each host starts flows to random others as a Poisson process that offers `load` of its rate.
std::vector<Flow> poisson(std::span<const HostRate> hosts, const SizeDistribution& sizes, double load,
                          Time until, Random& random);

}  // namespace pcclab
