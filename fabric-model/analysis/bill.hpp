// What a fabric is built of, and what that costs. The cabling rules are those of Yan et al. (SIGCOMM 2025).
#pragma once

#include <map>

#include "topology/wiring.hpp"

namespace pcclab::fabric {

/// Prices in US dollars, by the rate that a part supports. A part costs as much as the cheapest entry that is
/// fast enough. Beyond the fastest entry, that entry's price is scaled by the rate.
using PriceTable = std::map<Rate, double>;

struct PriceList {
    /// Switches and NICs are priced by the sum of their ports' rates.
    PriceTable switches;
    PriceTable nics;
    PriceTable copper;
    PriceTable transceivers;
    double fibre_per_metre = 0;
};

struct BillOfMaterials {
    enum class Part : std::uint8_t { network_switch, nic, copper, fibre, transceiver };

    struct Item {
        Part part;
        Rate rate;
        /// A cable's length. It is 0 for other parts.
        std::uint32_t metres = 0;
        std::uint64_t count = 0;
        double each_usd = 0;
    };

    std::uint64_t count(Part part) const;
    double cost_usd() const;

    std::vector<Item> items;
};

/// Takes the topology as it is bought, without relays: a host forwards with its NIC.
BillOfMaterials bill_of(const Wiring& wiring, const PriceList& prices);

/// The size of the largest switch, counted in ports of its slowest link's rate.
struct SwitchRadix {
    std::uint32_t ports = 0;
    Rate port_rate;
    Rate capacity;
};
SwitchRadix radix_of(const Wiring& wiring);

}  // namespace pcclab::fabric
