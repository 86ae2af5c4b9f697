// The job kinds that are lists of flows: incast, permutation, poisson and flows.
#include <fmt/core.h>

#include <algorithm>

#include "formats/fabrics/flow_files.hpp"
#include "scenario/jobs/job_kinds.hpp"
#include "scenario/jobs/matrix_keys.hpp"
#include "support/text.hpp"
#include "system/input_file.hpp"
#include "workload/flow_job.hpp"
#include "workload/traffic.hpp"

namespace pcclab {
namespace {

constexpr Range<double> loads{1e-6, 100};

std::vector<HostRate> senders_of(const JobKeys& job) {
    const fabric::Wiring& wiring = *job.scenario.wiring;
    std::vector<HostRate> senders;
    for (const HostId host : job.hosts) {
        const HostId owner = wiring.topology().nic_owner(host);
        Rate rate;
        for (fabric::PortId port = wiring.first_port(owner); port < wiring.first_port(owner + 1); ++port) {
            rate = rate + wiring.link(port).rate;
        }
        senders.push_back({host, wiring.degree(owner) == 0
                                     ? wiring.topology().nvlink.rate
                                     : Rate{rate.bps() / wiring.topology().gpus_per_nic}});
    }
    return senders;
}

/// Reads the time at which new flows stop coming.
Time arrivals_end(JobKeys& job) {
    if (job.scenario.duration == never) {
        return job.keys.need("until", R"(until = "10ms", or a duration for the scenario)", positive_time);
    }
    return job.keys.get("until", std::max<Time>(job.scenario.duration - job.header.start, 1ns),
                        positive_time);
}

bool never_ends(const Flow& flow) {
    return flow.size == Flow::endless && flow.until == never;
}

/// Gives each endless flow the job's `until`.
std::vector<Flow> stopped(JobKeys& job, std::vector<Flow> flows) {
    const std::optional<Time> until = job.keys.find("until", positive_time);
    if (until && std::ranges::none_of(flows, never_ends)) {
        job.keys.fail("until", "only ends a flow that has no size and no until of its own",
                      "remove it, or give the scenario a duration to end the run");
    }
    for (Flow& flow : flows) {
        if (never_ends(flow)) flow.until = until.value_or(never);
        if (flow.until <= flow.start) job.keys.fail("until", "is not after a flow's start", "make it later");
    }
    return flows;
}

std::vector<Flow> flows_from_file(JobKeys& job) {
    const fs::path path = input_file(job.keys, "file", job.scenario);
    FlowFile file = read_flow_file(path);
    const fabric::Topology& topology = job.scenario.topology();
    const auto nodes = nodes_by_id(topology);
    for (std::size_t i = 0; i < file.flows.size(); ++i) {
        const Origin origin{path, file.lines[i]};
        Flow& flow = file.flows[i];
        flow.start += file.origin - job.flow_clock.value_or(file.origin);
        if (flow.from == flow.to) {
            throw InputError(origin, fmt::format("the flow goes from node {} to itself", flow.from),
                             "name another host");
        }
        for (HostId* end : {&flow.from, &flow.to}) {
            const auto found = nodes.find(*end);
            if (found == nodes.end() || topology.is_switch(found->second)) {
                throw InputError(origin,
                                 fmt::format("node {} is {}", *end,
                                             found == nodes.end() ? "not in the topology" : "a switch"),
                                 "name a host");
            }
            *end = found->second;
        }
    }
    if (file.surplus_rows != 0) {
        job.scenario.notes.push_back(fmt::format("{} has {} past its header's count, which will not run",
                                                 path.string(), counted(file.surplus_rows, "flow")));
    }
    return std::move(file.flows);
}

Flow read_entry(Section& entry, const JobKeys& job) {
    const Range<std::uint32_t> ranks{0, static_cast<std::uint32_t>(job.hosts.size() - 1)};
    const Flow flow{
        .from = job.hosts[entry.need("src", "src = 0", ranks)],
        .to = job.hosts[entry.need("dst", "dst = 1", ranks)],
        .size = entry.find("size", transfer_sizes).value_or(Flow::endless),
        .start = entry.find("start", any_time).value_or(Time{}),
        .until = entry.find("until", positive_time).value_or(never),
        .priority = entry.has("priority") ? read_priority(entry, job.header.priority) : job.header.priority};
    entry.finish();
    if (flow.from == flow.to) entry.fail("dst", "is the same as src", "name another host");
    if (flow.until != never && flow.size != Flow::endless) {
        entry.fail("until", "only ends a flow that has no size", "remove one of the two");
    }
    if (flow.until <= flow.start) entry.fail("until", "is not after start", "make it later");
    return flow;
}

std::vector<Flow> with_priority(std::vector<Flow> flows, const JobKeys& job) {
    for (Flow& flow : flows) flow.priority = job.header.priority;
    return flows;
}

std::unique_ptr<Job> make_flow_job(JobKeys& job, std::vector<Flow> flows, FlowTriggers triggers = {}) {
    job.keys.finish();
    if (flows.empty()) job.keys.fail("", "comes to no flows", "list some, or raise its load or until");
    if (std::ssize(flows) > max_flows) {
        job.keys.fail("", fmt::format("comes to over {} flows", with_commas(max_flows)),
                      "lower its load or until");
    }
    std::int64_t in_all = std::ssize(flows);
    for (const auto& earlier : job.scenario.jobs) in_all += std::ssize(earlier->flows());
    if (in_all > max_flows_in_all) {
        job.keys.fail("",
                      fmt::format("brings the flows of all jobs to over {}", with_commas(max_flows_in_all)),
                      "keep fewer jobs, or lower their load or until");
    }
    if (job.scenario.duration == never && std::ranges::any_of(flows, never_ends)) {
        job.keys.fail("size", "is missing, so its flows would never end",
                      R"(add size = "10MB" or until = "10ms", or a duration for the scenario)");
    }
    return std::make_unique<FlowJob>(job.header, std::move(flows), std::move(triggers));
}

}  // namespace

std::optional<Time> shared_flow_clock(std::span<Section> jobs) {
    std::vector<fs::path> paths;
    for (Section& keys : jobs) {
        const Value* kind = keys.take("kind");
        const std::string* name = kind != nullptr ? kind->as<std::string>() : nullptr;
        if (name == nullptr || !equal_ignoring_case(*name, "flows") || !keys.has("file")) continue;
        if (fs::path path = path_named(keys, "file"); is_input_file(path)) paths.push_back(std::move(path));
    }
    if (paths.size() < 2) return std::nullopt;
    Time earliest = never;
    for (const fs::path& path : paths) earliest = std::min(earliest, read_flow_file(path).origin);
    return earliest;
}

std::unique_ptr<Job> read_incast(JobKeys& job) {
    Section& keys = job.keys;
    const auto others = static_cast<std::uint32_t>(job.hosts.size() - 1);
    Incast shape;
    shape.senders = keys.get("senders", others, {1, others});
    shape.flows = keys.get("flows", shape.senders, {1, max_flows});
    if (shape.flows < shape.senders && keys.has("senders") && !keys.resolved().find("senders")->is_default) {
        job.scenario.warnings.push_back(
            fmt::format("{}: {} is {}, but only {} of them send, since that is the total of flows",
                        keys.origin("senders").text(), keys.name_of("senders"), shape.senders, shape.flows));
    }
    shape.load = keys.find("load", loads).value_or(0);
    if (shape.load == 0) {
        shape.size = keys.find("size", transfer_sizes).value_or(Flow::endless);
        return make_flow_job(job,
                             stopped(job, with_priority(incast(senders_of(job), shape, job.random), job)));
    }
    shape.size = keys.need("size", R"(size = "1MB": an incast that recurs must end)", transfer_sizes);
    shape.until = arrivals_end(job);
    keys.update("random", shape.random);
    return make_flow_job(job, with_priority(incast(senders_of(job), shape, job.random), job));
}

std::unique_ptr<Job> read_permutation(JobKeys& job) {
    const Bytes size = job.keys.find("size", transfer_sizes).value_or(Flow::endless);
    return make_flow_job(job,
                         stopped(job, with_priority(permutation(senders_of(job), size, job.random), job)));
}

std::unique_ptr<Job> read_poisson(JobKeys& job) {
    Section& keys = job.keys;
    SizeDistribution sizes;
    if (const auto size = keys.has("cdf") ? std::nullopt : keys.find("size", transfer_sizes)) {
        sizes.points = {{static_cast<double>(size->count()), 1}};
    } else {
        if (!keys.has("cdf")) {
            keys.fail_missing(
                "cdf", R"(cdf = "a file of `bytes percent` lines", or one size = "100KB" for all flows)");
        }
        sizes = read_size_distribution(input_file(keys, "cdf", job.scenario));
    }
    const double load = keys.need("load", "load = 0.5", loads);
    return make_flow_job(
        job, with_priority(poisson(senders_of(job), sizes, load, arrivals_end(job), job.random), job));
}

std::unique_ptr<Job> read_flow_list(JobKeys& job) {
    Section& keys = job.keys;
    if (keys.has("file") && keys.has("list")) keys.fail("list", "and file are both given", "keep one");
    if (names_matrix(keys)) {
        HtsimMatrix matrix = read_matrix_keys(job);
        return make_flow_job(job, stopped(job, with_priority(std::move(matrix.flows), job)),
                             std::move(matrix.triggers));
    }
    if (keys.has("file")) {
        if (keys.has("ranks")) {
            keys.fail("ranks", "has no meaning with a file, which names its own hosts", "remove it");
        }
        if (keys.has("priority")) {
            keys.fail("priority", "has no meaning with a file, which gives each flow's own", "remove it");
        }
        keys.resolved().erase("priority");
        return make_flow_job(job, flows_from_file(job));
    }
    if (!keys.has("list")) {
        keys.fail_missing("list",
                          R"(list = [{ src = 0, dst = 1, size = "1MB" }], or HPCC's file = "flows.txt")");
    }
    std::vector<Flow> flows;
    for (Section& entry : keys.tables("list")) flows.push_back(read_entry(entry, job));
    return make_flow_job(job, stopped(job, std::move(flows)));
}

}  // namespace pcclab
