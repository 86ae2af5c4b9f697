#include "analysis/node_colours.hpp"

#include "support/random.hpp"

namespace pcclab::fabric {

std::vector<std::uint64_t> colour_nodes(const Wiring& wiring) {
    constexpr int rounds = 6;
    std::vector<std::uint64_t> colours(wiring.topology().nodes());
    std::fill_n(colours.begin(), wiring.topology().hosts, 1);
    for (int round = 0; round < rounds; ++round) {
        std::vector<std::uint64_t> next = colours;
        for (PortId port = 0; port < wiring.ports(); ++port) {
            const auto rate =
                static_cast<std::uint64_t>(wiring.sends(port) ? wiring.link(port).rate.bps() : 0);
            next[wiring.node_of(port)] += mix(colours[wiring.peer_node(port)], rate);
        }
        std::ranges::transform(next, colours.begin(), [](std::uint64_t sum) { return mix(sum); });
    }
    return colours;
}

}  // namespace pcclab::fabric
