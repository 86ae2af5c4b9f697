// One run on several processes of this machine, under mpirun.
#pragma once

#include "bench/figures.hpp"

namespace pcclab {

/// The AlltoAll runs once on each number of processes, whatever `repeat` is.
std::vector<BenchFigure> bench_mpi(int repeat);

}  // namespace pcclab
