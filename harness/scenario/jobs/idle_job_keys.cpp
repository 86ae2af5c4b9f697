#include "scenario/jobs/idle_job_keys.hpp"

#include <algorithm>

#include "document/key_paths.hpp"
#include "scenario/setting_lookup.hpp"

namespace pcclab {
namespace {

/// One job's table in the resolved scenario.
struct ResolvedJob {
    bool has(std::string_view key) const { return table.find(key) != nullptr; }

    bool is_one_of(std::string_view key, std::initializer_list<std::string_view> texts) const {
        const std::string* text = has(key) ? table.find(key)->as<std::string>() : nullptr;
        return text != nullptr && std::ranges::find(texts, *text) != texts.end();
    }

    /// Returns 0 for a key that the job lacks.
    std::int64_t number(std::string_view key) const {
        const std::int64_t* value = has(key) ? table.find(key)->as<std::int64_t>() : nullptr;
        return value != nullptr ? *value : 0;
    }

    const Value& table;
};

struct IdleJobKey {
    std::string_view pattern;
    Limitation reason;
    bool (*holds)(const ResolvedJob&);
};

bool only_sends(const ResolvedJob& job) {
    return job.is_one_of(job.has("operation") ? "operation" : "kind",
                         {"alltoall", "sendrecv", "gather", "scatter"});
}

bool has_plain_times(const ResolvedJob& job) {
    return job.has("forward");
}

/// A pipeline's sends are not relayed either, since each has a communicator of just its two ranks.
bool has_only_rings_and_trees(const ResolvedJob& job) {
    const bool is_collective =
        job.is_one_of(job.has("operation") ? "operation" : "kind",
                      {"allreduce", "allgather", "reducescatter", "broadcast", "reduce"});
    return (is_collective || has_plain_times(job)) &&
           job.is_one_of("algorithm", {"auto", "ring", "tree", "nvls", "nvls-tree", "pat"});
}

bool ignores_global_batch(const ResolvedJob& job) {
    const std::int64_t replicas =
        job.number("gpus") /
        std::max<std::int64_t>(1, job.number("tp") * job.number("pp") * job.number("cp"));
    return job.has("global_batch") &&
           job.number("global_batch") != job.number("microbatches") * job.number("micro_batch") * replicas;
}

std::span<const IdleJobKey> idle_job_keys() {
    const Limitation plain_times{"a job of plain times has no TP or EP traffic",
                                 "give it a model or a workload"};
    static const std::vector<IdleJobKey> rows{
        {"job.*.protocol", {"sends and receives always use Simple", "leave it out"}, only_sends},
        {"job.*.protocol",
         {"NVLS and PAT always use Simple", "leave it out"},
         [](const ResolvedJob& job) {
             return !job.has("tp") && !job.has("file") &&
                    job.is_one_of("algorithm", {"nvls", "nvls-tree", "pat"});
         }},
        {"job.*.split_data_on_qps",
         {"each connection has one QP", "set the job's qps"},
         [](const ResolvedJob& job) { return job.number("qps") == 1; }},
        {"job.*.pxn", {"rings and trees are not relayed", "leave it out"}, has_only_rings_and_trees},
        {"job.*.expert_skew", plain_times, has_plain_times},
        {"job.*.overlap.tp", plain_times, has_plain_times},
        {"job.*.overlap.ep", plain_times, has_plain_times},
        {"job.*.expert_skew",
         {"the job has no expert parallelism", "set its ep"},
         [](const ResolvedJob& job) { return job.number("ep") == 1; }},
        {"job.*.dispatch",
         {"the job has no expert parallelism", "set its ep"},
         [](const ResolvedJob& job) { return job.number("ep") == 1; }},
        {"job.*.channels",
         {"the low-latency kernels have a QP for each expert", R"(set mode = "normal")"},
         [](const ResolvedJob& job) { return job.is_one_of("mode", {"low-latency"}); }},
        {"job.*.chunks",
         {"only the interleaved schedule has chunks", R"(set schedule = "interleaved")"},
         [](const ResolvedJob& job) {
             return job.has("schedule") && !job.is_one_of("schedule", {"interleaved"});
         }},
        {"job.*.global_batch", {"microbatches is given too", "keep one of the two"}, ignores_global_batch}};
    return rows;
}

}  // namespace

const Limitation* why_idle_in_job(const Scenario& scenario, std::string_view key) {
    for (const IdleJobKey& row : idle_job_keys()) {
        if (!key_matches(key, row.pattern)) continue;
        const Value* job = find_setting(scenario, key.substr(0, key.find('.', key.find('.') + 1)));
        if (job != nullptr && row.holds({*job})) return &row.reason;
    }
    return nullptr;
}

}  // namespace pcclab
