#include <fmt/core.h>

#include "routing/deadlock.hpp"
#include "scenario/keys.hpp"
#include "scenario/qp_planner.hpp"
#include "support/text.hpp"
#include "units/quantity_text.hpp"
#include "workload/load_meter.hpp"

namespace pcclab {
namespace {

using namespace fabric;

void find_lasting_routes(Scenario& scenario) {
    std::vector<Fault> lasting = scenario.faults;
    std::erase_if(lasting, [](const Fault& fault) { return fault.until != never; });
    std::vector<bool> down = links_down(*scenario.wiring, lasting, Time{});
    if (std::ranges::count(down, true) == 0) return;
    scenario.lasting_routes = std::make_shared<const Routes>(*scenario.wiring, std::move(down));
    // Traffic that moves to other NICs crosses other cuts.
    const LoadMeter meter{*scenario.lasting_routes};
    for (const auto& job : scenario.jobs) {
        JobLoad load = meter.measure(*job);
        if (!load.unreachable) scenario.loads[job->header().index] = std::move(load);
    }
}

/// Looks for a cycle among the paths that the jobs' data will take. ACKs are too few to fill a buffer.
std::vector<PortId> find_dependency_cycle(const Scenario& scenario, const QpPlanner& planner,
                                          const Routes& routes) {
    ChannelDependencies dependencies{routes};
    const auto add = [&](const Connection& connection, Bytes /*size*/) {
        for (std::uint32_t qp = 0; qp < connection.qps && !stays_in_server(scenario.topology(), connection);
             ++qp) {
            const QpSpec spec = planner.data_qp(connection, qp, routes);
            if (scenario.fabric.switches.moves_qps()) {
                dependencies.add_every_path(spec.ends);
            } else {
                dependencies.add_path(planner.path(spec, routes).ports);
            }
        }
    };
    for (const auto& job : scenario.jobs) job->demand(add);
    return dependencies.cycle();
}

std::string deadlock_warning(const Scenario& scenario, const std::vector<PortId>& cycle, Time time) {
    constexpr std::size_t most_named = 6;
    std::vector<std::string> names;
    for (const PortId port : std::span{cycle}.first(std::min(cycle.size(), most_named)))
        names.push_back(scenario.topology().name_of(scenario.wiring->node_of(port)));
    const bool has_one_way = std::ranges::any_of(scenario.topology().links, &Link::one_way);
    return fmt::format(
        R"({} can deadlock under {}: buffers can wait for each other in a ring of {} links, through {}{}; {}switch.flow_control = "none" drops packets instead)",
        time == Time{} ? "the jobs' routes" : "the routes after the fault at " + exact_text(time),
        scenario.fabric.switches.flow_control == FlowControl::pfc ? "PFC" : "credits", cycle.size(),
        join(names, ", "), cycle.size() > most_named ? " and on" : "",
        has_one_way ? "" : R"(topology.paths = "up-down" is safe, on longer paths, and )");
}

void warn_of_deadlock(Scenario& scenario) {
    constexpr std::size_t most_states = 8;
    std::set<Time> times{Time{}};
    for (const Fault& fault : scenario.faults) times.insert({fault.at, fault.until});
    times.erase(never);
    std::set<std::vector<bool>> seen;
    std::optional<QpPlanner> planner;
    for (const Time time : times) {
        const std::vector<bool> down = links_down(*scenario.wiring, scenario.faults, time);
        if (seen.size() == most_states || !seen.insert(down).second) continue;
        const auto routes = std::ranges::count(down, true) == 0
                                ? scenario.routes
                                : std::make_shared<const Routes>(*scenario.wiring, down);
        if (routes->is_valley_free()) continue;
        if (!planner) planner.emplace(scenario);
        if (const std::vector<PortId> cycle = find_dependency_cycle(scenario, *planner, *routes);
            !cycle.empty()) {
            scenario.warnings.push_back(deadlock_warning(scenario, cycle, time));
            return;
        }
    }
}

}  // namespace

void review_routes(Scenario& scenario) {
    find_lasting_routes(scenario);
    if (scenario.backend->simulates_packets && !scenario.fabric.nic.is_uet() &&
        scenario.fabric.switches.flow_control != FlowControl::none && !scenario.topology().up_down)
        warn_of_deadlock(scenario);
}

}  // namespace pcclab
