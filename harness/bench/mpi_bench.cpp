#include "bench/mpi_bench.hpp"

#include <nlohmann/json.hpp>

#include "results/json.hpp"
#include "system/embedded.hpp"
#include "system/files.hpp"

namespace pcclab {
namespace {

/// Open MPI is kept to shared memory. Its search for networks would take a quarter of a second.
ProgramOutput run_shared(int processes, const std::vector<std::string>& arguments, const fs::path& folder) {
    std::vector<std::string> words{
        "mpirun", "-n",    std::to_string(processes), own_program(), "run", "--mpi", "--threads", "1",
        "--out",  "result"};
    words.insert(words.end(), arguments.begin(), arguments.end());
    return run_program(words, folder,
                       {"OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader", "OMPI_MCA_oob_tcp_if_include=lo",
                        "OMPI_MCA_rmaps_base_oversubscribe=1", "OMPI_ALLOW_RUN_AS_ROOT=1",
                        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1"});
}

ResourceUsage usage_of(const ProgramOutput& finished) {
    std::optional<ResourceUsage> usage;
    keep_best(usage, finished, "mpirun");
    return usage.value();
}

double figure_of(const fs::path& folder, std::string_view path) {
    return number_at(read_json(folder / "result/summary.json"), path).value();
}

void compare_with_threads(std::vector<BenchFigure>& figures, int repeat) {
    const TemporaryFolder scratch;
    unpack_embedded("traces/ns3/perm1024/", scratch.path());
    const fs::path folder = scratch.path() / "traces/ns3/perm1024";
    std::optional<ResourceUsage> threads;
    std::optional<ResourceUsage> processes;
    for (int round = 0; round < repeat; ++round) {
        keep_best(threads,
                  run_program({own_program(), "run", "config_rate.txt", "--out", "result", "--threads", "2"},
                              folder),
                  "pcclab run");
        keep_best(processes, run_shared(2, {"config_rate.txt"}, folder), "mpirun");
    }
    figures.insert(figures.end(),
                   {{"perm1024 on two threads", threads.value().wall_s, "s"},
                    {"perm1024 on two processes", processes.value().wall_s, "s"},
                    {"two processes over two threads", processes->wall_s / threads->wall_s, "times"}});
}

/// The peak that mpirun reports is that of its largest process.
void measure_alltoall(std::vector<BenchFigure>& figures) {
    const TemporaryFolder scratch;
    const ResourceUsage one =
        time_pcclab({"run", "scale/alltoall", "--threads", "1", "--out", "result"}, scratch.path(), 1);
    const ResourceUsage four = usage_of(run_shared(4, {"scale/alltoall"}, scratch.path()));
    const auto figure = [&](std::string_view path) { return figure_of(scratch.path(), path); };
    figures.insert(
        figures.end(),
        {{"AlltoAll on one process, memory", megabytes(one.peak_memory), "MB"},
         {"AlltoAll on one process, a hop", one.cpu_s * 1e9 / figure("packets.hops"), "ns"},
         {"AlltoAll, hops", figure("packets.hops") / 1e6, "million"},
         {"AlltoAll, largest of four processes", megabytes(four.peak_memory), "MB"},
         {"AlltoAll, that over one process", 100 * four.peak_memory.bits() / one.peak_memory.bits(), "%"},
         {"AlltoAll, exchanges", figure("host.mpi.exchanges"), ""},
         {"AlltoAll, sent by the first of four", figure("host.mpi.sent_bytes") / 1e6, "MB"}});
}

/// One flow between two hosts leaves a window nearly nothing to do but its exchange.
void measure_window(std::vector<BenchFigure>& figures) {
    const TemporaryFolder scratch;
    write_file(scratch.path() / "pair.toml",
               "topology = { kind = 'star', hosts = 2, link_rate = '25Gbps' }\njob = [{ kind = 'incast', "
               "size = '500MB' }]");
    usage_of(run_shared(2, {"pair.toml"}, scratch.path()));
    figures.push_back({"an exchange between two processes",
                       1e6 * figure_of(scratch.path(), "host.mpi.exchange_s") /
                           figure_of(scratch.path(), "host.mpi.exchanges"),
                       "us"});
}

}  // namespace

std::vector<BenchFigure> bench_mpi(int repeat) {
    std::vector<BenchFigure> figures;
    compare_with_threads(figures, repeat);
    measure_window(figures);
    measure_alltoall(figures);
    return figures;
}

}  // namespace pcclab
