#include "units/quantity_text.hpp"
#include "validation/fluid_models.hpp"
#include "validation/grading.hpp"

namespace pcclab::validation {
namespace {

/// A fixed point says where a loop would settle, not that it does. `swings` explains a setting in which ours
/// is known not to; a miss is a known one there, as long as the queue does swing.
Judgement beside_fixed_point(const Outcome& run, const Bottleneck& link, Bytes header, Bytes queue,
                             const std::string& swings) {
    const double share = link.rate.gbps() * link.packet.bits() / (link.packet + header).bits() / link.flows;
    const double expected = static_cast<double>(queue.count());
    const double ours = run["queue_bytes.mean"];
    Judgement judgement;
    const auto claim = [&](const char* text, const std::string& reference, const std::string& found,
                           bool holds) {
        const bool known = !holds && !swings.empty() && run["queue_bytes.p99"] > 2.5 * ours;
        judgement.claims.push_back({text, reference, found, known ? Verdict::known_miss : pass_if(holds),
                                    known ? fmt::format("The queue swings, up to {:.0f} KB. {}",
                                                        run["queue_bytes.p99"] / 1e3, swings)
                                          : ""});
    };
    claim("mean queue within 25% of the fixed point", rounded_text(queue),
          fmt::format("{:.1f} KB ({:+.0f}%)", ours / 1e3, change(expected, ours)),
          std::abs(ours / expected - 1) <= 0.25);
    claim("each flow within 5% of an equal share", fmt::format("{:.3f} Gb/s", share),
          fmt::format("{:.3f} Gb/s, Jain {:.3f}", run["flows.mean_gbps"], run["flows.jain"]),
          std::abs(run["flows.mean_gbps"] / share - 1) <= 0.05 && run["flows.jain"] >= 0.9);

    const Curve curve = second_half(run.curve("queues", "simulated, at its peak in each interval"));
    const double end = run["sim_time_s"] * 1e6;
    judgement.plots.push_back({"Queue",
                               "KB",
                               Plot::Axis::microseconds,
                               {curve, {"fixed point", {{end / 2, expected / 1e3}, {end, expected / 1e3}}}}});
    return judgement;
}

Check dcqcn_check(const fs::path& traces, int flows) {
    const DcqcnModel model{{40_Gbps, 1000_B, {true, 5_KB, 200_KB, 0.01}, static_cast<double>(flows)}};
    const std::string swings =
        flows < 10 ? "" : "On the paper's hardware it stayed under 100 KB, also short of the model.";
    return {fmt::format("fluid/dcqcn/{}-flows", flows),
            false,
            {trial(traces / "fluid/dcqcn.toml", {fmt::format("job.0.flows={}", flows)})},
            [=](std::span<const Outcome> runs) {
                return beside_fixed_point(runs[0], model.link, 1_B, model.queue(), swings);
            }};
}

/// Figure 17's setting, with these changed.
struct BarreCase {
    BarreModel model() const {
        return {{100_Gbps, 1000_B, {true, 10_KB, kmax, 1}, static_cast<double>(flows)},
                4 * link_delay + 160ns};
    }
    ScenarioRequest request(const fs::path& traces) const {
        return trial(traces / "barre/fig17.toml",
                     {fmt::format("job.0.flows={}", flows), "topology.link_delay=" + exact_text(link_delay),
                      "switch.ecn.kmax=" + exact_text(kmax)});
    }

    int flows = 20;
    Time link_delay = 460ns;
    Bytes kmax = 200_KB;
};

Check barre_check(const fs::path& traces, const BarreCase& setting) {
    const BarreModel model = setting.model();
    const std::string swings =
        setting.flows < 100
            ? ""
            : "The model's feedback is continuous, but each of these flows sends only every four base RTTs.";
    return {fmt::format("fluid/barre/{}-flows", setting.flows),
            setting.flows == 20,
            {setting.request(traces)},
            [=](std::span<const Outcome> runs) {
                return beside_fixed_point(runs[0], model.link, 48_B, model.queue(), swings);
            }};
}

/// A loop that swings empties its queue, and so loses throughput that a settled one keeps.
Check stability_check(const fs::path& traces) {
    const std::array<BarreCase, 2> settings{{{.kmax = 2_MB}, {.link_delay = 5us}}};
    return {"fluid/barre/stability",
            true,
            {settings[0].request(traces), settings[1].request(traces)},
            [=](std::span<const Outcome> runs) {
                constexpr double best_gbps = 100.0 * 1000 / 1048;
                Judgement judgement{
                    {}, {{"Queue on either side of the stability test", "KB", Plot::Axis::microseconds}}};
                for (std::size_t i = 0; i < settings.size(); ++i) {
                    const BarreModel model = settings[i].model();
                    const bool stable = model.phase_margin() > 0;
                    const double idle = 1 - runs[i]["flows.goodput_gbps"] / best_gbps;
                    const std::string name = fmt::format("base RTT {}, Kmax {}", rounded_text(model.base_rtt),
                                                         rounded_text(settings[i].kmax));
                    judgement.claims.push_back({name + (stable ? ": settles, idle under 2% of the time"
                                                               : ": swings, idle over 2% of the time"),
                                                fmt::format("phase margin {:+.3f} rad", model.phase_margin()),
                                                fmt::format("idle {:.1f}%", 100 * idle),
                                                pass_if(stable == (i == 0) && stable == (idle < 0.02))});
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
