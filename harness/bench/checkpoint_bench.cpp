#include "bench/checkpoint_bench.hpp"

#include "backend/backend.hpp"
#include "scenario/identity.hpp"
#include "scenario/load.hpp"

namespace pcclab {
namespace {

/// Interrupts the scenario when this share of it is done. Writing runs from then until the file is there.
/// Reading runs from the opening of the file until the next window has run.
void measure(std::vector<BenchFigure>& figures, const std::string& name, const ScenarioRequest& request,
             double share) {
    using Clock = std::chrono::steady_clock;
    const TemporaryFolder scratch;
    const Scenario scenario = load_scenario(request);
    const std::string identity = run_identity(scenario);
    Clock::time_point start;
    const auto seconds = [&] { return std::chrono::duration<double>{Clock::now() - start}.count(); };
    fs::path file;

    RunOptions writing{.progress = [&](Time /*now*/, double done) {
        start = Clock::now();
        return done < share;
    }};
    writing.checkpoints.keep = [&](Checkpoint& checkpoint) {
        file = write_checkpoint(scratch.path(), identity, checkpoint);
        figures.push_back({name + ", written in", seconds(), "s"});
    };
    run_scenario(scenario, writing);

    RunOptions reading{.progress = [&](Time /*now*/, double /*done*/) {
        figures.push_back({name + ", read in", seconds(), "s"});
        return false;
    }};
    reading.checkpoints.start = [&] {
        start = Clock::now();
        return std::get<Checkpoint>(read_checkpoint(file, identity));
    };
    run_scenario(scenario, reading);
    figures.push_back(
        {name + ", size", megabytes(Bytes{static_cast<std::int64_t>(fs::file_size(file))}), "MB"});
}

}  // namespace

std::vector<BenchFigure> bench_checkpoint(int /*repeat*/) {
    std::vector<BenchFigure> figures;
    measure(figures, "GPT-3 on packets", {.file = "scale/gpt3-175b"}, 0.005);
    measure(figures, "GPT-3 on the hybrid back end",
            {.file = "scale/gpt3-175b", .settings = {"backend=hybrid"}}, 0.5);
    measure(figures, "AlltoAll near its end", {.file = "scale/alltoall"}, 0.9);
    return figures;
}

}  // namespace pcclab
