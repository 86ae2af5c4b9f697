#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "bench/bench.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "results/cells.hpp"
#include "results/json.hpp"
#include "support/text.hpp"
#include "system/table.hpp"

namespace pcclab {
namespace {

struct BenchOptions {
    bool json = false;
    BenchRequest request;
};

void print_bench(const Json& results) {
    const auto figure = [](const Json& json, const char* path, double unit, int places) {
        const std::optional<double> value = number_at(json, path);
        return value ? fmt::format("{:.{}f}", *value / unit, places) : "-";
    };
    Table cases{
        {{"case", "hops", "CPU s", "M hops/s", "peak MB", "peer CPU s", "peer MB", "times the peer"}}};
    Table threads{{{"on two threads", "seconds", "times the peer", "ns-3 seconds", "times ns-3"}}};
    for (const Json& row : results["cases"]) {
        cases.rows.push_back({row.value("name", ""), with_commas(row.value("hops", std::uint64_t{0})),
                              figure(row, "cpu_s", 1, 3), figure(row, "hops_per_s", 1e6, 1),
                              figure(row, "peak_rss_bytes", 1e6, 0), figure(row, "peer.cpu_s", 1, 3),
                              figure(row, "peer.peak_rss_bytes", 1e6, 0), figure(row, "speedup", 1, 1)});
        threads.rows.push_back({row.value("name", ""), figure(row, "two_threads.wall_s", 1, 3),
                                figure(row, "two_threads.speedup", 1, 1), figure(row, "ns3.wall_s", 1, 1),
                                figure(row, "two_threads.ns3_speedup", 1, 1)});
    }
    Table firmware{{{"firmware", "host ns an event", "interpreted", "instructions", "cycles",
                     "M events/s on bluefield3"}}};
    for (const Json& row : results["firmware"]) {
        firmware.rows.push_back(
            {row.value("name", ""), figure(row, "host_ns_per_event", 1, 0),
             figure(row, "interpreted_ns_per_event", 1, 0), figure(row, "instructions_per_event", 1, 0),
             figure(row, "cycles_per_event", 1, 0), figure(row, "nic_events_per_s", 1e6, 1)});
    }
    Table others{{{"case", "figure", "value", "unit"}}};
    for (const Json& row : results["figures"]) {
        others.rows.push_back({row.value("case", ""), row.value("name", ""),
                               cells::figure(row.value("value", 0.0)), row.value("unit", "")});
    }
    std::vector<std::string> texts;
    for (const auto& [table, left] :
         {std::pair{&cases, 1U}, {&threads, 1U}, {&firmware, 1U}, {&others, 2U}}) {
        if (table->rows.size() > 1) texts.push_back(table->text(left));
    }
    fmt::print("{}", join(texts, "\n"));
}

int bench_command(const BenchOptions& options) {
    const Json results = run_bench(options.request, [](const std::string& step) { say("bench", step); });
    if (options.json) {
        fmt::print("{}", to_text(results));
    } else {
        print_bench(results);
    }
    return exit_status::done;
}

}  // namespace

void add_bench_command(const Command& program) {
    program.add(
        "bench", "Measure speed and memory on this machine", bench_command,
        [](const Command& command, BenchOptions& options) {
            command
                .option("--case", options.request.cases, "NAME",
                        "Only this case; those that take many minutes run only when they are named")
                .one_of(bench_case_names());
            command
                .option("--peer,--htsim,PEER", options.request.peers.htsim, "PROGRAM",
                        "The path of htsim_roce, to time on the same cases")
                .existing_file();
            command
                .option("--ns3", options.request.peers.ns3, "PROGRAM",
                        "The same for the ns-3 program of HPCC's authors")
                .existing_file();
            command
                .option("--uet-htsim", options.request.peers.uet_htsim, "PROGRAM",
                        "The same for Ultra Ethernet's htsim_uec, in the case uet")
                .existing_file();
            command.option("--repeat", options.request.repeat, "N", "Tries of each, of which the best counts")
                .within(1, 100)
                .show_default();
        });
}

}  // namespace pcclab
