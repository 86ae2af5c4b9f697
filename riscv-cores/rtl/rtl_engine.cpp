#include "rtl/rtl_engine.hpp"

#include "support/error.hpp"

namespace pcclab::cores {

void show_to_tracer(const RtlCore& core, Tracer& tracer, Memory memory) {
    std::array<std::uint64_t, 32> registers = core.registers();
    tracer.before(core.pc(), registers, memory, core.work());
    if (registers != core.registers()) {
        throw InputError({"--core"}, "the RTL core's registers cannot be changed from outside",
                         "debug with --core fast");
    }
}

CallOutcome RtlEngine::run(const Call& call, Memory memory, Environment& environment) const {
    core_.start(call);
    while (core_.advance(memory, environment)) {
        if (call.tracer != nullptr) show_to_tracer(core_, *call.tracer, memory);
    }
    return core_.outcome();
}

}  // namespace pcclab::cores
