#include "bench/scale_bench.hpp"

#include <nlohmann/json.hpp>

#include "results/json.hpp"
#include "system/files.hpp"

namespace pcclab {
namespace {

struct PacketRun {
    double hop_ns() const { return usage.cpu_s * 1e9 / hops; }

    ResourceUsage usage;
    double hops;
};

PacketRun time_packet_run(std::vector<std::string> arguments, int repeat) {
    const TemporaryFolder scratch;
    arguments.insert(arguments.begin(), {"run", "--out", "result"});
    const ResourceUsage usage = time_pcclab(arguments, scratch.path(), repeat);
    return {usage, number_at(read_json(scratch.path() / "result/summary.json"), "packets.hops").value()};
}

void add_whole_run(std::vector<BenchFigure>& figures, const std::string& name, const PacketRun& run) {
    figures.insert(figures.end(), {{name + ", hops", run.hops / 1e6, "million"},
                                   {name + ", time", run.usage.wall_s, "s"},
                                   {name + ", CPU time", run.usage.cpu_s, "s"},
                                   {name + ", memory", megabytes(run.usage.peak_memory), "MB"}});
}

}  // namespace

std::vector<BenchFigure> bench_scale(int repeat) {
    const auto on_one_thread = [&](const char* scenario, const std::vector<std::string>& settings) {
        std::vector<std::string> arguments{scenario, "--threads", "1"};
        for (const std::string& setting : settings) arguments.insert(arguments.end(), {"--set", setting});
        return time_packet_run(arguments, repeat);
    };
    // Both fabrics have three tiers.
    const PacketRun few_hosts =
        on_one_thread("scale/permutation", {"topology.hosts=1024", "topology.radix=16"});
    const PacketRun many_hosts = on_one_thread("scale/permutation", {});
    const PacketRun few_qps = on_one_thread("scale/many-qps", {"job.0.flows=32"});
    const PacketRun many_qps = on_one_thread("scale/many-qps", {});
    // Rates take milliseconds to recover from the first cuts, so a briefer run does less than its share.
    const PacketRun brief = on_one_thread("scale/steady", {"duration=20ms"});
    const PacketRun lengthy = on_one_thread("scale/steady", {"duration=200ms"});
    std::vector<BenchFigure> figures{
        {"a hop at 1024 hosts", few_hosts.hop_ns(), "ns"},
        {"a hop at 16,384 hosts", many_hosts.hop_ns(), "ns"},
        {"a hop at 16 QPs a NIC", few_qps.hop_ns(), "ns"},
        {"a hop at 4096 QPs a NIC", many_qps.hop_ns(), "ns"},
        {"ten times as long, hops", lengthy.hops / brief.hops, "times"},
        {"ten times as long, time", lengthy.usage.cpu_s / brief.usage.cpu_s, "times"},
        {"ten times as long, memory", lengthy.usage.peak_memory.bits() / brief.usage.peak_memory.bits(),
         "times"},
        {"16,384 hosts, a whole run that ends at the first packet",
         time_packet_run({"scale/permutation", "--set", "duration=1ns"}, repeat).usage.wall_s, "s"}};
    add_whole_run(figures, "16,384 hosts", time_packet_run({"scale/permutation"}, repeat));
    add_whole_run(figures, "AlltoAll", time_packet_run({"scale/alltoall"}, repeat));
    return figures;
}

std::vector<BenchFigure> bench_growth(int repeat) {
    const TemporaryFolder scratch;
    write_file(scratch.path() / "shared.toml",
               "topology = { kind = 'star', hosts = 9 }\nnic.flow = 'destination'\n"
               "job = [{ kind = 'incast', size = '16KB' }]");
    write_file(scratch.path() / "lone.toml",
               "topology.kind = 'fat-tree'\njob = [{ kind = 'flows', list = [{ src = 0, dst = 1, size = "
               "'1MB' }] }]");
    std::vector<BenchFigure> figures;
    const auto add = [&](const std::string& name, const char* scenario, const char* backend,
                         const char* small, const char* large) {
        const auto cpu_s = [&](const char* setting) {
            return time_pcclab({"run", scenario, "--backend", backend, "--set", setting, "--threads", "1",
                                "--out", "result"},
                               scratch.path(), repeat)
                .cpu_s;
        };
        const double small_s = cpu_s(small);
        const double large_s = cpu_s(large);
        figures.insert(figures.end(), {{name + ", CPU time", large_s, "s"},
                                       {name + ", over a tenth of it", large_s / small_s, "times"}});
    };
    add("10 ms of Poisson flows, as fluids", "scale/poisson", "flow", "job.0.until=1ms", "job.0.until=10ms");
    add("40,000 QPs in 8 flows", "shared.toml", "packet", "job.0.flows=4000", "job.0.flows=40000");
    add("one flow among 65,536 hosts", "lone.toml", "packet", "topology.hosts=6554", "topology.hosts=65536");
    return figures;
}

std::vector<BenchFigure> bench_gpt3(int /*repeat*/) {
    std::vector<BenchFigure> figures;
    add_whole_run(figures, "GPT-3 175B", time_packet_run({"scale/gpt3-175b"}, 1));
    return figures;
}

}  // namespace pcclab
