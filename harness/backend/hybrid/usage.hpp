// What some traffic adds to the counters of the ports and servers that it uses.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "backend/hybrid/link_use.hpp"

namespace pcclab {

/// A row of counts. One that is shorter than another has zeros for the rest.
using CountRow = std::vector<double>;

void add_scaled(CountRow& sum, std::span<const double> more, double factor);

/// It is either a reading of the counters, or a difference between two, or that for each byte of payload.
struct Usage {
    /// These index a link's row. Times are in picoseconds. The ticks at each depth of the queue follow them.
    enum LinkCount : std::uint8_t {
        sent,
        /// Only a sample has this. It is the bytes that were sent, times the link's overload meanwhile.
        excess,
        /// Only a pooled usage has this. It is the traffic's CNPs, shared out by the marks.
        cnps_caused,
        pauses,
        paused,
        queue_area,
        marks,
        core_time,
        cores_saturated,
        first_tick
    };
    /// A row has one count for this many buckets of a QueueMeter.
    static constexpr std::size_t buckets_in_tick_count = 4;
    /// These index the servers' row. The firmware's own counters follow them. The servers that receive give
    /// `replies` and `delivered`, the NICs that receive give the next two, and the senders the rest.
    enum ServerCount : std::uint8_t {
        data_bytes,
        data_packets,
        retransmitted,
        timeouts,
        events_merged,
        events_dropped,
        instructions,
        cycles,
        rate_changes,
        replies,
        delivered,
        cnps,
        delivered_at_nics,
        first_event,
        first_counter = first_event + cores::event_types.size()
    };

    void add(const Usage& more, double factor);
    /// Returns by how much each count exceeds that of `less`, or 0 where it does not.
    Usage beyond(const Usage& less) const;

    /// There is a row for each of a LinkUse's links, and one for all its servers.
    std::vector<CountRow> links;
    CountRow servers;
};

/// The usage for each byte, as a mean in which the later samples weigh most. They are later by count or by
/// time, since the start of a job is sampled far more densely than the rest.
struct MeanUsage {
    /// The job has run for `age_s` seconds.
    void add(const Usage& usage, double payload, double age_s);
    /// Returns a figure that is greater for more samples, and for more recent ones.
    double credit() const { return samples * recency; }

    Usage per_byte;
    double samples = 0;
    /// This is the fourth power of the job's age at the last sample.
    double recency = 0;
};

/// What a run contended with: nothing, only the same operation of its own job, or something else too. A run
/// that meets fresh firmware is a case of its own, whatever it contends with.
enum UsageCase : std::uint8_t {
    no_neighbours,
    like_neighbours,
    other_neighbours,
    fresh_firmware,
    usage_cases
};

class UsageMeter {
public:
    explicit UsageMeter(const Deployment& deployment) : deployment_(deployment) {}

    Usage read(const LinkUse& use, Time now);
    /// Returns the part of what was counted since `before` that is due to `payload` bytes of the traffic.
    /// `link_shares` are its shares of each link. Where one is negative, the bytes that were sent decide it.
    Usage since(const Usage& before, const LinkUse& use, Time now, double payload,
                std::span<const double> link_shares);
    /// Returns the names of the firmware's counters, in their order in a row.
    const std::vector<std::string>& counter_names() const { return counter_names_; }

    void list_state(auto& state) { state(counter_names_, places_); }

private:
    CountRow read_link(fabric::PortId id, Time now) const;
    void add_nic(CountRow& row, const fabric::Nic& nic);

    const Deployment& deployment_;
    std::vector<std::string> counter_names_;
    /// This maps an algorithm's counters to their places in a row. Minima and maxima have none.
    std::map<const cores::Algorithm*, std::vector<std::optional<std::size_t>>> places_;
};

}  // namespace pcclab
