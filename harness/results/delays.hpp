// Time that traffic or a rank spent, by what it was spent on and where.
#pragma once

#include <map>

#include "workload/transport.hpp"

namespace pcclab {

enum class DelayKind : std::uint8_t {
    /// The traffic's own bytes take this long at the rate of its NIC.
    transfer,
    /// Packet headers, round trips, launches, and waits for an ACK.
    latency,
    /// A congested port was sending other traffic, or is built slower than the NIC.
    contention,
    /// The firmware had not yet recovered from contention with another job.
    after_contention,
    /// A fault had slowed the port.
    slow_link,
    /// The firmware's rate left a part of the path unused. Under `slow_cores` its handlers were also behind.
    rate_limit,
    slow_cores,
    /// A queue off the path, or a storm, had a port on it paused.
    pause,
    pause_storm,
    loss,
    compute,
    late_rank,
    /// The flow was not due to start yet.
    late_start,
    /// A request waited for a step, for KV memory or for the scheduler's messages.
    queueing,
};

inline constexpr fabric::PortId no_port = UINT32_MAX;

/// These stand where a collective's id would, for the streams of an inference job.
inline constexpr std::uint32_t kv_transfers = UINT32_MAX - 1;
inline constexpr std::uint32_t pipeline_sends = UINT32_MAX - 2;

struct Delay {
    auto operator<=>(const Delay&) const = default;

    DelayKind kind;
    /// This is the port that was full, lost packets or began the pauses. For a rate limit, it is the port
    /// whose congestion came before.
    fabric::PortId port = no_port;
    /// For contention and pauses, this is the job whose traffic filled the port. For computation it is the
    /// member. For transfers and latency it is the collective's id, if there is one.
    std::uint32_t who = UINT32_MAX;
    /// These are set where the delay lies with a flow's own sender.
    HostPair flow;
};

/// The values are seconds.
using Delays = std::map<Delay, double>;

inline double total_of(const Delays& delays) {
    double total = 0;
    for (const auto& entry : delays) total += entry.second;
    return total;
}

inline void add_delays(Delays& sum, const Delays& more, double factor = 1) {
    for (const auto& [delay, seconds] : more) sum[delay] += factor * seconds;
}

}  // namespace pcclab
