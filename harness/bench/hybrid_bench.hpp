// The cases of `pcclab bench` that set the hybrid back end beside the packet one.
#pragma once

#include "bench/figures.hpp"

namespace pcclab {

// Runs have one thread, but for the largest. Only the overhead, whose runs are short, is tried more than
// once.

/// These two take the mean of three seeds, under each of four firmwares.
std::vector<BenchFigure> bench_hybrid(int repeat);
std::vector<BenchFigure> bench_hybrid_moe(int repeat);
/// Measures the traffic in which there is little to skip.
std::vector<BenchFigure> bench_hybrid_overhead(int repeat);
std::vector<BenchFigure> bench_hybrid_gpt3(int repeat);
std::vector<BenchFigure> bench_hybrid_16384(int repeat);

}  // namespace pcclab
