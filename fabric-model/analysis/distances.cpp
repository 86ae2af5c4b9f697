#include "analysis/distances.hpp"

#include <array>
#include <bit>
#include <cassert>
#include <map>
#include <utility>

#include "analysis/node_colours.hpp"

namespace pcclab::fabric {
namespace {

/// A set with one bit for each of the GPUs from which one pass searches.
struct SourceSet {
    static constexpr std::uint32_t words = 8;
    static constexpr std::uint32_t size = 64 * words;

    SourceSet& operator|=(const SourceSet& other) {
        for (std::size_t i = 0; i < words; ++i) bits[i] |= other.bits[i];
        return *this;
    }
    SourceSet without(const SourceSet& other) const {
        SourceSet rest;
        for (std::size_t i = 0; i < words; ++i) rest.bits[i] = bits[i] & ~other.bits[i];
        return rest;
    }
    bool any() const {
        std::uint64_t all = 0;
        for (const std::uint64_t word : bits) all |= word;
        return all != 0;
    }
    std::uint64_t count() const {
        int total = 0;
        for (const std::uint64_t word : bits) total += word == 0 ? 0 : std::popcount(word);
        return static_cast<std::uint64_t>(total);
    }

    std::array<std::uint64_t, words> bits{};
};

/// Runs breadth-first searches from hundreds of GPUs at once.
class DistanceMeter {
public:
    static constexpr NodeId none_failed = UINT32_MAX;

    explicit DistanceMeter(const Wiring& wiring)
        : topology_(wiring.topology()),
          next_(topology_.nodes()),
          arriving_(next_.size()),
          is_due_(next_.size()) {
        for (NodeId node = 0; node < next_.size(); ++node) {
            const NodeId owner = topology_.is_switch(node) ? node : topology_.nic_owner(node);
            for (PortId port = wiring.first_port(owner); port < wiring.first_port(owner + 1); ++port) {
                if (!wiring.sends(port)) continue;
                const NodeId peer = wiring.peer_node(port);
                next_[node].push_back(peer);
                for (NodeId sharer = peer + 1;
                     sharer < topology_.hosts && topology_.nic_owner(sharer) == peer; ++sharer)
                    next_[node].push_back(sharer);
            }
            std::ranges::sort(next_[node]);
            next_[node].erase(std::unique(next_[node].begin(), next_[node].end()), next_[node].end());
        }
    }

    Distances measure(NodeId failed) {
        failed_ = failed;
        pairs_ = links_ = longest_ = 0;
        const std::uint64_t others = topology_.hosts - 1;
        for (HostId first = 0; first < topology_.hosts; first += SourceSet::size) {
            const HostId end = std::min(first + SourceSet::size, topology_.hosts);
            counted_.assign(topology_.hosts, {});
            const std::uint64_t if_all_reached = pairs_ + (end - first) * others;
            search(first, end, false);
            if (topology_.gpus_per_server > 1 && pairs_ < if_all_reached) search(first, end, true);
        }
        if (others == 0) return {};
        const auto pairs = static_cast<double>(pairs_);
        return {static_cast<double>(links_) / pairs, longest_,
                1 - pairs / static_cast<double>(topology_.hosts * others)};
    }

    double work() const { return work_; }

private:
    void search(HostId first, HostId end, bool with_nvlink) {
        seen_.assign(next_.size(), {});
        front_.clear();
        for (HostId host = first; host < end; ++host) {
            SourceSet own;
            own.bits[(host - first) / 64] = std::uint64_t{1} << (host - first) % 64;
            seen_[host] = own;
            counted_[host] |= own;
            front_.emplace_back(host, own);
        }
        for (std::uint32_t distance = 1; !front_.empty(); ++distance) {
            for (const auto& [node, sources] : front_) {
                const bool is_host = !topology_.is_switch(node);
                if (is_host && with_nvlink) cross_nvlink(node, sources, distance);
                // Unless hosts relay, a GPU sends only its own data, or data that came over NVLink straight
                // from its source.
                if (is_host && distance > 1 && !topology_.hosts_relay && !(with_nvlink && distance == 2))
                    continue;
                const SourceSet sent = is_host && distance == 2 && !topology_.hosts_relay
                                           ? of_its_server(node, first, sources)
                                           : sources;
                for (const NodeId other : next_[node]) deliver(other, sent);
                work_ += static_cast<double>(next_[node].size() * SourceSet::words);
            }
            advance(distance);
        }
    }

    SourceSet of_its_server(HostId host, HostId first, const SourceSet& sources) const {
        SourceSet others = sources;
        const HostId head = host - host % topology_.gpus_per_server;
        for (HostId mate = std::max(head, first);
             mate < std::min(head + topology_.gpus_per_server, first + SourceSet::size); ++mate)
            others.bits[(mate - first) / 64] &= ~(std::uint64_t{1} << (mate - first) % 64);
        return sources.without(others);
    }

