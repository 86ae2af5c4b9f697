#pragma once

#include "runtime/event.hpp"
#include "runtime/host_call.hpp"

namespace pcclab::cores {

class Instance;

/// A handler that has just ended, or trapped.
struct Handling {
    const Event& event;
    /// As the handler found it. What it left is in the NIC's memory.
    const Context& context;
    const Outcome& outcome;
    /// As the firmware wrote it, so the rate may be above the maximum.
    CcResult verdict;
};

/// A tool that sees what one or more NICs' firmware is given, and what it does.
class Monitor {
public:
    /// Returns what is to see each instruction of this handler, if anything. The handler then runs on the
    /// fast engine.
    virtual Tracer* before(Instance& /*nic*/, const Event& /*event*/) { return nullptr; }
    virtual void after(Instance& /*nic*/, const Handling& /*handling*/) {}
    virtual void on_call(Instance& /*nic*/, const HostCall& /*call*/) {}
    virtual void on_restart(Instance& /*nic*/) {}

protected:
    ~Monitor() = default;
};

}  // namespace pcclab::cores
