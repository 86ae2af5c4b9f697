// The engine that runs firmware by default.
#pragma once

#include <memory>

#include "engine/engine.hpp"
#include "engine/translation.hpp"

namespace pcclab::cores {

/// Runs decoded code, and counts cycles from the table in isa/timing.hpp. Where it can, it runs the code as
/// translated for this host; under a tracer, and on other hosts, it interprets. The results are the same.
class FastEngine final : public Engine {
public:
    enum class Mode : std::uint8_t { fastest, interpreted };

    FastEngine(std::span<const std::uint8_t> code, Address base, std::span<const GetterSite> getters = {},
               Mode mode = Mode::fastest);
    ~FastEngine() override;

    CallOutcome run(const Call& call, Memory memory, Environment& environment) const override;
    bool is_translated() const { return translation_ != nullptr; }

    /// Returns the short way into a call with no tracer, if its code is translated. The caller runs that on a
    /// frame of its own, and needs go_on() only if the code stops early or has watch hits.
    std::optional<Translation::PreparedCall> prepare(const Call& call, Memory memory) const;
    CallOutcome go_on(Translation::Frame& frame, bool has_returned, const Call& call, Memory memory,
                      Environment& environment) const;

private:
    enum class StepMode : std::uint8_t { untraced, traced, one_step };

    /// Runs the call to its end. In StepMode::one_step, returns nothing if the call goes on after one
    /// instruction.
    template <StepMode step_mode>
    std::optional<CallOutcome> interpret(Hart& hart, const Call& call, Memory memory,
                                         Environment& environment) const;

    DecodedProgram program_;
    std::unique_ptr<const Translation> translation_;
};

}  // namespace pcclab::cores
