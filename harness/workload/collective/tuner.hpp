// The choice of algorithm, protocol and channels for a collective's size.
#pragma once

#include <optional>

#include "routing/routes.hpp"
#include "workload/collective/collective.hpp"

namespace pcclab {

struct Tuning {
    /// What is left empty, or 0, is chosen. A choice that an operation lacks does not apply to it.
    std::optional<Algorithm> algorithm;
    std::optional<Protocol> protocol;
    std::uint32_t channels = 0;
    /// Kernels take NCCL's times to launch and to pass each hop. Without that, Simple is always the quickest.
    bool software_latency = false;
    ConnectionOptions connections;
    /// What tree-packing runs. The job has one group then.
    std::shared_ptr<const fabric::TreePacking> packing;
};

/// The method with the least estimated time, as NCCL's tuner picks it: latency plus size over bandwidth.
Method choose_method(const Collective& collective, const Tuning& tuning, const fabric::Routes& routes);

}  // namespace pcclab
