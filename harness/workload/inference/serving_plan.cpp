#include "workload/inference/serving_plan.hpp"

#include "units/count_of.hpp"
#include "workload/collective/phases.hpp"
#include "workload/training/generator.hpp"

namespace pcclab {
namespace {

/// These are the ids of the communicators.
enum GroupId : std::uint8_t { tensor_id, expert_id, pipeline_id, kv_id };

/// Sizes are then within 6% of a step's own, and the number of senders within 20%.
constexpr std::uint32_t token_classes_in_octave = 8;
constexpr std::uint32_t sender_classes_in_octave = 2;

std::vector<Replica::Worker> workers_of(const Replica& replica, const fabric::Topology& topology) {
    std::vector<Replica::Worker> workers;
    for (std::uint32_t stage = 0; stage < replica.pool->pp; ++stage) {
        for (std::uint32_t place = 0; place < replica.pool->width(); ++place) {
            if (place == 0 || topology.server_of(replica.host(stage, place)) !=
                                  topology.server_of(replica.host(workers.back())))
                workers.push_back({stage, place, place});
            ++workers.back().end_place;
        }
    }
    return workers;
}

std::vector<HostId> run_of(const Replica& replica, std::size_t index, std::size_t length) {
    const auto hosts = std::span{replica.hosts}.subspan(index * length, length);
    return {hosts.begin(), hosts.end()};
}

Bytes estimated(double bytes) {
    return Bytes{std::llround(std::clamp(bytes, 1.0, count_of(largest_transfer)))};
}

}  // namespace

ServingPlan::PoolSizes::PoolSizes(const ServingPool& pool)
    : group_tokens(pool.max_tokens, token_classes_in_octave),
      prefill_tokens((pool.max_tokens + pool.tp - 1) / pool.tp, token_classes_in_octave),
      decode_tokens((std::min(pool.max_requests, pool.max_tokens) + pool.tp - 1) / pool.tp,
                    token_classes_in_octave),
      senders(pool.ep, sender_classes_in_octave) {}

std::uint32_t ServingPlan::PoolSizes::index_of(ExchangeMode mode, std::size_t sender_class,
                                               std::size_t tokens) const {
    const std::size_t before = mode == ExchangeMode::normal ? 0 : prefill_tokens.sizes().size();
    return static_cast<std::uint32_t>(2 * ((before + tokens) * senders.sizes().size() + sender_class));
}

double ServingPlan::collectives_of(const ServingPool& pool) {
    const PoolSizes sizes{pool};
    const std::uint32_t exchanges =
        pool.ep == 1 ? 0 : sizes.index_of(ExchangeMode::low_latency, 0, sizes.decode_tokens.sizes().size());
    return 1.0 * pool.pp * exchanges;
}

ServingPlan::ServingPlan(JobHeader header, ServingConfig config, std::span<const HostId> hosts,
                         CollectiveSet collectives, const fabric::Topology& topology)
    : header_(std::move(header)),
      config_(std::move(config)),
      collectives_(std::move(collectives)),
      most_runs_(std::llround(2 * (config_.load.prompt_tokens() + config_.load.output_tokens())) *
                 std::ssize(config_.model.layers)) {
    const std::vector<HostId> all{hosts.begin(), hosts.end()};
    for (const ServingPool& pool : config_.pools) {
        PoolSizes& sizes = sizes_.emplace_back(pool);
        for (std::uint32_t index = 0; index < pool.replicas; ++index) {
            Replica& replica =
                replicas_.emplace_back(Replica{&pool, {hosts.begin(), hosts.begin() + pool.gpus()}});
            hosts = hosts.subspan(pool.gpus());
            replica.workers = workers_of(replica, topology);
            if (pool.ep > 1) add_exchanges(replica);
        }
        if (pool.tp > 1) add_allreduces(pool, sizes, topology);
        if (pool.pp > 1) pipeline_group_ = collectives_.communicator(pipeline_id, all);
    }
    if (!config_.is_disaggregated()) return;
    kv_group_ = collectives_.communicator(kv_id, all, config_.kv_connections);
    kv_routes_ = config_.kv_layout().routes(config_.pools[0].tp, config_.pools[1].tp);
}

void ServingPlan::add_exchanges(Replica& replica) {
    const PoolSizes& sizes = sizes_of(replica);
    ExpertExchange exchange = exchange_of(config_.model);
    exchange.fp8 = config_.fp8_dispatch;
    exchange.popularity = config_.popularity;
    exchange.seed = config_.load.seed;
    for (std::uint32_t stage = 0; stage < replica.pool->pp; ++stage) {
        const Communicator& group =
            *collectives_.communicator(expert_id, run_of(replica, stage, replica.pool->ep));
        replica.first_exchange.push_back(static_cast<std::uint32_t>(collectives_.collectives().size()));
        for (const ExchangeMode mode : {ExchangeMode::normal, ExchangeMode::low_latency}) {
            exchange.mode = mode;
            for (const std::uint32_t tokens : sizes.tokens_on_rank(mode).sizes()) {
                for (const std::uint32_t senders : sizes.senders.sizes()) {
                    exchange.tokens = tokens;
                    exchange.senders = senders;
                    const auto shared = std::make_shared<const ExpertExchange>(exchange);
                    for (const Operation operation : {Operation::dispatch, Operation::combine})
                        collectives_.collective(exchange_call(operation, shared), group, most_runs_);
                }
            }
        }
    }
}

CollectiveCall ServingPlan::allreduce_call(std::uint32_t tokens) const {
    return {Operation::allreduce, Bytes{2 * config_.model.hidden * tokens}, 0, Parallelism::tp};
}

void ServingPlan::add_allreduces(const ServingPool& pool, PoolSizes& sizes,
                                 const fabric::Topology& topology) {
    std::vector<std::pair<Replica*, std::vector<HostId>>> groups;
    bool any_spans_servers = false;
    for (Replica& replica : std::span{replicas_}.last(pool.replicas)) {
        for (std::uint32_t group = 0; group < pool.pp * pool.groups(); ++group) {
            const std::vector<HostId>& hosts =
                groups.emplace_back(&replica, run_of(replica, group, pool.tp)).second;
            any_spans_servers |= std::ranges::any_of(
                hosts, [&](HostId host) { return topology.server_of(host) != topology.server_of(hosts[0]); });
        }
    }
    if (!any_spans_servers) groups.resize(1);
    for (const auto& [replica, hosts] : groups) {
        if (any_spans_servers)
            replica->first_allreduce.push_back(static_cast<std::uint32_t>(collectives_.collectives().size()));
        const Communicator& group = *collectives_.communicator(tensor_id, hosts);
        for (const std::uint32_t tokens : sizes.group_tokens.sizes()) {
            const Collective& made = collectives_.collective(allreduce_call(tokens), group, most_runs_);
            if (!any_spans_servers) sizes.allreduce.points[tokens] = time_alone(made, topology.nvlink);
        }
    }
}

StepTimes ServingPlan::times_of(const Replica& replica, std::span<const GroupLoad> loads) const {
    const TimeTable& allreduce = sizes_of(replica).allreduce;
    const std::int64_t tokens = std::ranges::max(loads, {}, &GroupLoad::tokens).tokens();
    return {config_, *replica.pool, loads, allreduce.points.empty() ? Time{} : allreduce.at(tokens)};
}

/// The exchange has about the step's tokens in all, and about as many on each sender as the step's busiest.
const Collective* ServingPlan::exchange(const Replica& replica, std::uint32_t stage,
                                        std::span<const GroupLoad> loads, Operation operation) const {
    if (replica.first_exchange.empty()) return nullptr;
    std::int64_t total = 0;
    std::int64_t most = 0;
    ExchangeMode mode = ExchangeMode::low_latency;
    for (const GroupLoad& load : loads) {
        total += load.tokens();
        most = std::max(most, divide_up(load.tokens(), replica.pool->tp));
        if (load.prefilled != 0) mode = ExchangeMode::normal;
    }
    const PoolSizes& sizes = sizes_of(replica);
    const std::size_t senders = sizes.senders.nearest(static_cast<double>(total) / static_cast<double>(most));
    const std::size_t tokens =
        sizes.tokens_on_rank(mode).nearest(static_cast<double>(total) / sizes.senders.sizes()[senders]);
    return &collectives_.collectives()[replica.first_exchange[stage] + sizes.index_of(mode, senders, tokens) +
                                       (operation == Operation::combine ? 1 : 0)];
}

const Collective* ServingPlan::allreduce(const Replica& replica, std::uint32_t stage, std::uint32_t group,
                                         std::int64_t tokens) const {
    if (replica.first_allreduce.empty() || tokens == 0) return nullptr;
    return &collectives_.collectives()[replica.first_allreduce[stage * replica.pool->groups() + group] +
                                       sizes_of(replica).group_tokens.nearest(static_cast<double>(tokens))];
}

Bytes ServingPlan::activation_size(const ServingPool& pool, std::int64_t tokens) const {
    return std::max(1_B, Bytes{2 * config_.model.hidden * tokens}.share(pool.tp));
}

Connection ServingPlan::stream(const Communicator& group, HostId from, HostId to) {
    Connection made = group.connection(ConnectionKind::pairs, 0, from, to, from);
    made.splits = false;
    made.is_eager = made.is_stream = true;
    return made;
}

void ServingPlan::estimate_demand(const DemandSink& sink) const {
    for (const Replica& replica : replicas_) {
        if (replica.pool->role != ServingPool::Role::decode) estimate_step_demand(sink, replica, true);
        if (replica.pool->role != ServingPool::Role::prefill) estimate_step_demand(sink, replica, false);
    }
    if (config_.is_disaggregated()) estimate_kv_demand(sink);
}

/// Each replica is taken to get an equal share of the tokens, in steps of the greatest size.
void ServingPlan::estimate_step_demand(const DemandSink& sink, const Replica& replica, bool prefills) const {
    const auto add = [&](const Collective* collective, double runs) {
        if (collective == nullptr) return;
        for (const CollectivePhase& phase : phases_of(*collective)) {
            for (const auto& [connection, size] : phase.transfers)
                sink(connection, estimated(count_of(size) * runs));
        }
    };
    const ServingPool& pool = *replica.pool;
    const std::int64_t tokens = prefills ? pool.max_tokens : std::min(pool.max_requests, pool.max_tokens);
    const std::vector loads(pool.groups(), prefills ? GroupLoad{tokens} : GroupLoad{0, tokens});
    const double total = prefills ? config_.load.prompt_tokens() : config_.load.output_tokens();
    const double steps = total / pool.replicas / pool.groups() / static_cast<double>(tokens);
    const double layers = steps * static_cast<double>(config_.model.layers.size()) / pool.pp;
    for (std::uint32_t stage = 0; stage < pool.pp; ++stage) {
        for (const Operation operation : {Operation::dispatch, Operation::combine})
            add(exchange(replica, stage, loads, operation), layers);
        for (std::uint32_t group = 0; group < pool.groups(); ++group)
            add(allreduce(replica, stage, group, tokens), 2 * layers);
        for (std::uint32_t place = 0; stage != 0 && place < pool.width(); ++place) {
            sink(stream(*pipeline_group_, replica.host(stage - 1, place), replica.host(stage, place)),
                 estimated(steps * count_of(activation_size(pool, tokens))));
        }
    }
}

void ServingPlan::estimate_kv_demand(const DemandSink& sink) const {
    const ServingPool& prefill = config_.pools[0];
    const ServingPool& decode = config_.pools[1];
    const std::vector<ModelLayer>& layers = config_.model.layers;
    const std::int64_t prompt = std::llround(config_.load.prompt_tokens() / config_.load.count);
    const double requests =
        1.0 * config_.load.count / prefill.replicas / prefill.groups() / decode.replicas / decode.groups();
    std::map<std::pair<std::uint32_t, std::uint32_t>, double> between_stages;
    for (std::uint32_t layer = 0; layer < layers.size(); ++layer) {
        between_stages[{prefill.stage_of(layer, layers.size()), decode.stage_of(layer, layers.size())}] +=
            requests * count_of(config_.kv_layout().head_size(layers[layer], 0, prompt, prompt));
    }
    for (std::uint32_t from = 0; from < prefill.replicas * prefill.groups(); ++from) {
        for (std::uint32_t to = 0; to < decode.replicas * decode.groups(); ++to) {
            const Replica& sender = replicas_[from / prefill.groups()];
            const Replica& receiver = replicas_[prefill.replicas + to / decode.groups()];
            for (const auto& [stages, bytes] : between_stages) {
                for (const KvLayout::Route& route : kv_routes_) {
                    sink(stream(*kv_group_,
                                sender.host(stages.first, from % prefill.groups() * prefill.tp + route.from),
                                receiver.host(stages.second, to % decode.groups() * decode.tp + route.to)),
                         estimated(bytes * static_cast<double>(route.heads)));
                }
            }
        }
    }
}

}  // namespace pcclab
