// The benchmarks of large packet runs.
#pragma once

#include "bench/figures.hpp"

namespace pcclab {

/// Measures how time and memory grow with the hosts, the QPs and the length of a packet run.
std::vector<BenchFigure> bench_scale(int repeat);
/// Times one iteration of GPT-3 175B on 1024 GPUs, packet by packet. It runs once, whatever `repeat` is.
std::vector<BenchFigure> bench_gpt3(int repeat);
/// Measures what ten times the work costs, where that could grow faster than the work.
std::vector<BenchFigure> bench_growth(int repeat);

}  // namespace pcclab
