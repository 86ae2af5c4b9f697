#include "bench/explain_bench.hpp"

#include "system/files.hpp"

namespace pcclab {

std::vector<BenchFigure> bench_explain(int repeat) {
    const TemporaryFolder scratch;
    const auto cpu_s = [&](std::vector<std::string> words) {
        words.insert(words.end(), {"--threads", "1"});
        return time_pcclab(words, scratch.path(), repeat).cpu_s;
    };
    const double run_s = cpu_s({"run", "demo", "--out", "result"});
    return {{"the demo", run_s, "s"},
            {"its jobs explained", cpu_s({"explain", "result"}) / run_s, "times the run"},
            {"one flow traced", cpu_s({"explain", "result", "--flow", "job=checkpoint"}) / run_s,
             "times the run"}};
}

}  // namespace pcclab
