// Which runs must go as packets for the sake of others.
//
// A run that needs packets must meet the traffic that it would meet. If its time matters, that takes its
// whole partition. If not, its neighbours and theirs will do, since in a large fabric one partition holds
// nearly all.
#pragma once

#include "backend/hybrid/link_sharing.hpp"

namespace pcclab {

class PacketNeed {
public:
    explicit PacketNeed(LinkSharing& sharing) : sharing_(sharing) {}

    /// These say whether a run that is under way needs packets for its own sake.
    void set(ActivityRun& run);
    void clear(ActivityRun& run);

    /// Returns the runs that must be on packets now that this one is under way, or nothing if it need not be.
    std::vector<ActivityRun*> around(ActivityRun& run) const;
    /// Returns whether a run that is not yet under way would contend with one that needs packets.
    bool awaits(ActivityRun& run) const;

    void list_state(auto& state) { state(runs_, partitions_, times_set_); }

private:
    std::vector<ActivityRun*> within_reach_of(std::vector<ActivityRun*> runs) const;

    LinkSharing& sharing_;
    /// These count the runs that need packets, and those of them that need their partitions.
    std::size_t runs_ = 0;
    std::size_t partitions_ = 0;
    std::uint64_t times_set_ = 0;
};

}  // namespace pcclab
