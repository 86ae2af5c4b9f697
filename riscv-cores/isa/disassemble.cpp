#include "isa/disassemble.hpp"

#include <fmt/core.h>

#include <array>

namespace pcclab::cores {
namespace {

// clang-format off
constexpr auto mnemonics = std::to_array<std::string_view>({
    "illegal", "ecall", "ebreak", "fence", "lui", "auipc", "jal", "jalr",
    "beq", "bne", "blt", "bge", "bltu", "bgeu",
    "lb", "lh", "lw", "ld", "lbu", "lhu", "lwu",
    "sb", "sh", "sw", "sd",
    "addi", "slti", "sltiu", "xori", "ori", "andi", "slli", "srli", "srai", "addiw", "slliw", "srliw", "sraiw",
    "add", "sub", "sll", "slt", "sltu", "xor", "srl", "sra", "or", "and", "addw", "subw", "sllw", "srlw", "sraw",
    "mul", "mulh", "mulhsu", "mulhu", "mulw",
    "div", "divu", "rem", "remu",
    "divw", "divuw", "remw", "remuw",
    "lr", "sc", "amoswap", "amoadd", "amoxor", "amoand", "amoor", "amomin", "amomax", "amominu", "amomaxu",
    "andn", "orn", "xnor", "clz", "clzw", "ctz", "ctzw", "cpop", "cpopw", "max", "maxu", "min", "minu",
    "sext.b", "sext.h", "zext.h",
    "rol", "rolw", "ror", "rorw", "rori", "roriw", "orc.b", "rev8",
    "bclr", "bclri", "bext", "bexti", "binv", "binvi", "bset", "bseti",
    "fxp.rcp", "fxp.log2", "fxp.pow2",
});

constexpr std::array<std::string_view, 32> register_names{
    "zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0", "a1", "a2", "a3", "a4", "a5",
    "a6", "a7", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6"};
// clang-format on

static_assert(mnemonics.size() == static_cast<std::size_t>(Opcode::fxp_pow2) + 1);

}  // namespace

std::string_view register_name(std::size_t number) {
    return register_names.at(number);
}

std::string disassemble(const Instruction& instruction, std::uint64_t pc) {
    const Opcode opcode = instruction.opcode;
    const std::string_view name = mnemonics.at(static_cast<std::size_t>(opcode));
    const std::string_view rd = register_name(instruction.rd);
    const std::string_view rs1 = register_name(instruction.rs1);
    const std::string_view rs2 = register_name(instruction.rs2);
    const std::int32_t imm = instruction.imm;
    const std::uint64_t target = pc + static_cast<std::uint64_t>(imm);
    const char width = imm == 8 ? 'd' : 'w';
    switch (format_of(opcode)) {
    case Format::r:
        return fmt::format("{} {},{},{}", name, rd, rs1, rs2);
    case Format::i:
        return is_load(opcode) || opcode == Opcode::jalr ? fmt::format("{} {},{}({})", name, rd, imm, rs1)
                                                         : fmt::format("{} {},{},{}", name, rd, rs1, imm);
    case Format::s:
        return fmt::format("{} {},{}({})", name, rs2, imm, rs1);
    case Format::b:
        return fmt::format("{} {},{},{:x}", name, rs1, rs2, target);
    case Format::u:
        return fmt::format("{} {},{:#x}", name, rd, static_cast<std::uint32_t>(imm) >> 12);
    case Format::j:
        return fmt::format("{} {},{:x}", name, rd, target);
    case Format::shift:
    case Format::shift_word:
        return fmt::format("{} {},{},{:#x}", name, rd, rs1, imm);
    case Format::unary:
        return fmt::format("{} {},{}", name, rd, rs1);
    case Format::atomic:
        return fmt::format("{}.{} {},{},({})", name, width, rd, rs2, rs1);
    case Format::load_reserved:
        return fmt::format("{}.{} {},({})", name, width, rd, rs1);
    case Format::barrier:
    case Format::exact:
        break;
    }
    return std::string{name};
}

}  // namespace pcclab::cores
