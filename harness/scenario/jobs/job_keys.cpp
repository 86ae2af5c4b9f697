#include "scenario/jobs/job_keys.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "scenario/jobs/program_keys.hpp"
#include "support/text.hpp"
#include "workload/flow_job.hpp"
#include "workload/load_meter.hpp"

namespace pcclab {
namespace {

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

std::unique_ptr<Job> read_job(Section& keys, Scenario& scenario, TraceInput* capture) {
    std::vector<std::string> kinds;
    for (const auto& kind : flow_kinds) kinds.emplace_back(kind.first);
    kinds.insert(kinds.end(), operation_names.begin(), operation_names.end() - 1);
    kinds.insert(kinds.end(), {"training", "trace"});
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
                Random{scenario.fabric.seed, Stream::jobs, index},
                capture};

    if (kinds[kind] == "training") return read_training(job);
    if (kinds[kind] == "trace") return read_trace(job);
    if (job.hosts.size() < 2) keys.fail("ranks", "come to fewer than two hosts", "give the job two or more");
    if (kind < flow_kinds.size()) return read_flow_job(job, flow_kinds[kind].second);
    return read_collective(job, static_cast<Operation>(kind - flow_kinds.size()));
}

}  // namespace

void check_time(const Section& keys, double seconds) {
    if (seconds > to_seconds(latest_time)) {
        keys.fail("", fmt::format("would take over {} of simulated time", exact_text(latest_time)),
                  "make it smaller, or its links faster");
    }
}

void read_jobs(Section& top, Scenario& scenario, TraceInput* first_capture) {
    std::vector<Section> sections = top.tables("job");
    if (sections.empty()) {
        top.fail_missing("job", R"(a [[job]] with kind = "incast" and size = "10MB", for one)");
    }
    if (sections.size() > max_jobs) {
        top.fail("job", "has too many entries", fmt::format("keep to {}", max_jobs));
    }
    const LoadMeter meter{*scenario.routes};
    for (Section& keys : sections) {
        const Job& job =
            *scenario.jobs.emplace_back(read_job(keys, scenario, std::exchange(first_capture, nullptr)));
        keys.finish();
        if (job.header().start >= scenario.duration) {
            keys.fail("start", "is not before the scenario's duration", "start it sooner, or run for longer");
        }
        const JobLoad& load = scenario.loads.emplace_back(meter.measure(job));
        check_time(keys, load.bound_s);
        if (load.unreachable) {
            const fabric::Topology& topology = scenario.topology();
            throw InputError(
                keys.origin("file"),
                fmt::format("job {} sends from {} to {}, which is unreachable in this topology",
                            in_quotes(job.header().name), topology.name_of(load.unreachable->from),
                            topology.name_of(load.unreachable->to)),
                "link the two through switches, set topology.relay = true if hosts lie between, or leave one "
                "out of the job");
        }
    }
}

}  // namespace pcclab
