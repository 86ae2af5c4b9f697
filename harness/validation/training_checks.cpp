// The figures of Barre's paper that run training jobs, and the flow back end beside the packet one.
#include "validation/grading.hpp"

namespace pcclab::validation {
namespace {

/// The runs are Barre without the RTT enhancement, Barre with it, and DCQCN.
CheckResult figures_9_and_11(Runs runs) {
    const std::string latency = "jobs.0.latency_us.ep.p50";
    const auto figures = [&](const FiguresBySeed& run) {
        return fmt::format("{:.1f} iterations/s, AlltoAll {:.0f} us, {:.0f} pauses", 1 / run[time_taken],
                           run[latency], run["pfc.pauses"]);
    };
    const double pauses = runs[1]["pfc.pauses"];
    const double lead = change(runs[1][time_taken], runs[2][time_taken]);
    Plot plot{"Goodput", "Gb/s", Axis::microseconds};
    for (const char* name : {"uniform alpha", "RTT enhancement", "DCQCN"})
        plot.curves.push_back(runs[plot.curves.size()].curve("goodput", name));
    return {{graded("training throughput, with the RTT enhancement", 9.6,
                    change(runs[1][time_taken], runs[0][time_taken]),
                    fmt::format("Without: {}. With: {}.", figures(runs[0]), figures(runs[1]))),
             graded("median AlltoAll latency, against the paper's best case", -50,
                    change(runs[0][latency], runs[1][latency]),
                    "The paper's figure is the most that it saw in production jobs."),
             {"pauses under Barre", "0", fmt::format("{:.0f}", pauses), pauses, reproduced_if(pauses == 0)},
             {"Barre's training throughput against default DCQCN's", "none", fmt::format("{:+.1f}%", lead),
              lead, Verdict::measured, "DCQCN: " + figures(runs[2]) + '.'}},
            {plot}};
}

/// The runs are the flow back end, and then a credit fabric, Barre and DCQCN.
CheckResult congested_alltoall(Runs runs) {
    CheckResult judgement;
    for (const char* name : {"a credit fabric", "Barre", "DCQCN"}) {
        const double error = change(runs[judgement.claims.size() + 1][time_taken], runs[0][time_taken]);
        judgement.claims.push_back(
            within(fmt::format("on a congested AlltoAll its time is below that of packets under {}", name),
                   "below", fmt::format("{:+.1f}%", error), error, {-100, 0}));
    }
    return judgement;
}

}  // namespace

std::vector<Check> training_checks(const fs::path& traces) {
    Check moe{"barre/figure-9-and-11", false, {}, figures_9_and_11};
    for (const char* control : {"firmware.params.rtt_enhancement=false",
                                "firmware.params.rtt_enhancement=true", "firmware.source=dcqcn"}) {
        moe.cases.push_back(on_seeds(hashing_seeds, traces / "barre/fig09.toml", {control}));
    }
    const fs::path alltoall = traces / "barre/fig10.toml";
    return {moe,
            {"flow/alltoall",
             false,
             {on_seeds(hashing_seeds, alltoall, {"backend=flow"}),
              on_seeds(hashing_seeds, alltoall, {"switch.flow_control=credit"}, "line-rate"),
              on_seeds(hashing_seeds, alltoall), on_seeds(hashing_seeds, alltoall, {}, "dcqcn")},
             congested_alltoall}};
}

}  // namespace pcclab::validation
