#include "backend/testbed/verbs/verbs_transport.hpp"

namespace pcclab {

VerbsTransport::VerbsTransport(const Scenario& scenario, std::span<const LaidQp> qps, QueuePairs& pairs,
                               const PayloadMemory& memory, Bytes mtu, FirmwareLoop* firmware)
    : scenario_(scenario),
      pairs_(pairs),
      firmware_(firmware),
      streams_(qps, pairs, memory, mtu, firmware, *this),
      now_(scenario.origin()),
      owners_(qps.size()),
      arrived_(qps.size()),
      by_job_(scenario.jobs.size()) {
    // A clear-to-send may come before its connection is opened here, so the two-sided ones are there from the
    // start.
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
            receivers_.push_back({qp, connection.qps});
        }
        owners_[qp] = handles_.at(key_of(connection));
        if (sends) streams_.begin_flow(qp, now_);
    }
}

void VerbsTransport::wake_at(Time time, Callback callback) {
    wakes_.push({time, wakes_asked_++, callback});
}

Transport::Handle VerbsTransport::add_sender(const Connection& connection) {
    const auto handle = static_cast<Handle>(senders_.size());
    senders_.push_back({static_cast<std::uint32_t>(strands_.size()), connection.qps});
    for (std::uint32_t qp = 0; qp < connection.qps; ++qp) {
        strands_.push_back({{static_cast<std::uint32_t>(strands_.size()), connection, qp}, handle});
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
    deal_qps(*sender.pool);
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

void VerbsTransport::deal_qps(Pool& pool) {
    while (!pool.free.empty() && !pool.waiting.empty()) {
        Sender& sender = senders_[pool.waiting.pop()];
        if (strands_[sender.first_strand].tally.closed) continue;
        sender.first_qp = pool.free.pop();
        sender.cleared = INT64_MAX;
        streams_.begin_flow(sender.first_qp, now_);
        launch(sender);
    }
}

void VerbsTransport::give_back_qp(Sender& sender) {
    sender.waiting = {};
    if (sender.first_qp == no_qp) return;
    streams_.drop_messages(sender.first_qp);
    sender.pool->free.push(std::exchange(sender.first_qp, no_qp));
    deal_qps(*sender.pool);
}

SendQpCounts& VerbsTransport::change(std::uint32_t strand) {
    if (!std::exchange(strands_[strand].has_changed, true)) changed_.push_back(strand);
    return strands_[strand].tally;
}

void VerbsTransport::post_send(Handle handle, Bytes size) {
    Sender& sender = senders_[handle];
    SendQpCounts& tally =
        change(sender.first_strand + static_cast<std::uint32_t>(sender.posted++ % sender.qps));
    tally.first_post = std::min(tally.first_post, now_);
    tally.posted += size;
    ++tally.messages_posted;
    sender.waiting.push(size);
    launch(sender);
}

void VerbsTransport::launch(Sender& sender) {
    for (; sender.cleared > 0 && !sender.waiting.empty(); --sender.cleared) {
        const auto turn = static_cast<std::uint32_t>(sender.launched++ % sender.qps);
        streams_.queue_message(sender.first_qp + turn, sender.first_strand + turn, sender.waiting.pop());
    }
}

void VerbsTransport::post_receive(Handle handle, Bytes /*size*/) {
    streams_.queue_clear_to_send(receivers_[handle].first_qp);
}

void VerbsTransport::on_cleared(std::uint32_t qp, std::uint32_t count) {
    Sender& sender = senders_[owners_[qp]];
    sender.cleared += count;
    launch(sender);
}

void VerbsTransport::close(Handle handle) {
    SendQpCounts& tally = change(senders_[handle].first_strand);
    tally.closed = true;
    tally.last_completion = now_;
    give_back_qp(senders_[handle]);
}

void VerbsTransport::on_delivered(std::uint32_t tag, Bytes size, bool ends_message) {
    if (strands_[tag].tally.closed) return;
    SendQpCounts& tally = change(tag);
    const Connection& connection = tally.connection;
    tally.delivered += size;
    if (now_ >= scenario_.measure_from) tally.measured += size;
    by_job_[connection.job] += size;
    if (!ends_message) return;
    ++tally.messages_completed;
    tally.last_completion = now_;

    Sender& sender = senders_[strands_[tag].sender];
    if (connection.one_sided &&
        tally.delivered == scenario_.jobs[connection.job]->flows()[connection.id].size) {
        give_back_qp(sender);
    }
    // Messages take the QPs in turn, and are reported in the order of sending.
    while (strands_[sender.first_strand + sender.completed % sender.qps].tally.messages_completed >
           sender.completed / sender.qps) {
        ++sender.completed;
        Callback{sender.done}();
    }
}

void VerbsTransport::on_received(std::uint32_t qp) {
    Receiver& receiver = receivers_[owners_[qp]];
    ++arrived_[qp];
    while (arrived_[receiver.first_qp + receiver.completed % receiver.qps] >
           receiver.completed / receiver.qps) {
        ++receiver.completed;
        Callback{receiver.done}();
    }
}

Time VerbsTransport::turn(const RunClock& clock) {
    const std::span<const WorkDone> done = pairs_.poll();
    now_ = clock.now();
    if (now_ >= scenario_.duration) return never;
    completions_ += done.size();
    for (const WorkDone& one : done) streams_.take(one, now_);
    while (!wakes_.empty() && wakes_.top().time <= now_) {
        const Callback callback = wakes_.top().callback;
        wakes_.pop();
        callback();
    }
    Time next = wakes_.empty() ? never : wakes_.top().time;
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

std::vector<SendQpCounts> VerbsTransport::take_tallies() {
    std::vector<SendQpCounts> tallies;
    tallies.reserve(changed_.size());
    for (const std::uint32_t strand : changed_) {
        strands_[strand].has_changed = false;
        tallies.push_back(strands_[strand].tally);
    }
    changed_.clear();
    return tallies;
}

}  // namespace pcclab
