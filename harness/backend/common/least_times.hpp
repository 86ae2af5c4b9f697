// The least time of traffic, with nothing else in its way.
#pragma once

#include "results/run_record.hpp"
#include "scenario/scenario.hpp"

namespace pcclab {

struct LeastTime {
    /// The busiest NIC, NVLink or kernel needs this long for the bytes, with their headers.
    double transfer_s = 0;
    /// Launches and round trips add at least this.
    double latency_s = 0;
};

LeastTime least_time_of(const Scenario& scenario, const Collective& collective);
/// This is for the bytes that the flow delivered.
LeastTime least_time_of(const Scenario& scenario, const FlowRecord& flow);

/// Returns the bytes on the wire for each byte of payload in full packets.
double wire_bytes_per_byte(const Scenario& scenario);

}  // namespace pcclab
