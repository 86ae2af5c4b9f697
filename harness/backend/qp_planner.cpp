#include "backend/qp_planner.hpp"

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
    std::map<decltype(static_routes_)::key_type, Bytes> sizes;
    for (const auto& job : scenario.jobs) {
        job->demand([&](const Connection& connection, Bytes size) {
            if (stays_in_server(scenario.topology(), connection)) return;
            for (std::uint32_t qp = 0; qp < connection.qps; ++qp) {
                const QpSpec spec = data_qp(connection, qp, *scenario.routes);
                Bytes& total = sizes[{spec.ends.source, spec.ends.destination, spec.label.bits()}];
                total = std::min(total + size.share(connection.qps), Flow::endless);
            }
        });
    }
    std::vector<Demand> demands;
    for (const auto& [key, size] : sizes) demands.push_back({{std::get<0>(key), std::get<1>(key)}, size});
    const std::vector<RouteCode> codes = balance_routes(*scenario.routes, demands, scenario.fabric.seed);
    for (const auto& entry : sizes) {
        static_routes_.emplace_hint(static_routes_.end(), entry.first, codes[static_routes_.size()]);
    }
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

QpPlanner::Labelled QpPlanner::read(QpLabel label) {
    const bool one_sided = (label.id() >> one_sided_bit) != 0;
    const auto qp = static_cast<std::uint32_t>(one_sided ? 0 : label.id() % max_qps_per_connection);
    return {{label.group(), false, label.id() - qp}, qp, one_sided};
}

QpSpec QpPlanner::plan(NicPair ends, QpLabel label, std::uint32_t turn, Priority priority,
                       const Routes& current) const {
    std::vector<EndpointPair> ports = current.nearest_ports(ends.sender, ends.receiver);
    if (ports.empty()) ports = scenario_.routes->nearest_ports(ends.sender, ends.receiver);
    QpSpec spec{ports[turn % ports.size()], label, priority};

    const auto known = static_routes_.find({spec.ends.source, spec.ends.destination, label.bits()});
    spec.route = known != static_routes_.end() ? known->second
                                               : static_cast<RouteCode>(mix(label.bits(), spec.ends.source));
    const NicSettings& nic = scenario_.fabric.nic;
    spec.window = nic.window_per_path ? path(spec).bandwidth_delay(nic.mtu) : nic.window.value_or(Bytes{});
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
