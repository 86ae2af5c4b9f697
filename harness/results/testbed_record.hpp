// What only a run on real NICs has to record.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "units/units.hpp"

namespace pcclab {

/// Where a rank ran.
struct RankPlace {
    std::string host;
    std::string device;
    std::uint32_t port = 0;
    std::string interface;
    std::uint32_t gid_index = 0;
    std::string gid;
    /// Empty if the driver is not known.
    std::string driver;
    Bytes mtu;
    Rate rate;
};

/// What a rank asked of its NIC.
struct VerbsWork {
    std::uint64_t qps = 0;
    std::uint64_t messages = 0;
    std::uint64_t requests = 0;
    /// Calls of ibv_post_send, each with one request or more.
    std::uint64_t posts = 0;
    std::uint64_t signaled = 0;
    std::uint64_t data_packets = 0;
    /// Flows that found every QP to their peer taken.
    std::uint64_t flows_held = 0;
    /// When the last of its data was acknowledged.
    Time last_delivery{};
    Bytes verified;
    std::uint64_t payload_errors = 0;
    std::string first_payload_error;
};

struct DelaySpread {
    Time p50{};
    Time p99{};
    Time max{};
};

/// How closely software followed its firmware. What was never measured is empty.
struct LoopTiming {
    /// From the moment that an event was noticed until its verdict was in force.
    std::optional<DelaySpread> control_delay;
    /// From the moment that a burst was due until it was posted.
    std::optional<DelaySpread> pacer_lateness;
    std::optional<DelaySpread> probe_rtt;
    /// The mean time between two looks at the counters that stand for CNPs and NACKs.
    std::optional<Time> counter_period;
    bool has_cnps = false;
    bool has_nacks = false;
};

struct TestbedRank {
    RankPlace place;
    /// Its times may be this far from the first rank's, at the start.
    Time clock_error{};
    bool polled_busily = false;
    /// It was lost before it could give all that follows.
    bool lost = true;
    VerbsWork work;
    LoopTiming loop;
    /// One rank of each port has these: how far the NIC's counters and the PCC slot's moved, and what was
    /// written to the card.
    std::map<std::string, std::uint64_t> counters;
    std::optional<std::map<std::string, std::uint64_t>> pcc_counters;
    std::vector<std::string> applied;
};

/// What the NICs' counters come to. Empty where they have none for it.
struct CountedSignals {
    std::optional<std::uint64_t> marks;
    std::optional<std::uint64_t> cnps;
    std::optional<std::uint64_t> sequence_errors;
    std::optional<std::uint64_t> timeouts;
    std::optional<std::uint64_t> all_pauses;
    /// These two count from measure_from.
    std::optional<std::uint64_t> pauses;
    std::optional<Time> paused;
};

struct TestbedRecord {
    /// local, ssh, mpirun or srun.
    std::string launch;
    std::vector<TestbedRank> ranks;
    CountedSignals signals;
};

}  // namespace pcclab
