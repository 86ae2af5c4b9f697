// The benchmark of the topology commands.
#pragma once

#include "bench/figures.hpp"

namespace pcclab {

/// Times `topology show`, `topology bounds`, and the first stage of `topology search`.
std::vector<BenchFigure> bench_topology(int repeat);

}  // namespace pcclab
