#include "backend/packet/packet_transport.hpp"

#include "backend/packet/local_step.hpp"

namespace pcclab {
namespace {

/// The record that an NCCL receiver writes to its sender.
constexpr Bytes clear_to_send_size = 64_B;

}  // namespace

PacketTransport::PacketTransport(fabric::Server& server, const QpPlanner& planner, const Scenario& scenario)
    : server_(server),
      planner_(planner),
      topology_(scenario.topology()),
      message_cost_(scenario.message_cost) {
    while (message_cost_ != Time{} && posters_.size() < topology_.gpus_per_server)
        posters_.emplace_back(server);
}

PacketTransport::~PacketTransport() = default;

void PacketTransport::wake_at(Time time, Callback callback) {
    if (free_wakes_.empty()) {
        free_wakes_.push_back(wakes_.size());
        wakes_.emplace_back();
    }
    wakes_[free_wakes_.back()] = callback;
    server_.wake_at(time, free_wakes_.back());
    free_wakes_.pop_back();
}

void PacketTransport::on_wake(std::uint64_t token) {
    const Callback callback = wakes_[token];
    free_wakes_.push_back(token);
    callback();
}

Transport::Handle PacketTransport::sender_for(fabric::QpKey key) {
    const auto [entry, added] = sender_index_.try_emplace(key, senders_.size());
    if (added) senders_.emplace_back();
    return entry->second;
}

Transport::Handle PacketTransport::open_send(const Connection& connection, Callback done) {
    const Handle handle = sender_for(key_of(connection, connection.to));
    Sender& sender = senders_[handle];
    sender.done = done;
    if (sender.way != Way::unopened) return handle;

    sender.first_strand = static_cast<std::uint32_t>(strands_.size());
    if (connection.one_sided) sender.cleared = INT64_MAX;
    if (stays_in_server(topology_, connection)) {
        sender.way = Way::nvlink;
        strands_.push_back({connection});
        strands_.back().connection.qps = 1;
        return handle;
    }
    sender.nic = planner_.nics(connection).sender;
    sender.way = sender.nic == topology_.nic_owner(connection.from) ? Way::direct : Way::relayed;
    for (std::uint32_t qp = 0; qp < connection.qps; ++qp) {
        const fabric::QpSpec spec = planner_.data_qp(connection, qp, server_.routes());
        strands_.push_back({connection, qp, spec, server_.open_qp(spec)});
    }
    return handle;
}

Transport::Handle PacketTransport::open_receive(const Connection& connection, Callback done) {
    const auto [entry, added] =
        receiver_index_.try_emplace(key_of(connection, connection.from), receivers_.size());
    if (added) {
        Receiver& receiver = receivers_.emplace_back(Receiver{connection});
        if (!stays_in_server(topology_, connection)) {
            receiver.signal_qp = server_.open_qp(planner_.signal_qp(connection, server_.routes()));
            if (const HostId nic = planner_.nics(connection).receiver;
                nic != topology_.nic_owner(connection.to))
                receiver.relay = nic;
        }
        receiver.arrived.resize(receiver.signal_qp ? connection.qps : 1);
    }
    receivers_[entry->second].done = done;
    return entry->second;
}

/// NVLink carries whole messages, so a long one would shut others out.
Bytes PacketTransport::largest_message(Handle handle) const {
    return senders_[handle].way == Way::direct ? Flow::endless : 1_MiB;
}

void PacketTransport::post_send(Handle handle, Bytes size) {
    Sender& sender = senders_[handle];
    SendQp& strand =
        strands_[sender.first_strand + sender.posted++ % strands_[sender.first_strand].connection.qps];
    strand.first_post = std::min(strand.first_post, now());
    strand.posted += size;
    ++strand.messages_posted;

    sender.waiting.push(size);
    if (sender.way == Way::relayed) {
        cross_nvlink(handle, sender.nic, size);
    } else {
        ++sender.at_nic;
        launch(handle);
    }
}

void PacketTransport::post_receive(Handle handle, Bytes size) {
    Receiver& receiver = receivers_[handle];
    if (receiver.relay) receiver.expected.push(size);
    if (receiver.signal_qp) {
        post(receiver.connection.to, *receiver.signal_qp, clear_to_send_size);
    } else {
        clear_to_send(key_of(receiver.connection, receiver.connection.to));
    }
}

void PacketTransport::post(HostId rank, fabric::Server::QpHandle qp, Bytes size) {
    if (posters_.empty()) return server_.post(qp, size);
    Poster& poster = posters_[local(rank)];
    poster.messages.push({qp, size});
    poster.busy_until = std::max(now(), poster.busy_until) + message_cost_;
    wake_at(poster.busy_until, {&poster});
}

void PacketTransport::Poster::resume(std::uint32_t /*token*/) {
    const auto [qp, size] = messages.pop();
    server.post(qp, size);
}

void PacketTransport::clear_to_send(fabric::QpKey key) {
    const Handle handle = sender_for(key);
    ++senders_[handle].cleared;
    launch(handle);
}

void PacketTransport::launch(Handle handle) {
    for (Sender& sender = senders_[handle]; sender.at_nic > 0 && sender.cleared > 0;
         --sender.at_nic, --sender.cleared) {
        const Connection& connection = strands_[sender.first_strand].connection;
        const Bytes size = sender.waiting.pop();
        if (sender.way == Way::nvlink) {
            cross_nvlink(handle, connection.to, size);
        } else {
            post(connection.from, strands_[sender.first_strand + sender.launched++ % connection.qps].handle,
                 size);
        }
    }
}

void PacketTransport::cross_nvlink(Handle handle, HostId to, Bytes size) {
    Sender& sender = senders_[handle];
    sender.on_nvlink.push(size);
    wake_at(server_.nvswitch().transfer(now(), local(strands_[sender.first_strand].connection.from),
                                        local(to), size),
            {this, handle});
}

void PacketTransport::resume(std::uint32_t token) {
    Sender& sender = senders_[token];
    SendQp& strand = strands_[sender.first_strand];
    const Bytes size = sender.on_nvlink.pop();
    if (strand.closed) return;
    if (sender.way == Way::relayed) {
        ++sender.at_nic;
        launch(token);
        return;
    }
    strand.delivered += size;
    if (const Connection& connection = strand.connection; !connection.one_sided) {
        on_received(receiver_index_.at(key_of(connection, connection.from)), 0);
    }
    on_sent(token, 0);
}

void PacketTransport::close(Handle handle) {
    SendQp& strand = strands_[senders_[handle].first_strand];
    strand.closed = true;
    strand.last_completion = now();
    if (strand.spec) server_.close_qp(strand.handle);
}

void PacketTransport::on_completion(const fabric::Completion& completion) {
    const auto [label, qp, one_sided] = QpPlanner::read(completion.label);
    const fabric::Endpoint peer = completion.sent ? completion.ends.destination : completion.ends.source;
    const fabric::QpKey key{topology_.server_of(server_.routes().wiring().node_of(peer)), label};
    if (completion.label.signals()) {
        if (!completion.sent) clear_to_send(key);
    } else if (completion.sent) {
        on_sent(sender_index_.at(key), qp);
    } else if (!one_sided) {
        on_received(receiver_index_.at(key), qp);
    }
}

// A callback may open connections, which moves the vectors, so these two hold no reference across one.

void PacketTransport::on_sent(Handle handle, std::uint32_t qp) {
    const std::uint32_t first = senders_[handle].first_strand;
    const std::uint32_t qps = strands_[first].connection.qps;
    ++strands_[first + qp].messages_completed;
    strands_[first + qp].last_completion = now();
    while (strands_[first + senders_[handle].completed % qps].messages_completed >
           senders_[handle].completed / qps) {
        ++senders_[handle].completed;
        Callback{senders_[handle].done}();
    }
}

void PacketTransport::on_received(Handle handle, std::uint32_t qp) {
    const std::size_t qps = receivers_[handle].arrived.size();
    ++receivers_[handle].arrived[qp];
    while (receivers_[handle].arrived[receivers_[handle].completed % qps] >
           receivers_[handle].completed / qps) {
        Receiver& receiver = receivers_[handle];
        ++receiver.completed;
        if (receiver.relay) {
            wake_at(server_.nvswitch().transfer(now(), local(*receiver.relay), local(receiver.connection.to),
                                                receiver.expected.pop()),
                    receiver.done);
        } else {
            Callback{receiver.done}();
        }
    }
}

bool PacketTransport::join(const Collective& collective, HostId /*host*/, Callback done) {
    if (collective.group->servers().size() != 1) return false;
    std::unique_ptr<LocalStep>& step = local_steps_[&collective];
    if (!step)
        step = std::make_unique<LocalStep>(*this, server_.nvswitch(), topology_.gpus_per_server, collective);
    step->join(done);
    return true;
}

HostPair PacketTransport::slowest_transfer(const Collective& collective) const {
    return local_steps_.at(&collective)->largest_transfer();
}

}  // namespace pcclab
