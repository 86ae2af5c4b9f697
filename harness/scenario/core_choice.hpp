#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "topology/topology.hpp"

namespace pcclab {

/// What executes the firmware's handlers. It changes no result.
struct CoreChoice {
    enum class Kind : std::uint8_t { fast, rtl, lockstep };
    /// In the order of Kind.
    static std::vector<std::string> names() { return {"fast", "rtl", "lockstep"}; }

    Kind kind = Kind::fast;
    /// Those that run `kind`, while the others run the fast engine. Empty for all.
    std::vector<fabric::HostId> hosts;
};

}  // namespace pcclab
