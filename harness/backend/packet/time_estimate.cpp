#include "backend/packet/time_estimate.hpp"

#include <fmt/core.h>

#include <set>

#include "support/text.hpp"
#include "units/count_of.hpp"
#include "workload/program/program.hpp"

namespace pcclab {
namespace {

/// Endless flows fill the ports of their senders or of their receivers, whichever are fewer.
double endless_bytes(const Scenario& scenario) {
    const Time until = std::min(scenario.duration, scenario.last_endless_flow());
    if (until == Time{} || scenario.wiring->ports() == 0) return 0;
    std::set<HostId> senders;
    std::set<HostId> receivers;
    for (const auto& job : scenario.jobs) {
        for (const Flow& flow : job->flows()) {
            if (flow.size != Flow::endless) continue;
            senders.insert(flow.from);
            receivers.insert(flow.to);
        }
    }
    return static_cast<double>(std::min(senders.size(), receivers.size())) * to_seconds(until) *
           count_of(scenario.wiring->link(0).rate) / 8;
}

}  // namespace

double least_time_s(const Scenario& scenario, const Job& job) {
    const Program* program = job.rank_program();
    return std::max(scenario.loads[job.header().index].bound_s,
                    program != nullptr ? program->longest_compute_s() : 0);
}

double data_packets_of(const Scenario& scenario) {
    double bytes = endless_bytes(scenario);
    for (const auto& job : scenario.jobs) {
        const JobLoad& load = scenario.loads[job->header().index];
        const double least_s = least_time_s(scenario, *job);
        const double allowed_s = to_seconds(scenario.duration - job->header().start);
        bytes += load.network_bytes * (least_s > allowed_s ? allowed_s / least_s : 1);
    }
    return bytes / count_of(scenario.fabric.nic.mtu);
}

Minutes time_on_packets(const Scenario& scenario) {
    // docs/performance.md has the runs that this comes from.
    constexpr Time for_each_packet = 300ns;
    return data_packets_of(scenario) * Minutes{for_each_packet};
}

std::optional<std::string> long_run_note(const Scenario& scenario) {
    if (!scenario.backend->runs_every_packet() || time_on_packets(scenario) <= long_run) return std::nullopt;
    return fmt::format(
        "{} has about {} million packets, which take some {} minutes on two cores; --backend hybrid runs the "
        "same firmware, and skips what settles or repeats",
        scenario.name, with_commas(static_cast<std::uint64_t>(data_packets_of(scenario) / 1e6)),
        with_commas(static_cast<std::uint64_t>(time_on_packets(scenario).count())));
}

}  // namespace pcclab
