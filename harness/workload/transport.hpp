// The seam between workloads and back ends. Real verbs can honour all of it.
#pragma once

#include <cstdint>

#include "link/packet.hpp"
#include "units/units.hpp"

namespace pcclab {

using fabric::HostId;

inline constexpr std::uint32_t max_jobs = 1U << fabric::QpLabel::group_bits;
inline constexpr std::uint32_t max_qps_per_connection = 64;
inline constexpr std::uint32_t max_channels = 64;

/// One direction between two GPUs. Its messages complete in order, on both sides.
struct Connection {
    std::uint32_t job = 0;
    /// Among the job's connections between these two. Under 2^16, or 2^22 if one-sided.
    std::uint32_t id = 0;
    HostId from = 0;
    HostId to = 0;
    /// The GPU of the sender's server whose NIC should carry it.
    HostId via = 0;
    /// Connections that share a NIC count this up, and so take its ports in turn.
    std::uint32_t turn = 0;
    /// Messages take the QPs in turn.
    std::uint32_t qps = 1;
    fabric::Priority priority = fabric::default_priority;
    /// Plain RDMA writes on one QP: the receiver posts nothing and hears nothing.
    bool one_sided = false;
};

struct HostPair {
    auto operator<=>(const HostPair&) const = default;

    HostId from = 0;
    HostId to = 0;
};

class Waiter {
public:
    virtual void resume(std::uint32_t token) = 0;

protected:
    ~Waiter() = default;
};

struct Callback {
    void operator()() const { waiter->resume(token); }

    Waiter* waiter = nullptr;
    std::uint32_t token = 0;
};

struct Collective;

/// What the ranks of one server can ask for. No callback is called before the request has returned.
class Transport {
public:
    using Handle = std::uint32_t;

    virtual Time now() const = 0;
    virtual void wake_at(Time time, Callback callback) = 0;

    /// `done` is called for each message. Opening a connection again gives the same one, with the new
    /// callback.
    virtual Handle open_send(const Connection& connection, Callback done) = 0;
    virtual Handle open_receive(const Connection& connection, Callback done) = 0;
    virtual Bytes largest_message(Handle handle) const = 0;
    /// A two-sided send leaves once the matching receive's clear-to-send has arrived.
    virtual void post_send(Handle handle, Bytes size) = 0;
    virtual void post_receive(Handle handle, Bytes size) = 0;
    /// Abandons what is posted on a one-sided connection.
    virtual void close(Handle handle) = 0;

    /// Takes the collective as a whole, which starts when every rank has joined. False if this back end wants
    /// its messages instead.
    virtual bool join(const Collective& collective, HostId host, Callback done) = 0;
    /// Of a collective that was taken whole and has just ended.
    virtual HostPair slowest_transfer(const Collective& collective) const = 0;

protected:
    ~Transport() = default;
};

}  // namespace pcclab
