#pragma once

#include "backend/packet/packet_backend.hpp"

namespace pcclab {

/// Runs it on the back end that it names. The flow and verbs back ends take only `progress` and `watcher` of
/// the options.
RunRecord run_scenario(const Scenario& scenario, const PacketOptions& options = {});

}  // namespace pcclab
