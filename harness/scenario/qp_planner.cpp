#include "scenario/qp_planner.hpp"

#include "routing/route_balancer.hpp"
#include "workload/collective/communicator.hpp"

namespace pcclab {
namespace {

using namespace fabric;

// A label's id, from the top: one-sided, the two GPUs' places in their servers, and the connection's id with
// the QP's index.
constexpr int serial_bits = 22;
constexpr int gpu_bits = 7;
constexpr int one_sided_bit = serial_bits + 2 * gpu_bits;
static_assert(one_sided_bit + 1 == QpLabel::id_bits && max_gpus_per_server <= 1U << gpu_bits &&
              max_flows <= 1 << serial_bits);

}  // namespace

QpPlanner::QpPlanner(const Scenario& scenario) : scenario_(scenario) {
    if (scenario.fabric.switches.routing != Routing::fixed) return;
    const Wiring& wiring = *scenario.wiring;
    std::map<decltype(static_routes_)::key_type, Demand> known;
    // A job's communicators of one id, such as all its data-parallel groups, run at the same time.
    std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> phase_of;
    for (const auto& job : scenario.jobs) {
        job->demand([&](const Connection& connection, Bytes size) {
            if (stays_in_server(scenario.topology(), connection)) return;
            const std::uint32_t communicator =
                connection.one_sided ? 0 : connection.id / connections_per_communicator;
            const std::uint32_t phase =
                phase_of.try_emplace({connection.job, communicator}, phase_of.size()).first->second;
            for (std::uint32_t qp = 0; qp < connection.qps; ++qp) {
                const QpSpec spec = data_qp(connection, qp, *scenario.lasting_routes);
                Demand& demand = known[{wiring.node_of(spec.ends.source),
                                        wiring.node_of(spec.ends.destination), spec.label.bits()}];
                demand = {spec.ends, std::min(demand.size + size.share(connection.qps), Flow::endless),
                          phase};
            }
        });
    }
    std::vector<Demand> demands;
    for (const auto& entry : known) demands.push_back(entry.second);
    const std::vector<StaticRoute> routes =
        balance_routes(*scenario.lasting_routes, demands, scenario.fabric.seed);
    for (const auto& entry : known)
        static_routes_.emplace_hint(static_routes_.end(), entry.first, routes[static_routes_.size()]);
}

NicPair QpPlanner::nics(const Connection& connection) const {
    const std::optional<NicPair> working = choose_nics(*scenario_.lasting_routes, connection);
    return working ? *working : choose_nics(*scenario_.routes, connection).value();
}

QpLabel QpPlanner::label(const Connection& connection, std::uint32_t qp, bool signals) const {
    const std::uint32_t gpus = scenario_.topology().gpus_per_server;
    const std::uint64_t ends = (std::uint64_t{connection.one_sided} << gpu_bits | connection.from % gpus)
                                   << gpu_bits |
                               connection.to % gpus;
    return {connection.job, signals,
            ends << serial_bits |
                (connection.one_sided ? connection.id : connection.id * max_qps_per_connection + qp)};
}

QpPlanner::LabelFields QpPlanner::read(QpLabel label) {
    const bool one_sided = (label.id() >> one_sided_bit) != 0;
    const auto qp = static_cast<std::uint32_t>(one_sided ? 0 : label.id() % max_qps_per_connection);
    return {{label.group(), false, label.id() - qp}, qp, one_sided};
}

QpSpec QpPlanner::plan(NicPair ends, QpLabel label, std::uint32_t turn, Priority priority,
                       const Routes& current) const {
    std::vector<EndpointPair> ports = current.nearest_ports(ends.sender, ends.receiver);
    if (ports.empty()) ports = scenario_.routes->nearest_ports(ends.sender, ends.receiver);
    QpSpec spec{ports[turn % ports.size()], label, priority};
    if (const std::uint32_t planes = scenario_.topology().planes; planes > 1) {
        spec.ends = {scenario_.wiring->first_port(ends.sender), scenario_.wiring->first_port(ends.receiver)};
        spec.planes = static_cast<std::uint8_t>(planes);
    }

    spec.route = static_cast<RouteCode>(mix(label.bits(), spec.ends.source));
    const auto known = static_routes_.find({ends.sender, ends.receiver, label.bits()});
    if (known != static_routes_.end() &&
        (current.distance(known->second.ends) || !current.distance(spec.ends))) {
        spec.ends = known->second.ends;
        spec.route = known->second.code;
    }
    const NicSettings& nic = scenario_.fabric.nic;
    spec.window = nic.window_per_path ? path(spec).bandwidth_delay(nic.mtu) * spec.planes
                                      : nic.window.value_or(Bytes{});
    return spec;
}

QpSpec QpPlanner::data_qp(const Connection& connection, std::uint32_t qp, const Routes& current) const {
    return plan(nics(connection), label(connection, qp), connection.turn + qp, connection.priority, current);
}

QpSpec QpPlanner::signal_qp(const Connection& connection, const Routes& current) const {
    const NicPair forward = nics(connection);
    return plan({forward.receiver, forward.sender}, label(connection, 0, true), connection.turn,
                connection.priority, current);
}

Path QpPlanner::path(const QpSpec& spec, const Routes& routes) const {
    RouteCode code = spec.route;
    const bool fixed = scenario_.fabric.switches.routing == Routing::fixed;
    return {scenario_.wiring.get(), routes.trace(spec.ends, [&](NodeId node, std::uint32_t count) {
                return fixed ? take_choice(code, count)
                             : ecmp_choice(ecmp_salt(scenario_.fabric.seed, node), spec.ends,
                                           spec.label.bits(), count);
            })};
}

}  // namespace pcclab
