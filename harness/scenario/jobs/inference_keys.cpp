// The keys of an inference job, but for those of its requests.
#include <fmt/core.h>

#include "scenario/jobs/exchange_job.hpp"
#include "scenario/jobs/inference_job.hpp"
#include "scenario/jobs/model_keys.hpp"
#include "scenario/jobs/program_keys.hpp"
#include "scenario/jobs/request_keys.hpp"
#include "support/text.hpp"
#include "units/count_of.hpp"

namespace pcclab {
namespace {

using Role = ServingPool::Role;

/// Reads one time, or a list of [size, time].
TimeTable read_time_table(Section& keys, std::string_view key) {
    constexpr Range<Time> times{1ns, 1000s};
    const std::string example = fmt::format(R"({0} = "30ms", or {0} = [[1, "30ms"], [64, "50ms"]])", key);
    const Value* given = keys.take(key);
    if (given == nullptr || given->as<Value::Array>() == nullptr)
        return {{{1, keys.need(key, example, times)}}};
    TimeTable table;
    for (const Value& point : given->children) {
        if (point.as<Value::Array>() == nullptr || point.children.size() != 2)
            keys.fail(key, "has an entry that is not a size and a time", "write " + example);
        const auto size =
            Section::read<std::int64_t>(point.children.front(), keys.name_of(key), {1, most_request_tokens});
        if (!table.points.emplace(size, Section::read(point.children.back(), keys.name_of(key), times))
                 .second)
            keys.fail(key, fmt::format("has the size {} twice", size), "give each size one time");
    }
    if (table.points.empty()) keys.fail(key, "is empty", "write " + example);
    keys.resolved().put(key, *given);
    return table;
}

class InferenceReader {
public:
    explicit InferenceReader(JobKeys& job) : job_(job), keys_(job.keys) {}

    std::unique_ptr<Job> read() {
        config_.model = read_model(keys_, job_.scenario);
        add_warnings(job_, job_.header.name, config_.model.remarks);
        requests_ = read_requests(job_);
        config_.load = std::move(requests_.load);
        read_step_times();
        const bool is_disaggregated = keys_.has("decode");
        read_pool("prefill", is_disaggregated ? Role::prefill : Role::both);
        if (keys_.take("decode") != nullptr) read_pool("decode", Role::decode);
        read_traffic();
        keys_.choice(
            "router", config_.router,
            {{RouterPolicy::least_loaded, "least-loaded"}, {RouterPolicy::round_robin, "round-robin"}});
        keys_.update("message_delay", config_.message_delay, {least_control_delay, 10s});
        Section limits = keys_.table("slo");
        limits.update("ttft", config_.ttft_limit, positive_time);
        limits.update("tpot", config_.tpot_limit, positive_time);
        limits.finish();
        check_size();

        CollectiveTuning tuning{.gpu = job_.scenario.gpu, .nccl = job_.nccl};
        tuning.nccl.connections.priority = job_.header.priority;
        auto made = std::make_unique<InferenceJob>(
            job_, std::move(config_), CollectiveSet{job_.header.index, tuning, *job_.scenario.routes},
            InferenceJob::TraceCounts{requests_.failed, requests_.spread});
        job_.scenario.notes.push_back(fmt::format("{}: its step times are {}", job_.header.name,
                                                  made->plan().config().measured
                                                      ? "from its table"
                                                      : describe_compute_source(made->step_source())));
        return made;
    }

private:
    void read_step_times() {
        config_.gpu = read_job_gpu(keys_, job_.scenario);
        keys_.update("fp8", config_.fp8 = config_.model.is_released_in_fp8);
        keys_.update("kv_fp8", config_.kv_fp8);
        if (!keys_.has("prefill_time") && !keys_.has("decode_time")) {
            keys_.update("efficiency", config_.efficiency, {0.01, 1});
            return;
        }
        if (keys_.has("efficiency"))
            keys_.fail("efficiency", "has no effect on times that are given", "remove it");
        config_.measured = {read_time_table(keys_, "prefill_time"), read_time_table(keys_, "decode_time")};
    }

