#include "backend/flow/fluid_transport.hpp"

#include <cassert>

namespace pcclab {

FluidTransport::FluidTransport(const Scenario& scenario, FluidNetwork& network)
    : id_(add_waiter(*this)),
      scenario_(scenario),
      network_(network),
      streams_(*this, network, scenario.topology()),
      collective_index_(scenario.jobs.size()) {}

void FluidTransport::resume(std::uint32_t token) {
    const std::uint32_t index = token / causes;
    if (token % causes == flow_sent) {
        network_.wake_at(network_.flow(senders_[index].flow).last_end, senders_[index].done);
    } else if (token % causes == flow_posted) {
        start(index);
    } else {
        collectives_[index].on_event(static_cast<FluidCollective::Event>(token % causes), *this);
    }
}

Transport::Handle FluidTransport::open_send(const Connection& connection, Callback done) {
    if (connection.is_stream) return streams_.open_send(connection, done) | stream_bit;
    assert(connection.one_sided && "collectives are taken whole, and open no connection");
    const HopCount depth =
        stays_in_server(scenario_.topology(), connection) ? HopCount{0, 1} : HopCount{1, 0};
    senders_.push_back({network_.add_flow({{{connection}}, depth}, connection.job), done});
    return static_cast<Handle>(senders_.size() - 1);
}

void FluidTransport::post_send(Handle handle, Bytes size) {
    if ((handle & stream_bit) != 0) return streams_.post_send(handle & ~stream_bit, size);
    FluidFlow& flow = network_.flow(senders_[handle].flow);
    assert(flow.first_start == never && "a flow is posted whole, as one message");
    flow.phase.transfers[0].size = size;
    const Connection& connection = flow.phase.transfers[0].connection;
    if (scenario_.message_cost == Time{} || stays_in_server(scenario_.topology(), connection))
        return start(handle);
    flow.first_start = now();
    Time& busy_until = busy_until_[connection.from];
    busy_until = std::max(now(), busy_until) + scenario_.message_cost;
    wake_at(busy_until, {id_, handle * causes + flow_posted});
}

void FluidTransport::start(Handle handle) {
    if (!senders_[handle].is_closed)
        network_.start(senders_[handle].flow, {id_, handle * causes + flow_sent});
}

void FluidTransport::close(Handle handle) {
    senders_[handle].is_closed = true;
    network_.stop(senders_[handle].flow);
}

Transport::Handle FluidTransport::open_receive(const Connection& connection, Callback done) {
    assert(connection.is_stream && "collectives are taken whole, and open no connection");
    return streams_.open_receive(connection, done);
}

void FluidTransport::post_receive(Handle handle, Bytes /*size*/) {
    streams_.post_receive(handle);
}

bool FluidTransport::join(const Collective& collective, HostId host, Callback done) {
    std::vector<std::optional<std::uint32_t>>& of_job = collective_index_[collective.job];
    if (collective.id >= of_job.size()) of_job.resize(collective.id + 1);
    std::optional<std::uint32_t>& index = of_job[collective.id];
    if (!index) {
        index = static_cast<std::uint32_t>(collectives_.size());
        collectives_.emplace_back(scenario_, network_, collective, Callback{id_, *index * causes});
    }
    ++joins_;
    collectives_[*index].join(host, done);
    return true;
}

HostPair FluidTransport::slowest_transfer(const Collective& collective) const {
    return collectives_[*collective_index_[collective.job][collective.id]].slowest_transfer();
}

}  // namespace pcclab
