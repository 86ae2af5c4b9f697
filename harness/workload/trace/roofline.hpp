// The time of compute that a trace gives by its work, and not by a duration.
#pragma once

#include "workload/gpu.hpp"
#include "workload/trace/trace.hpp"

namespace pcclab {

/// One event has at most this many arithmetic operations.
inline constexpr double most_flops = 1e21;

struct Roofline {
    /// Returns the longer of the times of the event's arithmetic and of its memory traffic.
    Time time_of(const TraceEvent& event) const;
    /// Sets the duration of each event that is given by its work.
    void apply(Trace& trace) const;

    const Gpu* gpu = find_gpu("h100");
    /// The share of the GPU's peak at which arithmetic runs.
    double efficiency = 1;
};

/// Whether any compute is given by its work.
bool needs_roofline(const Trace& trace);

}  // namespace pcclab
