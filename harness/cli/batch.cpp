#include "cli/batch.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <nlohmann/json.hpp>
#include <numeric>

#include "backend/backend.hpp"
#include "backend/packet/memory_estimate.hpp"
#include "cli/console.hpp"
#include "results/summary.hpp"
#include "system/memory.hpp"
#include "system/process.hpp"

namespace pcclab {
namespace {

/// Roughly how many packets a run sends, so that the time left is not set by the short runs.
double weight_of(const Scenario& scenario) {
    double bytes = 0;
    for (const JobLoad& load : scenario.loads) bytes += load.network_bytes;
    if (const Time until = std::min(scenario.duration, scenario.last_endless_flow());
        until != Time{} && scenario.wiring->ports() != 0) {
        bytes += scenario.wiring->link(0).rate.bytes_in(until).bits() / 8;
    }
    return 1 + bytes / static_cast<double>(scenario.fabric.nic.mtu.count());
}

std::size_t runs_at_once(std::span<const Scenario> scenarios) {
    // On real NICs, runs at the same time would disturb each other.
    const bool is_real = std::ranges::count(scenarios, Backend::verbs, &Scenario::backend) != 0;
    std::size_t runs = is_real ? 1 : std::clamp<std::size_t>(scenarios.size(), 1, usable_cores());
    const std::optional<Bytes> available = available_memory();
    for (const Scenario& scenario : scenarios) runs = runs_that_fit(scenario, available, runs);
    return runs;
}

}  // namespace

void run_batch(std::span<const Scenario> scenarios,
               const std::function<void(std::size_t, const RunRecord&)>& keep) {
    const std::size_t at_once = runs_at_once(scenarios);
    // Each child writes how far it is into memory that the parent shares.
    const std::size_t bytes = scenarios.size() * sizeof(double);
    void* const memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    const auto unmap = [bytes](double* start) { munmap(start, bytes); };
    const std::unique_ptr<double[], decltype(unmap)> shares{static_cast<double*>(memory), unmap};
    const auto share_of = [&](std::size_t index) { return std::atomic_ref{shares[index]}; };

    const auto run_one = [&](std::size_t index) {
        const auto progress = [&](Time, double done) {
            share_of(index).store(done, std::memory_order_relaxed);
            return !interrupted();
        };
        return guarded(false, [&] {
            keep(index, run_scenario(scenarios[index],
                                     {.progress = progress, .most_threads = usable_cores() / at_once}));
            share_of(index) = 1;
            return exit_status::done;
        });
    };
    std::vector<double> weights;
    for (const Scenario& scenario : scenarios) weights.push_back(weight_of(scenario));
    const double whole = std::accumulate(weights.begin(), weights.end(), 0.0);
    ProgressBar bar;
    const auto show = [&] {
        double total = 0;
        for (std::size_t index = 0; index < scenarios.size(); ++index) {
            total += share_of(index) * weights[index];
        }
        if (bar.is_due()) bar.draw(std::min(1.0, total / whole), fmt::format("{} runs", scenarios.size()));
    };

    catch_interrupts();
    const std::vector<int> statuses = run_forked(scenarios.size(), run_one, show, at_once);
    for (std::size_t index = 0; index < statuses.size(); ++index) {
        if (statuses[index] == exit_status::done) continue;
        throw InputError({scenarios[index].name},
                         fmt::format("its run ended with status {} and left no result", statuses[index]),
                         "see the message above; if there is none, the system may have run out of memory");
    }
}

std::vector<Json> summarize_batch(std::span<const Scenario> scenarios) {
    const TemporaryFolder folder;
    const auto file_of = [&](std::size_t index) { return folder.path() / std::to_string(index); };
    run_batch(scenarios, [&](std::size_t index, const RunRecord& record) {
        write_file(file_of(index), to_compact_text(summarize(scenarios[index], record)));
    });
    std::vector<Json> summaries;
    while (summaries.size() < scenarios.size()) summaries.push_back(read_json(file_of(summaries.size())));
    return summaries;
}

}  // namespace pcclab
