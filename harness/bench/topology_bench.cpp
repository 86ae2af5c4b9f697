#include "bench/topology_bench.hpp"

#include <fmt/core.h>

#include "results/figures.hpp"
#include "support/random.hpp"
#include "system/embedded.hpp"

namespace pcclab {
namespace {

/// Returns the keys of a connected graph: a ring, with a share of the other pairs linked at unequal rates.
std::string random_graph(double density, bool directed) {
    constexpr std::uint32_t nodes = 32;
    Random random{1, RandomStream::routes, 0};
    std::string edges;
    for (std::uint32_t a = 0; a < nodes; ++a) {
        for (std::uint32_t b = 0; b < nodes; ++b) {
            if (b == (a + 1) % nodes || (a != b && (directed || a < b) && random.chance(density)))
                edges += fmt::format("[{}, {}, \"{}Gbps\"], ", a, b, 100 * (1 + random.below(4)));
        }
    }
    return fmt::format("kind = \"graph\"\nhosts = {}\ndirected = {}\nedges = [{}]", nodes, directed, edges);
}

}  // namespace

std::vector<BenchFigure> bench_topology(int repeat) {
    const TemporaryFolder scratch;
    std::vector<BenchFigure> figures;
    const auto time = [&](const std::string& name, const std::string& keys, std::vector<std::string> words) {
        write_file(scratch.path() / "t.toml", "[topology]\n" + keys);
        words.insert(words.begin(), "topology");
        words.emplace_back("t.toml");
        figures.push_back({name, time_pcclab(words, scratch.path(), repeat).cpu_s, "CPU s"});
    };
    const std::vector<std::string> without{"show", "--failures", "none"};
    const std::vector<std::string> with{"show", "--failures", "all"};
    time("show ZCube(128,2), no failures", "kind = \"zcube\"\nn = 128", without);
    time("show a fat-tree of 16,384, no failures", "kind = \"rail-optimized\"\nhosts = 16384", without);
    time("show ZCube(16,3), every failure", "kind = \"zcube\"\nn = 16\nk = 3", with);
    time("show a fat-tree of 4096, every failure", "kind = \"rail-optimized\"\nhosts = 4096", with);
    time("bounds of a hypercube of 32", "kind = \"torus\"\ndimensions = [2, 2, 2, 2, 2]", {"bounds"});
    time("bounds of 32 on rails", "kind = \"rail-optimized\"\nhosts = 32", {"bounds"});
    time("bounds of 32, half the pairs linked", random_graph(0.5, false), {"bounds"});
    time("bounds of 32, all linked", random_graph(1, false), {"bounds"});
    time("bounds of 32, one-way links", random_graph(0.2, true), {"bounds"});

    unpack_embedded("traces/topology/", scratch.path());
    const ResourceUsage usage = time_pcclab({"topology", "search", "traces/topology/search256.toml",
                                             "--budget", "500", "--finalists", "0", "--out", "search"},
                                            scratch.path(), 1);
    const double scored =
        number_at(read_json(scratch.path() / "search/search.json"), "host.scored").value_or(0);
    figures.push_back({"search's first stage at 256 GPUs", scored / usage.cpu_s, "designs a CPU s"});
    return figures;
}

}  // namespace pcclab
