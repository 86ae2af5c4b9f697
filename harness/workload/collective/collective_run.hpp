// Runs a rank's part of a collective as messages on a transport.
#pragma once

#include <string>
#include <vector>

#include "state/state.hpp"
#include "workload/collective/work_progress.hpp"
#include "workload/exchange/exchange_run.hpp"

namespace pcclab {

/// One rank's part in one collective after another.
class CollectiveRun final : Waiter {
public:
    CollectiveRun(Transport& transport, Callback done)
        : transport_(transport), id_(transport.add_waiter(*this)), done_(done), exchange_(transport, done) {}
    CollectiveRun(CollectiveRun&&) = delete;

    /// `done` is notified later, once this rank has received everything and its sends are acknowledged. The
    /// collective must live until then.
    void start(const Collective& collective, HostId host);
    /// Does the same, but never offers the collective to the transport as a whole.
    void send_messages(const Collective& collective, HostId host);

    /// Returns the works of the batches that are running. They stay valid until batches_begun() changes.
    std::vector<WorkProgress*> works();
    std::uint64_t batches_begun() const { return batches_begun_; }
    /// Returns the transfer on which the last collective ended.
    HostPair last_transfer() const {
        if (is_exchanging_) return exchange_.last_transfer();
        return channels_.empty() ? transport_.slowest_transfer(*collective_) : last_;
    }
    /// Returns what the rank is waiting for, in words that follow "waits for".
    std::string waiting() const;

    /// Lets the collective that has ended be freed.
    void forget_collective() { collective_ = nullptr; }
    /// The collective must have a name. The works get names.
    void list_state(State& state);

private:
    struct Channel {
        std::uint32_t batch = 0;
        std::vector<WorkProgress> works;
    };

    void resume(std::uint32_t token) override;
    /// Returns false if the channel has no more to do.
    bool start_batch(std::uint32_t channel);
    void advance(WorkProgress& run);
    void finish_slice(WorkProgress& run, const ChannelWork::Slice& slice);
    void post(const Connection& connection, WorkProgress::End& end, Bytes payload);

    HostId host_ = 0;
    Transport& transport_;
    WaiterId id_;
    Callback done_;
    const Collective* collective_ = nullptr;
    /// There are no channels while the back end has the collective as a whole.
    std::vector<Channel> channels_;
    /// The messages of a dispatch or a combine go through this instead.
    ExchangeRun exchange_;
    bool is_exchanging_ = false;
    std::uint32_t busy_channels_ = 0;
    std::uint64_t batches_begun_ = 0;
    HostPair last_;
};

}  // namespace pcclab
