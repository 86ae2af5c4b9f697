#pragma once

#include <vector>

#include "engine/engine.hpp"
#include "isa/instruction.hpp"

namespace pcclab::cores {

/// An instruction, then the call that it runs under, and so on outwards.
using Backtrace = std::vector<Address>;

/// An illegal instruction if there is none.
Instruction instruction_at(Memory memory, Address pc);

/// Follows calls and returns, so that a backtrace needs no unwinding and survives a ruined stack.
class CallStack final : public Tracer {
public:
    /// `next` sees each instruction too.
    explicit CallStack(Tracer* next = nullptr) : next_(next) {}

    void before(Address pc, std::span<std::uint64_t, 32> registers, Memory memory, Work so_far) override;
    /// From the latest instruction, and cut short if it is deep.
    Backtrace backtrace() const;

private:
    Tracer* next_;
    Address pc_ = 0;
    Instruction instruction_;
    /// The latest calls, in a ring.
    std::array<Address, 64> calls_{};
    std::size_t depth_ = 0;
};

}  // namespace pcclab::cores
