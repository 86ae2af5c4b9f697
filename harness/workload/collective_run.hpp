#pragma once

#include <string>
#include <vector>

#include "workload/collective.hpp"

namespace pcclab {

/// One rank's part in one collective after another.
class CollectiveRun final : Waiter {
public:
    CollectiveRun(HostId host, Transport& transport, Callback done)
        : host_(host), transport_(transport), done_(done) {}

    /// The size is not 0. `done` is called later, once this rank has received all and its sends are
    /// acknowledged.
    void start(const Collective& collective);
    /// What it is waiting for, to follow "waits for".
    std::string waiting() const;

private:
    struct LaneRun {
        bool finished() const { return next == slices && sending == 0; }

        Lane lane;
        std::uint64_t slices;
        Transport::Handle in = 0;
        Transport::Handle out = 0;
        /// The next slice to pass on, and the next to post a receive for.
        std::uint64_t next = 0;
        std::uint64_t next_posted = 0;
        /// Receive slots in use, and how many of those hold data.
        std::uint32_t receiving = 0;
        std::uint32_t arrived = 0;
        std::uint32_t sending = 0;
    };

    struct Channel {
        std::uint32_t batch = 0;
        std::vector<LaneRun> lanes;
    };

    void resume(std::uint32_t token) override;
    /// False if the channel has no more to do.
    bool start_batch(std::uint32_t channel);
    void advance(LaneRun& run);

    HostId host_;
    Transport& transport_;
    Callback done_;
    Collective collective_{};
    std::vector<Channel> channels_;
    std::uint32_t busy_channels_ = 0;
};

}  // namespace pcclab
