#include "bench/uet_bench.hpp"

#include <fmt/core.h>

#include <numeric>

#include "support/random.hpp"
#include "system/files.hpp"

namespace pcclab {
namespace {

/// Returns a connection matrix, which both simulators read. Its permutation is one cycle, so no host sends to
/// itself.
std::string permutation_matrix(std::uint32_t hosts) {
    std::vector<std::uint32_t> receivers(hosts);
    std::iota(receivers.begin(), receivers.end(), 0);
    Random random{1, RandomStream::jobs, 0};
    for (std::uint32_t host = hosts - 1; host > 0; --host)
        std::swap(receivers[host], receivers[random.below(host)]);
    std::string text = fmt::format("Nodes {0}\nConnections {0}\n", hosts);
    for (std::uint32_t host = 0; host < hosts; ++host)
        text += fmt::format("{}->{} id {} start 0 size 2000000\n", host, receivers[host], host + 1);
    return text;
}

}  // namespace

std::vector<BenchFigure> bench_uet(const std::string& peer, int repeat) {
    const TemporaryFolder scratch;
    write_file(scratch.path() / "matrix.cm", permutation_matrix(1024));
    std::optional<ResourceUsage> ours;
    std::optional<ResourceUsage> theirs;
    for (int round = 0; round < repeat; ++round) {
        keep_best(ours,
                  run_program({own_program(), "run", "uet/fat-tree", "--out", "result", "--threads", "1",
                               "--set", "nic.entropies=128", "--set", "nic.profile=bluefield3", "--set",
                               "job=[{ kind = 'flows', file = 'matrix.cm' }]"},
                              scratch.path()),
                  "pcclab run");
        if (!peer.empty())
            keep_best(theirs,
                      run_program({fs::absolute(peer), "-tm", "matrix.cm", "-sender_cc_only", "-paths", "128",
                                   "-end", "1000"},
                                  scratch.path()),
                      peer);
    }
    std::vector<BenchFigure> figures{{"CPU time", ours.value().cpu_s, "s"},
                                     {"memory", megabytes(ours->peak_memory), "MB"}};
    if (theirs) {
        figures.insert(figures.end(), {{"uet-htsim's CPU time", theirs->cpu_s, "s"},
                                       {"uet-htsim's memory", megabytes(theirs->peak_memory), "MB"},
                                       {"speed against uet-htsim", theirs->cpu_s / ours->cpu_s, "times"}});
    }
    return figures;
}

}  // namespace pcclab
