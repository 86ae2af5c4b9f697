// The flow back end's transport, which serves all the servers.
#pragma once

#include <deque>

#include "backend/flow/fluid_collective.hpp"
#include "backend/flow/fluid_streams.hpp"

namespace pcclab {

/// A collective is always taken whole, so only flows and streams are ever opened.
class FluidTransport final : public Transport, Waiter {
public:
    FluidTransport(const Scenario& scenario, FluidNetwork& network);
    FluidTransport(FluidTransport&&) = delete;

    Time now() const override { return network_.now(); }
    void wake_at(Time time, Callback callback) override { network_.wake_at(time, callback); }
    Handle open_send(const Connection& connection, Callback done) override;
    Handle open_receive(const Connection& connection, Callback done) override;
    Bytes largest_message(Handle /*handle*/) const override { return Flow::endless; }
    void post_send(Handle handle, Bytes size) override;
    void post_receive(Handle handle, Bytes size) override;
    void close(Handle handle) override;
    bool join(const Collective& collective, HostId host, Callback done) override;
    HostPair slowest_transfer(const Collective& collective) const override;

    /// Returns how often ranks have joined collectives so far.
    double joins() const { return joins_; }

private:
    /// A token holds an index and a cause, which is a collective's event, or the start or end of a sender's
    /// flow.
    static constexpr std::uint32_t flow_sent = FluidCollective::events;
    static constexpr std::uint32_t flow_posted = flow_sent + 1;
    static constexpr std::uint32_t causes = flow_posted + 1;

    /// A stream's handle has this bit set.
    static constexpr Handle stream_bit = 1U << 31;

    /// A one-sided connection, which carries one entry of a flow job.
    struct Sender {
        FluidNetwork::FlowId flow;
        Callback done;
        bool is_closed = false;
    };

    void resume(std::uint32_t token) override;
    void start(Handle handle);

    WaiterId id_;
    const Scenario& scenario_;
    FluidNetwork& network_;
    std::vector<Sender> senders_;
    FluidStreams streams_;
    /// When each rank's software will have handed over the flows that it was given.
    std::map<HostId, Time> busy_until_;
    /// A rank that one collective lets go may join a new one, which must not move the first.
    std::deque<FluidCollective> collectives_;
    /// Finds a collective by its job and its id.
    std::vector<std::vector<std::optional<std::uint32_t>>> collective_index_;
    double joins_ = 0;
};

}  // namespace pcclab
