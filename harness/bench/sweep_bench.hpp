// The benchmark of sweeps.
#pragma once

#include "bench/figures.hpp"

namespace pcclab {

/// Measures how a sweep scales from one core to two, and what it adds to a run.
std::vector<BenchFigure> bench_sweep(int repeat);

}  // namespace pcclab
