// The engine of `--core rtl`.
#pragma once

#include "rtl/rtl_core.hpp"

namespace pcclab::cores {

/// Runs calls on the SystemVerilog core. It holds one core, so it serves one thread at a time.
class RtlEngine final : public Engine {
public:
    /// The code and the log, if any, must outlive the engine.
    explicit RtlEngine(CodeView code, PinLog* log = nullptr) : core_(code, log) {}

    /// Throws InputError if the call's tracer changes a register.
    CallOutcome run(const Call& call, Memory memory, Environment& environment) const override;

private:
    mutable RtlCore core_;
};

/// Shows the core's next instruction to a tracer. Throws InputError if that changes a register.
void show_to_tracer(const RtlCore& core, Tracer& tracer, Memory memory);

}  // namespace pcclab::cores
