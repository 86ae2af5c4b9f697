// The figures of Barre's paper that run training jobs, and the flow back end beside the packet one.
#include "validation/grading.hpp"

namespace pcclab::validation {
namespace {

using Runs = std::span<const Outcome>;

constexpr std::size_t moe_seeds = 3;

/// Barre without the RTT enhancement, Barre with it, and DCQCN, each on every seed.
Judgement figures_9_and_11(Runs runs) {
    const auto mean = [&](std::size_t control, const std::string& metric) {
        double total = 0;
        for (const Outcome& run : runs.subspan(control * moe_seeds, moe_seeds)) total += run[metric];
        return total / moe_seeds;
    };
    const std::string latency = "jobs.0.latency_us.ep.p50";
    const auto figures = [&](std::size_t control) {
        return fmt::format("{:.1f} iterations/s, AlltoAll {:.0f} us, {:.0f} pauses",
                           1 / mean(control, time_taken), mean(control, latency),
                           mean(control, "pfc.pauses"));
    };
    const std::string why =
        fmt::format("Means of {} seeds. Without: {}. With: {}.", moe_seeds, figures(0), figures(1));
    Plot plot{"Goodput", "Gb/s", Plot::Axis::microseconds};
    for (const char* name : {"uniform alpha", "RTT enhancement", "DCQCN"})
        plot.curves.push_back(runs[plot.curves.size() * moe_seeds].curve("goodput", name));
    return {{graded("training throughput, with the RTT enhancement", 9.6,
                    change(mean(1, time_taken), mean(0, time_taken)), why),
             graded("median AlltoAll latency, against the paper's best case", -50,
                    change(mean(0, latency), mean(1, latency)),
                    "The paper's figure is the most that it saw in production jobs."),
             {"pauses under Barre", "0", fmt::format("{:.0f}", mean(1, "pfc.pauses")),
              reproduced_if(mean(1, "pfc.pauses") == 0)},
             {"Barre trains faster than DCQCN", "not measured there",
              fmt::format("{:+.1f}%", change(mean(1, time_taken), mean(2, time_taken))),
              mean(1, time_taken) < mean(2, time_taken) ? Verdict::same_direction : Verdict::not_reproduced,
              "DCQCN: " + figures(2) + '.'}},
            {plot}};
}

/// The flow back end, then a credit fabric, Barre and DCQCN.
Judgement congested_alltoall(Runs runs) {
    const auto error = [&](std::size_t run) { return change(runs[run][time_taken], runs[0][time_taken]); };
    return {{{"its time is below the packets' on a congested AlltoAll", "below",
              fmt::format("{:+.1f}% against a credit fabric, {:+.1f}% against Barre, {:+.1f}% against DCQCN",
                          error(1), error(2), error(3)),
              pass_if(std::max({error(1), error(2), error(3)}) <= 0)}}};
}

}  // namespace

std::vector<Check> training_checks(const fs::path& traces) {
    Check moe{"barre/figure-9-and-11", false, {}, figures_9_and_11};
    for (const char* control : {"firmware.params.rtt_enhancement=false",
                                "firmware.params.rtt_enhancement=true", "firmware.source=dcqcn"}) {
        for (std::size_t seed = 1; seed <= moe_seeds; ++seed)
            moe.trials.push_back(trial(traces / "barre/fig09.toml", {control, fmt::format("seed={}", seed)}));
    }
    const fs::path alltoall = traces / "barre/fig10.toml";
    return {moe,
            {"flow/alltoall",
             false,
             {trial(alltoall, {"backend=flow"}), trial(alltoall, {"switch.flow_control=credit"}, "line-rate"),
              trial(alltoall), trial(alltoall, {}, "dcqcn")},
             congested_alltoall}};
}

}  // namespace pcclab::validation
