// Which ports a fault strikes, as its `link`, `switch` or `host` key says.
#pragma once

#include <vector>

#include "document/section.hpp"
#include "topology/wiring.hpp"

namespace pcclab {

/// Says which of those keys a kind of fault takes, and what they mean for it.
struct FaultTargets {
    enum class Default : std::uint8_t { every_port, every_host, needs_switch };

    bool takes_link = false;
    bool takes_switch = false;
    bool takes_host = false;
    /// This applies when the fault has none of the three keys.
    Default by_default = Default::every_port;
    /// The fault also strikes the port at the other end of each link.
    bool strikes_both_ends = false;
};

namespace fault_targets {

inline constexpr FaultTargets links{
    .takes_link = true, .takes_switch = true, .takes_host = true, .strikes_both_ends = true};
inline constexpr FaultTargets links_of_switches{
    .takes_switch = true, .by_default = FaultTargets::Default::needs_switch, .strikes_both_ends = true};
inline constexpr FaultTargets switch_ports{.takes_link = true, .takes_switch = true};
inline constexpr FaultTargets ports_of_nodes{
    .takes_switch = true, .takes_host = true, .by_default = FaultTargets::Default::every_host};
inline constexpr FaultTargets nics{.takes_host = true, .by_default = FaultTargets::Default::every_host};

}  // namespace fault_targets

/// Throws InputError if a key names no such link or node.
std::vector<fabric::PortId> read_fault_ports(Section& keys, const FaultTargets& targets,
                                             const fabric::Wiring& wiring);

}  // namespace pcclab
