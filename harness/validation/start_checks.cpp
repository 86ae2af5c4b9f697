// What a user meets first: incasts that start at line rate and end, long paths, and the demo.
#include <algorithm>

#include "validation/grading.hpp"

namespace pcclab::validation {
namespace {

struct FiniteIncast {
    std::string name() const {
        return fmt::format("{} senders x {} x {} MB at {} Gb/s", senders, flows_each, megabytes, gbps);
    }
    std::vector<std::string> settings() const {
        return {fmt::format("topology.hosts={}", senders + 1),
                fmt::format("job.0.flows={}", senders * flows_each),
                fmt::format("job.0.size={}MB", megabytes), fmt::format("topology.link_rate={}Gbps", gbps)};
    }

    int senders;
    int flows_each;
    int megabytes;
    int gbps;
};

/// The largest incasts are left out: they take long, and their start is too small a part of them to show.
std::vector<FiniteIncast> incast_grid(std::initializer_list<int> senders, std::initializer_list<int> rates) {
    constexpr int most_megabytes = 1024;
    std::vector<FiniteIncast> grid;
    for (const int count : senders) {
        for (const int flows_each : {1, 8}) {
            for (const int megabytes : {2, 8, 32}) {
                if (count * flows_each * megabytes > most_megabytes) continue;
                for (const int gbps : rates) grid.push_back({count, flows_each, megabytes, gbps});
            }
        }
    }
    return grid;
}

struct StartFigures {
    StartFigures(Runs runs, std::span<const FiniteIncast> grid) {
        const auto over_bound = [](const RunFigures& run) { return run[time_taken] / run["jobs.0.bound_s"]; };
        for (std::size_t i = 0; i < runs.size(); ++i) {
            mean += runs[i].mean(over_bound) / static_cast<double>(runs.size());
            if (const double ratio = runs[i].most(over_bound); ratio > worst || std::isnan(ratio)) {
                worst = ratio;
                worst_text = fmt::format("{:.2f}, for {}", worst, grid[i].name());
            }
        }
    }

