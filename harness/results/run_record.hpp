// The record of a run, which every back end fills in. Times are on the scenario's clock.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/exchange_totals.hpp"
#include "fabric/ending.hpp"
#include "link/packet_counts.hpp"
#include "link/pause_event.hpp"
#include "results/delays.hpp"
#include "results/series.hpp"
#include "runtime/event.hpp"
#include "workload/job.hpp"

namespace pcclab {

/// One entry of a flow job, or one QP of a collective.
struct FlowRecord {
    bool finished() const { return finish != never; }
    /// A flow is timed if it has started and has a size. An endless flow has no completion time, even if it
    /// was stopped.
    bool timed() const { return start != never && size != Flow::endless; }
    bool cut_off() const { return timed() && !finished(); }
    /// A flow that was cut off at the run's `end` counts with its age, which is the least that it would take.
    Time completion_time(Time end) const { return (finished() ? finish : std::max(start, end)) - start; }
    double slowdown(Time end) const {
        return std::max(1.0, to_seconds(completion_time(end)) / to_seconds(std::max(ideal, Time{1})));
    }

    std::uint32_t job = 0;
    /// The id of the flow's connection within its job.
    std::uint32_t id = 0;
    std::uint32_t qp = 0;
    HostId from = 0;
    HostId to = 0;
    Bytes size;
    Time start = never;
    Time finish = never;
    /// The flow's completion time on an empty fabric.
    Time ideal{};
    Bytes delivered;
    /// The part of `delivered` that came after measure_from.
    Bytes measured;
    /// The egress ports that the flow crosses. Under spraying this is one of its paths, and over NVLink it is
    /// empty.
    std::vector<fabric::PortId> path;
    /// Firmware knows the flow by this, if any ran for it.
    std::optional<std::uint32_t> tag;
};

/// What one of the plotted flows spent beyond the time of its own bytes.
struct FlowDelays {
    /// The name is that of its lines in the plots, and the index is into RunRecord::flows.
    std::string name;
    std::size_t index;
    Delays delays;
};

struct DelayRecord {
    /// Each job has what its critical path spent beyond the job's bound. The list is empty on real NICs.
    std::vector<Delays> jobs;
    std::vector<FlowDelays> flows;
    /// These are the queues and storms that were behind the pauses, with the time for which ports were
    /// paused.
    Delays pause_sources;
    /// A run on packets finds its delays by sampling the fabric, and this many samples met traffic.
    std::uint64_t samples = 0;
    /// This many flows matched the scenario's `plot.flows`.
    std::uint64_t flows_chosen = 0;
};

/// The figures of one port as a sender.
struct PortRecord {
    // These count from measure_from.
    Bytes sent;
    double mean_queue = 0;
    Bytes p99_queue;
    Bytes max_queue;
    std::uint64_t pauses = 0;
    Time paused{};

    // These cover the whole run.
    std::uint64_t all_pauses = 0;
    Time all_paused{};
    Bytes peak_queue;
    Time first_pause = never;
    /// The greatest share of its PFC threshold that the port held as an ingress.
    double nearest_to_pause = 0;
    std::vector<fabric::PauseEvent> pause_log;
};

/// These are summed over the NICs, but `busiest` and `saturated` are the greatest of any NIC.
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

/// One block of HPCC's queue file. For each switch port, it counts the samples that found each whole number
/// of kilobytes queued.
struct QueueLengthHistogram {
    Time time;
    std::vector<std::vector<std::uint64_t>> ports;
};

/// Says how much of a hybrid run went as packets, and how far to trust the rest.
struct HybridRecord {
    /// The share of the payload that crossed the network as packets.
    double packet_share = 1;
    /// An audit runs on packets what would have been skipped. The error is the mean share by which the audits
    /// missed what was predicted for them, and is absent if there was none.
    std::uint64_t audits = 0;
    std::optional<double> audit_error;
    /// These count the collectives that were drawn from earlier ones, and the steady spans that were skipped.
    std::uint64_t repeats = 0;
    std::uint64_t steady_spans = 0;
};

struct TestbedRecord;

struct RunRecord {
    /// Returns whether the run went on past measure_from, so that something was measured.
    bool measured() const { return end > measure_from; }
    /// Returns whether the run reached its end, with no firmware fault, stall or interrupt.
    bool completed() const {
        return ending.kind == fabric::Ending::Kind::finished || ending.kind == fabric::Ending::Kind::duration;
    }

    fabric::Ending ending;
    /// The time at which the last job finished, or the run was ended.
    Time end{};
    Time measure_from{};
    std::vector<JobOutcome> jobs;
    std::vector<FlowRecord> flows;
    /// The ports are indexed by PortId.
    std::vector<PortRecord> ports;
    fabric::PacketCounts packets;
    fabric::ByteTotals wire_bytes;
    FirmwareCounts firmware;
    /// Each of the firmware's warnings has a kind and a text.
    std::vector<std::pair<std::string, std::string>> firmware_warnings;
    Series series;
    std::vector<QueueLengthHistogram> queue_histograms;
    /// The text that the firmware printed.
    std::string log;
    /// The back end's own files for the result folder, by their names there.
    std::map<std::string, std::string> files;
    HybridRecord hybrid;
    DelayRecord delays;
    /// This is the first process's, if there were several.
    fabric::ExchangeTotals exchanges;
    /// Only a run on real NICs has this record.
    std::shared_ptr<const TestbedRecord> testbed;
};

}  // namespace pcclab
