// The ZCube paper (Yan et al., SIGCOMM 2025): its testbed, and its comparison of fabrics.
#include "formats/price_list.hpp"
#include "scenario/topology/loaded_topology.hpp"
#include "support/text.hpp"
#include "validation/grading.hpp"

namespace pcclab::validation {
namespace {

struct Contender {
    const char* name;
    /// What one failed leaf costs it at 4096 GPUs in the paper, in percent. NaN where that gives none.
    double loss;
};

/// ZCube and the three that the paper sets it against come first.
constexpr std::array<Contender, 6> contenders{{{"zcube", 2.8},
                                               {"rail-optimized", 46.9},
                                               {"rail-only", 46.2},
                                               {"hpn", 9.0},
                                               {"bcube", NAN},
                                               {"dragonfly", NAN}}};
constexpr std::size_t rivals = 3;
const std::string pipeline_tail = "jobs.0.latency_us.pp.p99";

fs::path file_of(const fs::path& traces, const std::string& name) {
    return traces / "topology" / (name + ".toml");
}

double cost_of(const fs::path& file) {
    return bill_of(*load_topology(file).wiring, read_prices()).cost_usd();
}

double link_gbps_of(const fs::path& file) {
    const LoadedTopology loaded = load_topology(file);
    double total = 0;
    for (const fabric::Link& link : loaded.topology().links) total += link.rate.gbps();
    return total;
}

Check testbed_check(const fs::path& traces) {
    const fs::path cube = file_of(traces, "testbed");
    const fs::path tree = file_of(traces, "testbed-fat-tree");
    const std::vector<std::string> alltoall{"job.0.kind=alltoall", "job.0.algorithm=auto"};
    const auto judge = [=](Runs runs) {
        const auto matches = [&](const char* name, std::size_t first) {
            const double own = runs[first]["jobs.0.busbw_GBps"];
            const double other = runs[first + 1]["jobs.0.busbw_GBps"];
            return Claim{fmt::format("ZCube(4,2) matches the fat-tree on {}", name),
                         "the same",
                         fmt::format("{:+.1f}%: {:.1f} and {:.1f} GB/s", change(other, own), own, other),
                         change(other, own),
                         reproduced_if(std::abs(change(other, own)) <= 5),
                         "The same means within 5%."};
        };
        return CheckResult{
            {matches("AllReduce", 0), matches("AlltoAll", 2),
             graded("its links' capacity, which is how the paper's saving works out", -25,
                    change(link_gbps_of(tree), link_gbps_of(cube)), ""),
             graded("its cost, at our estimated prices", -25, change(cost_of(tree), cost_of(cube)),
                    "The NICs, which both have, are a third of the cost at this size, and most of the tree's "
                    "links are copper.")}};
    };
    return {"zcube/testbed",
            true,
            {on_seeds(marking_seeds, cube), on_seeds(marking_seeds, tree),
             on_seeds(marking_seeds, cube, alltoall), on_seeds(marking_seeds, tree, alltoall)},
            judge};
}

/// Returns a text such as "zcube 1.0, hpn 2.0", for the first `count` fabrics.
std::string figures_of(const std::function<std::string(std::size_t)>& figure,
                       std::size_t count = contenders.size()) {
    std::vector<std::string> parts;
    for (std::size_t i = 0; i < count; ++i)
        parts.push_back(fmt::format("{} {}", contenders[i].name, figure(i)));
    return join(parts, ", ");
}

/// `runs` has one for each contender. Under 1%, a lead has no direction.
void judge_speed(CheckResult& judgement, Runs runs, const std::string& setting) {
    const auto lead = [&](const std::string& metric) {
        double best = INFINITY;
        for (std::size_t i = 1; i <= rivals; ++i) best = std::min(best, runs[i][metric]);
        return change(runs[0][metric], best);
    };
    const double faster = lead(time_taken);
    const auto ended = static_cast<double>(
        std::ranges::count_if(runs, [](const FiguresBySeed& run) { return !std::isnan(run[time_taken]); }));
    const auto milliseconds = [&](std::size_t i) {
        return fmt::format("{:.1f}", 1000 * runs[i][time_taken]);
    };
    judgement.claims.push_back(within(
        setting + "every fabric carries the job", "floor", fmt::format("{} fabrics", ended), ended,
        {contenders.size(), contenders.size()}, "In ms an iteration: " + figures_of(milliseconds) + '.'));
    judgement.claims.push_back(
        {setting + "ZCube's speed over the best of the three Clos fabrics", "+3 to +7%",
         fmt::format("{:+.1f}%", faster), faster,
         reproduced_if(faster >= 3 && faster <= 7,
                       faster >= 1 ? Verdict::same_direction : Verdict::not_reproduced)});
    judgement.claims.push_back({setting + "ZCube's pipeline latency at the 99th percentile", "none",
                                fmt::format("{:.0f} us", runs[0][pipeline_tail]), runs[0][pipeline_tail],
                                Verdict::measured, "In us: " + figures_of([&](std::size_t i) {
                                                       return fmt::format("{:.0f}", runs[i][pipeline_tail]);
                                                   }) + '.'});
}

/// Each contender runs under ECMP, then with static routes, and then with those and its first leaf failed.
CheckResult judge_large(Runs runs) {
    constexpr std::size_t count = contenders.size();
    CheckResult judgement;
    judge_speed(judgement, runs.first(count), "ECMP: ");
    judge_speed(judgement, runs.subspan(count, count), "static: ");
    const auto loss = [&](std::size_t i) {
        return -change(runs[2 * count + i][time_taken], runs[count + i][time_taken]);
    };
    bool is_close = true;
    for (std::size_t i = 0; i <= rivals; ++i)
        is_close &= std::abs(loss(i) - contenders[i].loss) <= contenders[i].loss / 3;
    const bool is_ordered = std::max(loss(0), loss(3)) + 1 <= std::min(loss(1), loss(2));
    judgement.claims.push_back(
        {"static: ZCube's speed lost to one failed leaf, beside the others'",
         figures_of([](std::size_t i) { return fmt::format("{}%", contenders[i].loss); }, rivals + 1),
         figures_of([&](std::size_t i) { return fmt::format("{:.1f}%", loss(i)); }), loss(0),
         reproduced_if(is_close, is_ordered ? Verdict::same_direction : Verdict::not_reproduced),
         "The paper's are for a dense job on 4096 GPUs. Here each of those four leaves some GPUs half their "
         "bandwidth, and the job waits for them."});
    return judgement;
}

CheckCase contest(std::size_t seeds, const fs::path& traces, const char* job, const Contender& contender,
                  std::vector<std::string> settings, std::string firmware = {}) {
    CheckCase entry = on_seeds(seeds, file_of(traces, job), std::move(settings), std::move(firmware));
    entry.request.topology = file_of(traces, contender.name);
    return entry;
}

Check large_check(const fs::path& traces, const char* job) {
    Check check{fmt::format("zcube/{}-1024", job), false, {}, judge_large};
    // Static routes on the flow back end leave nothing to chance, and among 1024 GPUs hashes move little.
    for (const auto& [setting, seeds] : {std::pair{"switch.routing=ecmp", 3},
                                         {"switch.routing=static", 1},
                                         {R"(fault={ kind = "switch-down", switch = 1024 })", 1}}) {
        for (const Contender& contender : contenders)
            check.cases.push_back(
                contest(static_cast<std::size_t>(seeds), traces, job, contender, {setting}));
    }
    return check;
}

/// This check runs on packets, with 64 GPUs and a small model.
Check small_check(const fs::path& traces, const char* job) {
    static constexpr std::array controls{"barre", "dcqcn"};
    Check check{fmt::format("zcube/{}-64", job), false, {}, [](Runs runs) {
                    CheckResult judgement;
                    for (std::size_t i = 0; i < controls.size(); ++i)
                        judge_speed(judgement, runs.subspan(i * contenders.size(), contenders.size()),
                                    fmt::format("{}: ", controls[i]));
                    return judgement;
                }};
    for (const char* firmware : controls) {
        for (const Contender& contender : contenders) {
            std::vector<std::string> settings{"topology.hosts=64"};
            if (contender.name == std::string_view{"hpn"}) settings.emplace_back("topology.radix=16");
            check.cases.push_back(contest(marking_seeds, traces, (std::string{job} + "-64").c_str(),
                                          contender, settings, firmware));
        }
    }
    return check;
}

Check cost_check(const fs::path& traces) {
    return {"zcube/cost", true, {}, [=](Runs /*runs*/) {
                std::vector<double> costs;
                for (const Contender& contender : contenders)
                    costs.push_back(cost_of(file_of(traces, contender.name)));
                const auto [least, most] = std::minmax_element(costs.begin() + 1, costs.begin() + 1 + rivals);
                const double low = -change(*least, costs[0]);
                const double high = -change(*most, costs[0]);
                return CheckResult{
                    {{"ZCube's saving on the three Clos fabrics at 1024 GPUs", "26 to 46%",
                      fmt::format(
                          "{:.0f} to {:.0f}%; in millions of dollars, {}", low, high,
                          figures_of([&](std::size_t i) { return fmt::format("{:.1f}", costs[i] / 1e6); })),
                      low,
                      reproduced_if(std::abs(low - 26) <= 26 / 3.0 && std::abs(high - 46) <= 46 / 3.0,
                                    low > 0 ? Verdict::same_direction : Verdict::not_reproduced),
                      "The prices are our estimates; the paper gives none."}}};
            }};
}

}  // namespace

std::vector<Check> topology_checks(const fs::path& traces) {
    return {testbed_check(traces),      cost_check(traces),           large_check(traces, "dense"),
            large_check(traces, "moe"), small_check(traces, "dense"), small_check(traces, "moe")};
}

}  // namespace pcclab::validation
