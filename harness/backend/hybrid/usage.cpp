#include "backend/hybrid/usage.hpp"

#include <numeric>

#include "units/count_of.hpp"

namespace pcclab {

void add_scaled(CountRow& sum, std::span<const double> more, double factor) {
    if (sum.size() < more.size()) sum.resize(more.size());
    for (std::size_t i = 0; i < more.size(); ++i) sum[i] += factor * more[i];
}

void Usage::add(const Usage& more, double factor) {
    if (links.size() < more.links.size()) links.resize(more.links.size());
    for (std::size_t link = 0; link < more.links.size(); ++link)
        add_scaled(links[link], more.links[link], factor);
    add_scaled(servers, more.servers, factor);
}

Usage Usage::beyond(const Usage& less) const {
    Usage rest = *this;
    rest.add(less, -1);
    const auto drop_negatives = [](CountRow& row) {
        for (double& count : row) count = std::max(0.0, count);
    };
    std::ranges::for_each(rest.links, drop_negatives);
    drop_negatives(rest.servers);
    return rest;
}

void MeanUsage::add(const Usage& usage, double payload, double age_s) {
    constexpr double least_weight = 1.0 / 64;
    const double before = std::exchange(recency, std::pow(age_s, 4));
    const double weight = std::max({4 / (++samples + 3), 1 - before / recency, least_weight});
    Usage mean;
    if (samples > 1) mean.add(per_byte, 1 - weight);
    mean.add(usage, weight / payload);
    per_byte = std::move(mean);
}

CountRow UsageMeter::read_link(fabric::PortId id, Time now) const {
    const fabric::Fabric& fabric = deployment_.fabric();
    const fabric::Port& port = fabric.port(id);
    CountRow row(Usage::first_tick);
    row[Usage::sent] = count_of(port.bytes_sent());
    row[Usage::pauses] = static_cast<double>(port.pauses());
    row[Usage::paused] = count_of(port.paused_time(now));
    if (id < fabric.wiring().endpoints()) {
        const cores::Cluster& cores = fabric.nic_at(id).cluster();
        row[Usage::core_time] = count_of(cores.busy_time(now));
        row[Usage::cores_saturated] = count_of(cores.saturated_time(now));
        return row;
    }
    const fabric::QueueMeter& meter = fabric.switch_at(id).meter(fabric.local(id));
    row[Usage::queue_area] = meter.area(now);
    row[Usage::marks] = static_cast<double>(fabric.switch_at(id).marks(fabric.local(id)));
    const std::span<const std::uint64_t> ticks = meter.ticks();
    row.resize(row.size() + (ticks.size() + Usage::buckets_in_tick_count - 1) / Usage::buckets_in_tick_count);
    for (std::size_t bucket = 0; bucket < ticks.size(); ++bucket)
        row[Usage::first_tick + bucket / Usage::buckets_in_tick_count] += static_cast<double>(ticks[bucket]);
    return row;
}

void UsageMeter::add_nic(CountRow& row, const fabric::Nic& nic) {
    const cores::ClusterStats& stats = nic.cluster().stats();
    const cores::Instance& instance = nic.cluster().instance();
    row[Usage::data_bytes] += count_of(nic.traffic().sent);
    row[Usage::events_merged] += static_cast<double>(stats.merged);
    row[Usage::events_dropped] += static_cast<double>(stats.dropped);
    row[Usage::instructions] += static_cast<double>(instance.nic_state().instructions);
    row[Usage::cycles] += static_cast<double>(instance.nic_state().cycles);
    row[Usage::rate_changes] += static_cast<double>(nic.requester().rate_changes());
    for (std::size_t type = 0; type < stats.handled.size(); ++type)
        row[Usage::first_event + type] += static_cast<double>(stats.handled[type]);
    instance.visit_counters([&](const cores::Algorithm& algorithm, std::span<const std::uint32_t> values) {
        std::vector<std::optional<std::size_t>>& places = places_[&algorithm];
        for (std::size_t id = places.size(); id < values.size(); ++id) {
            places.emplace_back();
            if (algorithm.counter_types.contains(static_cast<std::uint32_t>(id))) continue;
            places.back() = Usage::first_counter + counter_names_.size();
            counter_names_.push_back(algorithm.counters[id].name);
        }
        row.resize(Usage::first_counter + counter_names_.size());
        for (std::size_t id = 0; id < values.size(); ++id) {
            if (places[id]) row[*places[id]] += values[id];
        }
    });
}

Usage UsageMeter::read(const LinkUse& use, Time now) {
    Usage usage{.servers = CountRow(Usage::first_counter)};
    usage.links.reserve(use.links.size());
    for (const LinkUse::OnLink& link : use.links) usage.links.push_back(read_link(link.port, now));
    const auto replies_of = [](const fabric::Server& server) {
        return static_cast<double>(server.counts().hops - server.counts().data);
    };
    const auto delivered_to = [](const fabric::Nic& nic) {
        const std::span<const Bytes> groups = nic.responder().delivered_by_group();
        return count_of(std::accumulate(groups.begin(), groups.end(), Bytes{}));
    };
    for (const std::uint32_t index : use.senders) {
        const fabric::Server& server = *deployment_.fabric().servers()[index];
        usage.servers[Usage::data_bytes] -=
            replies_of(server) * count_of(deployment_.scenario().fabric.nic.ack_size);
        usage.servers[Usage::data_packets] += static_cast<double>(server.counts().data);
        usage.servers[Usage::retransmitted] += static_cast<double>(server.counts().retransmitted);
        usage.servers[Usage::timeouts] += static_cast<double>(server.counts().timeouts);
        for (const auto& nic : server.nics()) add_nic(usage.servers, *nic);
    }
    for (const std::uint32_t index : use.receivers) {
        const fabric::Server& server = *deployment_.fabric().servers()[index];
        usage.servers[Usage::replies] += replies_of(server);
        for (const auto& nic : server.nics()) usage.servers[Usage::delivered] += delivered_to(*nic);
    }
    for (const fabric::Endpoint port : use.destinations) {
        const fabric::Nic& nic = deployment_.fabric().nic_at(port);
        usage.servers[Usage::cnps] += static_cast<double>(nic.responder().cnps_sent());
        usage.servers[Usage::delivered_at_nics] += delivered_to(nic);
    }
    return usage;
}

Usage UsageMeter::since(const Usage& before, const LinkUse& use, Time now, double payload,
                        std::span<const double> link_shares) {
    // A firmware's counter that has wrapped or restarted would otherwise count backwards.
    Usage usage = read(use, now).beyond(before);
    const auto keep_share = [](CountRow& row, double share) {
        for (double& count : row) count = std::max(0.0, count * share);
    };
    const auto share_of = [&](double own_bytes, double all_bytes) {
        // Ranks that join early send a part of a run before it counts as started, so a share may be above 1.
        return std::min(2.0, own_bytes * payload / use.payload / std::max(1.0, all_bytes));
    };
    // What early ranks sent meets between none of the run's congestion and as much, and is taken to meet
    // half.
    const auto of_congestion = [](double share) { return std::min(share, (1 + share) / 2); };
    for (std::size_t link = 0; link < use.links.size(); ++link) {
        CountRow& row = usage.links[link];
        const double by_bytes = share_of(use.links[link].bytes, row[Usage::sent]);
        keep_share(row, link_shares[link] >= 0 ? link_shares[link] * std::max(1.0, by_bytes) : by_bytes);
        if (by_bytes <= 1) continue;
        for (const Usage::LinkCount count : {Usage::pauses, Usage::paused, Usage::queue_area, Usage::marks})
            row[count] *= of_congestion(by_bytes) / by_bytes;
    }
    // The servers' other traffic is told apart by the data that was sent for the first time, and the replies
    // to it by the data that was delivered.
    const fabric::NicSettings& nic = deployment_.scenario().fabric.nic;
    CountRow& all = usage.servers;
    const double fresh = all[Usage::data_bytes] - all[Usage::retransmitted] * count_of(nic.mtu + nic.header);
    const double of_sent = share_of(use.wire_bytes, fresh);
    const double of_delivered = share_of(use.payload, all[Usage::delivered]);
    const double of_cnps = of_congestion(share_of(use.payload, all[Usage::delivered_at_nics]));
    keep_share(all, of_sent);
    all[Usage::replies] *= of_delivered / of_sent;
    all[Usage::cnps] *= of_cnps / of_sent;
    // A run's first clear-to-sends leave before its counters are read. Each has an ACK.
    const double unseen = std::max(0.0, use.least_packets * payload / use.payload - all[Usage::data_packets]);
    for (const Usage::ServerCount count : {Usage::data_packets, Usage::replies}) all[count] += unseen;
    return usage;
}

}  // namespace pcclab
