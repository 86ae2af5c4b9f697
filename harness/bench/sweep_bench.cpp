#include "bench/sweep_bench.hpp"

#include "system/embedded.hpp"
#include "system/files.hpp"

namespace pcclab {

std::vector<BenchFigure> bench_sweep(int repeat) {
    constexpr int runs = 12;
    const TemporaryFolder folder;
    // The scenario's expectations are cut off, since its untuned settings break them on some seeds.
    const std::string_view scenario = find_embedded("traces/tune/mixed.toml").value();
    write_file(folder.path() / "s.toml", scenario.substr(0, scenario.find("[expect]")));
    const auto wall_s = [&](std::vector<std::string> arguments) {
        // A sweep would reuse the runs that it found in the folder.
        fs::remove_all(folder.path() / "out");
        arguments.insert(arguments.end(), {"s.toml", "--out", "out"});
        return time_pcclab(arguments, folder.path(), 1).wall_s;
    };
    double by_hand = INFINITY;
    double one_core = INFINITY;
    double two_cores = INFINITY;
    for (int round = 0; round < repeat; ++round) {
        double sum = 0;
        for (int seed = 1; seed <= runs; ++seed) sum += wall_s({"run", "--seed", std::to_string(seed)});
        by_hand = std::min(by_hand, sum);
        one_core = std::min(one_core, wall_s({"sweep", "--seeds", std::to_string(runs), "--jobs", "1"}));
        two_cores = std::min(two_cores, wall_s({"sweep", "--seeds", std::to_string(runs), "--jobs", "2"}));
    }
    return {{"a run by itself", 1e3 * by_hand / runs, "ms"},
            {"added to a run", 1e3 * (one_core - by_hand) / runs, "ms"},
            {"two cores over one", one_core / two_cores, "times"}};
}

}  // namespace pcclab
