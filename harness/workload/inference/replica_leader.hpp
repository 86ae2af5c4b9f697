// Schedules one replica: it gives its workers their steps, and accounts for each request's time.
#pragma once

#include "workload/inference/batch_scheduler.hpp"
#include "workload/inference/serving_outcome.hpp"
#include "workload/inference/stage_worker.hpp"

namespace pcclab {

class ReplicaLeader {
public:
    /// `own_worker` is the replica's first, which shares the leader's agent.
    ReplicaLeader(const Messenger& messenger, std::uint32_t index, StageWorker& own_worker);

    /// Call schedule() after any of these.
    void take(const Assignment& assignment) { scheduler_.add(assignment); }
    void take(const Handover& handover);
    void take(StageReport report);
    void take(const KvSent& sent);
    /// Admits what there is room for, and begins a step if the first stage is free.
    void schedule();

    ServingOutcome outcome() const;

    void list_state(auto& state) { state(scheduler_, steps_, outcome_); }

private:
    struct Step {
        std::vector<BatchScheduler::Entry> batch;
        Time start;
        GroupLoad total;
        /// The busiest GPU passes this much to the next stage.
        Bytes activation;
        std::vector<StageReport> reports;
    };

    void reserve_memory();
    StepPlan plan_step(Step& step);
    std::optional<KvPart> part_to_send(const BatchScheduler::Entry& entry);
    void end_step(const Step& step);
    /// Returns the time that the step spent on the network.
    Time account_for_waits(const Step& step, double requests);
    void add_token(Sequence& sequence);
    void hand_over_if_ready(Sequence& sequence);

    const Messenger& messenger_;
    const ServingPlan& plan_;
    std::uint32_t index_;
    const Replica& replica_;
    StageWorker& own_worker_;
    BatchScheduler scheduler_;
    /// The steps under way are in the order of their starts.
    std::deque<Step> steps_;
    ServingOutcome outcome_;
};

}  // namespace pcclab
