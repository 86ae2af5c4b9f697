// The interface between workloads and back ends. A real NIC can do all of it, through verbs.
#pragma once

#include <cassert>
#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "link/packet.hpp"
#include "units/units.hpp"

namespace pcclab {

using fabric::HostId;

inline constexpr std::uint32_t max_jobs = 1U << fabric::QpLabel::group_bits;
inline constexpr std::uint32_t max_qps_per_connection = 64;
inline constexpr std::uint32_t max_channels = 64;

/// One direction between two GPUs. Its messages complete in order, on both sides.
struct Connection {
    bool waits_for_receiver() const { return !one_sided && !is_eager; }

    std::uint32_t job = 0;
    /// The id tells apart the job's connections between these two GPUs, and is under 2^16. A one-sided
    /// connection's id is its flow's index in Job::flows(), and is under 2^22.
    std::uint32_t id = 0;
    HostId from = 0;
    HostId to = 0;
    /// The connection should leave by the NIC of this GPU, which is in the sender's server.
    HostId via = 0;
    /// Connections that share a NIC have successive turns, and so take its ports one after another.
    std::uint32_t turn = 0;
    /// Messages take the QPs in turn.
    std::uint32_t qps = 1;
    fabric::Priority priority = fabric::default_priority;
    /// A one-sided connection is plain RDMA writes on one QP: the receiver posts nothing and hears nothing.
    bool one_sided = false;
    /// Each of NCCL's messages is posted as one piece on each QP, and one clear-to-send serves them all.
    bool splits = false;
    /// An eager connection's sends wait for no clear-to-send, and its receiver hears of those that it posts a
    /// receive for, sooner or later.
    bool is_eager = false;
    /// A stream is an eager connection that serves no collective.
    bool is_stream = false;
};

struct HostPair {
    auto operator<=>(const HostPair&) const = default;

    HostId from = 0;
    HostId to = 0;
};

/// Something that waits for a transport: an agent, a collective in progress, or a part of a back end.
class Waiter {
public:
    /// The token is the waiter's own name for the thing that has happened.
    virtual void resume(std::uint32_t token) = 0;

protected:
    ~Waiter() = default;
};

/// A waiter's number in its transport.
using WaiterId = std::uint32_t;
inline constexpr WaiterId no_waiter = UINT32_MAX;

/// Names whom to resume, and why. It holds no address, so a pending one can be written out and read back.
struct Callback {
    WaiterId waiter = no_waiter;
    std::uint32_t token = 0;
};

/// No control message is quicker than this, which is the longest that devices run without hearing from
/// each other.
inline constexpr Time least_control_delay = 10us;

/// What one agent of a job tells another, outside the fabric. All of a job's messages take the same time.
struct ControlMessage {
    std::uint32_t job;
    HostId from;
    HostId to;
    Time arrival;
    /// The job has packed this, so that it can go into a checkpoint or to another process.
    std::string body;
};

struct Collective;

/// What the ranks of one server can ask of a back end. No callback is notified before its request has
/// returned.
class Transport {
public:
    using Handle = std::uint32_t;

    /// Numbers a waiter, which must then keep its address. Every run of a scenario adds them in the same
    /// order, and so gives them the same numbers.
    WaiterId add_waiter(Waiter& waiter) {
        waiters_.push_back(&waiter);
        return static_cast<WaiterId>(waiters_.size() - 1);
    }

    /// Resumes the callback's waiter at once.
    void notify(Callback callback) const {
        assert(callback.waiter < waiters_.size() && "the waiter was added to this transport");
        waiters_[callback.waiter]->resume(callback.token);
    }

    virtual Time now() const = 0;
    virtual void wake_at(Time time, Callback callback) = 0;

    /// `done` is notified for each message. To open a connection again gives the same one, with the new
    /// callback.
    virtual Handle open_send(const Connection& connection, Callback done) = 0;
    virtual Handle open_receive(const Connection& connection, Callback done) = 0;
    /// The sender of a flow or a stream cuts its data into messages of at most this size.
    virtual Bytes largest_message(Handle handle) const = 0;
    /// A two-sided send leaves once the matching receive's clear-to-send has arrived.
    virtual void post_send(Handle handle, Bytes size) = 0;
    virtual void post_receive(Handle handle, Bytes size) = 0;
    /// Abandons what is posted on a one-sided connection.
    virtual void close(Handle handle) = 0;

    /// Offers the back end a collective as a whole, to start when every rank has joined. Returns false if the
    /// back end wants the collective's messages instead.
    virtual bool join(const Collective& collective, HostId host, Callback done) = 0;
    /// Returns the hosts of the slowest transfer in a collective that has just ended. It is only for a
    /// collective that the transport timed as a whole, and not message by message.
    virtual HostPair slowest_transfer(const Collective& collective) const = 0;

    /// Has `arrived` notified for each control message to a job's agent, which then takes that message.
    void listen(std::uint32_t job, HostId host, Callback arrived) { inboxes_[{job, host}].arrived = arrived; }
    std::string take_control(std::uint32_t job, HostId host) {
        std::deque<std::string>& bodies = inboxes_.at({job, host}).bodies;
        std::string body = std::move(bodies.front());
        bodies.pop_front();
        return body;
    }
    /// A transport that serves only some of the hosts passes the message to the one that can deliver() it.
    virtual void send_control(ControlMessage message) { deliver(std::move(message)); }
    void deliver(ControlMessage message) {
        ControlInbox& inbox = inboxes_.at({message.job, message.to});
        inbox.bodies.push_back(std::move(message.body));
        wake_at(message.arrival, inbox.arrived);
    }

protected:
    ~Transport() = default;

    void list_control_messages(auto& state) {
        for (auto& inbox : inboxes_) state(inbox.second.bodies);
    }

private:
    struct ControlInbox {
        Callback arrived;
        std::deque<std::string> bodies;
    };

    std::vector<Waiter*> waiters_;
    std::map<std::pair<std::uint32_t, HostId>, ControlInbox> inboxes_;
};

}  // namespace pcclab
