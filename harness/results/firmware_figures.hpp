// The figures of the summary's `firmware` table that take more than a line to measure.
#pragma once

#include "results/metric_table.hpp"

namespace pcclab {

Json events_handled(const MetricSource& run);
Json events_by_type(const MetricSource& run);
/// Returns the share of the run for which the busiest NIC's cores were busy.
Json core_load(const MetricSource& run);
/// Returns each counter that any of the firmware declares, summed over the NICs.
Json firmware_counters(const MetricSource& run);

}  // namespace pcclab