    void read_pool(std::string_view name, Role role) {
        const TransformerModel& model = config_.model;
        Section keys = keys_.table(name);
        // A pool that has no decodes to hold up can take long steps.
        ServingPool& pool = config_.pools.emplace_back(
            ServingPool{.role = role, .max_tokens = role == Role::both ? 512U : 4096U});
        keys.update("replicas", pool.replicas, gpu_counts);
        keys.update("tp", pool.tp, gpu_counts);
        keys.update("pp", pool.pp, gpu_counts);
        keys.update("ep", pool.ep, gpu_counts);
        keys.update("max_requests", pool.max_requests, {1, 1U << 16});
        pool.max_tokens = keys.get("max_tokens", std::max(pool.max_tokens, pool.max_requests), {1, 1U << 20});
        if (model.heads % pool.tp != 0)
            keys.fail("tp", fmt::format("does not divide the model's {} heads", model.heads),
                      "choose a divisor");
        if (pool.pp > model.layers.size())
            keys.fail("pp", fmt::format("is more than the model's {} layers", model.layers.size()),
                      "use fewer stages");
        if (std::max<std::int64_t>(model.experts, 1) % pool.ep != 0) {
            keys.fail("ep", fmt::format("does not divide the model's {}", counted(model.experts, "expert")),
                      model.experts == 0 ? "leave it at 1" : "choose a divisor");
        }
        if (pool.ep != 1 && pool.ep % pool.tp != 0)
            keys.fail("ep", fmt::format("is not a multiple of TP {}", pool.tp),
                      "write one, or 1 to split the experts by TP");
        gpus_ += 1.0 * pool.replicas * pool.width() * pool.pp;
        if (gpus_ > static_cast<double>(job_.hosts.size())) {
            keys.fail(
                "", fmt::format("brings the job to {:.0f} GPUs, and there are {}", gpus_, job_.hosts.size()),
                "use a larger topology, or fewer replicas; each takes pp times the greater of tp and ep");
        }
        if (pool.ep > 1) {
            ExpertExchange largest = exchange_of(model);
            largest.tokens = pool.max_tokens / pool.tp;
            check_exchange(keys, largest, pool.ep);
        }
        size_memory(keys, pool);
        keys.finish();
        check_fit(keys, pool, role == Role::prefill ? requests_.longest_prompt : requests_.longest);
        if (role != Role::decode) check_fit(keys, pool, requests_.longest_prompt);
    }

    /// A TP group has as many blocks as its fullest stage has room for.
    void size_memory(Section& keys, ServingPool& pool) const {
        // Engines hold back a tenth of the memory for activations and buffers.
        constexpr double usable = 0.9;
        constexpr double most_blocks = 1e12;
        const std::optional<Bytes> given = keys.find<Bytes>("kv_memory", {1_B, largest_transfer});
        const std::vector<ModelLayer>& layers = config_.model.layers;
        const KvLayout layout = config_.kv_layout();
        double blocks = most_blocks;
        for (std::uint32_t stage = 0; stage < pool.pp; ++stage) {
            const double weights = weights_on_gpu(config_, pool, stage);
            const double room = given ? count_of(*given) : usable * count_of(config_.gpu.capacity) - weights;
            if (room <= 0) {
                keys.fail("",
                          fmt::format("puts {:.0f} GiB of weights on a GPU, and the {} has {:.0f} GiB for "
                                      "them and the KV cache",
                                      weights / 0x1p30, upper_case(config_.gpu.name),
                                      usable * count_of(config_.gpu.capacity) / 0x1p30),
                          fmt::format("raise its {}, or choose another gpu",
                                      config_.model.experts != 0 ? "ep, tp or pp" : "tp or pp"));
            }
            Bytes block;
            Bytes state;
            for (std::uint32_t layer = pool.first_layer(stage, layers.size());
                 layer < pool.first_layer(stage + 1, layers.size()); ++layer) {
                block += layout.token_size_on_gpu(layers[layer], pool.tp) * kv_block_tokens;
                state += layout.state_size_on_gpu(layers[layer], pool.tp);
            }
            if (block == Bytes{}) continue;
            blocks = std::min(blocks, room / count_of(block));
            pool.state_blocks = std::max(pool.state_blocks, divide_up(state.count(), block.count()));
        }
        pool.kv_blocks = static_cast<std::int64_t>(blocks);
    }

