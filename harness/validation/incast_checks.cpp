// The figures of Barre's paper in which flows share one port.
#include <algorithm>

#include "results/statistics.hpp"
#include "validation/grading.hpp"

namespace pcclab::validation {
namespace {

using Runs = std::span<const Outcome>;
using Axis = Plot::Axis;

const std::string goodput = "flows.goodput_gbps";
const std::string queue = "queue_bytes.mean";

/// More flows start at line rate, and so take longer to come down. Only what follows is measured.
std::vector<std::string> settled(int flows, std::vector<std::string> settings = {}) {
    const int start_ms = flows <= 256 ? 50 : (flows <= 1024 ? 120 : 300);
    settings.insert(settings.end(),
                    {fmt::format("job.0.flows={}", flows), fmt::format("measure_from={}ms", start_ms),
                     fmt::format("duration={}ms", start_ms * 5 / 3)});
    return settings;
}

Judgement figure_1(Runs runs) {
    const double near = runs[0]["jobs.0.flows.goodput_gbps"];
    const double far = runs[0]["jobs.1.flows.goodput_gbps"];
    return {{{"a fixed RTT baseline leaves the long path under-used", "under-used",
              fmt::format("{:.0f} Gb/s across one switch, {:.0f} across five", near, far),
              reproduced_if(far < near / 2)}},
            {{"Goodput",
              "Gb/s",
              Axis::microseconds,
              {runs[0].curve("goodput", "one switch", 0), runs[0].curve("goodput", "five switches", 1)}}}};
}

Plot each_flow(const Outcome& run, const std::string& title) {
    Plot plot{title, "Gb/s", Axis::microseconds};
    for (std::size_t flow = 0; flow < 4; ++flow) {
        plot.curves.push_back(run.curve("flow_goodput", fmt::format("flow {}", flow), flow));
    }
    return plot;
}

Judgement figure_2(Runs runs) {
    const Outcome& run = runs[0];
    const bool fair = run["flows.jain"] >= 0.98;
    return {{{"four flows share a full link equally", "equal, full",
              fmt::format("{:.1f} Gb/s, Jain {:.3f}", run[goodput], run["flows.jain"]),
              reproduced_if(run[goodput] >= 380 && fair,
                            fair ? Verdict::same_direction : Verdict::not_reproduced),
              "So few flows have long clean spells, so Fast Increase overshoots now and then."}},
            {each_flow(run, "Goodput of each flow")}};
}

/// At 4 QPs the small step, Fast Increase and the large step; then the same at 1000.
Judgement figure_4(Runs runs) {
    const double throughput = change(runs[0][goodput], runs[1][goodput]);
    const double shorter = change(runs[5][queue], runs[4][queue]);
    return {
        {{"floor: Fast Increase beats the small step on throughput", "more",
          fmt::format("{:.0f} against {:.0f} Gb/s", runs[1][goodput], runs[0][goodput]),
          pass_if(throughput > 0)},
         {"floor: Fast Increase beats the large step on queue", "less",
          fmt::format("{:.0f} against {:.0f} KB", runs[4][queue] / 1e3, runs[5][queue] / 1e3),
          pass_if(shorter < 0)},
         graded("throughput at 4 QPs, against alpha 10", 8.5, throughput,
                "Our 40 ms are mostly the climb back from the first cut, which the small step makes slowly."),
         graded(
             "queue at 1000 QPs, against alpha 400", -48, shorter,
             "With alpha 400 our queue stays at the PFC threshold, so the ratio follows the buffer's size.")},
        {{"Goodput at 4 QPs",
          "Gb/s",
          Axis::microseconds,
          {runs[0].curve("goodput", "alpha 10"), runs[1].curve("goodput", "Fast Increase"),
           runs[2].curve("goodput", "alpha 400")}},
         {"Queue at 1000 QPs",
          "KB",
          Axis::microseconds,
          {runs[3].curve("queues", "alpha 10"), runs[4].curve("queues", "Fast Increase"),
           runs[5].curve("queues", "alpha 400")}}}};
}

constexpr std::array figure_5_flows{16, 64, 256, 1000, 4000};

/// Each count of flows without Dual-lock, then with it.
Judgement figure_5(Runs runs) {
    Judgement judgement{
        {}, {{"Mean queue by QPs", "KB", Axis::count, {{"Fast Increase alone"}, {"with Dual-lock"}}}}};
    std::array<double, 2> queues{};
    double worst_throughput = 0;
    for (std::size_t i = 0; i < figure_5_flows.size(); ++i) {
        const Runs pair = runs.subspan(2 * i, 2);
        for (const std::size_t locked : {0, 1}) {
            queues[locked] += pair[locked][queue];
            judgement.plots[0].curves[locked].points.push_back(
                {static_cast<double>(figure_5_flows[i]), pair[locked][queue] / 1e3});
        }
        worst_throughput = std::min(worst_throughput, change(pair[0][goodput], pair[1][goodput]));
        if (figure_5_flows[i] < 1000) continue;
        judgement.claims.push_back(
            {fmt::format("floor: Dual-lock halves the mean queue at {} QPs", figure_5_flows[i]),
             "half or less",
             fmt::format("{:.0f} against {:.0f} KB", pair[1][queue] / 1e3, pair[0][queue] / 1e3),
             pass_if(pair[1][queue] <= pair[0][queue] / 2)});
    }
    const std::string why =
        "Without Dual-lock our queue stays at the PFC threshold, so the ratio follows the buffer's size.";
    judgement.claims.push_back(
        graded("mean queue over all five counts", -79.9, change(queues[0], queues[1]), why));
    judgement.claims.push_back(
        graded("mean queue at 4000 QPs", -90.25, change(runs[8][queue], runs[9][queue]), why));
    judgement.claims.push_back({"throughput stays the same", "same",
                                fmt::format("{:+.1f}% at worst", worst_throughput),
                                reproduced_if(worst_throughput > -3)});
    return judgement;
}

/// Default DCQCN, then tuned.
Judgement figure_12(Runs runs) {
    std::array<double, 2> dip{};
    std::array<double, 2> fairness{};
    for (const std::size_t tuned : {0, 1}) {
        const Curve total = runs[tuned].curve("goodput", "");
        dip[tuned] = INFINITY;
        for (Time from{}; from < 2800ms; from += 50ms) {
            dip[tuned] = std::min(dip[tuned], mean_between(total, from, from + 50ms));
        }
        std::vector<double> shares;
        for (const Curve& flow : each_flow(runs[tuned], "").curves) {
            shares.push_back(mean_between(flow, 1400ms, 1600ms));
        }
        fairness[tuned] = jain_index(shares).value_or(0);
    }
    const bool ahead = runs[1][goodput] > runs[0][goodput];
    return {
        {{"default DCQCN dips as clients come and go", "to 197.7 Gb/s",
          fmt::format("to {:.0f} Gb/s over 50 ms", dip[0]),
          std::abs(dip[0] / 197.7 - 1) <= 1.0 / 3
              ? Verdict::reproduced
              : (dip[0] < 350 ? Verdict::same_direction : Verdict::not_reproduced)},
         {"default DCQCN is unfair and tuned DCQCN fair", "unfair; fair",
          fmt::format("Jain {:.3f}; {:.3f}", fairness[0], fairness[1]),
          reproduced_if(fairness[0] < 0.95 && fairness[1] >= 0.98,
                        fairness[1] > fairness[0] ? Verdict::same_direction : Verdict::not_reproduced),
          "Ours is fair at its defaults too, with four clients. We do not know why the paper's is not."},
         {"tuned DCQCN stays near line rate", "near 392 Gb/s",
          fmt::format("{:.0f} Gb/s, and default {:.0f}", runs[1][goodput], runs[0][goodput]),
          reproduced_if(runs[1][goodput] >= 370, ahead ? Verdict::same_direction : Verdict::not_reproduced),
          "After a client leaves, the others take a while to fill its share."}},
        {each_flow(runs[0], "Default DCQCN"), each_flow(runs[1], "Tuned DCQCN")}};
}

constexpr std::array figure_15_flows{16, 64, 256, 1024, 4096};

Judgement figure_15(Runs runs) {
    Judgement judgement{{}, {{"Total goodput by flows", "Gb/s", Axis::count, {{"Barre"}}}}};
    double least = INFINITY;
    for (std::size_t i = 0; i < runs.size(); ++i) {
        const Outcome& run = runs[i];
        judgement.claims.push_back(
            {fmt::format("floor: an incast of {} flows settles", figure_15_flows[i]),
             "380 Gb/s, Jain 0.98, no pause",
             fmt::format("{:.1f} Gb/s, Jain {:.3f}, {} pauses", run[goodput], run["flows.jain"],
                         run["pfc.pauses"]),
             pass_if(run[goodput] >= 380 && run["flows.jain"] >= 0.98 && run["pfc.pauses"] == 0)});
        judgement.plots[0].curves[0].points.push_back(
            {static_cast<double>(figure_15_flows[i]), run[goodput]});
        least = std::min(least, run[goodput]);
    }
    const auto deviation = [](const Outcome& run) {
        return run["flows.mean_gbps"] * std::sqrt(1 / run["flows.jain"] - 1);
    };
    judgement.claims.push_back(
        {"total goodput", "390 to 400 Gb/s", fmt::format("{:.1f} Gb/s at least", least),
         reproduced_if(least >= 0.99 * 390, Verdict::same_direction),
         "Framing allows 392.15 Gb/s. With thousands of flows the queue swings, and empties now and then."});
    judgement.claims.push_back(
        {"the flows' standard deviation falls", "0.35 to 0.002",
         fmt::format("{:.2f} to {:.3f} Gb/s", deviation(runs.front()), deviation(runs.back())),
         deviation(runs.back()) < deviation(runs.front()) ? Verdict::same_direction : Verdict::not_reproduced,
         "The paper gives no unit."});
    return judgement;
}

/// 20 flows, then 100.
Judgement figure_17(Runs runs) {
    Judgement judgement{{},
                        {{"Queue",
                          "KB",
                          Axis::microseconds,
                          {second_half(runs[0].curve("queues", "20 flows")),
                           second_half(runs[1].curve("queues", "100 flows"))}}}};
    for (const auto& [run, flows, paper] : {std::tuple{0, 20, 17.0}, {1, 100, 79.0}}) {
        const double ours = runs[run][queue] / 1e3;
        judgement.claims.push_back(
            {fmt::format("settled queue of {} flows", flows), fmt::format("{} KB", paper),
             fmt::format("{:.0f} KB", ours), reproduced_if(std::abs(ours / paper - 1) <= 1.0 / 3),
             "The paper's formula gives more than its own figure for these parameters; see fluid/barre."});
    }
    return judgement;
}

}  // namespace

std::vector<Check> incast_checks(const fs::path& traces) {
    const auto file = [&](int figure) { return traces / fmt::format("barre/fig{:02}.toml", figure); };
    Check four{"barre/figure-4", false, {}, figure_4};
    const std::vector<std::vector<std::string>> steps{
        {"firmware.params.fast_increase=false"},
        {},
        {"firmware.params.fast_increase=false", "firmware.params.alpha=400Mbps"}};
    for (const auto& step : steps) four.trials.push_back(trial(file(4), step));
    for (const auto& step : steps) four.trials.push_back(trial(file(4), settled(1000, step)));

    Check five{"barre/figure-5", false, {}, figure_5};
    for (const int flows : figure_5_flows) {
        five.trials.insert(five.trials.end(),
                           {trial(file(5), settled(flows, {"firmware.params.dual_lock=false"})),
                            trial(file(5), settled(flows))});
    }
    Check fifteen{"barre/figure-15", false, {}, figure_15};
    for (const int flows : figure_15_flows) fifteen.trials.push_back(trial(file(15), settled(flows)));

    return {{"barre/figure-1", true, {trial(file(1))}, figure_1},
            {"barre/figure-2", true, {trial(file(2))}, figure_2},
            four,
            five,
            {"barre/figure-12", false, {trial(file(12)), trial(file(12), {}, "dcqcn-tuned")}, figure_12},
            fifteen,
            {"barre/figure-17", false, {trial(file(17)), trial(file(17), {"job.0.flows=100"})}, figure_17}};
}

}  // namespace pcclab::validation
