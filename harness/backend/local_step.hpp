#pragma once

#include <algorithm>
#include <vector>

#include "server/nvswitch.hpp"
#include "workload/transport.hpp"

namespace pcclab {

/// One communicator's collectives inside a server: when all ranks have joined, each sends its share to the
/// next over NVLink. That goes in pieces, so that other traffic gets its turns in between.
class LocalStep final : Waiter {
public:
    LocalStep(Transport& clock, fabric::NvSwitch& nvswitch, std::uint32_t gpus)
        : clock_(clock), nvswitch_(nvswitch), gpus_(gpus) {}

    void join(const LocalCollective& collective, Callback done) {
        joined_.push_back(done);
        if (joined_.size() < collective.hosts.size()) return;
        collective_ = collective;
        left_ = collective.sent_by_each;
        resume(0);
    }

private:
    void resume(std::uint32_t /*token*/) override {
        constexpr std::int64_t most_pieces = 1024;
        const Bytes piece = std::min(left_, std::max(1_MiB, collective_.sent_by_each.share(most_pieces)));
        const std::span<const HostId> hosts = collective_.hosts;
        Time arrival{};
        for (std::size_t i = 0; i < hosts.size(); ++i) {
            arrival = std::max(arrival, nvswitch_.transfer(clock_.now(), hosts[i] % gpus_,
                                                           hosts[(i + 1) % hosts.size()] % gpus_, piece));
        }
        left_ -= piece;
        if (left_ != Bytes{}) {
            clock_.wake_at(arrival - nvswitch_.delay(), {this});
            return;
        }
        for (const Callback& callback : joined_) {
            clock_.wake_at(arrival + nvswitch_.delay() * (collective_.steps - 1), callback);
        }
        joined_.clear();
    }

    Transport& clock_;
    fabric::NvSwitch& nvswitch_;
    std::uint32_t gpus_;
    std::vector<Callback> joined_;
    LocalCollective collective_{};
    Bytes left_;
};

}  // namespace pcclab
