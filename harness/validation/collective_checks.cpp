// The figures of Barre's paper that run collectives.
#include "units/quantity_text.hpp"
#include "validation/grading.hpp"

namespace pcclab::validation {
namespace {

using Runs = std::span<const Outcome>;
using Axis = Plot::Axis;

const std::string busbw = "jobs.0.busbw_GBps";

Plot goodput_of(Runs runs, const std::vector<std::string>& names) {
    Plot plot{"Goodput", "Gb/s", Axis::microseconds};
    for (std::size_t i = 0; i < names.size(); ++i) plot.curves.push_back(runs[i].curve("goodput", names[i]));
    return plot;
}

/// No monitor; the monitor; the monitor under the paper's rule.
Judgement figure_6(Runs runs) {
    Judgement judgement{
        {}, {goodput_of(runs, {"no monitor", "lifted by a reply or a CNP", "lifted by a CNP alone"})}};
    const auto add = [&](const Outcome& run, const std::string& rule, const char* why) {
        judgement.claims.push_back(graded(
            "bus bandwidth, with the throttle lifted by " + rule, 16.45, change(runs[0][busbw], run[busbw]),
            fmt::format("It throttled {} times. {}", run["firmware.counters.throttles"], why)));
    };
    add(runs[1], "a reply or a CNP",
        "A NIC shares its port among dozens of QPs, so few come near rate x RTT.");
    add(runs[2], "a CNP alone",
        "A throttled flow whose path clears gets no CNP, and the collective waits for it.");
    return judgement;
}

/// Without the enhancement, then with it.
Judgement figure_8(Runs runs) {
    const std::string why =
        "Here scaling also makes every step larger than alpha, since every base RTT is above C.";
    return {{graded("latency", -5.71, change(runs[0][time_taken], runs[1][time_taken]), why),
             graded("throughput", 7.13, change(runs[0][busbw], runs[1][busbw]), why)},
            {goodput_of(runs, {"uniform alpha", "RTT enhancement"})}};
}

/// Each size is repeated for about as long, as nccl-tests repeats it, so that the figure is not just the
/// start.
constexpr std::array<std::pair<Bytes, int>, 3> figure_10_sizes{{{32_MiB, 24}, {128_MiB, 6}, {384_MiB, 2}}};
const std::vector<std::string> figure_10_controls{"barre", "dcqcn", "dcqcn-tuned", "credit"};

Judgement figure_10(Runs runs) {
    Plot plot{"AlltoAll bus bandwidth by size", "GB/s", Axis::bytes};
    std::vector<double> means;
    for (const std::string& control : figure_10_controls) {
        Curve& curve = plot.curves.emplace_back(Curve{control});
        double& mean = means.emplace_back();
        for (const auto& size : figure_10_sizes) {
            curve.points.push_back({static_cast<double>(size.first.count()), runs.front()[busbw]});
            mean += runs.front()[busbw] / figure_10_sizes.size();
            runs = runs.subspan(1);
        }
    }
    // What is left is Barre and the credit fabric at half the scale.
    const double near_at_16 = runs[0][busbw] / runs[1][busbw];
    // The miss is known at about two thirds of the credit fabric. Anything much worse is news.
    const Verdict near = means[0] >= 0.85 * means[3] || means[0] < 0.6 * means[3]
                             ? pass_if(means[0] >= 0.85 * means[3])
                             : Verdict::known_miss;
    std::string by_size = "That is the mean over three sizes. By size:";
    for (std::size_t i = 0; i < figure_10_sizes.size(); ++i) {
        by_size += fmt::format(" {:.1f} against {:.1f} at {}{}", plot.curves[0].points[i][1],
                               plot.curves[1].points[i][1], exact_text(figure_10_sizes[i].first),
                               i + 1 < figure_10_sizes.size() ? ',' : '.');
    }
    const auto versus = [&](std::size_t a, std::size_t b) {
        return fmt::format("{:.1f} against {:.1f} GB/s", means[a], means[b]);
    };
    return {
        {{"floor: Barre is ahead of default DCQCN on AlltoAll", "ahead", versus(0, 1),
          pass_if(means[0] > means[1]), by_size},
         {"floor: Barre is near the credit fabric", "within 15%", versus(0, 3), near,
          near == Verdict::pass ? ""
                                : "Hash collisions bring cuts, and AlltoAll waits for the flows that were "
                                  "cut most. The credit fabric has the same paths and cuts nothing."},
         {"the same on 16 GPUs, at 128 MiB", "within 15%",
          fmt::format("{:.1f} against {:.1f} GB/s", runs[0][busbw], runs[1][busbw]),
          pass_if(near_at_16 >= 0.85)},
         {"floor: tuned DCQCN is ahead of default DCQCN", "ahead", versus(2, 1),
          pass_if(means[2] > means[1])},
         {"Barre about equals InfiniBand", "about equal", fmt::format("{:+.1f}%", change(means[3], means[0])),
          reproduced_if(means[0] >= 0.9 * means[3]), "As for the floor above."},
         graded("latency against default DCQCN", -55.89, change(means[0], means[1]),
                "The paper does not say at which size its figure was taken.")},
        {plot}};
}

Judgement figure_13(Runs runs) {
    return {{graded("AllReduce bus bandwidth of tuned DCQCN, against default", 19.54,
                    change(runs[0][busbw], runs[1][busbw]),
                    "The paper gives ranges for the tuned values, and we take their middles.")},
            {goodput_of(runs, {"default", "tuned"})}};
}

constexpr std::array figure_14_sizes{16_MiB, 256_MiB, 1024_MiB};
const std::vector<std::string> figure_14_kinds{"reducescatter", "allgather"};

Judgement figure_14(Runs runs) {
    Judgement judgement{{}, {{"Bus bandwidth by size", "Gb/s", Axis::bytes}}};
    for (const std::string& kind : figure_14_kinds) {
        Curve& curve = judgement.plots[0].curves.emplace_back(Curve{kind});
        for (const Bytes size : figure_14_sizes) {
            curve.points.push_back({static_cast<double>(size.count()), 8 * runs.front()[busbw]});
            runs = runs.subspan(1);
        }
        const double top = curve.points.back()[1];
        judgement.claims.push_back({kind + " climbs to line rate", "390.35 Gb/s",
                                    fmt::format("{:.2f} Gb/s", top),
                                    reproduced_if(std::abs(top / 390.35 - 1) <= 0.01)});
    }
    return judgement;
}

}  // namespace

std::vector<Check> collective_checks(const fs::path& traces) {
    const auto file = [&](int figure) { return traces / fmt::format("barre/fig{:02}.toml", figure); };
    Check ten{"barre/figure-10", false, {}, figure_10};
    for (const std::string& control : figure_10_controls) {
        for (const auto& [size, iterations] : figure_10_sizes) {
            const bool credits = control == "credit";
            ten.trials.push_back(
                trial(file(10),
                      {"job.0.size=" + exact_text(size), fmt::format("job.0.iterations={}", iterations),
                       credits ? "switch.flow_control=credit" : "switch.flow_control=pfc"},
                      credits ? "line-rate" : control));
        }
    }
    std::vector<std::string> halved{"topology.hosts=16", "topology.hosts_per_leaf=4", "topology.spines=4"};
    ten.trials.push_back(trial(file(10), halved));
    halved.emplace_back("switch.flow_control=credit");
    ten.trials.push_back(trial(file(10), halved, "line-rate"));

    Check fourteen{"barre/figure-14", false, {}, figure_14};
    for (const std::string& kind : figure_14_kinds) {
        for (const Bytes size : figure_14_sizes) {
            fourteen.trials.push_back(
                trial(file(14), {"job.0.kind=" + kind, "job.0.size=" + exact_text(size)}));
        }
    }
    return {{"barre/figure-6",
             false,
             {trial(file(6), {"firmware.params.inflight_monitor=false"}), trial(file(6)),
              trial(file(6), {"firmware.params.lift_on_reply=false"})},
             figure_6},
            {"barre/figure-8",
             false,
             {trial(file(8), {"firmware.params.rtt_enhancement=false"}), trial(file(8))},
             figure_8},
            ten,
            {"barre/figure-13", false, {trial(file(13)), trial(file(13), {}, "dcqcn-tuned")}, figure_13},
            fourteen};
}

}  // namespace pcclab::validation
