#include "scenario/jobs/program_keys.hpp"

#include <fmt/core.h>

#include <numeric>

#include "analysis/tree_packing.hpp"
#include "scenario/gpu_keys.hpp"
#include "support/text.hpp"
#include "workload/collective/algorithms.hpp"

namespace pcclab {
namespace {

/// Reads a key that names one of `values`. Returns nothing for "auto", which is the default.
template <class T>
std::optional<T> choose_or_auto(Section& keys, std::string_view key, const std::vector<T>& values) {
    std::vector<Named<std::optional<T>>> rows{{std::nullopt, "auto"}};
    for (const T value : values) rows.push_back({value, name_of(value)});
    return keys.choose_row(key, rows, "auto").value;
}

void pack_trees_for(JobKeys& job, CollectiveTuning& tuning) {
    if (job.hosts.size() > most_packed_ranks) {
        job.keys.fail("algorithm", fmt::format("is tree-packing, on {} ranks", job.hosts.size()),
                      fmt::format("keep to {} ranks, or choose another", most_packed_ranks));
    }
    const fabric::CapacityGraph graph{*job.scenario.wiring, fabric::CapacityGraph::Parts::with_nvlink,
                                      job.hosts};
    if (allreduce_cut(graph).gbps == 0)
        job.keys.fail("algorithm", "is tree-packing, and no tree joins these ranks",
                      "choose ranks that reach each other through switches");
    // The search is bounded by its steps and not by time, so that the trees are the same on every machine.
    int steps_left = 20'000;
    const auto packing = std::make_shared<const fabric::TreePacking>(pack_trees(
        graph, [&] { return --steps_left > 0; }, tuning.channels != 0 ? tuning.channels : max_channels));
    tuning.packing = packing;
    tuning.channels = static_cast<std::uint32_t>(packing->trees.size());
    job.scenario.notes.push_back(fmt::format(
        "job {} packs {}, for {:.4g} GB/s where no packing passes {:.4g}", in_quotes(job.header.name),
        counted(tuning.channels, "tree"), packing->gbps / 8, packing->ceiling_gbps / 8));
}

/// Says what an algorithm needs that a group may lack.
struct AlgorithmNeed {
    Algorithm value;
    std::string_view need;
};
constexpr auto algorithm_needs = std::to_array<AlgorithmNeed>({
    {Algorithm::nvls, "one server of GPUs with NVLS, such as topology.gpu = \"h100\""},
    {Algorithm::nvls_tree,
     "an AllReduce on like servers, each with two NICs or more and GPUs with NVLS, such as topology.gpu = "
     "\"h100\""},
    {Algorithm::pat, "an AllGather or a ReduceScatter with one GPU to a server"},
});

/// A collective runs as a ring if it cannot run as it was asked to, which must not pass in silence.
void check_algorithms(const JobKeys& job, const Program& program) {
    const std::string& asked = *job.keys.resolved().find("algorithm")->as<std::string>();
    for (const AlgorithmNeed& row : algorithm_needs) {
        const auto runs_it = [&](const Collective& collective) {
            return collective.method.algorithm == row.value;
        };
        if (asked != name_of(row.value) || std::ranges::any_of(program.collectives(), runs_it)) continue;
        job.keys.fail("algorithm", fmt::format("is {}, which needs {}", asked, row.need), "choose another");
    }
    const auto is_excluded = [&](const Collective& collective) {
        // The barrier between sizes is no part of what was asked for.
        return collective.size > 1_B && !is_exchange(collective.operation) &&
               !job.nccl.algorithms.allows(collective.operation, collective.method.algorithm);
    };
    const auto found = std::ranges::find_if(program.collectives(), is_excluded);
    if (asked != "auto" || found == program.collectives().end()) return;
    job.scenario.warnings.push_back(
        fmt::format("NCCL_ALGO leaves the {} of job {} no algorithm that can run, so it uses a ring; recent "
                    "versions of NCCL fail there",
                    name_of(found->operation), in_quotes(job.header.name)));
}

}  // namespace

Program begin_program(JobKeys& job, std::uint32_t iterations, const std::vector<Algorithm>& algorithms) {
    Section& keys = job.keys;
    CollectiveTuning tuning{.gpu = job.scenario.gpu, .nccl = job.nccl};
    tuning.algorithm = choose_or_auto(keys, "algorithm", algorithms);
    std::vector<Protocol> protocols;
    for (const Named<Protocol>& row : protocol_names) protocols.push_back(row.value);
    tuning.protocol = choose_or_auto(keys, "protocol", protocols);
    keys.update("channels", tuning.channels, {0, max_channels});
    if (tuning.algorithm == Algorithm::tree_packing) pack_trees_for(job, tuning);
    ConnectionOptions& connections = tuning.nccl.connections;
    connections.priority = job.header.priority;
    keys.update("qps", connections.qps, {1, max_qps_per_connection});
    keys.update("split_data_on_qps", connections.splits);
    keys.update("pxn", connections.pxn);
    Program program{{job.header.index, tuning, *job.scenario.routes}, iterations};
    program.seed = job.scenario.fabric.seed;
    return program;
}

void check_program(const JobKeys& job, const Program& program) {
    check_algorithms(job, program);
    constexpr double most_steps = 2e9;
    const double most_connections = job.scenario.is_shared ? 300e6 : 10e6;
    if (program.steps() > most_steps) {
        job.keys.fail("", fmt::format("comes to over {:.0f} steps of all its ranks", most_steps),
                      "use fewer iterations, micro-batches or ranks");
    }
    check_time(job.keys, program.longest_compute_s());
    std::map<std::uint32_t, double> connections;
    double total = 0;
    for (const Collective& collective : program.collectives()) {
        const double ranks = collective.group->size();
        const bool meets_all = is_exchange(collective.operation) ||
                               (is_direct(collective.operation) && is_shared_out(collective.operation));
        double& most = connections[collective.group->serial()];
        const double own = std::max(most, ranks * (meets_all ? ranks - 1 : 1) * collective.method.channels);
        total += own - std::exchange(most, own);
    }
    if (total > most_connections) {
        job.keys.fail(
            "", fmt::format("needs over {:.0f} connections, which would not fit in memory", most_connections),
            fmt::format("use fewer ranks in an alltoall, or fewer channels{}",
                        job.scenario.is_shared ? "" : ", or share the run among machines with --mpi"));
    }
}

const Gpu& read_job_gpu(Section& keys, const Scenario& scenario) {
    return *read_gpu(keys, scenario.gpus,
                     scenario.gpu != nullptr ? scenario.gpu : find_gpu("h100", scenario.gpus));
}

void take_hosts(JobKeys& job, std::uint32_t count, const Origin& origin) {
    if (count > job.hosts.size()) {
        throw InputError(origin,
                         fmt::format("the job needs {} GPUs, and there are {}", count, job.hosts.size()),
                         "use a larger topology, or a smaller job");
    }
    job.hosts.resize(count);
}

std::vector<double> read_skew(JobKeys& job, std::string_view key, std::uint32_t ranks) {
    const double exponent = job.keys.get(key, 0.0, {0, 10});
    std::vector<double> shares;
    for (std::uint32_t rank = 1; rank <= ranks && exponent != 0; ++rank)
        shares.push_back(std::pow(rank, -exponent));
    const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
    for (double& share : shares) share /= total;
    job.random.shuffle(shares);
    return shares;
}

void add_warnings(const JobKeys& job, const std::string& file, const std::vector<std::string>& remarks) {
    for (const std::string& remark : remarks)
        job.scenario.warnings.push_back(fmt::format("{}: {}", file, remark));
}

}  // namespace pcclab
