#pragma once

#include "bench/figures.hpp"

namespace pcclab {

/// How a sweep scales from one core to two, and what it adds to a run.
std::vector<BenchFigure> sweep_figures(int repeat);

}  // namespace pcclab
