// The communicators of one job, and the distinct collectives that run on them.
#pragma once

#include <deque>
#include <map>

#include "workload/collective/tuner.hpp"
#include "workload/exchange/expert_exchange.hpp"

namespace pcclab {

/// A collective as a role knows it, before a member of the role gives it a communicator.
struct CollectiveCall {
    /// Compares what is pointed to, so that the order of a role's calls does not depend on addresses.
    bool operator<(const CollectiveCall& other) const;

    Operation operation;
    Bytes size;
    /// The slot says which of the member's communicators to use. A role uses each on one stream only.
    std::uint32_t slot = 0;
    Parallelism parallelism = Parallelism::dp;
    std::uint32_t root = 0;
    std::shared_ptr<const AllToAllSplits> splits;
    std::shared_ptr<const ExpertExchange> exchange;
};

/// Returns the call of a dispatch or a combine.
CollectiveCall exchange_call(Operation operation, std::shared_ptr<const ExpertExchange> exchange,
                             std::uint32_t slot = 0);

/// What it holds keeps its address, even if the set is moved.
class CollectiveSet {
public:
    /// `routes` must outlive the building of the set.
    CollectiveSet(std::uint32_t job, const CollectiveTuning& tuning, const fabric::Routes& routes)
        : job_(job), tuning_(tuning), routes_(&routes) {}

    /// The same `id` and hosts give the same communicator. Returns null for fewer than two hosts. Its
    /// connections have the job's options, unless it is given its own.
    const Communicator* communicator(std::uint32_t id, const std::vector<HostId>& hosts,
                                     std::optional<ConnectionOptions> options = {});
    /// Ranks that make the same call on the same communicator share a collective, which is to run `times`.
    const Collective& collective(CollectiveCall call, const Communicator& group, std::int64_t times);

    /// These two are in the order of their serial numbers and their ids.
    const std::deque<Communicator>& communicators() const { return communicators_; }
    const std::deque<Collective>& collectives() const { return collectives_; }
    /// Where only a run can tell, this is the most.
    std::int64_t times_run(const Collective& collective) const { return times_[collective.id]; }

private:
    std::uint32_t job_;
    CollectiveTuning tuning_;
    const fabric::Routes* routes_;
    std::deque<Communicator> communicators_;
    std::map<std::pair<std::uint32_t, std::vector<HostId>>, const Communicator*> by_hosts_;
    std::deque<Collective> collectives_;
    /// The keys of these two begin with a communicator's serial number. A combine takes its tokens back the
    /// way that they came, so it shares the routing of its dispatch.
    std::map<std::pair<std::uint32_t, CollectiveCall>, const Collective*> known_;
    std::map<std::pair<std::uint32_t, ExpertExchange>, std::shared_ptr<const TokenRouting>> routings_;
    std::vector<std::int64_t> times_;
};

}  // namespace pcclab
