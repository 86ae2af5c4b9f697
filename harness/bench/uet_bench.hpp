// The benchmark of the UET transport.
#pragma once

#include "bench/figures.hpp"

namespace pcclab {

/// Times a permutation of 1024 hosts under NSCC, and the same one in `peer` unless that is empty. `peer` is
/// the path of uet-htsim's htsim_uec.
std::vector<BenchFigure> bench_uet(const std::string& peer, int repeat);

}  // namespace pcclab
