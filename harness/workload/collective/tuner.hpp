// Chooses a collective's algorithm, protocol and channels, as NCCL's tuner does.
//
// The channels follow from the size and the group. Then each algorithm and protocol that applies gets an
// estimated time, and the least wins. An estimate is a latency, for the kernel's launch and for each hop,
// plus the bytes on the wire over the bandwidth that the group can count on.
//
// A ring has many hops and uses the links best, while a tree has few hops. LL has the least latency and the
// most flags, and Simple the reverse. So small sizes go by tree and LL, and large ones by ring and Simple.
#pragma once

#include <optional>

#include "routing/routes.hpp"
#include "workload/collective/collective.hpp"

namespace pcclab {

/// What a job fixes about its collectives.
struct CollectiveTuning {
    /// The tuner chooses what is left empty, or 0. A setting does not apply to an operation that lacks that
    /// choice.
    std::optional<Algorithm> algorithm;
    std::optional<Protocol> protocol;
    std::uint32_t channels = 0;
    /// Kernels take NCCL's times to launch and to pass each hop. Without that, Simple is always the quickest.
    bool software_latency = false;
    ConnectionOptions connections;
    /// The trees that tree-packing runs. The job has only one group then.
    std::shared_ptr<const fabric::TreePacking> packing;
};

/// Returns the method with the least estimated time.
CollectiveMethod choose_method(const Collective& collective, const CollectiveTuning& tuning,
                               const fabric::Routes& routes);

}  // namespace pcclab
