#include "bench/firmware_bench.hpp"

#include <nlohmann/json.hpp>

#include "cluster/cluster_settings.hpp"
#include "engine/fast_engine.hpp"
#include "runtime/instance.hpp"
#include "support/random.hpp"
#include "system/process.hpp"
#include "toolchain/firmware_file.hpp"

namespace pcclab {
namespace {

constexpr std::uint32_t events = 1'000'000;

/// Returns the CPU time for the events of 64 congested flows. Each sees bursts, an occasional CNP, and a
/// reply to each probe that it asks for.
double time_events(cores::Instance& instance) {
    constexpr std::uint32_t flows = 64;
    std::vector<cores::Context> contexts(flows);
    std::vector<cores::Event> next(flows);
    Random random{1, RandomStream::jobs, 0};
    const double start = own_usage().cpu_s;
    for (std::uint32_t i = 0; i < events; ++i) {
        cores::Event& event = next[i % flows];
        event.timestamp = i * 170;
        event.first_timestamp = event.timestamp - (event.type == cores::EventType::rtt ? 8000 : 0);
        const bool wants_probe = instance.handle(event, contexts[i % flows]).result.wants_probe;
        if ((event.flags & cores::tx_flag::probe_sent) != 0) {
            event = {.type = cores::EventType::rtt};
        } else if (!wants_probe && random.below(8) == 0) {
            event = {.type = cores::EventType::cnp};
        } else {
            event = {.flags = wants_probe ? cores::tx_flag::probe_sent : std::uint8_t{0},
                     .count = 2,
                     .bytes = 8356};
        }
    }
    return own_usage().cpu_s - start;
}

std::shared_ptr<const cores::Engine> interpreter_of(const cores::Firmware& firmware) {
    const cores::Image& image = firmware.image();
    return std::make_shared<cores::FastEngine>(image.code(), image.code_base, image.getters,
                                               cores::FastEngine::Mode::interpreted);
}

}  // namespace

Json bench_firmware(const std::string& name, int repeat) {
    const auto firmware =
        std::make_shared<const cores::Firmware>(obtain_firmware({name}).image, std::array{400_Gbps});
    const cores::ClusterSettings profile;
    double best = INFINITY;
    double best_interpreted = INFINITY;
    cores::NicState work;
    for (int round = 0; round < repeat; ++round) {
        cores::Instance instance{firmware, 0, profile.instruction_budget};
        best = std::min(best, time_events(instance));
        work = instance.nic_state();
        cores::Instance interpreted{firmware, 0, profile.instruction_budget};
        interpreted.use_engine(interpreter_of);
        best_interpreted = std::min(best_interpreted, time_events(interpreted));
    }
    const double cycles = static_cast<double>(work.cycles) / events;
    return {{"name", name},
            {"host_ns_per_event", best * 1e9 / events},
            {"interpreted_ns_per_event", best_interpreted * 1e9 / events},
            {"instructions_per_event", static_cast<double>(work.instructions) / events},
            {"cycles_per_event", cycles},
            {"nic_events_per_s",
             profile.cores * static_cast<double>(profile.clock.hertz()) / (cycles + profile.event_cycles)}};
}

}  // namespace pcclab
