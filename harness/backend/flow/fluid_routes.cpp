#include "backend/flow/fluid_routes.hpp"

#include <algorithm>

#include "units/count_of.hpp"

namespace pcclab {
namespace {

using namespace fabric;

double bytes_per_s(Rate rate) {
    return count_of(rate) / 8;
}

/// Returns the most payload that a QP may have unacknowledged, or 0 if there is no limit.
Bytes window_of(const QpSpec& spec, const NicSettings& nic) {
    return spec.window == Bytes{} || nic.send_queue == Bytes{} ? std::max(spec.window, nic.send_queue)
                                                               : std::min(spec.window, nic.send_queue);
}

}  // namespace

FluidRoutes::FluidRoutes(const Scenario& scenario)
    : scenario_(scenario),
      wiring_(*scenario.wiring),
      planner_(scenario),
      routes_(scenario.routes),
      capacities_(wiring_.ports() + 2 * std::size_t{scenario.topology().hosts},
                  bytes_per_s(scenario.topology().nvlink.rate)),
      sums_(capacities_.size()),
      links_can_fail_(
          std::ranges::any_of(scenario.faults, [](const Fault& fault) { return fault.impairment.is_down; })) {
    apply_faults(Time{});
}

void FluidRoutes::apply_faults(Time now) {
    for (PortId port = 0; port < wiring_.ports(); ++port)
        capacities_[port] = bytes_per_s(wiring_.link(port).rate);
    for (const Fault& fault : scenario_.faults) {
        if (!fault.is_active(now)) continue;
        const PortImpairment& impairment = fault.impairment;
        for (const PortId port : fault.ports) {
            const double slowed = std::min(bytes_per_s(wiring_.link(port).rate) * impairment.rate_share,
                                           bytes_per_s(impairment.rate_limit));
            capacities_[port] = std::min(capacities_[port], impairment.is_down ? 0 : slowed);
        }
    }
    // As on packets, what is down from the start is known from the start.
    std::vector<bool> avoided = links_down(wiring_, scenario_.faults,
                                           std::max(now - scenario_.fabric.switches.reroute_delay, Time{}));
    routes_ = std::ranges::count(avoided, true) == 0
                  ? scenario_.routes
                  : std::make_shared<const Routes>(wiring_, std::move(avoided));
    has_link_down_ = routes_ != scenario_.routes || std::ranges::count(capacities_, 0) != 0;
}

double FluidRoutes::on_wire(double bytes) const {
    const NicSettings& nic = scenario_.fabric.nic;
    return bytes + std::ceil(bytes / count_of(nic.mtu)) * count_of(nic.header);
}

void FluidRoutes::add_load(std::uint32_t link, double bytes, const CollectivePhase::Transfer& transfer) {
    Sum& sum = sums_[link];
    if (sum.bytes == 0 && sum.acks == 0) used_.push_back(link);
    sum.bytes += bytes;
    if (sum.largest == nullptr || transfer.size > sum.largest->size) sum.largest = &transfer;
}

void FluidRoutes::cross_nvlink(HostId from, HostId to, const CollectivePhase::Transfer& transfer) {
    add_load(wiring_.ports() + 2 * from, count_of(transfer.size), transfer);
    add_load(wiring_.ports() + 2 * to + 1, count_of(transfer.size), transfer);
}

/// As on packets, a QP keeps the ports on which it was opened, and so it does not survive the loss of either.
QpSpec FluidRoutes::qp_of(const Connection& connection, std::uint32_t qp) {
    const QpSpec fresh = planner_.data_qp(connection, qp, *routes_);
    if (!links_can_fail_) return fresh;
    return opened_.try_emplace({connection.from, connection.to, fresh.label.bits()}, fresh).first->second;
}

/// The path is empty if the routes have none.
bool FluidRoutes::is_broken(const QpSpec& spec, const Path& path) const {
    const auto is_cut = [&](const std::vector<PortId>& ports) {
        return ports.empty() ||
               std::ranges::any_of(ports, [&](PortId port) { return capacities_[port] == 0; });
    };
    const EndpointPair back{spec.ends.destination, spec.ends.source};
    return is_cut(path.ports) || is_cut(routes_->trace(back, [&](NodeId node, std::uint32_t count) {
               return ecmp_choice(ecmp_salt(scenario_.fabric.seed, node), back, spec.label.bits(), count);
           }));
}

std::optional<BrokenQp> FluidRoutes::find_broken_qp(const CollectivePhase& phase) {
    for (const auto& [connection, size] : phase.transfers) {
        for (std::uint32_t qp = 0; qp < connection.qps && !stays_in_server(wiring_.topology(), connection);
             ++qp) {
            const QpSpec spec = qp_of(connection, qp);
            if (!is_broken(spec, planner_.path(spec, *routes_))) continue;
            // A collective's connection stops when its slots are full.
            const double slots = count_of(size) / static_cast<double>(divide_up(phase.messages, phase.slots));
            const Bytes window = window_of(spec, scenario_.fabric.nic);
            return BrokenQp{spec.ends, wiring_.link(spec.ends.source).rate,
                            window == Bytes{} ? slots : std::min(slots, count_of(window))};
        }
    }
    return std::nullopt;
}

/// The first window leaves at the path's rate. Each later one takes a round trip, and the time of the packets
/// that share an ACK.
double FluidRoutes::seconds_through_window(double bytes, Bytes window, const Path& path) const {
    const NicSettings& nic = scenario_.fabric.nic;
    const std::int64_t packets = divide_up(window.count(), nic.mtu.count());
    const double payload = count_of(nic.mtu * packets);
    if (packets == 0 || bytes <= payload) return 0;
    const Bytes frame = nic.mtu + nic.header;
    const Time turn =
        path.round_trip(frame + nic.ack_size) +
        path.bottleneck().time_for(frame) * (std::min<std::int64_t>(packets, nic.ack_every) - 1);
    return (bytes / payload - 1) * to_seconds(turn) + on_wire(payload) / bytes_per_s(path.bottleneck());
}

/// Returns how long the busiest rank's software takes over the phase's messages and clear-to-sends.
Time FluidRoutes::software_time(const CollectivePhase& phase) const {
    if (scenario_.message_cost == Time{} || phase.transfers[0].connection.one_sided) return {};
    std::map<HostId, double> connections;
    double most = 0;
    for (const CollectivePhase::Transfer& transfer : phase.transfers) {
        if (stays_in_server(wiring_.topology(), transfer.connection)) continue;
        for (const HostId host : {transfer.connection.from, transfer.connection.to})
            most = std::max(most, ++connections[host]);
    }
    const auto messages = static_cast<double>(phase.messages);
    return from_seconds(
        std::min(most * messages * to_seconds(scenario_.message_cost), to_seconds(latest_time)));
}

FluidRoutes::Hop FluidRoutes::cross_network(const CollectivePhase::Transfer& transfer, double slice_share) {
    const Connection& connection = transfer.connection;
    const NicSettings& nic = scenario_.fabric.nic;
    const Topology& topology = wiring_.topology();
    const double bytes = count_of(transfer.size) / connection.qps;
    Hop hop;
    for (std::uint32_t qp = 0; qp < connection.qps; ++qp) {
        const QpSpec spec = qp_of(connection, qp);
        // With no route left, the QP stays on its old one and waits for the fault to end.
        const bool has_route = routes_->distance(spec.ends).has_value();
        const Path path = planner_.path(spec, has_route ? *routes_ : *scenario_.routes);
        if (has_route && scenario_.fabric.switches.moves_qps()) {
            spread_over_planes(*routes_, spec.ends, on_wire(bytes),
                               [&](PortId port, double share) { add_load(port, share, transfer); });
        } else {
            for (const PortId port : path.ports) add_load(port, on_wire(bytes), transfer);
        }
        for (const PortId port : {spec.ends.destination, wiring_.peer(spec.ends.source)}) {
            if (sums_[port].bytes == 0 && sums_[port].acks == 0) used_.push_back(port);
            sums_[port].acks +=
                bytes / count_of(nic.mtu) / nic.ack_every * count_of(nic.ack_size) / spec.planes;
        }
        // The last frame is stored and forwarded on every link but the one that sets the pace.
        const Bytes frame = std::min(transfer.size, nic.mtu) + nic.header;
        const Time delay = path.round_trip({}) / 2;
        hop = {std::max(hop.latency, path.round_trip(frame) - delay - path.bottleneck().time_for(frame)),
               std::max(hop.return_delay, path.round_trip(nic.ack_size) - delay),
               std::max(hop.window_s, seconds_through_window(bytes, window_of(spec, nic), path))};
    }
    // A flow's one message has waited for its rank's software before it starts.
    if (!connection.one_sided) hop.latency += scenario_.message_cost;
    const NicPair nics = planner_.nics(connection);
    for (const bool sending : {true, false}) {
        const HostId gpu = sending ? connection.from : connection.to;
        const HostId relay = sending ? nics.sender : nics.receiver;
        if (relay == topology.nic_owner(gpu)) continue;
        cross_nvlink(sending ? gpu : relay, sending ? relay : gpu, transfer);
        const Bytes slice{std::llround(std::min(count_of(transfer.size) * slice_share, count_of(1_MiB)))};
        hop.latency += topology.nvlink.delay + topology.nvlink.rate.time_for(slice);
    }
    return hop;
}

LinkLoads FluidRoutes::link_loads(const CollectivePhase& phase) {
    const Topology& topology = wiring_.topology();
    LinkLoads loads;
    Hop network;
    for (const CollectivePhase::Transfer& transfer : phase.transfers) {
        loads.bytes = std::max(loads.bytes, count_of(transfer.size));
        if (stays_in_server(topology, transfer.connection)) {
            cross_nvlink(transfer.connection.from, transfer.connection.to, transfer);
            continue;
        }
        loads.network_bytes += count_of(transfer.size);
        const Hop hop = cross_network(transfer, phase.slice_share);
        network = {std::max(network.latency, hop.latency), std::max(network.return_delay, hop.return_delay),
                   std::max(network.window_s, hop.window_s)};
    }
    if (has_link_down_) loads.broken = find_broken_qp(phase);

    PhasePaths paths{network.latency, network.return_delay, topology.nvlink.delay};
    for (const std::uint32_t link : used_) {
        const Sum sum = std::exchange(sums_[link], {});
        if (sum.bytes == 0) continue;
        loads.links.push_back({link, (sum.bytes + sum.acks) / loads.bytes * phase.exposed_share});
        loads.carried.push_back({sum.largest->connection.from, sum.largest->connection.to});
        const bool is_port = link < wiring_.ports();
        const double capacity = is_port ? bytes_per_s(wiring_.link(link).rate) : capacities_[link];
        PhasePaths::Serialisation& times = is_port ? paths.port : paths.nvlink;
        if (is_port)
            paths.burst_s = std::max(paths.burst_s, on_wire(count_of(scenario_.fabric.nic.burst)) / capacity);
        times.together = std::max(times.together, sum.bytes / capacity);
        times.single = std::max(times.single,
                                std::min(sum.bytes, is_port ? on_wire(loads.bytes) : loads.bytes) / capacity);
    }
    used_.clear();

    loads.timing = timing_of(phase, paths);
    const double least_s = std::max(
        {loads.timing.least_s, network.window_s, to_seconds(software_time(phase) - loads.timing.fill)});
    if (least_s > 0) loads.most_rate = loads.bytes / least_s;
    return loads;
}

}  // namespace pcclab
