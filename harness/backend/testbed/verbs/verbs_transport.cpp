#include "backend/testbed/verbs/verbs_transport.hpp"

#include <cassert>

namespace pcclab {

VerbsTransport::VerbsTransport(const Scenario& scenario, std::span<const PlannedQp> qps, QueuePairs& pairs,
                               const PayloadMemory& memory, Bytes mtu, FirmwareLoop* firmware)
    : scenario_(scenario),
      pairs_(pairs),
      firmware_(firmware),
      streams_(qps, pairs, memory, mtu, firmware, *this),
      now_(scenario.origin()),
      owners_(qps.size()),
      arrived_(qps.size()),
      by_job_(scenario.jobs.size()) {
    // A clear-to-send may arrive before its connection is opened here, so two-sided connections are set up at
    // the start.
    for (std::uint32_t qp = 0; qp < qps.size(); ++qp) {
        const auto& [connection, index, sends] = qps[qp];
        if (connection.one_sided) {
            if (sends) pools_[{connection.to, connection.priority}].free.push(qp);
            continue;
        }
        if (index == 0 && sends) {
            senders_[handles_[key_of(connection)] = add_sender(connection)].first_qp = qp;
        } else if (index == 0) {
            handles_[key_of(connection)] = static_cast<Handle>(receivers_.size());
            receivers_.push_back({qp, connection.qps, connection.is_eager});
        }
        owners_[qp] = handles_.at(key_of(connection));
        if (sends) streams_.begin_flow(qp, now_);
    }
}

void VerbsTransport::wake_at(Time time, Callback callback) {
    timers_.push({time, timers_set_++, callback});
}

Transport::Handle VerbsTransport::add_sender(const Connection& connection) {
    const auto handle = static_cast<Handle>(senders_.size());
    senders_.push_back({static_cast<std::uint32_t>(send_qps_.size()), connection.qps});
    if (connection.is_eager) senders_.back().cleared = INT64_MAX;
    for (std::uint32_t qp = 0; qp < connection.qps; ++qp) {
        send_qps_.push_back({{static_cast<std::uint32_t>(send_qps_.size()), connection, qp}, handle});
    }
    return handle;
}

Transport::Handle VerbsTransport::open_send(const Connection& connection, Callback done) {
    const Handle handle = connection.one_sided ? add_sender(connection) : handles_.at(key_of(connection));
    Sender& sender = senders_[handle];
    sender.done = done;
    if (!connection.one_sided) return handle;
    sender.pool = &pools_.at({connection.to, connection.priority});
    flows_held_ += std::uint64_t{sender.pool->free.empty()};
    sender.pool->waiting.push(handle);
    assign_qps(*sender.pool);
    return handle;
}

Transport::Handle VerbsTransport::open_receive(const Connection& connection, Callback done) {
    const Handle handle = handles_.at(key_of(connection));
    receivers_[handle].done = done;
    return handle;
}

Bytes VerbsTransport::largest_message(Handle /*handle*/) const {
    return std::max(1_MiB, scenario_.testbed->write_size);
}

void VerbsTransport::assign_qps(QpPool& pool) {
    while (!pool.free.empty() && !pool.waiting.empty()) {
        Sender& sender = senders_[pool.waiting.pop()];
        if (send_qps_[sender.first_send_qp].counts.closed) continue;
        sender.first_qp = pool.free.pop();
        sender.cleared = INT64_MAX;
        streams_.begin_flow(sender.first_qp, now_);
        start_sends(sender);
    }
}

void VerbsTransport::release_qp(Sender& sender) {
    assert(sender.pool != nullptr && "only a flow borrows its QP");
    sender.waiting = {};
    if (sender.first_qp == no_qp) return;
    streams_.drop_messages(sender.first_qp);
    sender.pool->free.push(std::exchange(sender.first_qp, no_qp));
    assign_qps(*sender.pool);
}

SendQpCounts& VerbsTransport::update_counts(std::uint32_t send_qp) {
    if (!std::exchange(send_qps_[send_qp].has_changed, true)) changed_.push_back(send_qp);
    return send_qps_[send_qp].counts;
}

void VerbsTransport::post_send(Handle handle, Bytes size) {
    Sender& sender = senders_[handle];
    SendQpCounts& counts =
        update_counts(sender.first_send_qp + static_cast<std::uint32_t>(sender.posted++ % sender.qps));
    counts.first_post = std::min(counts.first_post, now_);
    counts.posted += size;
    ++counts.messages_posted;
    sender.waiting.push(size);
    start_sends(sender);
}

void VerbsTransport::start_sends(Sender& sender) {
    for (; sender.cleared > 0 && !sender.waiting.empty(); --sender.cleared) {
        const auto turn = static_cast<std::uint32_t>(sender.started++ % sender.qps);
        streams_.queue_message(sender.first_qp + turn, sender.first_send_qp + turn, sender.waiting.pop());
    }
}

void VerbsTransport::post_receive(Handle handle, Bytes /*size*/) {
    Receiver& receiver = receivers_[handle];
    ++receiver.posted;
    if (!receiver.is_eager) streams_.queue_clear_to_send(receiver.first_qp);
    if (take_arrival(receiver)) wake_at(now_, receiver.done);
}

void VerbsTransport::on_cleared(std::uint32_t qp, std::uint32_t count) {
    Sender& sender = senders_[owners_[qp]];
    sender.cleared += count;
    start_sends(sender);
}

void VerbsTransport::close(Handle handle) {
    SendQpCounts& counts = update_counts(senders_[handle].first_send_qp);
    counts.closed = true;
    counts.last_completion = now_;
    release_qp(senders_[handle]);
}

void VerbsTransport::on_delivered(std::uint32_t tag, Bytes size, bool ends_message) {
    if (send_qps_[tag].counts.closed) return;
    SendQpCounts& counts = update_counts(tag);
    const Connection& connection = counts.connection;
    counts.delivered += size;
    if (now_ >= scenario_.measure_from) counts.measured += size;
    by_job_[connection.job] += size;
    if (!ends_message) return;
    ++counts.messages_completed;
    counts.last_completion = now_;

    Sender& sender = senders_[send_qps_[tag].sender];
    if (connection.one_sided &&
        counts.delivered == scenario_.jobs[connection.job]->flows()[connection.id].size) {
        release_qp(sender);
    }
    // Messages take the QPs in turn, and are reported in the order of sending.
    while (send_qps_[sender.first_send_qp + sender.completed % sender.qps].counts.messages_completed >
           sender.completed / sender.qps) {
        ++sender.completed;
        notify(sender.done);
    }
}

void VerbsTransport::on_received(std::uint32_t qp) {
    Receiver& receiver = receivers_[owners_[qp]];
    ++arrived_[qp];
    while (take_arrival(receiver)) notify(receiver.done);
}

bool VerbsTransport::take_arrival(Receiver& receiver) {
    const bool has_one =
        receiver.completed < receiver.posted &&
        arrived_[receiver.first_qp + receiver.completed % receiver.qps] > receiver.completed / receiver.qps;
    receiver.completed += std::uint64_t{has_one};
    return has_one;
}

Time VerbsTransport::step(const RunClock& clock) {
    const std::span<const WorkCompletion> done = pairs_.poll();
    now_ = clock.now();
    if (now_ >= scenario_.duration) return never;
    completions_ += done.size();
    for (const WorkCompletion& one : done) streams_.take(one, now_);
    while (!timers_.empty() && timers_.top().time <= now_) {
        const Callback callback = timers_.top().callback;
        timers_.pop();
        notify(callback);
    }
    Time next = timers_.empty() ? never : timers_.top().time;
    if (firmware_ != nullptr) firmware_->advance(now_ = clock.now());
    next = std::min(next, streams_.send(clock, now_));
    if (firmware_ != nullptr) next = std::min(next, firmware_->next_due());
    return done.empty() ? next : now_;
}

VerbsWork VerbsTransport::work() const {
    VerbsWork work = streams_.work();
    work.flows_held = flows_held_;
    return work;
}

std::vector<SendQpCounts> VerbsTransport::take_qp_counts() {
    std::vector<SendQpCounts> qp_counts;
    qp_counts.reserve(changed_.size());
    for (const std::uint32_t send_qp : changed_) {
        send_qps_[send_qp].has_changed = false;
        qp_counts.push_back(send_qps_[send_qp].counts);
    }
    changed_.clear();
    return qp_counts;
}

}  // namespace pcclab
