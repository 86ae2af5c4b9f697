// Carries one rank's connections over real QPs.
#pragma once

#include <deque>
#include <queue>
#include <tuple>

#include "backend/testbed/verbs/qp_streams.hpp"

namespace pcclab {

/// One flow, or one QP of a collective, as its sender saw it. Delivered means acknowledged.
struct SendQpCounts {
    /// The index of these counts among all that the rank keeps.
    std::uint32_t index = 0;
    Connection connection;
    std::uint32_t qp = 0;
    Bytes posted;
    Bytes delivered;
    /// The part of `delivered` that came after measure_from.
    Bytes measured;
    Time first_post = never;
    Time last_completion{};
    std::uint64_t messages_posted = 0;
    std::uint64_t messages_completed = 0;
    bool closed = false;
};

class VerbsTransport final : public Transport, QpStreams::Listener {
public:
    /// `pairs` must be connected already. Without `firmware`, nothing is paced.
    VerbsTransport(const Scenario& scenario, std::span<const PlannedQp> qps, QueuePairs& pairs,
                   const PayloadMemory& memory, Bytes mtu, FirmwareLoop* firmware);

    Time now() const override { return now_; }
    void wake_at(Time time, Callback callback) override;
    Handle open_send(const Connection& connection, Callback done) override;
    Handle open_receive(const Connection& connection, Callback done) override;
    Bytes largest_message(Handle handle) const override;
    void post_send(Handle handle, Bytes size) override;
    void post_receive(Handle handle, Bytes size) override;
    void close(Handle handle) override;
    /// There is no NVLink, so every collective must be run as messages.
    bool join(const Collective& /*collective*/, HostId /*host*/, Callback /*done*/) override { return false; }
    HostPair slowest_transfer(const Collective& /*collective*/) const override { return {}; }

    /// Takes completions, runs the timers that are due, and posts. Returns when it next has something to do
    /// if no completion comes. Throws VerbsFailure and FirmwareFault.
    Time step(const RunClock& clock);

    bool has_timers() const { return !timers_.empty(); }
    std::uint64_t completions() const { return completions_; }
    Bytes delivered_by_job(std::uint32_t job) const { return by_job_[job]; }
    const QpStreams& streams() const { return streams_; }
    VerbsWork work() const;
    /// Returns the counts that have changed since the last call.
    std::vector<SendQpCounts> take_qp_counts();

private:
    static constexpr std::uint32_t no_qp = UINT32_MAX;

    struct Timer {
        bool operator<(const Timer& other) const {
            return std::tie(time, order) > std::tie(other.time, other.order);
        }

        Time time;
        std::uint64_t order;
        Callback callback;
    };

    /// The QPs for flows to one peer at one priority, and the flows that wait for one.
    struct QpPool {
        RingQueue<std::uint32_t> free;
        RingQueue<Handle> waiting;
    };

    struct Sender {
        std::uint32_t first_send_qp;
        std::uint32_t qps = 1;
        std::uint32_t first_qp = no_qp;
        /// The pool that lends a flow its QP. It is null for a two-sided connection.
        QpPool* pool = nullptr;
        Callback done;
        /// The messages that wait for a clear-to-send or for a QP.
        RingQueue<Bytes> waiting;
        std::int64_t cleared = 0;
        std::uint64_t posted = 0;
        std::uint64_t started = 0;
        std::uint64_t completed = 0;
    };

    struct Receiver {
        std::uint32_t first_qp;
        std::uint32_t qps;
        bool is_eager;
        Callback done;
        std::uint64_t posted = 0;
        std::uint64_t completed = 0;
    };

    struct SendQp {
        SendQpCounts counts;
        Handle sender;
        bool has_changed = false;
    };

    /// A connection is known by its job, sender, receiver and id.
    using ConnectionKey = std::tuple<std::uint32_t, HostId, HostId, std::uint32_t>;
    static ConnectionKey key_of(const Connection& connection) {
        return {connection.job, connection.from, connection.to, connection.id};
    }

    void on_delivered(std::uint32_t tag, Bytes size, bool ends_message) override;
    void on_received(std::uint32_t qp) override;
    void on_cleared(std::uint32_t qp, std::uint32_t count) override;

    Handle add_sender(const Connection& connection);
    SendQpCounts& update_counts(std::uint32_t send_qp);
    void start_sends(Sender& sender);
    /// Counts the receiver's next message as reported, if it has arrived and has a receive.
    bool take_arrival(Receiver& receiver);
    void assign_qps(QpPool& pool);
    void release_qp(Sender& sender);

    const Scenario& scenario_;
    QueuePairs& pairs_;
    FirmwareLoop* firmware_;
    QpStreams streams_;
    Time now_;
    std::priority_queue<Timer> timers_;
    std::uint64_t timers_set_ = 0;
    std::map<ConnectionKey, Handle> handles_;
    std::map<std::pair<HostId, fabric::Priority>, QpPool> pools_;
    /// These are deques because a callback may open a flow, which must not move the others.
    std::deque<Sender> senders_;
    std::deque<SendQp> send_qps_;
    std::vector<Receiver> receivers_;
    /// For each QP, the handle of its sender or receiver, and the number of messages that have arrived on it.
    std::vector<Handle> owners_;
    std::vector<std::uint64_t> arrived_;
    std::vector<std::uint32_t> changed_;
    std::vector<Bytes> by_job_;
    std::uint64_t completions_ = 0;
    std::uint64_t flows_held_ = 0;
};

}  // namespace pcclab
