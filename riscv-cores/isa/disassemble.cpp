#include "isa/disassemble.hpp"

#include <fmt/core.h>

#include <array>

namespace pcclab::cores {
namespace {

// clang-format off
constexpr std::array<std::string_view, 32> register_names{
    "zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0", "a1", "a2", "a3", "a4", "a5",
    "a6", "a7", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6"};
// clang-format on

}  // namespace

std::string_view register_name(std::size_t number) {
    return register_names.at(number);
}

std::string disassemble(const Instruction& instruction, std::uint64_t pc) {
    const Opcode opcode = instruction.opcode;
    const std::string_view name = mnemonic_of(opcode);
    const std::string_view rd = register_name(instruction.rd);
    const std::string_view rs1 = register_name(instruction.rs1);
    const std::string_view rs2 = register_name(instruction.rs2);
    const std::int32_t imm = instruction.imm;
    const std::uint64_t target = pc + static_cast<std::uint64_t>(imm);
    const char width = imm == 8 ? 'd' : 'w';
    switch (format_of(opcode)) {
    case InstructionFormat::r:
        return fmt::format("{} {},{},{}", name, rd, rs1, rs2);
    case InstructionFormat::i:
        return is_load(opcode) || opcode == Opcode::jalr ? fmt::format("{} {},{}({})", name, rd, imm, rs1)
                                                         : fmt::format("{} {},{},{}", name, rd, rs1, imm);
    case InstructionFormat::s:
        return fmt::format("{} {},{}({})", name, rs2, imm, rs1);
    case InstructionFormat::b:
        return fmt::format("{} {},{},{:x}", name, rs1, rs2, target);
    case InstructionFormat::u:
        return fmt::format("{} {},{:#x}", name, rd, static_cast<std::uint32_t>(imm) >> 12);
    case InstructionFormat::j:
        return fmt::format("{} {},{:x}", name, rd, target);
    case InstructionFormat::shift:
    case InstructionFormat::shift_word:
        return fmt::format("{} {},{},{:#x}", name, rd, rs1, imm);
    case InstructionFormat::unary:
        return fmt::format("{} {},{}", name, rd, rs1);
    case InstructionFormat::atomic:
        return fmt::format("{}.{} {},{},({})", name, width, rd, rs2, rs1);
    case InstructionFormat::load_reserved:
        return fmt::format("{}.{} {},({})", name, width, rd, rs1);
    case InstructionFormat::barrier:
    case InstructionFormat::exact:
        break;
    }
    return std::string{name};
}

}  // namespace pcclab::cores
