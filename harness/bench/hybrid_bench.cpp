#include "bench/hybrid_bench.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "experiment/compare/suite.hpp"
#include "results/json.hpp"
#include "system/files.hpp"

namespace pcclab {
namespace {

using Words = std::vector<std::string>;

/// Some runs on one back end, each with its CPU time and its summary.
struct TimedRuns {
    double mean(std::string_view metric) const {
        double total = 0;
        for (const Json& summary : summaries) total += number_at(summary, metric).value_or(0);
        return total / static_cast<double>(summaries.size());
    }

    double cpu_s = 0;
    std::vector<Json> summaries;
};

struct BothSides {
    /// Returns the hybrid back end's error, in percent.
    double error(std::string_view metric) const {
        return 100 * (hybrid.mean(metric) / packet.mean(metric) - 1);
    }

    TimedRuns packet;
    TimedRuns hybrid;
};

BothSides run_both(const fs::path& folder, const Words& scenario, int seeds, int repeat = 1) {
    BothSides sides;
    for (int seed = 1; seed <= seeds; ++seed) {
        for (const auto& [backend, side] : {std::pair{"packet", &sides.packet}, {"hybrid", &sides.hybrid}}) {
            Words words{"run",       "--out", "result", "--threads",         "1",
                        "--backend", backend, "--seed", std::to_string(seed)};
            words.insert(words.end(), scenario.begin(), scenario.end());
            side->cpu_s += time_pcclab(words, folder, repeat).cpu_s;
            side->summaries.push_back(read_json(folder / "result/summary.json"));
        }
    }
    return sides;
}

void add_sides(std::vector<BenchFigure>& figures, const std::string& name, const BothSides& sides) {
    const auto seeds = static_cast<double>(sides.hybrid.summaries.size());
    figures.insert(figures.end(),
                   {{name + ", CPU time", sides.hybrid.cpu_s / seeds, "s"},
                    {name + ", speed", sides.packet.cpu_s / sides.hybrid.cpu_s, "times packets"},
                    {name + ", as packets", 100 * sides.hybrid.mean("hybrid.packet_share"), "%"},
                    {name + ", error in time", sides.error("sim_time_s"), "%"}});
    if (constexpr std::string_view experts = "jobs.0.split_s.ep"; sides.packet.mean(experts) > 0)
        figures.push_back({name + ", error in exposed expert time", sides.error(experts), "%"});
}

std::vector<BenchFigure> under_each_firmware(const Words& scenarios) {
    const TemporaryFolder scratch;
    time_pcclab({"firmware", "new", "starter"}, scratch.path(), 1);
    std::vector<BenchFigure> figures;
    for (const std::string& scenario : scenarios) {
        for (const char* firmware : {"barre", "dcqcn", "swift", "starter"}) {
            add_sides(figures, fmt::format("{} under {}", scenario, firmware),
                      run_both(scratch.path(), {scenario, "--firmware", firmware}, 3));
        }
    }
    return figures;
}

}  // namespace

std::vector<BenchFigure> bench_hybrid(int /*repeat*/) {
    return under_each_firmware({"hybrid/rings", "hybrid/dense"});
}

std::vector<BenchFigure> bench_hybrid_moe(int /*repeat*/) {
    return under_each_firmware({"hybrid/moe"});
}

std::vector<BenchFigure> bench_hybrid_overhead(int repeat) {
    const TemporaryFolder scratch;
    std::vector<BenchFigure> figures;
    const auto add = [&](const std::string& scenario, std::string_view metric) {
        const BothSides sides = run_both(scratch.path(), {scenario}, 3, repeat);
        figures.insert(figures.end(),
                       {{scenario + ", CPU time", sides.hybrid.cpu_s / sides.packet.cpu_s, "times packets"},
                        {fmt::format("{}, error in {}", scenario, metric), sides.error(metric), "%"}});
    };
    for (const SuiteCase& suite_case : suite_cases())
        add(std::string{"suite/"} + suite_case.name, suite_case.metric);
    add("scale/poisson", "flows.fct_us.mean");
    return figures;
}

std::vector<BenchFigure> bench_hybrid_gpt3(int /*repeat*/) {
    const TemporaryFolder scratch;
    std::vector<BenchFigure> figures;
    add_sides(figures, "GPT-3 175B", run_both(scratch.path(), {"scale/gpt3-175b"}, 1));
    return figures;
}

std::vector<BenchFigure> bench_hybrid_16384(int /*repeat*/) {
    const TemporaryFolder scratch;
    const ResourceUsage usage =
        time_pcclab({"run", "scale/gpt3-175b", "--backend", "hybrid", "--set", "topology.hosts=16384"},
                    scratch.path(), 1);
    return {{"GPT-3 on 16,384 GPUs, time", usage.wall_s, "s"},
            {"GPT-3 on 16,384 GPUs, memory", megabytes(usage.peak_memory), "MB"}};
}

}  // namespace pcclab
