// The cycles of a plain five-stage, in-order pipeline: full forwarding, no caches, no branch prediction.
// docs/firmware/cores.md prints this table. It describes our core, not NVIDIA's.
#pragma once

#include <cstdint>

#include "isa/instruction.hpp"

namespace pcclab::cores::timing {

/// The pipeline is empty when a handler starts.
inline constexpr std::uint32_t pipeline_fill = 4;
/// A jump or taken branch resolves in the third stage and discards the two instructions behind it.
inline constexpr std::uint32_t redirect = 2;

constexpr std::uint32_t cycles(Opcode opcode) {
    using enum Opcode;
    if (within(opcode, mul, mulw)) return 3;
    // The divider makes a bit a cycle whatever the operands, between a cycle each to prepare and to correct
    // signs.
    if (within(opcode, Opcode::div, remu)) return 66;
    if (within(opcode, divw, remuw) || opcode == fxp_rcp) return 34;
    if (opcode == fxp_log2 || opcode == fxp_pow2) return 18;
    if (is_atomic(opcode)) return 2;
    if (opcode == ecall) return 5;
    return 1;
}

/// Returns the load-use stall: a value from memory comes a stage too late for the very next instruction.
constexpr std::uint32_t stall(const Instruction& first, const Instruction& next) {
    const bool from_memory = is_load(first.opcode) || is_atomic(first.opcode);
    return from_memory && first.rd != reg::zero && (next.rs1 == first.rd || next.rs2 == first.rd) ? 1 : 0;
}

}  // namespace pcclab::cores::timing
