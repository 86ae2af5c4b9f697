// The designs that a search may try: ATOP's template, within limits.
#pragma once

#include "experiment/optimizer/search.hpp"
#include "topology/atop.hpp"
#include "topology/wiring.hpp"

namespace pcclab {

struct DesignSpace {
    /// A [topology] table with its name.
    struct Named {
        std::string name;
        std::string toml;
    };

    Rate switch_capacity() const { return Rate{nic_rate.bps() * radix}; }
    /// A link is one to four times as fast as this.
    Rate unit() const;
    /// On a host's ports and rate, and on a switch's capacity.
    bool allows(const fabric::Wiring& wiring) const;

    /// The dimensions of the unit cube whose points stand for designs.
    static std::size_t genes();
    /// Each choice is made among those that the earlier ones leave room for, so every design keeps to the
    /// limits on ports and gives a layer's nodes equal numbers of links. It may be in pieces.
    fabric::AtopPlan decode(const Point& point) const;
    std::string toml_of(const fabric::AtopPlan& plan) const;
    /// The published designs that exist at this size.
    std::vector<Named> known_designs() const;

    fabric::LinkParameters link_parameters;
    /// Empty for none.
    std::string gpu;
    /// The sum of a GPU's links, and the most that it may have.
    Rate nic_rate;
    std::uint32_t ports = 2;
    /// A switch's ports at `nic_rate`.
    std::uint32_t radix = 0;
};

}  // namespace pcclab
