#pragma once

#include <deque>

#include "backend/flow/fluid_network.hpp"

namespace pcclab {

/// Carries every server's flows and collectives as fluids. A collective is always taken whole, so only
/// one-sided connections are ever opened.
class FluidTransport final : public Transport {
public:
    FluidTransport(const Scenario& scenario, FluidNetwork& network);
    FluidTransport(FluidTransport&&) = delete;
    ~FluidTransport();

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

    double joins() const { return joins_; }
    /// All that has been opened or joined, in that order.
    const std::deque<FluidNetwork::FluidFlow>& pours() const { return pours_; }

private:
    class Gathering;

    /// One flow of a flow job.
    struct Sending final : Waiter {
        Sending(FluidNetwork& owner, FluidNetwork::FluidFlow& own, Callback callback)
            : network(owner), pour(own), done(callback) {}
        void resume(std::uint32_t /*token*/) override { network.wake_at(pour.last_end, done); }

        FluidNetwork& network;
        FluidNetwork::FluidFlow& pour;
        Callback done;
    };

    const Scenario& scenario_;
    FluidNetwork& network_;
    std::deque<FluidNetwork::FluidFlow> pours_;
    std::deque<Sending> sendings_;
    double joins_ = 0;
    /// By job and collective.
    std::vector<std::vector<std::unique_ptr<Gathering>>> gatherings_;
};

}  // namespace pcclab
