// Streams on the flow back end. Each has one fluid flow, which is sent again for each of its messages.
#pragma once

#include <map>

#include "backend/flow/fluid_network.hpp"
#include "support/ring_queue.hpp"

namespace pcclab {

/// The members are as those of Transport. Both ends of a stream have the same handle.
class FluidStreams final : Waiter {
public:
    FluidStreams(Transport& transport, FluidNetwork& network, const fabric::Topology& topology)
        : transport_(transport), id_(transport.add_waiter(*this)), network_(network), topology_(topology) {}
    FluidStreams(FluidStreams&&) = delete;

    Transport::Handle open_send(const Connection& connection, Callback done);
    Transport::Handle open_receive(const Connection& connection, Callback done);
    void post_send(Transport::Handle handle, Bytes size);
    void post_receive(Transport::Handle handle);

private:
    struct Stream {
        FluidNetwork::FlowId flow;
        Callback sent;
        std::optional<Callback> received;
        /// The first of these messages is being sent.
        RingQueue<Bytes> messages;
        /// These are the messages that have arrived, less the receives that have been posted.
        std::int64_t unclaimed = 0;
    };

    /// A token holds one of these, and a handle.
    enum Cause : std::uint8_t { left, arrived, causes };

    Transport::Handle open(const Connection& connection);
    void send_next(Transport::Handle handle);
    void resume(std::uint32_t token) override;

    Transport& transport_;
    WaiterId id_;
    FluidNetwork& network_;
    const fabric::Topology& topology_;
    std::vector<Stream> streams_;
    /// The key is a connection's job, id and two ends.
    std::map<std::array<std::uint32_t, 4>, Transport::Handle> handles_;
};

}  // namespace pcclab
