// What it takes to write a checkpoint of 1024 GPUs, and to read it.
#pragma once

#include "bench/figures.hpp"

namespace pcclab {

/// Each scenario runs once, whatever `repeat` is.
std::vector<BenchFigure> bench_checkpoint(int repeat);

}  // namespace pcclab
