// What a back end saw. Times are on the scenario's clock.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "fabric/ending.hpp"
#include "link/pause_event.hpp"
#include "results/series.hpp"
#include "runtime/event.hpp"
#include "workload/job.hpp"

namespace pcclab {

/// One entry of a flow job, or one QP of a collective.
struct FlowRecord {
    bool finished() const { return finish != never; }
    /// It has started, and has a size. An endless flow has no completion time, even if it was stopped.
    bool timed() const { return start != never && size != Flow::endless; }
    bool cut_off() const { return timed() && !finished(); }
    /// A flow that was cut off at the run's `end` counts with its age, which is the least that it would take.
    Time completion_time(Time end) const { return (finished() ? finish : std::max(start, end)) - start; }
    double slowdown(Time end) const {
        return std::max(1.0, to_seconds(completion_time(end)) / to_seconds(std::max(ideal, Time{1})));
    }

    std::uint32_t job = 0;
    /// The connection's.
    std::uint32_t id = 0;
    std::uint32_t qp = 0;
    HostId from = 0;
    HostId to = 0;
    Bytes size;
    Time start = never;
    Time finish = never;
    /// Its completion time on an empty fabric.
    Time ideal{};
    Bytes delivered;
    /// The part of that since measure_from.
    Bytes measured;
    /// Egress ports; under spraying, one of its paths. Empty over NVLink.
    std::vector<fabric::PortId> path;
};

/// A port as a sender. Its figures count from measure_from, down to the blank line.
struct PortRecord {
    Bytes sent;
    double mean_queue = 0;
    Bytes p99_queue;
    Bytes max_queue;
    std::uint64_t pauses = 0;
    Time paused{};

    std::uint64_t all_pauses = 0;
    Time all_paused{};
    Bytes peak_queue;
    Time first_pause = never;
    /// As an ingress port: the most of its pause threshold that it held.
    double nearest_to_pause = 0;
    std::vector<fabric::PauseEvent> pause_log;
};

struct PacketCounts {
    std::uint64_t data = 0;
    std::uint64_t hops = 0;
    std::uint64_t dropped = 0;
    std::uint64_t ecn_marked = 0;
    std::uint64_t cnp = 0;
    std::uint64_t retransmitted = 0;
    std::uint64_t timeouts = 0;
};

/// Summed over the NICs, but for the last two, which are the greatest of any.
struct FirmwareCounts {
    std::array<std::uint64_t, cores::event_types.size()> events{};
    std::uint64_t merged = 0;
    std::uint64_t dropped = 0;
    std::uint64_t instructions = 0;
    std::uint64_t cycles = 0;
    std::uint64_t rate_changes = 0;
    std::map<std::string, std::uint64_t> counters;
    Time busiest{};
    Time saturated{};
};

/// For HPCC's queue file: for each switch port, how many samples found each whole number of kilobytes queued.
struct QueueCensus {
    Time time;
    std::vector<std::vector<std::uint64_t>> ports;
};

struct TestbedRecord;

struct RunRecord {
    /// Something was measured: the run went on past measure_from.
    bool measured() const { return end > measure_from; }

    std::string backend = "packet";
    fabric::Ending ending;
    /// When the last job finished, or the run was ended.
    Time end{};
    Time measure_from{};
    std::vector<JobOutcome> jobs;
    std::vector<FlowRecord> flows;
    /// By PortId.
    std::vector<PortRecord> ports;
    PacketCounts packets;
    fabric::Ledger ledger;
    FirmwareCounts firmware;
    /// Its silent mistakes: each one's kind and text.
    std::vector<std::pair<std::string, std::string>> firmware_warnings;
    Series series;
    std::vector<QueueCensus> queue_census;
    /// What the firmware printed.
    std::string log;
    /// More files for the result folder, by their names there.
    std::map<std::string, std::string> files;
    /// Null for a simulation.
    std::shared_ptr<const TestbedRecord> testbed;
};

}  // namespace pcclab
