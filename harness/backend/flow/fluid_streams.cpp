#include "backend/flow/fluid_streams.hpp"

#include "units/count_of.hpp"

namespace pcclab {
namespace {

/// A stream's loads are worked out once, for a message of this size.
constexpr Bytes nominal_message = 1024_MiB;

}  // namespace

Transport::Handle FluidStreams::open(const Connection& connection) {
    const auto [entry, added] = handles_.try_emplace(
        {connection.job, connection.id, connection.from, connection.to}, streams_.size());
    if (added) {
        const HopCount depth = stays_in_server(topology_, connection) ? HopCount{0, 1} : HopCount{1, 0};
        streams_.push_back({network_.add_flow({{{connection, nominal_message}}, depth}, connection.job)});
    }
    return entry->second;
}

Transport::Handle FluidStreams::open_send(const Connection& connection, Callback done) {
    const Transport::Handle handle = open(connection);
    streams_[handle].sent = done;
    return handle;
}

Transport::Handle FluidStreams::open_receive(const Connection& connection, Callback done) {
    const Transport::Handle handle = open(connection);
    streams_[handle].received = done;
    return handle;
}

void FluidStreams::post_send(Transport::Handle handle, Bytes size) {
    streams_[handle].messages.push(size);
    if (streams_[handle].messages.size() == 1) send_next(handle);
}

void FluidStreams::post_receive(Transport::Handle handle) {
    if (streams_[handle].unclaimed-- > 0) network_.wake_at(network_.now(), *streams_[handle].received);
}

void FluidStreams::send_next(Transport::Handle handle) {
    const Stream& stream = streams_[handle];
    network_.flow(stream.flow).length = count_of(stream.messages.front()) / count_of(nominal_message);
    network_.start(stream.flow, {id_, handle * causes + left});
}

void FluidStreams::resume(std::uint32_t token) {
    const Transport::Handle handle = token / causes;
    Stream& stream = streams_[handle];
    if (token % causes == arrived) {
        if (stream.unclaimed++ < 0) transport_.notify(*stream.received);
        return;
    }
    const FluidFlow& flow = network_.flow(stream.flow);
    network_.wake_at(network_.now() + flow.loads.timing.fill, {id_, handle * causes + arrived});
    network_.wake_at(flow.last_end, stream.sent);
    stream.messages.drop_front();
    if (!stream.messages.empty()) send_next(handle);
}

}  // namespace pcclab
