// Runs the cases of `pcclab bench`. The cases time the running program, which must therefore be pcclab.
#pragma once

#include <string>
#include <vector>

#include "bench/peer_bench.hpp"
#include "results/json.hpp"

namespace pcclab {

std::vector<std::string> bench_case_names();
/// Leaves out the cases that take many minutes.
std::vector<std::string> default_bench_cases();

struct BenchRequest {
    std::vector<std::string> cases = default_bench_cases();
    PeerSimulators peers;
    /// Each figure is the best of this many tries.
    int repeat = 3;
};

/// The result has `cases[]` for the permutations that peers can run too, `firmware[]`, and `figures[]` for
/// all the others. Throws InputError.
Json run_bench(const BenchRequest& request, const BenchProgress& progress);

}  // namespace pcclab
