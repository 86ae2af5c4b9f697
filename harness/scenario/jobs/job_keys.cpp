#include "scenario/jobs/job_keys.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "scenario/jobs/job_kinds.hpp"
#include "support/text.hpp"
#include "workload/load_meter.hpp"

namespace pcclab {
namespace {

std::unique_ptr<Job> read_job(Section& keys, Scenario& scenario, TraceInput* capture,
                              std::optional<Time> flow_clock) {
    if (!keys.has("kind")) keys.fail_missing("kind", "a kind, one of " + join(names_in(job_kinds), ", "));
    const JobKind& kind = keys.choose_row("kind", job_kinds, job_kinds.front().name);

    JobHeader header{.index = static_cast<std::uint32_t>(scenario.jobs.size()),
                     .kind = std::string{kind.name}};
    const bool name_is_taken = std::ranges::any_of(
        scenario.jobs, [&](const auto& other) { return other->header().name == kind.name; });
    header.name = printable(
        keys.get("name", name_is_taken ? fmt::format("{}-{}", kind.name, header.index) : header.kind));
    header.start = keys.get("start", Time{}, any_time);
    std::vector<HostId> all(scenario.topology().hosts);
    std::iota(all.begin(), all.end(), 0);
    std::vector<HostId> hosts = find_hosts(keys, "ranks", scenario.topology()).value_or(all);
    header.priority = read_priority(keys, scenario.nccl.connections.priority);
    if (hosts.size() < 2 && !kind.allows_one_host)
        keys.fail("ranks", "come to fewer than two hosts", "give the job two or more");

    JobKeys job{keys,
                scenario,
                header,
                std::move(hosts),
                Random{scenario.fabric.seed, RandomStream::jobs, header.index},
                capture,
                flow_clock};
    return kind.read(job);
}

}  // namespace

void refuse_keys(const Section& keys, std::initializer_list<const char*> names, std::string_view why) {
    for (const char* name : names) {
        if (keys.has(name)) keys.fail(name, fmt::format("has no effect, since {}", why), "remove it");
    }
}

void check_time(const Section& keys, double seconds) {
    if (seconds > to_seconds(latest_time)) {
        keys.fail("", fmt::format("would take over {} of simulated time", exact_text(latest_time)),
                  "make it smaller, or its links faster");
    }
}

void read_jobs(Section& top, Scenario& scenario, TraceInput* first_capture) {
    std::vector<Section> sections = top.tables("job");
    if (sections.empty()) {
        top.fail_missing("job", R"(a [[job]] with kind = "incast" and size = "10MB", for example)");
    }
    if (sections.size() > max_jobs) {
        top.fail("job", "has too many entries", fmt::format("keep to {}", max_jobs));
    }
    const std::optional<Time> flow_clock = shared_flow_clock(sections);
    for (Section& keys : sections) {
        const Job& job = *scenario.jobs.emplace_back(
            read_job(keys, scenario, std::exchange(first_capture, nullptr), flow_clock));
        keys.finish();
        if (job.header().start >= scenario.duration) {
            keys.fail("start", "is not before the scenario's duration", "start it sooner, or run for longer");
        }
    }
    // The jobs are measured only once all are read, so that a mistake in the last is refused without delay.
    const LoadMeter meter{*scenario.routes};
    for (const auto& read : scenario.jobs) {
        const Job& job = *read;
        const Section& keys = sections[job.header().index];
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
