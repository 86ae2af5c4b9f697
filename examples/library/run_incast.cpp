// Runs a ready scenario with other settings, writes its result folder, and reads a figure from it.
#include <fmt/core.h>

#include <backend/backend.hpp>
#include <results/json.hpp>
#include <results/stored_run.hpp>
#include <scenario/load.hpp>

int main() try {
    pcclab::ScenarioRequest request;
    request.file = "suite/incast";
    request.firmware = "dcqcn";
    request.settings = {"job.0.size=2MB", "nic.cores=2"};

    const pcclab::Scenario scenario = pcclab::load_scenario(request);
    const pcclab::RunRecord record = pcclab::run_scenario(scenario);
    const pcclab::StoredRun run = pcclab::store_run(scenario, record, "result");

    const double finished = pcclab::number_at(run.summary, "flows.finished").value_or(0);
    fmt::print("{} flows finished; see result/report.html\n", finished);
    return finished == 8 ? 0 : 1;
} catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 2;
}
