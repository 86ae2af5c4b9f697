// The benchmark of `pcclab explain`.
#pragma once

#include "bench/figures.hpp"

namespace pcclab {

/// Sets the CPU time of explaining the demo beside that of running it.
std::vector<BenchFigure> bench_explain(int repeat);

}  // namespace pcclab
