// The engine of `--core lockstep`, which checks the fast engine and the RTL core against each other.
#pragma once

#include <stdexcept>

#include "rtl/rtl_core.hpp"

namespace pcclab::cores {

/// The engines disagree. The message says in what, and lists the instructions that led there.
class EngineMismatch : public std::runtime_error {
public:
    EngineMismatch(const std::string& message, Address at) : std::runtime_error(message), pc(at) {}

    /// The address of the instruction that the engines ran differently.
    Address pc;
};

/// Runs each call on the fast engine and on the RTL core, and compares them after every instruction: the next
/// pc, the cycles so far, all registers, and what was stored. At each host call and at the end it compares
/// all of RAM. The core has a copy of RAM and is told the host's answers, so the world outside sees the fast
/// engine alone.
///
/// That comparison traces the fast engine, and so checks only its interpreter. The call is therefore run once
/// more as translated, on a third copy of RAM, and must give the same result, cycles, host calls, watch hits
/// and RAM.
class LockstepEngine final : public Engine {
public:
    /// `code` is what the core fetches. Nothing is copied, so each argument must outlive the engine.
    LockstepEngine(const Engine& fast, CodeView code, PinLog* log = nullptr)
        : fast_(fast), core_(code, log) {}

    /// Throws EngineMismatch at the first difference.
    CallOutcome run(const Call& call, Memory memory, Environment& environment) const override;

private:
    const Engine& fast_;
    mutable RtlCore core_;
    mutable std::vector<std::uint8_t> ram_;
    mutable std::vector<std::uint8_t> rerun_ram_;
};

}  // namespace pcclab::cores
