#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/bench/figures.hpp"
#include "cli/bench/rtl_bench.hpp"
#include "cli/bench/sweep_bench.hpp"
#include "cli/bench/topology_bench.hpp"
#include "cli/bench/workload_bench.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "loader/instance.hpp"
#include "results/json.hpp"
#include "support/text.hpp"
#include "system/embedded.hpp"
#include "system/process.hpp"
#include "system/table.hpp"

namespace pcclab {
namespace {

struct BenchOptions {
    bool json = false;
    std::vector<std::string> cases;
    /// htsim_roce, to time beside us.
    std::string peer;
    int repeat = 3;
};

/// The cases that have no peer.
struct Suite {
    std::string name;
    std::vector<BenchFigure> (*measure)(int repeat);
};

const std::vector<Suite> suites{{"rtl", bench_rtl},
                                {"sweep", sweep_figures},
                                {"flow", bench_flow},
                                {"readers", bench_readers},
                                {"topology", bench_topology}};

Json usage_json(const Usage& usage) {
    return {{"cpu_s", usage.cpu_s}, {"wall_s", usage.wall_s}, {"peak_rss_bytes", usage.peak_memory.count()}};
}

/// Whole processes, ours and the peer's in turn, so that both meet the same load on the machine.
Json bench_case(const std::string& name, const BenchOptions& options) {
    const TemporaryFolder scratch;
    unpack_embedded("traces/ns3/" + name + '/', scratch.path());
    const fs::path folder = scratch.path() / "traces/ns3" / name;
    const std::string hosts = name.substr(name.find_first_of("0123456789"));
    std::optional<Usage> ours;
    std::optional<Usage> peer;
    for (int round = 0; round < options.repeat; ++round) {
        say("bench", fmt::format("{}, round {} of {}", name, round + 1, options.repeat));
        keep_best(ours,
                  run_program({fs::canonical("/proc/self/exe"), "run", "config_rate.txt", "--out", "result"},
                              folder),
                  "pcclab run");
        if (options.peer.empty()) continue;
        keep_best(peer,
                  run_program({fs::absolute(options.peer),
                               "-nodes",
                               hosts,
                               "-conns",
                               hosts,
                               "-tm",
                               "htsim.cm",
                               "-topo",
                               "htsim.topo",
                               "-tiers",
                               "2",
                               "-strat",
                               "ecmp_host",
                               "-paths",
                               "1",
                               "-mtu",
                               "1000",
                               "-linkspeed",
                               "100000",
                               "-q",
                               "1000",
                               "-end",
                               "5000"},
                              folder),
                  options.peer);
    }
    const Json summary = read_json(folder / "result/summary.json");
    Json json{{"name", name},
              {"hops", summary["packets"]["hops"]},
              {"events", summary["firmware"]["events"]},
              {"hops_per_s", summary["packets"].value("hops", 0.0) / ours->cpu_s}};
    json.update(usage_json(*ours));
    if (peer) {
        json["peer"] = usage_json(*peer);
        json["speedup"] = peer->cpu_s / ours->cpu_s;
    }
    return json;
}

/// What one of 64 congested flows sees: bursts, with now and then a CNP, and a reply to each probe that it
/// asks for.
Json bench_firmware(const std::string& name, int repeat) {
    constexpr std::uint32_t events = 1'000'000;
    constexpr std::uint32_t flows = 64;
    const auto firmware =
        std::make_shared<const cores::Firmware>(obtain_firmware({name}).image, std::array{400_Gbps});
    const cores::ClusterSettings profile;
    double best = INFINITY;
    cores::Surroundings work;
    for (int round = 0; round < repeat; ++round) {
        cores::Instance instance{firmware, 0, profile.instruction_budget};
        std::vector<cores::Context> contexts(flows);
        std::vector<cores::Event> next(flows);
        Random random{1, Stream::jobs, 0};
        const double start = own_usage().cpu_s;
        for (std::uint32_t i = 0; i < events; ++i) {
            cores::Event& event = next[i % flows];
            event.timestamp = i * 170;
            event.first_timestamp = event.timestamp - (event.type == cores::EventType::rtt ? 8000 : 0);
            const bool wants_probe = instance.handle(event, contexts[i % flows]).verdict.wants_probe;
            if ((event.flags & cores::tx_flag::probe_sent) != 0) {
                event = {.type = cores::EventType::rtt};
            } else if (!wants_probe && random.below(8) == 0) {
                event = {.type = cores::EventType::cnp};
            } else {
                event = {.flags = wants_probe ? cores::tx_flag::probe_sent : std::uint8_t{0},
                         .count = 2,
                         .bytes = 8356};
            }
        }
        best = std::min(best, own_usage().cpu_s - start);
        work = instance.surroundings();
    }
    const double cycles = static_cast<double>(work.cycles) / events;
    return {{"name", name},
            {"host_ns_per_event", best * 1e9 / events},
            {"instructions_per_event", static_cast<double>(work.instructions) / events},
            {"cycles_per_event", cycles},
            {"nic_events_per_s",
             profile.cores * static_cast<double>(profile.clock.hertz()) / (cycles + profile.event_cycles)}};
}

void print(const Json& results) {
    const auto figure = [](const Json& json, const char* path, double unit, int places) {
        const std::optional<double> value = number_at(json, path);
        return value ? fmt::format("{:.{}f}", *value / unit, places) : "-";
    };
    Table cases{
        {{"case", "hops", "CPU s", "M hops/s", "peak MB", "peer CPU s", "peer MB", "times the peer"}}};
    for (const Json& row : results["cases"]) {
        cases.rows.push_back({row.value("name", ""), with_commas(row.value("hops", std::uint64_t{0})),
                              figure(row, "cpu_s", 1, 3), figure(row, "hops_per_s", 1e6, 1),
                              figure(row, "peak_rss_bytes", 1e6, 0), figure(row, "peer.cpu_s", 1, 3),
                              figure(row, "peer.peak_rss_bytes", 1e6, 0), figure(row, "speedup", 1, 1)});
    }
    Table firmware{{{"firmware", "host ns an event", "instructions", "cycles", "M events/s on bluefield3"}}};
    for (const Json& row : results["firmware"]) {
        firmware.rows.push_back({row.value("name", ""), figure(row, "host_ns_per_event", 1, 0),
                                 figure(row, "instructions_per_event", 1, 0),
                                 figure(row, "cycles_per_event", 1, 0),
                                 figure(row, "nic_events_per_s", 1e6, 1)});
    }
    Table others{{{"case", "figure", "value", "unit"}}};
    for (const Json& row : results["figures"]) {
        others.rows.push_back({row.value("case", ""), row.value("name", ""),
                               fmt::format("{:.4g}", row.value("value", 0.0)), row.value("unit", "")});
    }
    std::vector<std::string> texts;
    for (const auto& [table, left] : {std::pair{&cases, 1U}, {&firmware, 1U}, {&others, 2U}}) {
        if (table->rows.size() > 1) texts.push_back(table->text(left));
    }
    fmt::print("{}", join(texts, "\n"));
}

int bench_command(const BenchOptions& options) {
    Json results{{"cases", Json::array()}, {"firmware", Json::array()}, {"figures", Json::array()}};
    for (const std::string& name : options.cases) {
        if (const auto suite = std::ranges::find(suites, name, &Suite::name); suite != suites.end()) {
            say("bench", name);
            for (const BenchFigure& figure : suite->measure(options.repeat)) {
                results["figures"].push_back(
                    {{"case", name}, {"name", figure.name}, {"value", figure.value}, {"unit", figure.unit}});
            }
        } else if (name != "firmware") {
            results["cases"].push_back(bench_case(name, options));
        }
    }
    if (!results["cases"].empty() || std::ranges::count(options.cases, "firmware") != 0) {
        for (const char* name : {"barre", "dcqcn", "line-rate"}) {
            results["firmware"].push_back(bench_firmware(name, options.repeat));
        }
    }
    if (options.json) {
        fmt::print("{}", to_text(results));
    } else {
        print(results);
    }
    return exit_status::done;
}

}  // namespace

void add_bench_command(const Command& program) {
    program.add("bench", "Measure speed and memory on this machine", bench_command,
                [](const Command& command, BenchOptions& options) {
                    options.cases = {"perm128", "perm1024", "firmware"};
                    for (const Suite& suite : suites) options.cases.push_back(suite.name);
                    command.option("--case", options.cases, "NAME", "Only this case").one_of(options.cases);
                    command
                        .option("--peer,--htsim,PEER", options.peer, "PROGRAM",
                                "The path of htsim_roce, to time on the same cases")
                        .existing_file();
                    command.option("--repeat", options.repeat, "N", "Tries of each, of which the best counts")
                        .within(1, 100)
                        .show_default();
                });
}

}  // namespace pcclab
