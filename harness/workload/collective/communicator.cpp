#include "workload/collective/communicator.hpp"

#include <algorithm>

namespace pcclab {

Communicator::Communicator(std::uint32_t job, std::uint32_t id, std::vector<HostId> hosts,
                           const fabric::Topology& topology, ConnectionOptions options)
    : job_(job),
      id_(id),
      hosts_(std::move(hosts)),
      gpus_per_server_(topology.gpus_per_server),
      options_(options) {
    std::unordered_map<std::uint32_t, std::uint32_t> place_of_server;
    for (std::uint32_t rank = 0; rank < size(); ++rank) {
        const HostId host = hosts_[rank];
        const auto [entry, added] = place_of_server.try_emplace(topology.server_of(host), servers_.size());
        std::vector<HostId>& neighbours = added ? servers_.emplace_back() : servers_[entry->second];
        seats_[host] = {entry->second, static_cast<std::uint32_t>(neighbours.size()), rank};
        neighbours.push_back(host);
        widest_ = std::max(widest_, static_cast<std::uint32_t>(neighbours.size()));
    }
    std::uint32_t before = 0;
    for (const std::vector<HostId>& gpus : servers_) {
        for (const HostId host : gpus) seats_[host].ranks_before = before;
        before += static_cast<std::uint32_t>(gpus.size());
    }
}

Connection Communicator::connection(Pattern pattern, std::uint32_t channel, HostId from, HostId to,
                                    HostId via) const {
    const std::uint32_t id = (4 * id_ + static_cast<std::uint32_t>(pattern)) * max_channels + channel;
    // The rings that leave through one NIC are as many channels apart as the server has ranks.
    const auto neighbours = static_cast<std::uint32_t>(servers_[seat_of(from).server].size());
    const std::uint32_t turn = pattern == Pattern::pairs    ? channel + from + to
                               : pattern == Pattern::phased ? channel
                                                            : channel / neighbours;
    return {job_, id, from, to, via, turn * options_.qps, options_.qps, options_.priority};
}

Connection Communicator::connection(std::uint32_t channel, HostId from, HostId to) const {
    // NCCL relays only through a GPU of the same communicator.
    const HostId on_rail = from - from % gpus_per_server_ + to % gpus_per_server_;
    const bool relays = options_.pxn && on_rail != to && seats_.contains(on_rail);
    return connection(Pattern::pairs, channel, from, to, relays ? on_rail : from);
}

}  // namespace pcclab
