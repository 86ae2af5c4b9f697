// Instructions as text, for the messages of lockstep runs.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "isa/instruction.hpp"

namespace pcclab::cores {

/// Returns the calling convention's name of a register: "zero", "ra", "sp" and so on.
std::string_view register_name(std::size_t number);

/// Returns text such as "lw a0,4(sp)", as objdump prints it with no aliases. A compressed instruction appears
/// as its expansion, and atomics and fences appear without their orderings.
std::string disassemble(const Instruction& instruction, std::uint64_t pc);

}  // namespace pcclab::cores
