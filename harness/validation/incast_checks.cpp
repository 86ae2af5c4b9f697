// The figures of Barre's paper in which flows share one port.
#include <algorithm>

#include "results/statistics.hpp"
#include "units/quantity_text.hpp"
#include "validation/grading.hpp"

namespace pcclab::validation {
namespace {

const std::string queue = "queue_bytes.mean";

/// More flows that start at line rate take longer to come down, and longer to show their shares.
Time settling_limit(int flows) {
    if (flows <= 256) return 20ms;
    return flows <= 3000 ? 60ms : 120ms;
}

/// The paper's figures are of settled flows. The starts have checks of their own.
std::vector<std::string> settled(int flows, std::vector<std::string> settings = {}) {
    settings.insert(settings.end(), {fmt::format("job.0.flows={}", flows),
                                     "measure_from=" + exact_text(settling_limit(flows)),
                                     "duration=" + exact_text(2 * settling_limit(flows) + 20ms)});
    return settings;
}

CheckResult figure_1(Runs runs) {
    const double near = runs[0]["jobs.0.flows.goodput_gbps"];
    const double far = runs[0]["jobs.1.flows.goodput_gbps"];
    return {{{"a fixed RTT baseline leaves the long path under-used", "under-used",
              fmt::format("{:.0f} Gb/s across five switches, {:.0f} across one", far, near), far,
              reproduced_if(far < near / 2)}},
            {{"Goodput",
              "Gb/s",
              Axis::microseconds,
              {runs[0].curve("goodput", "one switch", 0), runs[0].curve("goodput", "five switches", 1)}}}};
}

Plot each_flow(const RunFigures& run, const std::string& title) {
    Plot plot{title, "Gb/s", Axis::microseconds};
    for (std::size_t flow = 0; flow < 4; ++flow) {
        plot.curves.push_back(run.curve("flow_goodput", fmt::format("flow {}", flow), flow));
    }
    return plot;
}

CheckResult figure_2(Runs runs) {
    const double total = runs[0].least(goodput);
    const double jain = runs[0].least("flows.jain");
    return {{{"four flows fill the link", "full", fmt::format("{:.1f} Gb/s", total), total,
              reproduced_if(total >= 380)},
             {"their shares are equal", "equal", fmt::format("{:.3f} by Jain's index", jain), jain,
              reproduced_if(jain >= 0.98)}},
            {each_flow(runs[0].seeds[0], "Goodput of each flow")}};
}

/// The runs are the small step, Fast Increase and the large step at 4 QPs, and then the same at 1000.
CheckResult figure_4(Runs runs) {
    const double throughput = change(runs[0][goodput], runs[1][goodput]);
    const double shorter = change(runs[5][queue], runs[4][queue]);
    return {
        {within("Fast Increase beats the small step on throughput", "floor",
                fmt::format("{:+.1f}%: {:.0f} against {:.0f} Gb/s", throughput, runs[1][goodput],
                            runs[0][goodput]),
                throughput, {1, unbounded}),
         within("Fast Increase beats the large step on queue", "floor",
                fmt::format("{:+.1f}%: {:.0f} against {:.0f} KB", shorter, runs[4][queue] / 1e3,
                            runs[5][queue] / 1e3),
                shorter, {-100, -1}),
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

/// Each count of flows runs without Dual-lock, and then with it.
CheckResult figure_5(Runs runs) {
    CheckResult judgement{
        {}, {{"Mean queue by QPs", "KB", Axis::count, {{"Fast Increase alone"}, {"with Dual-lock"}}}}};
    std::array<double, 2> queues{};
    double greatest_change = 0;
    for (std::size_t i = 0; i < figure_5_flows.size(); ++i) {
        const Runs pair = runs.subspan(2 * i, 2);
        for (const std::size_t locked : {0, 1}) {
            queues[locked] += pair[locked][queue];
            judgement.plots[0].curves[locked].points.push_back(
                {static_cast<double>(figure_5_flows[i]), pair[locked][queue] / 1e3});
        }
        if (const double moved = change(pair[0][goodput], pair[1][goodput]);
            !(std::abs(moved) <= std::abs(greatest_change)))
            greatest_change = moved;
        if (figure_5_flows[i] < 1000) continue;
        const double shorter = change(pair[0][queue], pair[1][queue]);
        judgement.claims.push_back(
            within(fmt::format("Dual-lock halves the mean queue at {} QPs", figure_5_flows[i]), "floor",
                   fmt::format("{:+.1f}%: {:.0f} against {:.0f} KB", shorter, pair[1][queue] / 1e3,
                               pair[0][queue] / 1e3),
                   shorter, {-100, -50}));
    }
    const std::string why =
        "Without Dual-lock our queue stays at the PFC threshold, so the ratio follows the buffer's size.";
    judgement.claims.push_back(
        graded("mean queue over all five counts", -79.9, change(queues[0], queues[1]), why));
    judgement.claims.push_back(
        graded("mean queue at 4000 QPs", -90.25, change(runs[8][queue], runs[9][queue]), why));
    judgement.claims.push_back({"throughput stays the same", "same",
                                fmt::format("{:+.1f}% at most", greatest_change), greatest_change,
                                reproduced_if(std::abs(greatest_change) <= 3), "The same means within 3%."});
    return judgement;
}

double deepest_dip(const RunFigures& run) {
    const Curve total = run.curve("goodput", "");
    double dip = unbounded;
    for (Time from{}; from < 2800ms; from += 50ms)
        dip = std::min(dip, mean_between(total, from, from + 50ms));
    return dip;
}

double fairness_of_four(const RunFigures& run) {
    std::vector<double> shares;
    for (const Curve& flow : each_flow(run, "").curves) shares.push_back(mean_between(flow, 1400ms, 1600ms));
    return jain_index(shares).value_or(0);
}

/// The runs are default DCQCN, and then tuned DCQCN.
CheckResult figure_12(Runs runs) {
    const double dip = runs[0].mean(deepest_dip);
    const double unfair = runs[0].mean(fairness_of_four);
    const double fair = runs[1].mean(fairness_of_four);
    const bool ahead = runs[1][goodput] > runs[0][goodput];
    return {
        {{"default DCQCN dips as clients come and go", "to 197.7 Gb/s",
          fmt::format("{:.0f} Gb/s over 50 ms", dip), dip,
          reproduced_if(std::abs(dip / 197.7 - 1) <= 1.0 / 3,
                        dip < 350 ? Verdict::same_direction : Verdict::not_reproduced)},
         {"default DCQCN is unfair", "unfair", fmt::format("{:.3f} by Jain's index", unfair), unfair,
          reproduced_if(unfair < 0.95), "Unfair means under 0.95. We do not know why the paper's is."},
         {"tuned DCQCN is fair", "fair", fmt::format("{:.3f} by Jain's index", fair), fair,
          reproduced_if(fair >= 0.98)},
         {"tuned DCQCN stays near line rate", "near 392 Gb/s",
          fmt::format("{:.0f} Gb/s, and default {:.0f}", runs[1][goodput], runs[0][goodput]),
          runs[1][goodput],
          reproduced_if(runs[1][goodput] >= 370, ahead ? Verdict::same_direction : Verdict::not_reproduced),
          "After a client leaves, the others take a while to fill its share."}},
        {each_flow(runs[0].seeds[0], "Default DCQCN"), each_flow(runs[1].seeds[0], "Tuned DCQCN")}};
}

/// Returns the time in ms of the last pause, or of the end of the last 10 ms in which the link was under 370
/// Gb/s.
double settling_time(const RunFigures& run) {
    constexpr std::size_t pause_frames = 2;
    double last = 0;
    for (const auto& [microseconds, pauses] : run.curve("signals", "", pause_frames).points) {
        if (pauses > 0) last = microseconds / 1e3;
    }
    const Curve total = run.curve("goodput", "");
    for (Time until = 10ms; to_seconds(until) <= run["sim_time_s"]; until += 10ms) {
        if (mean_between(total, until - 10ms, until) < 370)
            last = std::max(last, to_microseconds(until) / 1e3);
    }
    return last;
}

/// Each pair is a count of flows, and the count of hosts that send them.
constexpr auto figure_15_flows =
    std::to_array<std::pair<int, int>>({{16, 4}, {64, 4}, {256, 4}, {1024, 4}, {3000, 6}, {4096, 4}});

CheckResult figure_15(Runs runs) {
    CheckResult judgement{{}, {{"Total goodput by flows", "Gb/s", Axis::count, {{"Barre"}}}}};
    double least = unbounded;
    for (std::size_t i = 0; i < runs.size(); ++i) {
        const FiguresBySeed& run = runs[i];
        const int flows = figure_15_flows[i].first;
        const double settling = run.most(settling_time);
        judgement.claims.push_back(within(fmt::format("{} flows settle", flows), "floor",
                                          fmt::format("{:.1f} ms", settling), settling,
                                          {0, to_microseconds(settling_limit(flows)) / 1e3}));
        std::ranges::move(settled_floors(fmt::format("then {} flows", flows), run),
                          std::back_inserter(judgement.claims));
        judgement.plots[0].curves[0].points.push_back({static_cast<double>(flows), run[goodput]});
        least = std::min(least, run[goodput]);
    }
    const auto deviation = [](const RunFigures& run) {
        return run["flows.mean_gbps"] * std::sqrt(1 / run["flows.jain"] - 1);
    };
    const double of_few = runs.front().mean(deviation);
    const double of_many = runs.back().mean(deviation);
    judgement.claims.push_back(
        {"total goodput", "390 to 400 Gb/s", fmt::format("{:.1f} Gb/s at least", least), least,
         reproduced_if(least >= 390, least >= 380 ? Verdict::same_direction : Verdict::not_reproduced),
         "Framing allows 392.15 Gb/s. With thousands of flows the queue swings, and empties now and then."});
    judgement.claims.push_back({"the flows' standard deviation falls", "0.35 to 0.002",
                                fmt::format("{:.3f} Gb/s at 4096 flows, from {:.2f} at 16", of_many, of_few),
                                of_many, of_many < of_few ? Verdict::same_direction : Verdict::not_reproduced,
                                "The paper gives no unit."});
    return judgement;
}

/// The runs have 20 flows, and then 100.
CheckResult figure_17(Runs runs) {
    CheckResult judgement{{},
                          {{"Queue",
                            "KB",
                            Axis::microseconds,
                            {second_half(runs[0].curve("queues", "20 flows")),
                             second_half(runs[1].curve("queues", "100 flows"))}}}};
    for (const auto& [run, flows, paper] : {std::tuple{0, 20, 17.0}, {1, 100, 79.0}}) {
        const double ours = runs[run][queue] / 1e3;
        judgement.claims.push_back(
            {fmt::format("settled queue of {} flows", flows), fmt::format("{} KB", paper),
             fmt::format("{:.0f} KB", ours), ours, reproduced_if(std::abs(ours / paper - 1) <= 1.0 / 3),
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
    for (const auto& step : steps) four.cases.push_back(on_seeds(marking_seeds, file(4), step));
    for (const auto& step : steps)
        four.cases.push_back(on_seeds(marking_seeds, file(4), settled(1000, step)));

    Check five{"barre/figure-5", false, {}, figure_5};
    for (const int flows : figure_5_flows) {
        five.cases.insert(five.cases.end(), {on_seeds(marking_seeds, file(5),
                                                      settled(flows, {"firmware.params.dual_lock=false"})),
                                             on_seeds(marking_seeds, file(5), settled(flows))});
    }
    Check fifteen{"barre/figure-15", false, {}, figure_15};
    for (const auto& [flows, hosts] : figure_15_flows)
        fifteen.cases.push_back(
            on_seeds(marking_seeds, file(15), settled(flows, {fmt::format("topology.hosts={}", hosts + 1)})));

    return {{"barre/figure-1", true, {on_seeds(1, file(1))}, figure_1},
            {"barre/figure-2", true, {on_seeds(marking_seeds, file(2))}, figure_2},
            four,
            five,
            {"barre/figure-12",
             false,
             {on_seeds(marking_seeds, file(12)), on_seeds(marking_seeds, file(12), {}, "dcqcn-tuned")},
             figure_12},
            fifteen,
            {"barre/figure-17",
             false,
             {on_seeds(marking_seeds, file(17)), on_seeds(marking_seeds, file(17), {"job.0.flows=100"})},
             figure_17}};
}

}  // namespace pcclab::validation