    static void check_fit(const Section& keys, const ServingPool& pool,
                          const std::optional<JobRequests::Example>& example) {
        if (!example) return;
        const Request& request = example->request;
        const std::int64_t tokens =
            std::int64_t{request.prompt} + (pool.role == Role::prefill ? 0 : request.output - 1);
        if (pool.blocks_for(tokens) <= pool.kv_blocks) return;
        throw InputError(
            example->origin,
            fmt::format(
                "a request with a prompt of {} and an answer of {} can never fit: a TP group of {} has KV "
                "memory for {}",
                counted(request.prompt, "token"), with_commas(request.output), keys.name_of(""),
                counted(static_cast<std::uint64_t>(
                            std::max<std::int64_t>(0, pool.kv_blocks - pool.state_blocks) * kv_block_tokens),
                        "token")),
            "shorten the request, or raise that pool's tp, pp or kv_memory");
    }

    void read_traffic() {
        if (config_.model.experts == 0) {
            refuse_keys(keys_, {"expert_skew", "fp8_dispatch"}, "there are no expert layers");
        } else {
            config_.popularity =
                read_skew(job_, "expert_skew", static_cast<std::uint32_t>(config_.model.experts));
            keys_.update("fp8_dispatch", config_.fp8_dispatch);
        }
        if (!config_.is_disaggregated())
            return refuse_keys(keys_, {"kv_transfer", "kv_qps", "kv_priority"},
                               "no cache moves without a decode pool");
        keys_.choice(
            "kv_transfer", config_.kv_transfer,
            {{KvTransfer::automatic, "auto"}, {KvTransfer::layers, "layers"}, {KvTransfer::whole, "whole"}});
        keys_.update("kv_qps", config_.kv_connections.qps, {1, max_qps_per_connection});
        config_.kv_connections.priority = read_priority(keys_, job_.header.priority, "kv_priority");
    }

    void check_size() {
        constexpr double most_tokens = 1e11;
        constexpr double most_collectives = 1e6;
        constexpr double most_kv_connections = 4e6;
        job_.hosts.resize(static_cast<std::size_t>(gpus_));
        const RequestLoad& load = config_.load;
        const ServingPool& first = config_.pools.front();
        const ServingPool& last = config_.pools.back();
        double collectives = 0;
        for (const ServingPool& pool : config_.pools)
            collectives += pool.replicas * ServingPlan::collectives_of(pool);
        const double kv_connections = 1.0 * first.replicas * first.groups() * last.replicas * last.groups() *
                                      std::max(first.tp, last.tp) * (first.pp + last.pp - 1);
        if (load.prompt_tokens() + load.output_tokens() > most_tokens)
            keys_.fail("", fmt::format("has over {:.0f} tokens", most_tokens),
                       "use fewer requests, or shorter ones");
        if (collectives > most_collectives)
            keys_.fail("",
                       fmt::format("has over {:.0f} sizes of exchange in all its stages", most_collectives),
                       "use fewer replicas with ep");
        if (config_.is_disaggregated() && kv_connections > most_kv_connections)
            keys_.fail("",
                       fmt::format("may need over {:.0f} connections for its KV caches", most_kv_connections),
                       "use fewer replicas");
        check_time(keys_, least_serving_time_s(config_));
    }

    JobKeys& job_;
    Section& keys_;
    ServingConfig config_;
    JobRequests requests_;
    double gpus_ = 0;
};

}  // namespace

std::unique_ptr<Job> read_inference(JobKeys& job) {
    return InferenceReader{job}.read();
}

}  // namespace pcclab
