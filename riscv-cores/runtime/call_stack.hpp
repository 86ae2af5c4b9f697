// Backtraces of firmware, for faults and warnings.
#pragma once

#include <vector>

#include "engine/engine.hpp"
#include "isa/instruction.hpp"

namespace pcclab::cores {

/// The address of an instruction, then that of the call that it runs under, and so on outwards.
using Backtrace = std::vector<Address>;

/// Decodes the instruction at `pc`. Where there is no memory, returns an illegal instruction.
Instruction instruction_at(Memory memory, Address pc);

/// Follows calls and returns, so that a backtrace needs no unwinding and survives a ruined stack.
class CallStack final : public Tracer {
public:
    /// `next`, if it is given, sees each instruction too.
    explicit CallStack(Tracer* next = nullptr) : next_(next) {}

    void before(Address pc, std::span<std::uint64_t, 32> registers, Memory memory, CallCost so_far) override;
    /// Returns the backtrace from the latest instruction. A deep one is cut short.
    Backtrace backtrace() const;

private:
    Tracer* next_;
    Address pc_ = 0;
    Instruction instruction_;
    /// This ring holds the addresses of the latest calls.
    std::array<Address, 64> calls_{};
    std::size_t depth_ = 0;
};

}  // namespace pcclab::cores
