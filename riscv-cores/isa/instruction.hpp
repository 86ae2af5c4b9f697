// RV64IMAC with Zbb, Zbs and three fixed-point instructions, decoded.
#pragma once

#include <cstdint>
#include <string_view>

namespace pcclab::cores {

/// The manual's mnemonics. Each class of the timing table is a contiguous range.
// clang-format off
enum class Opcode : std::uint8_t {
    illegal, ecall, ebreak, fence, lui, auipc, jal, jalr,
    beq, bne, blt, bge, bltu, bgeu,
    lb, lh, lw, ld, lbu, lhu, lwu,
    sb, sh, sw, sd,
    addi, slti, sltiu, xori, ori, andi, slli, srli, srai, addiw, slliw, srliw, sraiw,
    add, sub, sll, slt, sltu, xor_, srl, sra, or_, and_, addw, subw, sllw, srlw, sraw,
    mul, mulh, mulhsu, mulhu, mulw,
    div, divu, rem, remu,
    divw, divuw, remw, remuw,
    // Each of these is a word or a doubleword access; the immediate holds its size.
    lr, sc, amoswap, amoadd, amoxor, amoand, amoor, amomin, amomax, amominu, amomaxu,
    andn, orn, xnor, clz, clzw, ctz, ctzw, cpop, cpopw, max, maxu, min, minu, sext_b, sext_h, zext_h,
    rol, rolw, ror, rorw, rori, roriw, orc_b, rev8,
    bclr, bclri, bext, bexti, binv, binvi, bset, bseti,
    fxp_rcp, fxp_log2, fxp_pow2,
    // These two are not instructions. The fast engine uses them to mark "go on elsewhere" and "this is not
    // code".
    resume, no_code,
};
// clang-format on

constexpr bool within(Opcode opcode, Opcode first, Opcode last) {
    return opcode >= first && opcode <= last;
}
constexpr bool is_branch(Opcode opcode) {
    return within(opcode, Opcode::beq, Opcode::bgeu);
}
constexpr bool is_load(Opcode opcode) {
    return within(opcode, Opcode::lb, Opcode::lwu);
}
constexpr bool is_store(Opcode opcode) {
    return within(opcode, Opcode::sb, Opcode::sd);
}
constexpr bool is_atomic(Opcode opcode) {
    return within(opcode, Opcode::lr, Opcode::amomaxu);
}

/// Register numbers of the calling convention.
namespace reg {
inline constexpr std::uint8_t zero = 0, ra = 1, sp = 2, a0 = 10, a7 = 17;
}  // namespace reg

/// A decoded instruction. A register that it does not use is x0. A compressed instruction appears as its
/// expansion.
struct Instruction {
    Opcode opcode = Opcode::illegal;
    std::uint8_t rd = 0;
    std::uint8_t rs1 = 0;
    std::uint8_t rs2 = 0;
    std::int32_t imm = 0;
    std::uint8_t length = 4;

    bool operator==(const Instruction&) const = default;
};

/// Returns how many bytes of memory an instruction reads or writes, which is 0 for most.
constexpr std::uint64_t bytes_accessed(const Instruction& instruction) {
    // clang-format off
    switch (instruction.opcode) {
    case Opcode::lb: case Opcode::lbu: case Opcode::sb: return 1;
    case Opcode::lh: case Opcode::lhu: case Opcode::sh: return 2;
    case Opcode::lw: case Opcode::lwu: case Opcode::sw: return 4;
    case Opcode::ld: case Opcode::sd:                   return 8;
    default: return is_atomic(instruction.opcode) ? static_cast<std::uint64_t>(instruction.imm) : 0;
    }
    // clang-format on
}

/// Which operands an instruction has, and so which of its bits are fixed.
enum class InstructionFormat : std::uint8_t {
    r,
    i,
    s,
    b,
    u,
    j,
    shift,
    shift_word,
    unary,
    atomic,
    load_reserved,
    barrier,
    exact
};

/// Returns `exact` for an opcode that is no instruction.
InstructionFormat format_of(Opcode opcode);
/// Returns "illegal" for an opcode that is no instruction.
std::string_view mnemonic_of(Opcode opcode);

/// Decodes the instruction that starts in the low bits of `word`.
Instruction decode(std::uint32_t word);
Instruction decode_compressed(std::uint16_t half);

/// Returns bits high..low of `word`, moved to start at bit `to`.
constexpr std::uint32_t bits(std::uint32_t word, int high, int low, int to = 0) {
    return (word >> low & ((2U << (high - low)) - 1)) << to;
}

constexpr std::int32_t sign_extend(std::uint32_t value, int width) {
    return static_cast<std::int32_t>(value << (32 - width)) >> (32 - width);
}

}  // namespace pcclab::cores