    /// After the first hop NVLink ends a path, unless hosts relay.
    void cross_nvlink(HostId host, const SourceSet& sources, std::uint32_t distance) {
        const HostId head = host - host % topology_.gpus_per_server;
        for (HostId mate = head; mate < std::min(head + topology_.gpus_per_server, topology_.hosts); ++mate) {
            if (distance == 1 || topology_.hosts_relay) {
                deliver(mate, sources);
            } else {
                count(mate, sources, distance);
            }
        }
        work_ += topology_.gpus_per_server * SourceSet::words;
    }

    void deliver(NodeId node, const SourceSet& sources) {
        arriving_[node] |= sources;
        if (is_due_[node] == 0) due_.push_back(node);
        is_due_[node] = 1;
    }

    void advance(std::uint32_t distance) {
        front_.clear();
        for (const NodeId node : due_) {
            const SourceSet fresh = std::exchange(arriving_[node], {}).without(seen_[node]);
            is_due_[node] = 0;
            if (node == failed_ || !fresh.any()) continue;
            seen_[node] |= fresh;
            front_.emplace_back(node, fresh);
            if (!topology_.is_switch(node)) count(node, fresh, distance);
        }
        work_ += static_cast<double>(4 * due_.size() * SourceSet::words);
        due_.clear();
    }

    void count(HostId host, const SourceSet& sources, std::uint32_t distance) {
        const SourceSet fresh = sources.without(counted_[host]);
        if (!fresh.any()) return;
        counted_[host] |= fresh;
        const std::uint64_t pairs = fresh.count();
        pairs_ += pairs;
        links_ += pairs * distance;
        longest_ = std::max(longest_, distance);
    }

    const Topology& topology_;
    std::vector<std::vector<NodeId>> next_;
    NodeId failed_ = none_failed;
    std::vector<SourceSet> seen_;
    std::vector<SourceSet> counted_;
    std::vector<SourceSet> arriving_;
    std::vector<std::uint8_t> is_due_;
    std::vector<NodeId> due_;
    std::vector<std::pair<NodeId, SourceSet>> front_;
    std::uint64_t pairs_ = 0;
    std::uint64_t links_ = 0;
    std::uint32_t longest_ = 0;
    double work_ = 0;
};

/// Picks about `tries` switches, each with the number of switches that it stands for.
std::vector<std::pair<NodeId, double>> sample_switches(const Wiring& wiring, double tries) {
    const Topology& topology = wiring.topology();
    const std::vector<std::uint64_t> colours = colour_nodes(wiring);
    std::map<std::uint64_t, std::vector<NodeId>> kinds;
    for (NodeId node = topology.hosts; node < topology.nodes(); ++node) kinds[colours[node]].push_back(node);
    if (constexpr double few = 4; static_cast<double>(kinds.size()) > std::max(tries, few)) {
        std::vector<NodeId> all;
        for (const auto& kind : kinds) all.insert(all.end(), kind.second.begin(), kind.second.end());
        kinds = {{0, all}};
    }
    std::vector<std::pair<NodeId, double>> sample;
    for (const auto& [colour, nodes] : kinds) {
        const auto size = static_cast<double>(nodes.size());
        const auto picks =
            static_cast<std::size_t>(std::clamp(std::floor(size * tries / topology.switches), 1.0, size));
        for (std::size_t pick = 0; pick < picks; ++pick)
            sample.emplace_back(nodes[(2 * pick + 1) * nodes.size() / (2 * picks)],
                                size / static_cast<double>(picks));
    }
    return sample;
}

}  // namespace

Distances measure_distances(const Wiring& wiring) {
    assert(wiring.topology().relaying.empty() && "the topology has no relays");
    return DistanceMeter{wiring}.measure(DistanceMeter::none_failed);
}

FailureDistances measure_failures(const Wiring& wiring, double effort) {
    assert(wiring.topology().relaying.empty() && "the topology has no relays");
    const Topology& topology = wiring.topology();
    if (topology.switches == 0) return {};
    DistanceMeter meter{wiring};
    // This trial run finds the cost of one measurement. It fails a leaf, which costs the most.
    meter.measure(topology.hosts);
    const auto sample = sample_switches(wiring, effort / std::max(1.0, meter.work()));
    FailureDistances result{{.mean = 0}, static_cast<std::uint32_t>(sample.size())};
    double with_paths = 0;
    for (const auto& [node, weight] : sample) {
        const Distances one = meter.measure(node);
        result.distances.longest = std::max(result.distances.longest, one.longest);
        result.distances.cut_off += one.cut_off * weight / topology.switches;
        if (std::isnan(one.mean)) continue;
        result.distances.mean += one.mean * weight;
        with_paths += weight;
    }
    result.distances.mean /= with_paths;
    return result;
}

}  // namespace pcclab::fabric
