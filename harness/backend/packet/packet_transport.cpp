#include "backend/packet/packet_transport.hpp"

#include <bit>
#include <cassert>

namespace pcclab {
namespace {

/// The record that an NCCL receiver writes to its sender.
constexpr Bytes clear_to_send_size = 64_B;

}  // namespace

PacketTransport::PacketTransport(fabric::Server& server, const QpPlanner& planner, const Scenario& scenario,
                                 FirstData& first_data, ControlNetwork& control)
    : id_(add_waiter(*this)),
      server_(server),
      planner_(planner),
      first_data_(first_data),
      control_(control),
      topology_(scenario.topology()),
      message_cost_(scenario.message_cost),
      proxies_(message_cost_ == Time{} ? 0 : topology_.gpus_per_server),
      nvlink_(*this, server.nvswitch(), topology_.gpus_per_server) {}

void PacketTransport::wake_at(Time time, Callback callback) {
    server_.wake_at(time, std::bit_cast<std::uint64_t>(callback));
}

void PacketTransport::on_wake(std::uint64_t token) {
    notify(std::bit_cast<Callback>(token));
}

void PacketTransport::tidy() {
    senders_.tidy();
    receivers_.tidy();
}

void PacketTransport::resume(std::uint32_t token) {
    const std::uint32_t index = token / causes;
    if (token % causes == nvlink_crossed) {
        on_nvlink_crossed(index);
    } else {
        const auto [qp, size] = proxies_[index].messages.pop();
        server_.post(qp, size);
    }
}

Transport::Handle PacketTransport::sender_for(fabric::QpKey key) {
    const auto [handle, added] = sender_index_.add(key);
    if (added) senders_.push_back({});
    return handle;
}

Transport::Handle PacketTransport::open_send(const Connection& connection, Callback done) {
    const Handle handle = sender_for(key_of(connection, connection.to));
    Sender& sender = senders_[handle];
    sender.done = done;
    if (sender.path != SendPath::unopened) return handle;

    sender.first_qp = static_cast<std::uint32_t>(send_qps_.size());
    if (!connection.waits_for_receiver()) sender.cleared = INT64_MAX;
    if (stays_in_server(topology_, connection)) {
        sender.path = SendPath::nvlink;
        send_qps_.push_back({connection});
        send_qps_.back().connection.qps = 1;
        return handle;
    }
    sender.nic = planner_.nics(connection).sender;
    sender.path = sender.nic == topology_.nic_owner(connection.from) ? SendPath::direct : SendPath::relayed;
    for (std::uint32_t qp = 0; qp < connection.qps; ++qp) {
        const fabric::QpSpec spec = planner_.data_qp(connection, qp, server_.routes());
        send_qps_.push_back({connection, static_cast<std::uint8_t>(qp), false, spec, server_.open_qp(spec)});
    }
    if (connection.one_sided) announce(handle);
    return handle;
}

void PacketTransport::open_skipped(const Connection& connection, Time time) {
    const Handle handle = sender_for(key_of(connection, connection.to));
    if (senders_[handle].path == SendPath::unopened) open_send(connection, {});
    for (SendQp& qp : std::span{send_qps_}.subspan(senders_[handle].first_qp, connection.qps))
        qp.first_post = std::min(qp.first_post, time);
}

Transport::Handle PacketTransport::receiver_for(fabric::QpKey key) {
    const auto [handle, added] = receiver_index_.add(key);
    if (added) receivers_.push_back({});
    return handle;
}

Transport::Handle PacketTransport::open_receive(const Connection& connection, Callback done) {
    const Handle handle = receiver_for(key_of(connection, connection.from));
    Receiver& receiver = receivers_[handle];
    if (std::exchange(receiver.done, done).waiter != no_waiter) return handle;

    receiver.connection = connection;
    const bool crosses_network = !stays_in_server(topology_, connection);
    receiver.arrived.resize(crosses_network ? connection.qps : 1);
    if (!crosses_network) return handle;
    if (!connection.is_eager)
        receiver.signal_qp = server_.open_qp(planner_.signal_qp(connection, server_.routes()));
    if (const HostId nic = planner_.nics(connection).receiver; nic != topology_.nic_owner(connection.to))
        receiver.relay = nic;
    return handle;
}

/// NVLink carries whole messages, so a long one would shut others out. A stream's are the slices that
/// Mooncake's transfer engine makes.
Bytes PacketTransport::largest_message(Handle handle) const {
    if (qps_of(handle)[0].connection.is_stream && senders_[handle].path != SendPath::nvlink) return 64_KiB;
    return senders_[handle].path == SendPath::direct ? Flow::endless : 1_MiB;
}

void PacketTransport::post_send(Handle handle, Bytes size) {
    Sender& sender = senders_[handle];
    SendQp& send_qp =
        send_qps_[sender.first_qp + sender.posted++ % send_qps_[sender.first_qp].connection.qps];
    send_qp.first_post = std::min(send_qp.first_post, now());
    send_qp.posted += size;
    ++send_qp.messages_posted;
    if (send_qp.connection.is_stream && send_qp.spec) announce(handle);

    sender.waiting.push(size);
    if (sender.path == SendPath::relayed) {
        cross_nvlink(handle, sender.nic, size);
    } else {
        ++sender.at_nic;
        launch(handle);
    }
}

void PacketTransport::post_receive(Handle handle, Bytes size) {
    Receiver& receiver = receivers_[handle];
    if (receiver.relay) receiver.expected.push(size);
    const std::uint64_t index = receiver.posted++;
    if (receiver.connection.is_eager) return report_arrivals(handle, true);
    if (receiver.connection.splits && index % receiver.connection.qps != 0) return;
    if (receiver.signal_qp) {
        post(receiver.connection.to, *receiver.signal_qp, clear_to_send_size);
    } else {
        clear_to_send(key_of(receiver.connection, receiver.connection.to));
    }
}

void PacketTransport::post(HostId rank, fabric::Server::QpHandle qp, Bytes size) {
    if (proxies_.empty()) return server_.post(qp, size);
    Proxy& proxy = proxies_[local(rank)];
    proxy.messages.push({qp, size});
    proxy.busy_until = std::max(now(), proxy.busy_until) + message_cost_;
    wake_at(proxy.busy_until, own_callback(proxy_done, local(rank)));
}

void PacketTransport::clear_to_send(fabric::QpKey key) {
    const Handle handle = sender_for(key);
    ++senders_[handle].cleared;
    launch(handle);
}

void PacketTransport::launch(Handle handle) {
    for (Sender& sender = senders_[handle]; sender.at_nic > 0 && sender.cleared > 0; --sender.at_nic) {
        const Connection& connection = send_qps_[sender.first_qp].connection;
        if (!connection.splits || (sender.launched + 1) % connection.qps == 0) --sender.cleared;
        const Bytes size = sender.waiting.pop();
        if (sender.path == SendPath::nvlink) {
            cross_nvlink(handle, connection.to, size);
        } else {
            first_data_.note(now());
            post(connection.from, send_qps_[sender.first_qp + sender.launched++ % connection.qps].handle,
                 size);
        }
    }
}

void PacketTransport::cross_nvlink(Handle handle, HostId to, Bytes size) {
    Sender& sender = senders_[handle];
    sender.on_nvlink.push(size);
    wake_at(nvlink_.transfer(send_qps_[sender.first_qp].connection.from, to, size),
            own_callback(nvlink_crossed, handle));
}

void PacketTransport::on_nvlink_crossed(Handle handle) {
    Sender& sender = senders_[handle];
    SendQp& send_qp = send_qps_[sender.first_qp];
    const Bytes size = sender.on_nvlink.pop();
    if (send_qp.closed) return;
    if (sender.path == SendPath::relayed) {
        ++sender.at_nic;
        launch(handle);
        return;
    }
    send_qp.delivered += size;
    if (const Connection& connection = send_qp.connection; !connection.one_sided) {
        on_received(receiver_for(key_of(connection, connection.from)), 0);
    }
    on_sent(handle, 0);
}

void PacketTransport::close(Handle handle) {
    SendQp& send_qp = send_qps_[senders_[handle].first_qp];
    assert(send_qp.connection.one_sided && "only a one-sided connection is closed");
    send_qp.closed = true;
    send_qp.last_completion = now();
    if (!send_qp.spec) return;
    server_.close_qp(send_qp.handle);
    announce_end(handle);
}

void PacketTransport::announce(Handle handle) {
    if (hook_ != nullptr && !std::exchange(senders_[handle].is_announced, true))
        hook_->on_flow_opened(handle);
}

void PacketTransport::announce_end(Handle handle) {
    if (std::exchange(senders_[handle].is_announced, false)) hook_->on_flow_ended(handle);
}

void PacketTransport::on_completion(const fabric::Completion& completion) {
    const auto [label, qp, one_sided] = QpPlanner::read(completion.label);
    const fabric::Endpoint peer = completion.sent ? completion.ends.destination : completion.ends.source;
    const fabric::QpKey key{topology_.server_of(server_.routes().wiring().node_of(peer)), label};
    if (completion.label.signals()) {
        if (!completion.sent) clear_to_send(key);
    } else if (completion.sent) {
        on_sent(sender_index_.find(key).value(), qp);
    } else if (!one_sided) {
        on_received(receiver_for(key), qp);
    }
}

// A callback may open connections, which moves the vectors, so these hold no reference across one.

void PacketTransport::on_sent(Handle handle, std::uint32_t qp) {
    const std::uint32_t first = senders_[handle].first_qp;
    const std::uint32_t qps = send_qps_[first].connection.qps;
    ++send_qps_[first + qp].messages_completed;
    send_qps_[first + qp].last_completion = now();
    while (send_qps_[first + senders_[handle].completed % qps].messages_completed !=
           static_cast<std::uint32_t>(senders_[handle].completed / qps)) {
        ++senders_[handle].completed;
        notify(senders_[handle].done);
    }
    if (senders_[handle].completed == senders_[handle].posted) announce_end(handle);
}

void PacketTransport::on_received(Handle handle, std::uint32_t qp) {
    std::vector<std::uint64_t>& arrived = receivers_[handle].arrived;
    if (qp >= arrived.size()) arrived.resize(qp + 1);
    ++arrived[qp];
    report_arrivals(handle, false);
}

void PacketTransport::report_arrivals(Handle handle, bool is_in_request) {
    while (receivers_[handle].has_arrival_to_report()) {
        Receiver& receiver = receivers_[handle];
        ++receiver.completed;
        if (receiver.relay) {
            wake_at(nvlink_.transfer(*receiver.relay, receiver.connection.to, receiver.expected.pop()),
                    receiver.done);
        } else if (is_in_request) {
            wake_at(now(), receiver.done);
        } else {
            notify(receiver.done);
        }
    }
}

bool PacketTransport::join(const Collective& collective, HostId host, Callback done) {
    if (collective.group->servers().size() == 1) {
        nvlink_.join(collective, done);
        return true;
    }
    if (hook_ != nullptr) hook_->join(collective, host, done);
    return hook_ != nullptr;
}

HostPair PacketTransport::slowest_transfer(const Collective& collective) const {
    return collective.group->servers().size() == 1 ? nvlink_.largest_transfer(collective)
                                                   : hook_->slowest_transfer();
}

void PacketTransport::list_state(State& state) {
    list_control_messages(state);
    state.each(proxies_);
    state(sender_index_, receiver_index_, senders_, receivers_, send_qps_, nvlink_);
}

}  // namespace pcclab
