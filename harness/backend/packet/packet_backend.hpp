// The packet back end, which simulates every packet and runs the firmware on every NIC.
#pragma once

#include "backend/common/run_options.hpp"
#include "backend/packet/skipping.hpp"
#include "results/run_record.hpp"
#include "scenario/scenario.hpp"

namespace pcclab {

/// Throws InputError if the run would not fit in memory.
RunRecord run_packets(const Scenario& scenario, const RunOptions& options = {},
                      const SkipperMaker& make_skipper = {});

}  // namespace pcclab
