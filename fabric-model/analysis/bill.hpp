// What a fabric is built of, and what that costs. The cabling rules are those of Yan et al. (SIGCOMM 2025).
#pragma once

#include <map>

#include "topology/wiring.hpp"

namespace pcclab::fabric {

/// In US dollars, by the rate that a part can take. A part costs what the cheapest that is fast enough does,
/// and past the fastest that one's price in proportion.
using PriceTable = std::map<Rate, double>;

struct PriceList {
    /// By the sum of their ports' rates, as are NICs.
    PriceTable switches;
    PriceTable nics;
    PriceTable copper;
    PriceTable transceivers;
    double fibre_per_metre = 0;
};

struct Bill {
    enum class Part : std::uint8_t { network_switch, nic, copper, fibre, transceiver };

    struct Line {
        Part part;
        Rate rate;
        /// Of a cable.
        std::uint32_t metres = 0;
        std::uint64_t count = 0;
        double each_usd = 0;
    };

    std::uint64_t count(Part part) const;
    double cost_usd() const;

    std::vector<Line> lines;
};

/// The topology has no relays yet: a host forwards with its NIC.
Bill bill_of(const Wiring& wiring, const PriceList& prices);

/// The largest switch, as so many ports of its slowest link's rate.
struct Radix {
    std::uint32_t ports = 0;
    Rate port_rate;
    Rate capacity;
};
Radix radix_of(const Wiring& wiring);

}  // namespace pcclab::fabric
