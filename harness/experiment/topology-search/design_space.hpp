// The designs that a search may try: ATOP's template, within limits.
#pragma once

#include "experiment/optimizer/search.hpp"
#include "topology/atop.hpp"
#include "topology/wiring.hpp"

namespace pcclab {

struct DesignSpace {
    /// A [topology] table, with the design's name.
    struct KnownDesign {
        std::string name;
        std::string toml;
    };

    Rate switch_capacity() const { return Rate{nic_rate.bps() * radix}; }
    /// Every link's rate is one to four times this.
    Rate unit() const;
    /// Checks the limits on a host's ports and rate, and on a switch's capacity.
    bool allows(const fabric::Wiring& wiring) const;

    /// Returns the number of dimensions of the unit cube whose points stand for designs.
    static std::size_t genes();
    /// Each choice is made among those that the earlier ones leave room for, so every design keeps to the
    /// limits on ports and gives a layer's nodes equal numbers of links. A design may still be disconnected.
    fabric::AtopPlan decode(const Point& point) const;
    std::string toml_of(const fabric::AtopPlan& plan) const;
    /// Returns the published designs. Some of them may not exist at this size.
    std::vector<KnownDesign> known_designs() const;

    fabric::LinkParameters params;
    /// The GPU model's name, which may be empty.
    std::string gpu;
    /// The limits on a GPU's links: the sum of their rates, and their number.
    Rate nic_rate;
    std::uint32_t ports = 2;
    /// The number of ports that a switch has at `nic_rate`.
    std::uint32_t radix = 0;
};

}  // namespace pcclab
