// The choice between the fast engine and the RTL core.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "support/named.hpp"
#include "topology/topology.hpp"

namespace pcclab {

/// What executes the firmware's handlers. It changes no result.
struct CoreChoice {
    enum class Kind : std::uint8_t { fast, rtl, lockstep };
    static constexpr auto kinds =
        std::to_array<Named<Kind>>({{Kind::fast, "fast"}, {Kind::rtl, "rtl"}, {Kind::lockstep, "lockstep"}});

    Kind kind = Kind::fast;
    /// These hosts run `kind`, and the others run the fast engine. An empty list means all hosts.
    std::vector<fabric::HostId> hosts;
};

}  // namespace pcclab
