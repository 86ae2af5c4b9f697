#include "scenario/job_keys.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "formats/simai_workload.hpp"
#include "support/text.hpp"
#include "workload/flow_job.hpp"

namespace pcclab {
namespace {

constexpr Range<std::uint32_t> iteration_counts{1, 100'000};

/// A job's traffic is worked out before the run, step by step and connection by connection.
constexpr double most_steps = 5e7;
constexpr std::size_t most_alltoall_ranks = 2048;

void check_steps(const Section& keys, double steps) {
    if (steps > most_steps) {
        keys.fail("iterations", fmt::format("brings all ranks' steps to over {:.0f}", most_steps),
                  "use fewer iterations or ranks");
    }
}

void check_time(const Section& keys, double seconds) {
    if (seconds > to_seconds(latest_time)) {
        keys.fail("", fmt::format("would take over {} of simulated time", exact_text(latest_time)),
                  "make it smaller, or its links faster");
    }
}

using FlowReader = std::vector<Flow> (*)(JobKeys&);
constexpr std::array<std::pair<std::string_view, FlowReader>, 4> flow_kinds{
    {{"incast", read_incast},
     {"permutation", read_permutation},
     {"flows", read_flow_list},
     {"poisson", read_poisson}}};

std::unique_ptr<Job> read_flow_job(JobKeys& job, FlowReader read) {
    std::vector<Flow> flows = read(job);
    job.keys.finish();
    if (flows.empty()) job.keys.fail("", "comes to no flows", "list some, or raise its load or until");
    if (std::ssize(flows) > max_flows) {
        job.keys.fail("", fmt::format("comes to over {} flows", with_commas(max_flows)),
                      "lower its load or until");
    }
    const auto never_ends = [](const Flow& flow) {
        return flow.size == Flow::endless && flow.until == never;
    };
    if (job.scenario.duration == never && std::ranges::any_of(flows, never_ends)) {
        job.keys.fail("size", "is missing, so its flows would never end",
                      R"(add size = "10MB" or until = "10ms", or a duration for the scenario)");
    }
    return std::make_unique<FlowJob>(job.header, std::move(flows));
}

CollectiveTuning read_tuning(JobKeys& job) {
    return {job.keys.get("channels", 0U, {0, max_channels}),
            job.keys.get("qps", 1U, {1, max_qps_per_connection}), job.priority};
}

std::unique_ptr<Job> read_collective(JobKeys& job, Operation operation) {
    Section& keys = job.keys;
    keys.refuse_unsupported({"sizes"});
    const Bytes size = keys.need("size", R"(size = "64MiB")", transfer_sizes);
    if (operation == Operation::alltoall && job.hosts.size() > most_alltoall_ranks) {
        keys.fail(
            "ranks",
            fmt::format("come to {} hosts, whose connections would not fit in memory", job.hosts.size()),
            fmt::format("keep an alltoall to {}", most_alltoall_ranks));
    }
    const std::uint32_t iterations = keys.get("iterations", 1U, iteration_counts);
    check_steps(keys, static_cast<double>(job.hosts.size()) * iterations);
    int algorithm = 0;
    keys.choose("algorithm", algorithm, {is_ring(operation) ? "ring" : "direct"});
    Communicator group{job.header.index, 0, job.hosts, job.scenario.topology(), read_tuning(job)};
    return std::make_unique<CollectiveJob>(job.header, std::move(group), operation, size, iterations);
}

void read_plan(JobKeys& job, ParallelPlan& plan, const Origin& header) {
    Section& keys = job.keys;
    const Range<std::uint32_t> counts{1, fabric::max_hosts};
    const std::uint32_t stages = plan.pp;
    keys.update("tp", plan.tp, counts);
    keys.update("ep", plan.ep, counts);
    keys.update("pp", plan.pp, counts);
    if (plan.pp != 1) {
        throw InputError(
            keys.has("pp") ? keys.origin("pp") : header,
            fmt::format("the workload has {} pipeline stages, and pcclab runs only one", plan.pp),
            fmt::format("to run one stage by itself, add --set {}=1", keys.name_of("pp")));
    }
    const auto available = static_cast<std::uint32_t>(job.hosts.size());
    plan.gpus = keys.get("gpus", plan.gpus == 0 ? available : std::max(1U, plan.gpus / stages), counts);
    const Origin origin = keys.has("gpus") ? keys.origin("gpus") : header;
    if (plan.gpus > available) {
        throw InputError(origin,
                         fmt::format("the workload needs {} GPUs, and there are {}", plan.gpus, available),
                         "use a larger topology, or give a smaller count with --gpus");
    }
    const std::uint64_t unit = std::uint64_t{plan.tp} * plan.ep;
    if (plan.gpus % unit != 0) {
        throw InputError(origin,
                         fmt::format("TP {} x EP {} does not divide {} GPUs", plan.tp, plan.ep, plan.gpus),
                         fmt::format("use a multiple of {} GPUs", unit));
    }
    job.hosts.resize(plan.gpus);
}

std::unique_ptr<Job> read_training(JobKeys& job) {
    job.keys.refuse_unsupported({"model", "forward", "backward_input", "backward_weight", "activation", "dp",
                                 "microbatches", "chunks", "stage_layers", "pp_mode", "schedule"});
    if (!job.keys.has("workload")) {
        job.keys.fail_missing("workload", R"(workload = "a SimAI workload's file")");
    }
    const fs::path path = input_file(job.keys, "workload", job.scenario);
    TrainingWorkload workload = read_simai_workload(path);
    read_plan(job, workload.plan, {path, 1});
    if (workload.has_placeholder_times()) {
        workload.remarks.emplace_back(
            "its compute times are the 1 ns placeholder, so the run shows communication alone");
    }
    for (const std::string& remark : workload.remarks) {
        job.scenario.warnings.push_back(fmt::format("{}: {}", path.string(), remark));
    }
    const std::uint32_t iterations = job.keys.get("iterations", 1U, iteration_counts);
    check_steps(job.keys,
                4.0 * static_cast<double>(workload.layers.size()) * workload.plan.gpus * iterations);
    check_time(job.keys, workload.compute_s() * iterations);
    const CollectiveTuning tuning = read_tuning(job);
    return std::make_unique<TrainingJob>(job.header, job.hosts, workload, job.scenario.topology(), tuning,
                                         iterations);
}

std::unique_ptr<Job> read_job(Section& keys, Scenario& scenario) {
    std::vector<std::string> kinds;
    for (const auto& kind : flow_kinds) kinds.emplace_back(kind.first);
    kinds.insert(kinds.end(), operation_names.begin(), operation_names.end());
    kinds.emplace_back("training");
    if (!keys.has("kind")) keys.fail_missing("kind", "a kind, one of " + join(kinds, ", "));
    std::size_t kind = 0;
    keys.choose("kind", kind, kinds);

    const auto index = static_cast<std::uint32_t>(scenario.jobs.size());
    const bool name_is_taken = std::ranges::any_of(
        scenario.jobs, [&](const auto& other) { return other->header().name == kinds[kind]; });
    JobHeader header{
        index,
        printable(keys.get("name", name_is_taken ? fmt::format("{}-{}", kinds[kind], index) : kinds[kind])),
        kinds[kind], keys.get("start", Time{}, any_time)};
    std::vector<HostId> all(scenario.topology().hosts);
    std::iota(all.begin(), all.end(), 0);
    JobKeys job{keys,
                scenario,
                std::move(header),
                find_hosts(keys, "ranks", scenario.topology()).value_or(all),
                read_priority(keys, fabric::default_priority),
                Random{scenario.fabric.seed, Stream::jobs, index}};

    if (kind + 1 == kinds.size()) return read_training(job);
    if (job.hosts.size() < 2) keys.fail("ranks", "come to fewer than two hosts", "give the job two or more");
    if (kind < flow_kinds.size()) return read_flow_job(job, flow_kinds[kind].second);
    return read_collective(job, static_cast<Operation>(kind - flow_kinds.size()));
}

}  // namespace

void read_jobs(Section& top, Scenario& scenario) {
    std::vector<Section> sections = top.tables("job");
    if (sections.empty()) {
        top.fail_missing("job", R"(a [[job]] with kind = "incast" and size = "10MB", for one)");
    }
    if (sections.size() > max_jobs) {
        top.fail("job", "has too many entries", fmt::format("keep to {}", max_jobs));
    }
    for (Section& keys : sections) {
        const Job& job = *scenario.jobs.emplace_back(read_job(keys, scenario));
        keys.finish();
        if (job.header().start >= scenario.duration) {
            keys.fail("start", "is not before the scenario's duration", "start it sooner, or run for longer");
        }
        const JobLoad& load = scenario.loads.emplace_back(measure_load(job, *scenario.routes));
        check_time(keys, load.bound_s);
        if (load.unreachable) {
            const fabric::Topology& topology = scenario.topology();
            throw InputError(
                keys.origin("file"),
                fmt::format("job {} sends from {} to {}, which is unreachable in this topology",
                            in_quotes(job.header().name), topology.name_of(load.unreachable->from),
                            topology.name_of(load.unreachable->to)),
                "link the two through switches (hosts do not forward), or leave one out of the job");
        }
    }
}

}  // namespace pcclab
