#pragma once

#include "bench/figures.hpp"

namespace pcclab {

/// Two large training jobs on the flow back end.
std::vector<BenchFigure> bench_flow(int repeat);
/// `pcclab inspect` on a large file of each text format.
std::vector<BenchFigure> bench_readers(int repeat);

}  // namespace pcclab
