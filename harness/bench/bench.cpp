#include "bench/bench.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "bench/checkpoint_bench.hpp"
#include "bench/explain_bench.hpp"
#include "bench/firmware_bench.hpp"
#include "bench/hybrid_bench.hpp"
#include "bench/mpi_bench.hpp"
#include "bench/rtl_bench.hpp"
#include "bench/scale_bench.hpp"
#include "bench/sweep_bench.hpp"
#include "bench/topology_bench.hpp"
#include "bench/uet_bench.hpp"
#include "bench/workload_bench.hpp"
#include "support/error.hpp"
#include "support/named.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

/// The part of the result that a case fills.
enum class BenchSection : std::uint8_t { peer_cases, firmware, figures };

struct BenchCase {
    std::string_view name;
    BenchSection section;
    /// A case of the `figures` section has this.
    std::vector<BenchFigure> (*measure)(const BenchRequest& request) = nullptr;
    bool runs_by_default = true;
};

template <std::vector<BenchFigure> (*measure)(int repeat)>
std::vector<BenchFigure> repeated(const BenchRequest& request) {
    return measure(request.repeat);
}

constexpr auto bench_cases = std::to_array<BenchCase>({
    {"perm128", BenchSection::peer_cases},
    {"perm1024", BenchSection::peer_cases},
    {"firmware", BenchSection::firmware},
    {"uet", BenchSection::figures,
     [](const BenchRequest& request) { return bench_uet(request.peers.uet_htsim, request.repeat); }},
    {"rtl", BenchSection::figures, repeated<bench_rtl>},
    {"sweep", BenchSection::figures, repeated<bench_sweep>},
    {"flow", BenchSection::figures, repeated<bench_flow>},
    {"inference", BenchSection::figures, repeated<bench_inference>},
    {"readers", BenchSection::figures, repeated<bench_readers>},
    {"topology", BenchSection::figures, repeated<bench_topology>},
    {"scale", BenchSection::figures, repeated<bench_scale>},
    {"gpt3", BenchSection::figures, repeated<bench_gpt3>, false},
    {"checkpoint", BenchSection::figures, repeated<bench_checkpoint>, false},
    {"mpi", BenchSection::figures, repeated<bench_mpi>, false},
    {"explain", BenchSection::figures, repeated<bench_explain>},
    {"growth", BenchSection::figures, repeated<bench_growth>},
    {"hybrid-overhead", BenchSection::figures, repeated<bench_hybrid_overhead>},
    {"hybrid", BenchSection::figures, repeated<bench_hybrid>, false},
    {"hybrid-moe", BenchSection::figures, repeated<bench_hybrid_moe>, false},
    {"hybrid-gpt3", BenchSection::figures, repeated<bench_hybrid_gpt3>, false},
    {"hybrid-16384", BenchSection::figures, repeated<bench_hybrid_16384>, false},
});

}  // namespace

std::vector<std::string> bench_case_names() {
    return names_in(bench_cases);
}

std::vector<std::string> default_bench_cases() {
    std::vector<std::string> names;
    for (const BenchCase& row : bench_cases) {
        if (row.runs_by_default) names.emplace_back(row.name);
    }
    return names;
}

Json run_bench(const BenchRequest& request, const BenchProgress& progress) {
    Json results{{"cases", Json::array()}, {"firmware", Json::array()}, {"figures", Json::array()}};
    // The permutations run firmware, so its cost is reported with them too.
    bool wants_firmware = false;
    for (const std::string& name : request.cases) {
        const BenchCase* row = row_named(bench_cases, name);
        if (row == nullptr)
            throw InputError({}, "there is no benchmark " + in_quotes(name),
                             suggest(name, bench_case_names()));
        wants_firmware |= row->section != BenchSection::figures;
        if (row->section == BenchSection::peer_cases) {
            results["cases"].push_back(bench_against_peers(name, request.peers, request.repeat, progress));
        } else if (row->section == BenchSection::figures) {
            progress(name);
            for (const BenchFigure& figure : row->measure(request)) {
                results["figures"].push_back(
                    {{"case", name}, {"name", figure.name}, {"value", figure.value}, {"unit", figure.unit}});
            }
        }
    }
    if (wants_firmware) {
        for (const char* name : {"barre", "dcqcn", "line-rate"})
            results["firmware"].push_back(bench_firmware(name, request.repeat));
    }
    return results;
}

}  // namespace pcclab
