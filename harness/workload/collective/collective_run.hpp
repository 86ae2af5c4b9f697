#pragma once

#include <string>
#include <vector>

#include "workload/collective/collective.hpp"

namespace pcclab {

/// One rank's part in one collective after another.
class CollectiveRun final : Waiter {
public:
    CollectiveRun(HostId host, Transport& transport, Callback done)
        : host_(host), transport_(transport), done_(done) {}

    /// `done` is called later, once this rank has received all and its sends are acknowledged. The collective
    /// must outlive that.
    void start(const Collective& collective);
    /// The transfer that the last collective ended on.
    HostPair last_transfer() const {
        return channels_.empty() ? transport_.slowest_transfer(*collective_) : last_;
    }
    /// What it is waiting for, to follow "waits for".
    std::string waiting() const;

private:
    /// One connection of a lane.
    struct End {
        Transport::Handle handle;
        std::uint64_t completed = 0;
    };

    struct LaneRun {
        /// The messages that every one of the connections has completed.
        static std::uint64_t completed(const std::vector<End>& ends);
        bool finished() const { return next == slices && completed(out) >= sent; }

        Lane lane;
        std::uint64_t slices;
        std::vector<End> in;
        std::vector<End> out;
        /// The next slice to pass on, and the next to post a receive for.
        std::uint64_t next = 0;
        std::uint64_t next_posted = 0;
        /// Messages on each connection.
        std::uint64_t posted = 0;
        std::uint64_t consumed = 0;
        std::uint64_t sent = 0;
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
    const Collective* collective_ = nullptr;
    /// Empty while the back end has the collective as a whole.
    std::vector<Channel> channels_;
    std::uint32_t busy_channels_ = 0;
    HostPair last_;
};

}  // namespace pcclab
