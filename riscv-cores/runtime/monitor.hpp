// The hooks through which the debugger, the profiler and the recorder observe firmware.
#pragma once

#include "runtime/event.hpp"
#include "runtime/host_call.hpp"

namespace pcclab::cores {

class Instance;

/// A handler that has just ended, or trapped.
struct FinishedHandler {
    const Event& event;
    /// The context as the handler found it. The one that it left is in the NIC's memory.
    const Context& context;
    const CallOutcome& outcome;
    /// The result as the firmware wrote it, so the rate may be above the maximum.
    CcResult result;
};

/// A tool that sees what one or more NICs' firmware is given, and what it does.
class FirmwareMonitor {
public:
    /// This is called before a handler runs. If it returns a tracer, the handler runs on the fast engine and
    /// the tracer sees each instruction.
    virtual Tracer* before(Instance& /*nic*/, const Event& /*event*/) { return nullptr; }
    virtual void after(Instance& /*nic*/, const FinishedHandler& /*handling*/) {}
    virtual void on_call(Instance& /*nic*/, const HostCall& /*call*/) {}
    virtual void on_restart(Instance& /*nic*/) {}

protected:
    ~FirmwareMonitor() = default;
};

}  // namespace pcclab::cores
