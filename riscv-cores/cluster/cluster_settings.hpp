// The settings of a NIC's cores.
#pragma once

#include "runtime/runtime_settings.hpp"
#include "units/units.hpp"

namespace pcclab::cores {

/// The defaults are the `bluefield3` profile.
struct ClusterSettings {
    std::uint32_t threads() const { return ideal ? 1 : cores; }

    /// On ideal cores, handlers take no time and no event is lost or merged. The next four settings then play
    /// no part.
    bool ideal = false;
    std::uint32_t cores = default_threads;
    Frequency clock = 1800_MHz;
    /// These are added to each handler's own cycles. With this many, four cores handle 10 million Barre
    /// events a second.
    std::uint32_t event_cycles = 440;
    std::uint32_t event_queue = 1024;
    std::uint32_t instruction_budget = 100'000;
    std::uint32_t algo_slot = 0;
    /// Firmware may declare a context of up to this many bytes.
    std::uint32_t context_bytes = 48;
    ContextOverrun context_overrun = ContextOverrun::fault;
    ServiceThreads service_threads;
};

}  // namespace pcclab::cores
