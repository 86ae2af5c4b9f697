#include "bench/peer_bench.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "bench/figures.hpp"
#include "support/text.hpp"
#include "system/embedded.hpp"
#include "system/files.hpp"

namespace pcclab {
namespace {

Json usage_json(const ResourceUsage& usage) {
    return {{"cpu_s", usage.cpu_s}, {"wall_s", usage.wall_s}, {"peak_rss_bytes", usage.peak_memory.count()}};
}

std::vector<std::string> htsim_command(const std::string& program, const std::string& hosts) {
    std::vector<std::string> words = split(
        fmt::format("-nodes {0} -conns {0} -tm htsim.cm -topo htsim.topo -tiers 2 -strat ecmp_host -paths 1 "
                    "-mtu 1000 -linkspeed 100000 -q 1000 -end 5000",
                    hosts),
        ' ');
    words.insert(words.begin(), fs::absolute(program));
    return words;
}

}  // namespace

Json bench_against_peers(const std::string& name, const PeerSimulators& peers, int repeat,
                         const BenchProgress& progress) {
    const TemporaryFolder scratch;
    unpack_embedded("traces/ns3/" + name + '/', scratch.path());
    const fs::path folder = scratch.path() / "traces/ns3" / name;
    const auto run_ours = [&](const char* threads) {
        return run_program({own_program(), "run", "config_rate.txt", "--out", "result", "--threads", threads},
                           folder);
    };
    std::optional<ResourceUsage> one;
    std::optional<ResourceUsage> two;
    std::optional<ResourceUsage> htsim;
    std::optional<ResourceUsage> ns3;
    for (int round = 0; round < repeat; ++round) {
        progress(fmt::format("{}, round {} of {}", name, round + 1, repeat));
        keep_best(one, run_ours("1"), "pcclab run");
        keep_best(two, run_ours("2"), "pcclab run");
        if (!peers.htsim.empty()) {
            const std::string hosts = name.substr(name.find_first_of("0123456789"));
            keep_best(htsim, run_program(htsim_command(peers.htsim, hosts), folder), peers.htsim);
        }
        if (!peers.ns3.empty())
            keep_best(ns3, run_program({fs::absolute(peers.ns3), "config_rate.txt"}, folder), peers.ns3);
    }
    const Json summary = read_json(folder / "result/summary.json");
    Json json{{"name", name},
              {"hops", summary["packets"]["hops"]},
              {"events", summary["firmware"]["events"]},
              {"hops_per_s", summary["packets"].value("hops", 0.0) / one.value().cpu_s}};
    json.update(usage_json(*one));
    json["two_threads"] = usage_json(two.value());
    if (htsim) {
        json["peer"] = usage_json(*htsim);
        json["speedup"] = htsim->cpu_s / one->cpu_s;
        json["two_threads"]["speedup"] = htsim->wall_s / two->wall_s;
    }
    if (ns3) {
        json["ns3"] = usage_json(*ns3);
        json["two_threads"]["ns3_speedup"] = ns3->wall_s / two->wall_s;
    }
    return json;
}

}  // namespace pcclab
