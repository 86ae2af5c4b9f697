// An inference job as it lies on its hosts: its replicas, and the connections and collectives among their
// GPUs.
#pragma once

#include "workload/collective/collective_set.hpp"
#include "workload/inference/size_classes.hpp"
#include "workload/inference/step_times.hpp"
#include "workload/job.hpp"

namespace pcclab {

struct Replica {
    /// The GPUs of one stage that follow each other in one server. One agent drives them.
    struct Worker {
        std::uint32_t stage;
        std::uint32_t first_place;
        std::uint32_t end_place;
    };

    /// A GPU's place counts within its stage, where each TP group's GPUs lie together.
    HostId host(std::uint32_t stage, std::uint32_t place) const {
        return hosts[stage * pool->width() + place];
    }
    HostId host(const Worker& worker) const { return host(worker.stage, worker.first_place); }
    /// The first worker's agent also schedules the replica's steps.
    HostId leader() const { return hosts[0]; }

    const ServingPool* pool;
    std::vector<HostId> hosts;
    std::vector<Worker> workers;
    /// These give the id of the first collective of each stage's exchanges, and of each of its TP groups. The
    /// second is empty where all TP groups lie inside servers, and their AllReduces are only timed.
    std::vector<std::uint32_t> first_exchange;
    std::vector<std::uint32_t> first_allreduce;
};

class ServingPlan {
public:
    /// The replicas take `hosts` in order, of which there are enough. `collectives` is empty so far.
    ServingPlan(JobHeader header, ServingConfig config, std::span<const HostId> hosts,
                CollectiveSet collectives, const fabric::Topology& topology);
    ServingPlan(ServingPlan&&) = delete;

    /// Returns how many collectives a replica of the pool has at most.
    static double collectives_of(const ServingPool& pool);

    const JobHeader& header() const { return header_; }
    const ServingConfig& config() const { return config_; }
    const CollectiveSet& collectives() const { return collectives_; }
    /// The prefill pool's replicas come first.
    const std::vector<Replica>& replicas() const { return replicas_; }
    HostId router() const { return replicas_[0].leader(); }

    StepTimes times_of(const Replica& replica, std::span<const GroupLoad> loads) const;
    /// These return null where the step has no such collective to run.
    const Collective* exchange(const Replica& replica, std::uint32_t stage, std::span<const GroupLoad> loads,
                               Operation operation) const;
    const Collective* allreduce(const Replica& replica, std::uint32_t stage, std::uint32_t group,
                                std::int64_t tokens) const;
    /// Returns what each GPU of a TP group passes to the next stage.
    Bytes activation_size(const ServingPool& pool, std::int64_t tokens) const;

    /// The places of the routes count within the two TP groups.
    const std::vector<KvLayout::Route>& kv_routes() const { return kv_routes_; }
    /// These two are null where the job has no such traffic.
    const Communicator* kv_group() const { return kv_group_; }
    const Communicator* pipeline_group() const { return pipeline_group_; }
    static Connection stream(const Communicator& group, HostId from, HostId to);

    /// Lists each connection that a run may use, with an estimate of its bytes.
    void estimate_demand(const DemandSink& sink) const;

private:
    /// The classes of a pool's collectives.
    struct PoolSizes {
        explicit PoolSizes(const ServingPool& pool);
        /// Returns the index of a dispatch among the exchanges of a stage. Its combine is the next.
        std::uint32_t index_of(ExchangeMode mode, std::size_t sender_class, std::size_t tokens) const;
        const SizeClasses& tokens_on_rank(ExchangeMode mode) const {
            return mode == ExchangeMode::normal ? prefill_tokens : decode_tokens;
        }

        SizeClasses group_tokens;
        SizeClasses prefill_tokens;
        SizeClasses decode_tokens;
        SizeClasses senders;
        TimeTable allreduce;
    };

    const PoolSizes& sizes_of(const Replica& replica) const {
        return sizes_[static_cast<std::size_t>(replica.pool - config_.pools.data())];
    }
    CollectiveCall allreduce_call(std::uint32_t tokens) const;
    void add_exchanges(Replica& replica);
    void add_allreduces(const ServingPool& pool, PoolSizes& sizes, const fabric::Topology& topology);
    void estimate_step_demand(const DemandSink& sink, const Replica& replica, bool prefills) const;
    void estimate_kv_demand(const DemandSink& sink) const;

    JobHeader header_;
    ServingConfig config_;
    CollectiveSet collectives_;
    /// No collective runs more often than this.
    std::int64_t most_runs_;
    std::vector<Replica> replicas_;
    std::vector<PoolSizes> sizes_;
    std::vector<KvLayout::Route> kv_routes_;
    const Communicator* kv_group_ = nullptr;
    const Communicator* pipeline_group_ = nullptr;
};

}  // namespace pcclab
