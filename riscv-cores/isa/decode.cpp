// The table of 32-bit instructions, and their decoding. A row gives an instruction's mnemonic, its format,
// and the value of the bits that the format fixes. A word is the first instruction whose fixed bits it
// matches.
#include <algorithm>
#include <array>

#include "isa/instruction.hpp"

namespace pcclab::cores {
namespace {

using enum Opcode;

struct Encoding {
    Opcode opcode;
    std::string_view mnemonic;
    InstructionFormat format;
    std::uint32_t match;
};

constexpr std::uint32_t mask_of(InstructionFormat format) {
    switch (format) {
    case InstructionFormat::u:
    case InstructionFormat::j:
        return 0x0000007f;
    case InstructionFormat::i:
    case InstructionFormat::s:
    case InstructionFormat::b:
    case InstructionFormat::barrier:
        return 0x0000707f;
    case InstructionFormat::shift:
        return 0xfc00707f;
    case InstructionFormat::r:
    case InstructionFormat::shift_word:
        return 0xfe00707f;
    case InstructionFormat::unary:
        return 0xfff0707f;
    case InstructionFormat::atomic:
        return 0xf800607f;
    case InstructionFormat::load_reserved:
        return 0xf9f0607f;
    case InstructionFormat::exact:
        break;
    }
    return 0xffffffff;
}

// Major opcodes.
constexpr std::uint32_t load = 0x03, custom_0 = 0x0b, misc_mem = 0x0f, op_imm = 0x13, op_imm_32 = 0x1b,
                        store = 0x23, amo = 0x2f, op = 0x33, op_32 = 0x3b, branch = 0x63;

constexpr std::uint32_t code(std::uint32_t major, std::uint32_t funct3, std::uint32_t funct7 = 0,
                             std::uint32_t rs2 = 0) {
    return major | funct3 << 12 | rs2 << 20 | funct7 << 25;
}
constexpr std::uint32_t amo_code(std::uint32_t funct5) {
    return code(amo, 2, funct5 << 2);
}

using F = InstructionFormat;
// clang-format off
constexpr auto encodings = std::to_array<Encoding>({
    // RV64I
    {lui,         "lui",      F::u,             0x37},
    {auipc,       "auipc",    F::u,             0x17},
    {jal,         "jal",      F::j,             0x6f},
    {jalr,        "jalr",     F::i,             0x67},
    {ecall,       "ecall",    F::exact,         0x00000073},
    {ebreak,      "ebreak",   F::exact,         0x00100073},
    {fence,       "fence",    F::barrier,       code(misc_mem, 0)},
    {fence,       "fence",    F::barrier,       code(misc_mem, 1)},
    {beq,         "beq",      F::b,             code(branch, 0)},
    {bne,         "bne",      F::b,             code(branch, 1)},
    {blt,         "blt",      F::b,             code(branch, 4)},
    {bge,         "bge",      F::b,             code(branch, 5)},
    {bltu,        "bltu",     F::b,             code(branch, 6)},
    {bgeu,        "bgeu",     F::b,             code(branch, 7)},
    {lb,          "lb",       F::i,             code(load, 0)},
    {lh,          "lh",       F::i,             code(load, 1)},
    {lw,          "lw",       F::i,             code(load, 2)},
    {ld,          "ld",       F::i,             code(load, 3)},
    {lbu,         "lbu",      F::i,             code(load, 4)},
    {lhu,         "lhu",      F::i,             code(load, 5)},
    {lwu,         "lwu",      F::i,             code(load, 6)},
    {sb,          "sb",       F::s,             code(store, 0)},
    {sh,          "sh",       F::s,             code(store, 1)},
    {sw,          "sw",       F::s,             code(store, 2)},
    {sd,          "sd",       F::s,             code(store, 3)},
    {addi,        "addi",     F::i,             code(op_imm, 0)},
    {slti,        "slti",     F::i,             code(op_imm, 2)},
    {sltiu,       "sltiu",    F::i,             code(op_imm, 3)},
    {xori,        "xori",     F::i,             code(op_imm, 4)},
    {ori,         "ori",      F::i,             code(op_imm, 6)},
    {andi,        "andi",     F::i,             code(op_imm, 7)},
    {slli,        "slli",     F::shift,         code(op_imm, 1)},
    {srli,        "srli",     F::shift,         code(op_imm, 5)},
    {srai,        "srai",     F::shift,         code(op_imm, 5, 0x20)},
    {addiw,       "addiw",    F::i,             code(op_imm_32, 0)},
    {slliw,       "slliw",    F::shift_word,    code(op_imm_32, 1)},
    {srliw,       "srliw",    F::shift_word,    code(op_imm_32, 5)},
    {sraiw,       "sraiw",    F::shift_word,    code(op_imm_32, 5, 0x20)},
    {add,         "add",      F::r,             code(op, 0)},
    {sub,         "sub",      F::r,             code(op, 0, 0x20)},
    {sll,         "sll",      F::r,             code(op, 1)},
    {slt,         "slt",      F::r,             code(op, 2)},
    {sltu,        "sltu",     F::r,             code(op, 3)},
    {xor_,        "xor",      F::r,             code(op, 4)},
    {srl,         "srl",      F::r,             code(op, 5)},
    {sra,         "sra",      F::r,             code(op, 5, 0x20)},
    {or_,         "or",       F::r,             code(op, 6)},
    {and_,        "and",      F::r,             code(op, 7)},
    {addw,        "addw",     F::r,             code(op_32, 0)},
    {subw,        "subw",     F::r,             code(op_32, 0, 0x20)},
    {sllw,        "sllw",     F::r,             code(op_32, 1)},
    {srlw,        "srlw",     F::r,             code(op_32, 5)},
    {sraw,        "sraw",     F::r,             code(op_32, 5, 0x20)},
    // M
    {mul,         "mul",      F::r,             code(op, 0, 1)},
    {mulh,        "mulh",     F::r,             code(op, 1, 1)},
    {mulhsu,      "mulhsu",   F::r,             code(op, 2, 1)},
    {mulhu,       "mulhu",    F::r,             code(op, 3, 1)},
    {Opcode::div, "div",      F::r,             code(op, 4, 1)},
    {divu,        "divu",     F::r,             code(op, 5, 1)},
    {rem,         "rem",      F::r,             code(op, 6, 1)},
    {remu,        "remu",     F::r,             code(op, 7, 1)},
    {mulw,        "mulw",     F::r,             code(op_32, 0, 1)},
    {divw,        "divw",     F::r,             code(op_32, 4, 1)},
    {divuw,       "divuw",    F::r,             code(op_32, 5, 1)},
    {remw,        "remw",     F::r,             code(op_32, 6, 1)},
    {remuw,       "remuw",    F::r,             code(op_32, 7, 1)},
    // A
    {lr,          "lr",       F::load_reserved, amo_code(0x02)},
    {sc,          "sc",       F::atomic,        amo_code(0x03)},
    {amoswap,     "amoswap",  F::atomic,        amo_code(0x01)},
    {amoadd,      "amoadd",   F::atomic,        amo_code(0x00)},
    {amoxor,      "amoxor",   F::atomic,        amo_code(0x04)},
    {amoand,      "amoand",   F::atomic,        amo_code(0x0c)},
    {amoor,       "amoor",    F::atomic,        amo_code(0x08)},
    {amomin,      "amomin",   F::atomic,        amo_code(0x10)},
    {amomax,      "amomax",   F::atomic,        amo_code(0x14)},
    {amominu,     "amominu",  F::atomic,        amo_code(0x18)},
    {amomaxu,     "amomaxu",  F::atomic,        amo_code(0x1c)},
    // Zbb
    {andn,        "andn",     F::r,             code(op, 7, 0x20)},
    {orn,         "orn",      F::r,             code(op, 6, 0x20)},
    {xnor,        "xnor",     F::r,             code(op, 4, 0x20)},
    {clz,         "clz",      F::unary,         code(op_imm, 1, 0x30, 0)},
    {clzw,        "clzw",     F::unary,         code(op_imm_32, 1, 0x30, 0)},
    {ctz,         "ctz",      F::unary,         code(op_imm, 1, 0x30, 1)},
    {ctzw,        "ctzw",     F::unary,         code(op_imm_32, 1, 0x30, 1)},
    {cpop,        "cpop",     F::unary,         code(op_imm, 1, 0x30, 2)},
    {cpopw,       "cpopw",    F::unary,         code(op_imm_32, 1, 0x30, 2)},
    {min,         "min",      F::r,             code(op, 4, 5)},
    {minu,        "minu",     F::r,             code(op, 5, 5)},
    {max,         "max",      F::r,             code(op, 6, 5)},
    {maxu,        "maxu",     F::r,             code(op, 7, 5)},
    {sext_b,      "sext.b",   F::unary,         code(op_imm, 1, 0x30, 4)},
    {sext_h,      "sext.h",   F::unary,         code(op_imm, 1, 0x30, 5)},
    {zext_h,      "zext.h",   F::unary,         code(op_32, 4, 4, 0)},
    {rol,         "rol",      F::r,             code(op, 1, 0x30)},
    {rolw,        "rolw",     F::r,             code(op_32, 1, 0x30)},
    {ror,         "ror",      F::r,             code(op, 5, 0x30)},
    {rorw,        "rorw",     F::r,             code(op_32, 5, 0x30)},
    {rori,        "rori",     F::shift,         code(op_imm, 5, 0x30)},
    {roriw,       "roriw",    F::shift_word,    code(op_imm_32, 5, 0x30)},
    {orc_b,       "orc.b",    F::unary,         code(op_imm, 5, 0x14, 7)},
    {rev8,        "rev8",     F::unary,         code(op_imm, 5, 0x35, 0x18)},
    // Zbs
    {bclr,        "bclr",     F::r,             code(op, 1, 0x24)},
    {bclri,       "bclri",    F::shift,         code(op_imm, 1, 0x24)},
    {bext,        "bext",     F::r,             code(op, 5, 0x24)},
    {bexti,       "bexti",    F::shift,         code(op_imm, 5, 0x24)},
    {binv,        "binv",     F::r,             code(op, 1, 0x34)},
    {binvi,       "binvi",    F::shift,         code(op_imm, 1, 0x34)},
    {bset,        "bset",     F::r,             code(op, 1, 0x14)},
    {bseti,       "bseti",    F::shift,         code(op_imm, 1, 0x14)},
    // Fixed point
    {fxp_rcp,     "fxp.rcp",  F::unary,         code(custom_0, 0)},
    {fxp_log2,    "fxp.log2", F::unary,         code(custom_0, 1)},
    {fxp_pow2,    "fxp.pow2", F::unary,         code(custom_0, 2)},
});
// clang-format on

}  // namespace

InstructionFormat format_of(Opcode opcode) {
    const auto* found = std::ranges::find(encodings, opcode, &Encoding::opcode);
    return found == encodings.end() ? InstructionFormat::exact : found->format;
}

std::string_view mnemonic_of(Opcode opcode) {
    const auto* found = std::ranges::find(encodings, opcode, &Encoding::opcode);
    return found == encodings.end() ? "illegal" : found->mnemonic;
}

Instruction decode(std::uint32_t word) {
    if (bits(word, 1, 0) != 3) return decode_compressed(static_cast<std::uint16_t>(word));
    const auto* found = std::ranges::find_if(
        encodings, [word](const Encoding& e) { return (word & mask_of(e.format)) == e.match; });
    if (found == encodings.end()) return {};

    const Opcode opcode = found->opcode;
    const auto rd = static_cast<std::uint8_t>(bits(word, 11, 7));
    const auto rs1 = static_cast<std::uint8_t>(bits(word, 19, 15));
    const auto rs2 = static_cast<std::uint8_t>(bits(word, 24, 20));
    switch (found->format) {
    case InstructionFormat::r:
        return {opcode, rd, rs1, rs2};
    case InstructionFormat::i:
        return {opcode, rd, rs1, 0, sign_extend(bits(word, 31, 20), 12)};
    case InstructionFormat::s:
        return {opcode, 0, rs1, rs2, sign_extend(bits(word, 31, 25, 5) | bits(word, 11, 7), 12)};
    case InstructionFormat::b:
        return {opcode, 0, rs1, rs2,
                sign_extend(bits(word, 31, 31, 12) | bits(word, 7, 7, 11) | bits(word, 30, 25, 5) |
                                bits(word, 11, 8, 1),
                            13)};
    case InstructionFormat::u:
        return {opcode, rd, 0, 0, sign_extend(bits(word, 31, 12, 12), 32)};
    case InstructionFormat::j:
        return {opcode, rd, 0, 0,
                sign_extend(bits(word, 31, 31, 20) | bits(word, 19, 12, 12) | bits(word, 20, 20, 11) |
                                bits(word, 30, 21, 1),
                            21)};
    case InstructionFormat::shift:
    case InstructionFormat::shift_word:
        return {opcode, rd, rs1, 0, static_cast<std::int32_t>(bits(word, 25, 20))};
    case InstructionFormat::unary:
        return {opcode, rd, rs1};
    case InstructionFormat::atomic:
    case InstructionFormat::load_reserved:
        return {opcode, rd, rs1, rs2, bits(word, 12, 12) == 0 ? 4 : 8};
    case InstructionFormat::barrier:
    case InstructionFormat::exact:
        break;
    }
    return {opcode};
}

}  // namespace pcclab::cores
