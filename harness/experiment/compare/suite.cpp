#include "experiment/compare/suite.hpp"

#include <array>
#include <cmath>

#include "system/embedded.hpp"

namespace pcclab {

std::span<const SuiteCase> suite_cases() {
    static constexpr auto cases = std::to_array<SuiteCase>({
        {"incast", "flows.fct_us.mean", "mean FCT, us", 1, false},
        {"incast-800g", "jobs.0.time_s", "us", 1e6, false},
        {"fairness", "flows.jain", "Jain", 1, true},
        {"short-flows", "jobs.1.flows.fct_us.p99", "p99 FCT, us", 1, false},
        {"victim", "jobs.1.flows.goodput_gbps", "Gb/s", 1, true},
        {"lossy", "jobs.0.time_s", "us", 1e6, false},
        {"alltoall", "jobs.0.busbw_GBps", "bus GB/s", 1, true},
        {"skewed-alltoall", "jobs.0.time_s", "us", 1e6, false},
        {"allreduce", "jobs.0.busbw_GBps", "bus GB/s", 1, true},
        {"clean-ring", "jobs.0.busbw_GBps", "bus GB/s", 1, true},
        {"spray-slow-link", "jobs.0.time_s", "us", 1e6, false},
        {"training", "sim_time_s", "us", 1e6, false},
        {"kv-dispatch", "jobs.0.tbt_ms.mean", "mean TBT, us", 1e3, false},
        {"faults", "flows.goodput_gbps", "Gb/s", 1, true},
    });
    return cases;
}

SuiteScores SuiteScores::of(const SuiteCase& suite_case, const Json& summary) {
    const double figure = number_at(summary, suite_case.metric).value_or(0);
    if (number_at(summary, "completed") != 1 || figure <= 0) return {};
    const double paused_ports =
        number_at(summary, "pfc.paused_s").value_or(0) / number_at(summary, "sim_time_s").value_or(1);
    SuiteScores scores{.figure = suite_case.higher_is_better ? figure : 1 / figure,
                       .unpaused = 1 / (1 + paused_ports)};
    if (const auto tail = number_at(summary, "flows.fct_us.p99"); tail > 0) scores.tail = 1 / *tail;
    return scores;
}

SuiteScores SuiteScores::mean(std::span<const SuiteScores> runs) {
    const double power = 1 / static_cast<double>(runs.size());
    SuiteScores mean{.figure = 1, .unpaused = 1};
    for (const SuiteScores& one : runs) {
        mean.figure *= std::pow(one.figure, power);
        mean.unpaused *= std::pow(one.unpaused, power);
        if (one.tail) mean.tail = mean.tail.value_or(1) * std::pow(*one.tail, power);
    }
    return mean;
}

SuiteFiles::SuiteFiles() {
    unpack_embedded("traces/suite/", folder_.path());
}

fs::path SuiteFiles::of(const SuiteCase& suite_case) const {
    return folder_.path() / "traces/suite" / (std::string{suite_case.name} + ".toml");
}

}  // namespace pcclab
