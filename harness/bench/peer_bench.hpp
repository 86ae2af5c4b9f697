// The benchmarks against other simulators.
#pragma once

#include <string>

#include "bench/figures.hpp"
#include "results/json.hpp"

namespace pcclab {

/// The paths of other simulators to time beside pcclab. An empty path leaves that one out.
struct PeerSimulators {
    std::string htsim;
    /// HPCC's ns-3 program.
    std::string ns3;
    /// Ultra Ethernet's htsim_uec.
    std::string uet_htsim;
};

/// Times one of the permutations of traces/ns3. It runs whole processes, pcclab's and the peers' in turn, so
/// that all meet the same load on the machine.
Json bench_against_peers(const std::string& name, const PeerSimulators& peers, int repeat,
                         const BenchProgress& progress);

}  // namespace pcclab
