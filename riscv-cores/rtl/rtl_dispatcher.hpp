// The C++ wrapper of pcc_dispatcher.sv.
#pragma once

#include <memory>
#include <optional>

#include "cluster/dispatcher.hpp"

class Vpcc_dispatcher;  // NOLINT(readability-identifier-naming): Verilator's name

namespace pcclab::cores {

/// The Verilated dispatcher, run a cycle at a time. Simulations use Cluster instead, and a test bench
/// compares the two. It knows only the events of RoCE.
class RtlDispatcher {
public:
    /// These are the parameters of pcc_dispatcher.sv.
    static constexpr std::uint32_t most_cores = 16;
    static constexpr std::uint32_t most_events = 1024;

    struct Release {
        std::uint32_t core;
        FlowId flow;
    };

    struct Start {
        std::uint32_t core;
        Dispatcher::Task task;
    };

    /// What the dispatcher did in a cycle.
    struct Cycle {
        /// This is empty if there was no offer, or if the offer must be made again.
        std::optional<Dispatcher::Admission> admission;
        std::optional<Release> release;
        std::optional<Start> start;
    };

    RtlDispatcher(std::uint32_t cores, std::uint32_t capacity);
    RtlDispatcher(RtlDispatcher&&) = delete;
    ~RtlDispatcher();

    /// Runs one cycle. `finished` has a bit for each core whose handler has ended and that has not been
    /// released. `offer` may be null.
    Cycle clock(std::uint32_t finished, const Dispatcher::Task* offer);
    /// Forgets the events that wait or run.
    void reset();

private:
    std::unique_ptr<Vpcc_dispatcher> model_;
};

}  // namespace pcclab::cores