    double mean = 0;
    double worst = 0;
    std::string worst_text;
};

Check start_check(const fs::path& traces, std::string name, const std::string& firmware,
                  const std::vector<FiniteIncast>& grid, const std::vector<std::string>& more,
                  std::size_t seeds) {
    Check check{std::move(name)};
    for (const FiniteIncast& incast : grid) {
        std::vector<std::string> settings = incast.settings();
        settings.insert(settings.end(), more.begin(), more.end());
        check.cases.push_back(on_seeds(seeds, traces / "suite/incast.toml", settings, firmware));
    }
    return check;
}

Check barre_starts(const fs::path& traces, const std::string& name, const std::vector<FiniteIncast>& grid,
                   const std::vector<std::string>& more, std::size_t seeds, double most) {
    Check check = start_check(traces, name, "barre", grid, more, seeds);
    check.judge = [=](Runs runs) {
        const StartFigures figures{runs, grid};
        return CheckResult{{within(fmt::format("time over bound_s of the slowest of {} incasts", grid.size()),
                                   "floor", figures.worst_text, figures.worst, {1, most}),
                            within("time over bound_s, on average", "floor",
                                   fmt::format("{:.2f}", figures.mean), figures.mean, {1, 1.3})}};
    };
    return check;
}

/// Runs the firmware's finite incasts, and then one flow alone on each idle path.
Check firmware_check(const fs::path& traces, const std::string& firmware) {
    static constexpr std::array idle_paths{std::pair{10, 100}, std::pair{10, 800}, std::pair{100, 400}};
    const std::vector<FiniteIncast> grid = incast_grid({2, 8, 32}, {100, 800});
    Check check = start_check(traces, "firmware/" + firmware, firmware, grid, {}, marking_seeds);
    for (const auto& [delay_us, gbps] : idle_paths) {
        check.cases.push_back(on_seeds(1, traces / "barre/fig02.toml",
                                       {"topology.hosts=2", "job.0.flows=1", "measure_from=5ms",
                                        "duration=15ms", fmt::format("topology.link_delay={}us", delay_us),
                                        fmt::format("topology.link_rate={}Gbps", gbps)},
                                       firmware));
    }
    // Framing allows this share of a link, and UET's headers are the smaller.
    const double most = std::ranges::count(builtin_roce_firmware_names(), firmware) != 0 ? 98.1 : 98.5;
    check.judge = [=](Runs runs) {
        const StartFigures starts{runs.first(grid.size()), grid};
        double least = unbounded;
        for (std::size_t i = 0; i < idle_paths.size(); ++i) {
            const double share = 100 * runs[grid.size() + i][goodput] / idle_paths[i].second;
            if (share < least || std::isnan(share)) least = share;
        }
        return CheckResult{{{fmt::format("time over bound_s of {} incasts, on average", grid.size()), "none",
                             fmt::format("{:.2f}", starts.mean), starts.mean, Verdict::measured,
                             "The slowest is " + starts.worst_text + '.'},
                            within("one flow fills an idle path of 10 or 100 us links", "floor",
                                   fmt::format("{:.1f}% of the link", least), least, {90, most})}};
    };
    return check;
}

/// The runs are Barre, DCQCN and no control.
CheckResult demo(Runs runs) {
    const std::string whole = "sim_time_s";
    double worst = -unbounded;
    for (std::size_t seed = 0; seed < runs[0].seeds.size(); ++seed)
        worst = std::max(worst, change(runs[1].seeds[seed][whole], runs[0].seeds[seed][whole]));
    const auto training = [](const RunFigures& run) {
        return std::max({run["jobs.0.time_s"], run["jobs.1.time_s"], run["jobs.2.time_s"]});
    };
    const double sooner = change(runs[2].mean(training), runs[0].mean(training));
    const double pauses = runs[0].most("pfc.pauses");
    return {{within("Barre's time for the whole against default DCQCN's, on the worst seed", "floor",
                    fmt::format("{:+.1f}%", worst), worst, {-100, 0},
                    fmt::format("The means are {:.1f} and {:.1f} ms, and {:.1f} with no control.",
                                1e3 * runs[0][whole], 1e3 * runs[1][whole], 1e3 * runs[2][whole])),
             within("the three training jobs end sooner under Barre than with no control", "floor",
                    fmt::format("{:+.1f}%", sooner), sooner, {-100, 0}),
             within("Barre brings no pause", "floor", fmt::format("{} pauses", pauses), pauses, {0, 0},
                    fmt::format("DCQCN brings {:.0f}, and no control {:.0f}.", runs[1]["pfc.pauses"],
                                runs[2]["pfc.pauses"]))}};
}

}  // namespace

std::vector<Check> start_checks(const fs::path& traces) {
    const std::vector<FiniteIncast> grid = incast_grid({2, 4, 8, 16, 32}, {100, 400, 800});
    std::vector<Check> checks{
        barre_starts(traces, "barre/starts/quick", {{8, 1, 4, 400}, {8, 1, 32, 400}, {31, 1, 4, 400}}, {}, 1,
                     1.7),
        barre_starts(traces, "barre/starts/default", grid, {}, marking_seeds, 1.7),
        barre_starts(traces, "barre/starts/64KiB-bursts", grid, {"nic.burst=64KiB"}, marking_seeds, 2)};
    checks[0].quick = true;
    for (const std::string& firmware : builtin_firmware_names())
        checks.push_back(firmware_check(traces, firmware));
    Check& last = checks.emplace_back(Check{"demo", false, {}, demo});
    for (const char* firmware : {"barre", "dcqcn", "line-rate"})
        last.cases.push_back(on_seeds(hashing_seeds, traces / "demo.toml", {}, firmware));
    return checks;
}

}  // namespace pcclab::validation
