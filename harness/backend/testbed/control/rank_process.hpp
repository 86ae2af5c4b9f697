#pragma once

#include "backend/testbed/control/messages.hpp"

namespace pcclab {

struct RankEnd {
    talk::Shutdown farewell;
    /// The coordinator knows why, and tells the user.
    bool is_reported = true;
};

/// All that one rank does, from its Hello until it is dismissed or has lost the coordinator. The card has its
/// old settings again by then.
RankEnd play_rank(const Scenario& scenario, HostId rank, FrameChannel& channel);

}  // namespace pcclab
