#include "observe/explain/asked_flows.hpp"

#include <fmt/core.h>

#include <set>

#include "scenario/qp_planner.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

/// A flow of the right job is nearer than any other, and then one with a right end.
auto distance_between(const FlowSelection::Choice& asked, const Connection& connection) {
    const auto apart = [](std::optional<HostId> host, HostId other) {
        return std::abs(std::int64_t{host.value_or(other)} - other);
    };
    const std::int64_t from = apart(asked.from, connection.from);
    const std::int64_t to = apart(asked.to, connection.to);
    return std::tuple{asked.job.value_or(connection.job) != connection.job, from != 0 && to != 0, from + to};
}

}  // namespace

std::vector<AskedQp> find_asked_qps(const Scenario& scenario, const FlowSelection& selection,
                                    const Origin& origin) {
    constexpr std::size_t most = 96;
    const QpPlanner planner{scenario};
    const FlowSelection::Choice& asked = selection.choices().front();
    std::vector<AskedQp> found;
    std::set<std::pair<HostId, std::uint64_t>> known;
    std::optional<Connection> nearest;
    bool is_on_nvlink = false;
    for (const auto& job : scenario.jobs) {
        job->demand([&](const Connection& connection, Bytes /*size*/) {
            const bool has_ends =
                selection.matches({connection.job, connection.from, connection.to, asked.tag});
            if (stays_in_server(scenario.topology(), connection)) {
                is_on_nvlink |= has_ends && !asked.tag;
                return;
            }
            if (!nearest || distance_between(asked, connection) < distance_between(asked, *nearest))
                nearest = connection;
            for (std::uint32_t qp = 0; has_ends && qp < connection.qps && found.size() < most; ++qp) {
                const fabric::QpSpec spec = planner.data_qp(connection, qp, *scenario.lasting_routes);
                if (asked.tag.value_or(flow_tag_of(scenario, spec)) == flow_tag_of(scenario, spec) &&
                    known.emplace(spec.ends.source, mix(spec.label.bits(), spec.ends.destination)).second)
                    found.push_back({connection, qp, spec});
            }
        });
    }
    if (!found.empty()) return found;
    throw InputError(
        origin,
        is_on_nvlink ? "that traffic stays on NVLink, where it has no path or firmware"
                     : "the run has no such flow",
        nearest ? fmt::format("the nearest across the network is {}:{}, of the job {}", nearest->from,
                              nearest->to, in_quotes(scenario.jobs[nearest->job]->header().name))
                : "nothing in this run crosses the network");
}

}  // namespace pcclab
