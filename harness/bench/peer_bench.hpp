#pragma once

#include <string>

#include "results/json.hpp"

namespace pcclab {

/// Other simulators to time beside us. Empty for none.
struct Peers {
    std::string htsim;
    /// HPCC's ns-3 program.
    std::string ns3;
};

/// One of the permutations of traces/ns3. Whole processes, ours and the peers' in turn, so that all meet the
/// same load on the machine.
Json bench_against_peers(const std::string& name, const Peers& peers, int repeat);

}  // namespace pcclab
