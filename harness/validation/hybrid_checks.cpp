// The hybrid back end beside the packet one, on a case for each way in which it skips.
#include "validation/grading.hpp"

namespace pcclab::validation {
namespace {

struct HybridCase {
    std::string name;
    std::string scenario;
    std::vector<std::string> settings;
    /// These are the greatest error in the time and the greatest share of packets, in percent.
    double most_error;
    double most_packets;
    bool judges_counters = false;
};

constexpr std::array hybrid_firmware{"barre", "dcqcn"};

/// Counters are estimates from a few samples, so they may be out by a factor of 5/3 either way.
void add_counters(CheckResult& judgement, const char* firmware, Runs runs) {
    constexpr Band band{-40, 67};
    for (const auto& [metric, name] :
         {std::pair{"packets.cnp", "CNPs"}, {"queue_bytes.mean", "bytes in the busiest queue"}}) {
        const double error = change(runs[0][metric], runs[1][metric]);
        judgement.claims.push_back(within(fmt::format("{} under {}, against packets", name, firmware),
                                          fmt::format("{:.0f}", runs[0][metric]),
                                          fmt::format("{:+.0f}%", error), error, band));
    }
}

/// For each firmware, the runs are on packets and then on the hybrid back end.
CheckResult beside_packets(const HybridCase& one, Runs runs) {
    CheckResult judgement;
    for (const char* firmware : hybrid_firmware) {
        const double error = change(runs[0][time_taken], runs[1][time_taken]);
        const double share = 100 * runs[1]["hybrid.packet_share"];
        judgement.claims.push_back(within(fmt::format("time under {}, against packets", firmware),
                                          fmt::format("{:.4g} ms", 1e3 * runs[0][time_taken]),
                                          fmt::format("{:+.1f}%", error), error,
                                          {-one.most_error, one.most_error}));
        judgement.claims.push_back(within(fmt::format("bytes that go as packets under {}", firmware), "none",
                                          fmt::format("{:.0f}%", share), share, {0, one.most_packets}));
        if (one.judges_counters) add_counters(judgement, firmware, runs);
        runs = runs.subspan(2);
    }
    return judgement;
}

}  // namespace

std::vector<Check> hybrid_checks(const fs::path& traces) {
    const std::vector<HybridCase> cases{
        {"steady-spans", "hybrid/rings.toml", {}, 3, 80},
        {"repeats", "suite/alltoall.toml", {"job.0.size=1MiB", "job.0.iterations=500"}, 2, 20},
        {"long-collectives",
         "hybrid/dense.toml",
         {"topology.hosts=32", "job.0.pp=2", "job.0.layers=4"},
         1,
         45,
         true}};
    std::vector<Check> checks;
    for (const HybridCase& one : cases) {
        Check& check = checks.emplace_back(
            Check{"hybrid/" + one.name, false, {}, [one](Runs runs) { return beside_packets(one, runs); }});
        for (const char* firmware : hybrid_firmware) {
            for (const char* backend : {"backend=packet", "backend=hybrid"}) {
                check.cases.push_back(on_seeds(marking_seeds, traces / one.scenario, one.settings, firmware));
                check.cases.back().request.settings.emplace_back(backend);
            }
        }
    }
    return checks;
}

}  // namespace pcclab::validation
