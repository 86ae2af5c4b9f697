// The benchmark of the RTL core.
#pragma once

#include "bench/figures.hpp"

namespace pcclab {

/// Times a millisecond of an 8:1 incast on the RTL core, and the same beside idle cores and idle NICs.
std::vector<BenchFigure> bench_rtl(int repeat);

}  // namespace pcclab
