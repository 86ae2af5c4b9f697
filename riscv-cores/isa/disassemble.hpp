#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "isa/instruction.hpp"

namespace pcclab::cores {

/// "zero", "ra", "sp" and so on.
std::string_view register_name(std::size_t number);

/// Such as "lw a0,4(sp)": as objdump has it with no aliases, but a compressed instruction appears as its
/// expansion, and atomics and fences without their orderings.
std::string disassemble(const Instruction& instruction, std::uint64_t pc);

}  // namespace pcclab::cores
