#include "workload/communicator.hpp"

#include <algorithm>

namespace pcclab {

Communicator::Communicator(std::uint32_t job, std::uint32_t id, std::vector<HostId> hosts,
                           const fabric::Topology& topology, CollectiveTuning tuning)
    : job_(job), id_(id), hosts_(std::move(hosts)), tuning_(tuning) {
    std::unordered_map<std::uint32_t, std::uint32_t> place_of_server;
    for (std::uint32_t rank = 0; rank < size(); ++rank) {
        const HostId host = hosts_[rank];
        const auto [entry, added] = place_of_server.try_emplace(topology.server_of(host), servers_.size());
        std::vector<HostId>& neighbours = added ? servers_.emplace_back() : servers_[entry->second];
        seats_[host] = {entry->second, static_cast<std::uint32_t>(neighbours.size()), rank};
        neighbours.push_back(host);
        widest_ = std::max(widest_, static_cast<std::uint32_t>(neighbours.size()));
    }
}

Connection Communicator::connection(bool point_to_point, std::uint32_t channel, HostId from, HostId to,
                                    HostId via) const {
    const std::uint32_t id = (2 * id_ + std::uint32_t{point_to_point}) * max_channels + channel;
    // The rings that leave through one NIC are as many channels apart as the server has ranks.
    const auto neighbours = static_cast<std::uint32_t>(servers_[seat_of(from).server].size());
    const std::uint32_t turn = point_to_point ? channel + from + to : channel / neighbours;
    return {job_, id, from, to, via, turn * tuning_.qps, tuning_.qps, tuning_.priority};
}

}  // namespace pcclab
