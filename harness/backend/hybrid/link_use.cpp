#include "backend/hybrid/link_use.hpp"

#include <map>

#include "units/count_of.hpp"

namespace pcclab {
namespace {

double present_bytes_per_s(const fabric::Fabric& fabric, fabric::PortId port) {
    return count_of(1_MB) / to_seconds(fabric.port(port).time_for(1_MB));
}

std::uint32_t tier_and_way_of(const fabric::Wiring& wiring, fabric::PortId port) {
    const std::uint32_t from = wiring.tier(wiring.node_of(port));
    const std::uint32_t to = wiring.tier(wiring.peer_node(port));
    return 3 * from + std::uint32_t{to >= from} + std::uint32_t{to > from};
}

template <class T>
void keep_distinct(std::vector<T>& values) {
    std::ranges::sort(values);
    values.erase(std::unique(values.begin(), values.end()), values.end());
}

}  // namespace

LinkUse::LinkUse(const Deployment& deployment, std::vector<CollectivePhase::Transfer> all)
    : transfers(std::move(all)) {
    const Scenario& scenario = deployment.scenario();
    const fabric::Fabric& fabric = deployment.fabric();
    const fabric::NicSettings& nic = scenario.fabric.nic;
    std::erase_if(transfers, [&](const CollectivePhase::Transfer& transfer) {
        return stays_in_server(scenario.topology(), transfer.connection);
    });

    std::vector<std::pair<fabric::QpSpec, double>> qps;
    std::map<fabric::Endpoint, double> sent_by_port;
    for (const auto& [connection, size] : transfers) {
        const double bytes =
            count_of(size) + count_of(nic.header) * std::max(1.0, count_of(size) / count_of(nic.mtu));
        payload += count_of(size);
        wire_bytes += bytes;
        least_packets +=
            std::ceil(count_of(size) / count_of(nic.mtu)) + (connection.waits_for_receiver() ? 1 : 0);
        largest = std::max(largest, size);
        senders.push_back(scenario.topology().server_of(connection.from));
        receivers.push_back(scenario.topology().server_of(connection.to));
        for (std::uint32_t qp = 0; qp < connection.qps; ++qp) {
            qps.emplace_back(deployment.planner().data_qp(connection, qp, fabric.routes()),
                             bytes / connection.qps);
            sent_by_port[qps.back().first.ends.source] += qps.back().second;
            destinations.push_back(fabric.nic_at(qps.back().first.ends.destination).first_endpoint());
        }
    }
    keep_distinct(destinations);
    keep_distinct(senders);
    keep_distinct(receivers);
    for (const auto& entry : sent_by_port) sources.push_back(entry.first);

    std::map<fabric::PortId, OnLink> by_port;
    for (const auto& qp : qps) {
        const fabric::QpSpec& spec = qp.first;
        const double rate = present_bytes_per_s(fabric, spec.ends.source) * spec.planes * qp.second /
                            sent_by_port[spec.ends.source];
        const auto add = [&](fabric::PortId port, double share) {
            OnLink& link = by_port.try_emplace(port, OnLink{port}).first->second;
            link.bytes += share * qp.second;
            link.demand += share * rate;
            link.qps += share;
        };
        // With no route left, a QP waits on its old one for the fault to end.
        const fabric::Routes& routes =
            fabric.routes().distance(spec.ends) ? fabric.routes() : *scenario.routes;
        const fabric::Path path = deployment.planner().path(spec, routes);
        round_trip = std::max(round_trip, path.round_trip(nic.largest_frame()));
        if (scenario.fabric.switches.moves_qps()) {
            if (!spread_over_planes(fabric.routes(), spec.ends, 1, add))
                spread_over_planes(routes, spec.ends, 1, add);
        } else {
            for (const fabric::PortId port : path.ports) add(port, 1);
        }
    }
    links.reserve(by_port.size());
    for (auto& [port, link] : by_port) {
        const double capacity = present_bytes_per_s(fabric, port);
        link.demand /= capacity;
        link.load = link.bytes / capacity;
        link.tier_and_way = tier_and_way_of(fabric.wiring(), port);
        least_s = std::max(least_s, link.load);
        links.push_back(link);
    }
    for (OnLink& link : links) link.load /= least_s;
}

}  // namespace pcclab
