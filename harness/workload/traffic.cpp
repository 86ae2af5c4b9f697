#include "workload/traffic.hpp"

#include <algorithm>
#include <numeric>

namespace pcclab {
namespace {

bool has_room(const std::vector<Flow>& flows) {
    return std::ssize(flows) <= max_flows;
}

}  // namespace

double SizeDistribution::mean() const {
    double total = points.front().bytes * points.front().share;
    for (std::size_t i = 1; i < points.size(); ++i) {
        total += (points[i].bytes + points[i - 1].bytes) / 2 * (points[i].share - points[i - 1].share);
    }
    return std::max(total, 1.0);
}

Bytes SizeDistribution::at(double share) const {
    const auto above = std::ranges::upper_bound(points.begin(), points.end() - 1, share, {}, &Point::share);
    double bytes = above->bytes;
    if (above != points.begin()) {
        const Point& below = *(above - 1);
        bytes = std::lerp(below.bytes, above->bytes, (share - below.share) / (above->share - below.share));
    }
    return std::max(1_B, Bytes{std::llround(bytes)});
}

std::vector<Flow> incast(std::span<const HostRate> hosts, const Incast& shape, Random& random) {
    constexpr std::uint16_t incast_port = 200;
    std::vector<HostRate> order{hosts.begin(), hosts.end()};
    double offered = static_cast<double>(hosts.back().rate.bps());
    if (shape.random) {
        offered = std::accumulate(hosts.begin(), hosts.end(), 0.0, [](double sum, const HostRate& host) {
            return sum + static_cast<double>(host.rate.bps());
        });
    }
    const double period = shape.load == 0 ? 0 : shape.size.bits() * shape.flows / (shape.load * offered);

    std::vector<Flow> flows;
    double start = 0;
    do {
        if (shape.random) random.shuffle(order);
        for (std::uint32_t i = 0; i < shape.flows && has_room(flows); ++i) {
            flows.push_back({.from = order[i % shape.senders].host,
                             .to = order.back().host,
                             .size = shape.size,
                             .start = from_seconds(start),
                             .port = incast_port});
        }
        start += shape.random ? random.exponential(period) : period;
    } while (shape.load != 0 && start < to_seconds(shape.until) && has_room(flows));
    return flows;
}

std::vector<Flow> permutation(std::span<const HostRate> hosts, Bytes size, Random& random) {
    std::vector<HostRate> targets{hosts.begin(), hosts.end()};
    const auto differs = [](const HostRate& a, const HostRate& b) { return a.host != b.host; };
    // About one shuffle in e leaves no host in its place.
    do random.shuffle(targets);
    while (!std::ranges::equal(hosts, targets, differs));

    std::vector<Flow> flows;
    for (std::size_t i = 0; i < hosts.size(); ++i) flows.push_back({hosts[i].host, targets[i].host, size});
    return flows;
}

std::vector<Flow> poisson(std::span<const HostRate> hosts, const SizeDistribution& sizes, double load,
                          Time until, Random& random) {
    std::vector<Flow> flows;
    const auto count = static_cast<std::uint32_t>(hosts.size());
    for (std::uint32_t i = 0; i < count; ++i) {
        const double mean_gap = 8 * sizes.mean() / (load * static_cast<double>(hosts[i].rate.bps()));
        double start = random.exponential(mean_gap);
        while (start < to_seconds(until) && has_room(flows)) {
            const HostId to = hosts[(i + 1 + random.below(count - 1)) % count].host;
            flows.push_back({hosts[i].host, to, sizes.at(random.uniform()), from_seconds(start)});
            start += random.exponential(mean_gap);
        }
    }
    std::ranges::stable_sort(flows, {}, &Flow::start);
    return flows;
}

}  // namespace pcclab
