#pragma once

#include "bench/figures.hpp"

namespace pcclab {

/// `topology show`, `bounds`, and the first stage of `search`.
std::vector<BenchFigure> bench_topology(int repeat);

}  // namespace pcclab
