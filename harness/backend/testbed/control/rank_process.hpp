// A rank: the process that drives one NIC on behalf of one of the scenario's hosts.
#pragma once

#include "backend/testbed/control/messages.hpp"

namespace pcclab {

struct RankExit {
    protocol::Shutdown shutdown;
    /// The coordinator knows the reason for the exit, and tells the user.
    bool is_reported = true;
};

/// Runs one rank, from its Hello until the coordinator sends Shutdown or is lost. The card has its old
/// settings again when this returns.
RankExit run_rank(const Scenario& scenario, HostId rank, FrameChannel& channel);

}  // namespace pcclab
