#pragma once

#include <vector>

#include "server/nvswitch.hpp"
#include "workload/collective/phases.hpp"

namespace pcclab {

/// A collective inside one server: when all ranks have joined, its transfers cross NVLink. They go in pieces,
/// so that other traffic gets its turns in between.
class LocalStep final : Waiter {
public:
    LocalStep(Transport& clock, fabric::NvSwitch& nvswitch, std::uint32_t gpus, const Collective& collective);

    void join(Callback done);
    HostPair largest_transfer() const { return largest_; }

private:
    struct Transfer {
        /// Numbered within the server.
        std::uint32_t from;
        std::uint32_t to;
        Bytes size;
    };

    void resume(std::uint32_t piece) override;

    Transport& clock_;
    fabric::NvSwitch& nvswitch_;
    std::uint32_t ranks_;
    std::vector<Transfer> transfers_;
    HostPair largest_;
    std::uint32_t pieces_ = 1;
    std::uint32_t hops_ = 0;
    std::vector<Callback> joined_;
};

}  // namespace pcclab
