#include "backend/hybrid/packet_need.hpp"

namespace pcclab {
namespace {

/// A run that matters little needs packets for the runs that are up to this many contended links away.
constexpr int reach = 2;

}  // namespace

void PacketNeed::set(ActivityRun& run) {
    if (std::exchange(run.is_needed, true)) return;
    run.needs_partition = run.activity.budget.tolerance(run.activity.use->least_s) < ErrorBudget::coarse;
    ++runs_;
    ++times_set_;
    partitions_ += std::size_t{run.needs_partition};
}

void PacketNeed::clear(ActivityRun& run) {
    runs_ -= std::size_t{std::exchange(run.is_needed, false)};
    partitions_ -= std::size_t{std::exchange(run.needs_partition, false)};
}

/// The search need not go past a run that needs its partition, since its neighbours have packets already.
/// A run that comes can make a link contended, and so bring others within reach that were not.
std::vector<ActivityRun*> PacketNeed::around(ActivityRun& run) const {
    if (runs_ == 0) return {};
    std::vector<ActivityRun*> members{&run};
    sharing_.begin_search(members);
    std::size_t within_reach = 0;
    bool takes_all = false;
    std::size_t next = 0;
    for (int steps = 0; next < members.size(); ++steps) {
        const std::size_t end = members.size();
        if (steps <= reach) within_reach = end;
        for (; next < end; ++next) {
            ActivityRun& member = *members[next];
            takes_all =
                takes_all || (partitions_ != 0 && (member.needs_partition || sharing_.meets_flow(member)));
            if (steps == 0 || (!member.needs_partition && (steps < reach || partitions_ != 0)))
                sharing_.add_neighbours(member, members);
        }
    }
    if (takes_all) return members;
    members.resize(within_reach);
    if (run.is_needed) return members;
    std::erase_if(members, [](const ActivityRun* member) { return !member->is_needed; });
    return within_reach_of(std::move(members));
}

bool PacketNeed::awaits(ActivityRun& run) const {
    return runs_ != 0 && std::exchange(run.needs_seen, times_set_) != times_set_ &&
           sharing_.would_meet_need(*run.activity.use);
}

std::vector<ActivityRun*> PacketNeed::within_reach_of(std::vector<ActivityRun*> runs) const {
    sharing_.begin_search(runs);
    std::size_t next = 0;
    for (int steps = 0; steps < reach; ++steps) {
        for (const std::size_t end = runs.size(); next < end; ++next)
            sharing_.add_neighbours(*runs[next], runs);
    }
    return runs;
}

}  // namespace pcclab
