#include "results/metric_table.hpp"

#include <array>

#include "results/figures.hpp"
#include "results/firmware_figures.hpp"

namespace pcclab {
namespace metric_rows {
namespace {

using enum Better;
using enum Merge;

constexpr MetricUnit number = cells::count;
constexpr MetricUnit seconds = cells::seconds;
constexpr MetricUnit milliseconds = cells::milliseconds;
constexpr MetricUnit microseconds = cells::microseconds;
constexpr MetricUnit bytes = cells::bytes;
constexpr MetricUnit gbps = cells::gbps;
constexpr MetricUnit gigabytes_per_second = cells::two_places;
constexpr MetricUnit factor = cells::two_places;
constexpr MetricUnit index = cells::ratio;
constexpr MetricUnit share = cells::percent;

/// A queue or a pause must differ by about a burst, or the time that one takes, for it to mean anything.
constexpr double one_burst = 10'000, one_burst_s = 1e-6;

template <auto Member>
Json packet_count(const MetricSource& run) {
    return run.record.packets.*Member;
}

template <auto Member>
Json wire_byte_count(const MetricSource& run) {
    return (run.record.wire_bytes.*Member).count();
}

template <auto Member>
Json firmware_count(const MetricSource& run) {
    return run.record.firmware.*Member;
}

Json pauses_measured(const MetricSource& run) {
    return if_known(run.record.measured(), run.over_ports(&PortRecord::pauses));
}

Json time_paused(const MetricSource& run) {
    return if_known(run.record.measured(), to_seconds(run.over_ports(&PortRecord::paused)));
}

Json all_pauses(const MetricSource& run) {
    return run.over_ports(&PortRecord::all_pauses);
}

Json time_saturated(const MetricSource& run) {
    return to_seconds(run.record.firmware.saturated);
}

/// The summary and the printed table keep this order. A path belongs to the first row that matches it.
constexpr auto table = std::to_array<SummaryMetric>({
    {"completed", number, higher, recompute},
    {"sim_time_s", seconds, lower, max},
    {"topology.*", number, neither, recompute},

    // Flows.
    {"flows.count", number, neither, sum},
    {"flows.finished", number, higher, sum},
    {.path = "flows.unfinished",
     .unit = number,
     .better = lower,
     .merge = sum,
     .label = "  cut off, and counted with their age",
     .is_rare = true},
    {.path = "flows.fct_us.mean",
     .unit = microseconds,
     .better = lower,
     .merge = recompute,
     .label = "Completion time, mean",
     .counts_unfinished = true},
    {.path = "flows.fct_us.p50",
     .unit = microseconds,
     .better = lower,
     .merge = recompute,
     .counts_unfinished = true},
    {.path = "flows.fct_us.p99",
     .unit = microseconds,
     .better = lower,
     .merge = recompute,
     .label = "Completion time, p99",
     .counts_unfinished = true},
    {.path = "flows.fct_us.max",
     .unit = microseconds,
     .better = lower,
     .merge = max,
     .counts_unfinished = true},
    {.path = "flows.slowdown.mean",
     .unit = factor,
     .better = lower,
     .merge = recompute,
     .counts_unfinished = true},
    {.path = "flows.slowdown.p50",
     .unit = factor,
     .better = lower,
     .merge = recompute,
     .counts_unfinished = true},
    {.path = "flows.slowdown.p99",
     .unit = factor,
     .better = lower,
     .merge = recompute,
     .label = "Slowdown, p99",
     .counts_unfinished = true},
    {.path = "flows.slowdown.max", .unit = factor, .better = lower, .merge = max, .counts_unfinished = true},
    {"flows.goodput_gbps", gbps, higher, recompute, "Goodput"},
    {"flows.mean_gbps", gbps, higher, recompute},
    {"flows.jain", index, higher, recompute, "Fairness (Jain)"},
    {"firmware.jain_between_groups", index, higher, recompute, "  between firmware"},
    {"firmware.groups.*.hosts", number, neither, sum},
    {"firmware.rollout.*.hosts", number, neither, sum},

    // Queues and pauses.
    {.path = "queue_bytes.mean",
     .unit = bytes,
     .better = lower,
     .merge = max,
     .label = "Queue at the busiest port, mean",
     .negligible = one_burst},
    {.path = "queue_bytes.p99", .unit = bytes, .better = lower, .merge = recompute, .negligible = one_burst},
    {.path = "queue_bytes.max", .unit = bytes, .better = lower, .merge = recompute, .negligible = one_burst},
    {.path = "queue_bytes.max_any",
     .unit = bytes,
     .better = lower,
     .merge = max,
     .label = "Queue at any port, peak",
     .negligible = one_burst},
    {"pfc.pauses", number, lower, sum, "PFC pauses", pauses_measured},
    {.path = "pfc.paused_s",
     .unit = seconds,
     .better = lower,
     .merge = sum,
     .measure = time_paused,
     .negligible = one_burst_s},
    {"pfc.pauses_from_start", number, lower, sum, "", all_pauses},

    // Packets and bytes.
    {"packets.data", number, neither, sum, "Data packets", packet_count<&fabric::PacketCounts::data>},
    {"packets.hops", number, neither, sum, "", packet_count<&fabric::PacketCounts::hops>},
    {.path = "packets.dropped",
     .unit = number,
     .better = lower,
     .merge = sum,
     .label = "Packets dropped",
     .measure = packet_count<&fabric::PacketCounts::dropped>,
     .is_rare = true},
    {.path = "packets.trimmed",
     .unit = number,
     .better = lower,
     .merge = sum,
     .label = "Packets trimmed",
     .measure = packet_count<&fabric::PacketCounts::trimmed>,
     .is_rare = true},
    {"packets.ecn_marked", number, neither, sum, "", packet_count<&fabric::PacketCounts::ecn_marked>},
    {"packets.cnp", number, neither, sum, "CNPs", packet_count<&fabric::PacketCounts::cnp>},
    {.path = "packets.retransmitted",
     .unit = number,
     .better = lower,
     .merge = sum,
     .label = "Packets retransmitted",
     .measure = packet_count<&fabric::PacketCounts::retransmitted>,
     .is_rare = true},
    {"packets.timeouts", number, lower, sum, "", packet_count<&fabric::PacketCounts::timeouts>},
    {"wire_bytes.sent", bytes, neither, sum, "", wire_byte_count<&fabric::ByteTotals::sent>},
    {"wire_bytes.received", bytes, neither, sum, "", wire_byte_count<&fabric::ByteTotals::received>},
    {"wire_bytes.dropped", bytes, lower, sum, "", wire_byte_count<&fabric::ByteTotals::dropped>},
    {"wire_bytes.in_flight", bytes, neither, sum, "", wire_byte_count<&fabric::ByteTotals::in_flight>},

    // Firmware.
    {"firmware.events", number, neither, sum, "Firmware events", events_handled},
    {"firmware.events_by_type.*", number, neither, sum, "", events_by_type},
    {"firmware.events_merged", number, neither, sum, "", firmware_count<&FirmwareCounts::merged>},
    {.path = "firmware.events_dropped",
     .unit = number,
     .better = lower,
     .merge = sum,
     .label = "Firmware events dropped",
     .measure = firmware_count<&FirmwareCounts::dropped>,
     .is_rare = true},
    {"firmware.instructions", number, lower, sum, "", firmware_count<&FirmwareCounts::instructions>},
    {"firmware.cycles", number, lower, sum, "", firmware_count<&FirmwareCounts::cycles>},
    {"firmware.rate_changes", number, neither, sum, "", firmware_count<&FirmwareCounts::rate_changes>},
    {"firmware.core_load", share, lower, max, "Core load, busiest NIC", core_load},
    {"firmware.saturated_s", seconds, lower, max, "", time_saturated},
    {"firmware.counters.*", number, neither, sum, "", firmware_counters},

    // The hybrid back end.
    {"hybrid.packet_share", share, neither, recompute, "Bytes that went as packets"},
    {"hybrid.audit_error", share, neither, recompute, "  error of the rest, by audit"},
    {"hybrid.*", number, neither, sum},

    // Jobs. The last row has what describes a job, such as its ranks and sizes.
    {"jobs.*.time_s", seconds, lower, max},
    {"jobs.*.bound_s", seconds, neither, recompute},
    {"jobs.*.simulated_s", seconds, lower, recompute},
    {"jobs.*.bubble_s", seconds, lower, recompute},
    {"jobs.*.split_s.*", seconds, lower, recompute},
    {"jobs.*.formula.*", seconds, lower, recompute},
    {"jobs.*.latency_us.*", microseconds, lower, recompute},
    {"jobs.*.collectives.*.latency_us.*", microseconds, lower, recompute},
    {"jobs.*.algbw_GBps", gigabytes_per_second, higher, recompute},
    {"jobs.*.busbw_GBps", gigabytes_per_second, higher, recompute},
    {"jobs.*.sizes.*.time_s", seconds, lower, recompute},
    {"jobs.*.sizes.*.algbw_GBps", gigabytes_per_second, higher, recompute},
    {"jobs.*.sizes.*.busbw_GBps", gigabytes_per_second, higher, recompute},
    {"jobs.*.sizes.*.measured_time_s", seconds, lower, recompute},
    {"jobs.*.sizes.*.measured_busbw_GBps", gigabytes_per_second, higher, recompute},
    {"jobs.*.sizes.*.time_error", share, neither, recompute},
    {"jobs.*.sizes.*.measured_algbw_GBps", gigabytes_per_second, higher, recompute},
    {"jobs.*.sizes.*.measured_in_place_time_s", seconds, lower, recompute},
    {"jobs.*.sizes.*.measured_in_place_algbw_GBps", gigabytes_per_second, higher, recompute},
    {"jobs.*.sizes.*.measured_in_place_busbw_GBps", gigabytes_per_second, higher, recompute},
    {"jobs.*.sizes.*.in_place_time_error", share, neither, recompute},
    {"jobs.*.exchange_us", microseconds, lower, recompute},
    {"jobs.*.bandwidth_GBps", gigabytes_per_second, higher, recompute},
    {"jobs.*.ttft_ms.*", milliseconds, lower, recompute},
    {"jobs.*.tbt_ms.*", milliseconds, lower, recompute},
    {"jobs.*.tpot_ms.*", milliseconds, lower, recompute},
    {"jobs.*.e2e_ms.*", milliseconds, lower, recompute},
    {"jobs.*.kv_transfer_ms.*", milliseconds, lower, recompute},
    {"jobs.*.split_ms.*", milliseconds, lower, recompute},
    {"jobs.*.slo_attainment", share, higher, recompute},
    {"jobs.*.tokens_per_s", number, higher, recompute},
    {"jobs.*.unfinished_requests", number, lower, sum},
    {"jobs.*.evictions", number, lower, sum},
    {"jobs.*.overloaded", number, lower, max},
    {"jobs.*.kv_bytes", bytes, neither, sum},
    {"jobs.*.kv_peak", share, neither, max},
    {"jobs.*.*", number, neither, recompute},

    // Real NICs. The last row has their counters, and what describes the ranks.
    {"testbed.control_delay_us.p50", microseconds, lower, max, "Control delay, median"},
    {"testbed.control_delay_us.p99", microseconds, lower, max, "Control delay, p99"},
    {"testbed.control_delay_us.max", microseconds, lower, max},
    {"testbed.pacer_lateness_us.*", microseconds, lower, max},
    {"testbed.probe_rtt_us.*", microseconds, lower, max},
    {"testbed.counter_period_us", microseconds, lower, max},
    {.path = "testbed.sequence_errors",
     .unit = number,
     .better = lower,
     .merge = sum,
     .label = "Sequence errors",
     .is_rare = true},
    {"testbed.verified_bytes", bytes, neither, sum, "Payload verified"},
    {"testbed.payload_errors", number, lower, sum},
    {"testbed.*", number, neither, recompute},
});

}  // namespace
}  // namespace metric_rows

std::span<const SummaryMetric> summary_metrics() {
    return metric_rows::table;
}

}  // namespace pcclab
