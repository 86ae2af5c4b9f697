// The benchmarks of large workloads.
#pragma once

#include "bench/figures.hpp"

namespace pcclab {

/// Times two large training jobs on the flow back end.
std::vector<BenchFigure> bench_flow(int repeat);
/// Times a minute of chat on the hybrid and flow back ends, and ten times as many requests.
std::vector<BenchFigure> bench_inference(int repeat);
/// Times `pcclab inspect` on a large file of each text format.
std::vector<BenchFigure> bench_readers(int repeat);

}  // namespace pcclab
