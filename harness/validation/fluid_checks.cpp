#include "units/quantity_text.hpp"
#include "validation/fluid_models.hpp"
#include "validation/grading.hpp"

namespace pcclab::validation {
namespace {

/// Returns the claims on a run's mean queue, and on the flow that is furthest from an equal share.
std::array<Claim, 2> beside_fixed_point(const FiguresBySeed& run, const Bottleneck& link, Bytes header,
                                        Bytes queue) {
    const double share = link.rate.gbps() * link.packet.bits() / (link.packet + header).bits() / link.flows;
    const double expected = static_cast<double>(queue.count()) / 1e3;
    const double ours = run["queue_bytes.mean"] / 1e3;
    const double slowest = run.least(slowest_flow_gbps);
    const double fastest = run.most(fastest_flow_gbps);
    const double furthest = std::max(-change(share, slowest), change(share, fastest));
    return {within("mean queue within 25% of the fixed point", rounded_text(queue),
                   fmt::format("{:.1f} KB ({:+.0f}%)", ours, change(expected, ours)), ours,
                   {0.75 * expected, 1.25 * expected}),
            within("each flow within 5% of an equal share", fmt::format("{:.3f} Gb/s", share),
                   fmt::format("{:.1f}% off at most, from {:.3f} to {:.3f} Gb/s", furthest, slowest, fastest),
                   furthest, {0, 5})};
}

Plot queue_beside(const FiguresBySeed& run, Bytes queue) {
    const double end = run["sim_time_s"] * 1e6;
    const double kilobytes = static_cast<double>(queue.count()) / 1e3;
    return {"Queue",
            "KB",
            Axis::microseconds,
            {second_half(run.curve("queues", "simulated, at its peak in each interval")),
             {"fixed point", {{end / 2, kilobytes}, {end, kilobytes}}}}};
}

/// The model's marking is a straight line. A queue that swings up to Kmax meets a jump to certain marking, so
/// a second trial carries the line on to show whether that is why ours misses.
Check dcqcn_check(const fs::path& traces, int flows) {
    const DcqcnModel model{{40_Gbps, 1000_B, {true, 5_KB, 200_KB, 0.01}, static_cast<double>(flows)}};
    const std::string count = fmt::format("job.0.flows={}", flows);
    Check check{fmt::format("fluid/dcqcn/{}-flows", flows),
                false,
                {on_seeds(marking_seeds, traces / "fluid/dcqcn.toml", {count})}};
    if (flows == 10)
        check.cases.push_back(on_seeds(marking_seeds, traces / "fluid/dcqcn.toml",
                                       {count, "switch.ecn.kmax=1955KB", "switch.ecn.pmax=0.1"}));
    check.judge = [=](Runs runs) {
        const auto ours = beside_fixed_point(runs.front(), model.link, 1_B, model.queue());
        const auto straight = beside_fixed_point(runs.back(), model.link, 1_B, model.queue());
        constexpr std::string_view cause =
            "The queue's peaks pass Kmax, where marking jumps from 1% to all, which the model leaves out. "
            "With the same slope carried on";
        return CheckResult{{excused(ours[0], straight[0], cause), excused(ours[1], straight[1], cause)},
                           {queue_beside(runs.front(), model.queue())}};
    };
    return check;
}

/// A case is Figure 17's setting, with these values changed.
struct BarreCase {
    BarreModel model() const {
        return {{100_Gbps, 1000_B, {true, 10_KB, kmax, 1}, static_cast<double>(flows)},
                4 * link_delay + 160ns};
    }
    CheckCase request(const fs::path& traces) const {
        return on_seeds(
            marking_seeds, traces / "barre/fig17.toml",
            {fmt::format("job.0.flows={}", flows), "topology.link_delay=" + exact_text(link_delay),
             "switch.ecn.kmax=" + exact_text(kmax)});
    }

    int flows = 20;
    Time link_delay = 460ns;
    Bytes kmax = 200_KB;
};

Check barre_check(const fs::path& traces, const BarreCase& setting) {
    const BarreModel model = setting.model();
    return {fmt::format("fluid/barre/{}-flows", setting.flows),
            setting.flows == 20,
            {setting.request(traces)},
            [=](Runs runs) {
                const auto ours = beside_fixed_point(runs.front(), model.link, 48_B, model.queue());
                return CheckResult{{ours[0], ours[1]}, {queue_beside(runs.front(), model.queue())}};
            }};
}

/// A loop that swings empties its queue, and so loses throughput that a settled one keeps.
Check stability_check(const fs::path& traces) {
    const std::array<BarreCase, 2> settings{{{.kmax = 2_MB}, {.link_delay = 5us}}};
    return {
        "fluid/barre/stability",
        true,
        {settings[0].request(traces), settings[1].request(traces)},
        [=](Runs runs) {
            constexpr double best_gbps = 100.0 * 1000 / 1048;
            CheckResult judgement{{},
                                  {{"Queue on either side of the stability test", "KB", Axis::microseconds}}};
            for (std::size_t i = 0; i < settings.size(); ++i) {
                const BarreModel model = settings[i].model();
                const bool stable = model.phase_margin() > 0;
                const double idle = 1 - runs[i]["flows.goodput_gbps"] / best_gbps;
                const std::string name = fmt::format("base RTT {}, Kmax {}", rounded_text(model.base_rtt),
                                                     rounded_text(settings[i].kmax));
                judgement.claims.push_back(within(
                    name + (stable ? ": settles, idle under 2% of the time"
                                   : ": swings, idle over 2% of the time"),
                    fmt::format("phase margin {:+.3f} rad", model.phase_margin()),
                    fmt::format("{:.1f}% idle", 100 * idle), 100 * idle, stable ? Band{0, 2} : Band{2, 100}));
                judgement.plots[0].curves.push_back(second_half(runs[i].curve("queues", name)));
            }
            return judgement;
        }};
}

}  // namespace

std::vector<Check> fluid_checks(const fs::path& traces) {
    return {dcqcn_check(traces, 2),
            dcqcn_check(traces, 4),
            dcqcn_check(traces, 10),
            barre_check(traces, {}),
            barre_check(traces, {.flows = 100}),
            stability_check(traces)};
}

}  // namespace pcclab::validation
