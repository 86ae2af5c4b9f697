#include "workload/inference/serving_agent.hpp"

#include <fmt/core.h>

#include "support/text.hpp"
#include "workload/inference/replica_leader.hpp"
#include "workload/inference/request_router.hpp"

namespace pcclab {
namespace {

class ServingAgent final : public Agent, Waiter, StageWorker::Listener {
public:
    ServingAgent(const ServingPlan& plan, std::uint32_t replica, const Replica::Worker& worker,
                 Transport& transport, Callback finished)
        : replica_(plan.replicas()[replica]),
          host_(replica_.host(worker)),
          messenger_(plan, host_, transport),
          id_(transport.add_waiter(*this)),
          worker_(messenger_, replica_, worker, *this) {
        transport.listen(plan.header().index, host_, {id_, message});
        if (host_ == replica_.leader()) leader_.emplace(messenger_, replica, worker_);
        // The other agents only answer, so the run need not wait for them.
        if (host_ == plan.router()) {
            router_.emplace(messenger_, finished);
        } else {
            transport.wake_at(plan.header().start, finished);
        }
    }

    JobOutcome outcome() const override {
        const auto serving =
            std::make_shared<ServingOutcome>(leader_ ? leader_->outcome() : ServingOutcome{});
        serving->until = messenger_.now();
        serving->kv_group = messenger_.plan().kv_group();
        serving->pipeline_group = messenger_.plan().pipeline_group();
        JobOutcome outcome{.serving = serving};
        worker_.list_waits(outcome.waiting);
        if (!router_) return outcome;
        serving->requests = router_->records();
        outcome.finish = router_->finish();
        if (const auto open = std::ranges::count(serving->requests, never, &RequestRecord::finish); open != 0)
            outcome.waiting.push_back("the router waits for " +
                                      counted(static_cast<std::uint64_t>(open), "request"));
        return outcome;
    }

    void list_state(State& state) override {
        state(worker_, is_scheduling_);
        if (leader_) state(*leader_);
        if (router_) state(*router_);
    }

private:
    enum Cause : std::uint8_t { message, schedule };

    void resume(std::uint32_t token) override {
        if (token == schedule) {
            is_scheduling_ = false;
            return leader_->schedule();
        }
        ServingMessage body;
        unpack(messenger_.transport().take_control(messenger_.plan().header().index, host_), body);
        std::visit([this](auto& one) { take(std::move(one)); }, body);
    }

    void take(StepPlan plan) { worker_.add(std::move(plan)); }
    void take(RequestProgress progress) { router_->take(progress); }

    /// The leader decides once it has all that came at the same time, so that those requests share a step.
    template <class Message>
    void take(Message news) {
        if (!leader_) return messenger_.send(replica_.leader(), std::move(news));
        leader_->take(std::move(news));
        if (!std::exchange(is_scheduling_, true))
            messenger_.transport().wake_at(messenger_.now(), {id_, schedule});
    }

    void on_kv_sent(const KvSent& sent) override { take(sent); }
    void on_stage_done(StageReport report) override { take(std::move(report)); }

    const Replica& replica_;
    HostId host_;
    Messenger messenger_;
    WaiterId id_;
    StageWorker worker_;
    std::optional<ReplicaLeader> leader_;
    std::optional<RequestRouter> router_;
    bool is_scheduling_ = false;
};

}  // namespace

AgentFactory begin_serving(const ServingPlan& plan) {
    std::unordered_map<HostId, std::pair<std::uint32_t, const Replica::Worker*>> workers;
    for (std::uint32_t index = 0; index < plan.replicas().size(); ++index) {
        const Replica& replica = plan.replicas()[index];
        for (const Replica::Worker& worker : replica.workers)
            workers[replica.host(worker)] = {index, &worker};
    }
    return [&plan, workers = std::move(workers)](HostId host, Transport& transport,
                                                 Callback finished) -> std::unique_ptr<Agent> {
        const auto found = workers.find(host);
        if (found == workers.end()) return nullptr;
        return std::make_unique<ServingAgent>(plan, found->second.first, *found->second.second, transport,
                                              finished);
    };
}

}  // namespace pcclab
