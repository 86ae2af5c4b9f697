#include <algorithm>
#include <array>

#include "isa/instruction.hpp"

namespace pcclab::cores {
namespace {

using enum Opcode;

struct Encoding {
    Opcode opcode;
    Format format;
    std::uint32_t match;
};

constexpr std::uint32_t mask_of(Format format) {
    switch (format) {
    case Format::u:
    case Format::j:
        return 0x0000007f;
    case Format::i:
    case Format::s:
    case Format::b:
    case Format::barrier:
        return 0x0000707f;
    case Format::shift:
        return 0xfc00707f;
    case Format::r:
    case Format::shift_word:
        return 0xfe00707f;
    case Format::unary:
        return 0xfff0707f;
    case Format::atomic:
        return 0xf800607f;
    case Format::load_reserved:
        return 0xf9f0607f;
    case Format::exact:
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

using F = Format;
// clang-format off
constexpr auto encodings = std::to_array<Encoding>({
    {lui, F::u, 0x37}, {auipc, F::u, 0x17}, {jal, F::j, 0x6f}, {jalr, F::i, 0x67},
    {ecall, F::exact, 0x00000073}, {ebreak, F::exact, 0x00100073},
    {fence, F::barrier, code(misc_mem, 0)}, {fence, F::barrier, code(misc_mem, 1)},
    {beq, F::b, code(branch, 0)}, {bne, F::b, code(branch, 1)}, {blt, F::b, code(branch, 4)},
    {bge, F::b, code(branch, 5)}, {bltu, F::b, code(branch, 6)}, {bgeu, F::b, code(branch, 7)},
    {lb, F::i, code(load, 0)}, {lh, F::i, code(load, 1)}, {lw, F::i, code(load, 2)}, {ld, F::i, code(load, 3)},
    {lbu, F::i, code(load, 4)}, {lhu, F::i, code(load, 5)}, {lwu, F::i, code(load, 6)},
    {sb, F::s, code(store, 0)}, {sh, F::s, code(store, 1)}, {sw, F::s, code(store, 2)}, {sd, F::s, code(store, 3)},
    {addi, F::i, code(op_imm, 0)}, {slti, F::i, code(op_imm, 2)}, {sltiu, F::i, code(op_imm, 3)},
    {xori, F::i, code(op_imm, 4)}, {ori, F::i, code(op_imm, 6)}, {andi, F::i, code(op_imm, 7)},
    {slli, F::shift, code(op_imm, 1)}, {srli, F::shift, code(op_imm, 5)}, {srai, F::shift, code(op_imm, 5, 0x20)},
    {addiw, F::i, code(op_imm_32, 0)}, {slliw, F::shift_word, code(op_imm_32, 1)},
    {srliw, F::shift_word, code(op_imm_32, 5)}, {sraiw, F::shift_word, code(op_imm_32, 5, 0x20)},
    {add, F::r, code(op, 0)}, {sub, F::r, code(op, 0, 0x20)}, {sll, F::r, code(op, 1)}, {slt, F::r, code(op, 2)},
    {sltu, F::r, code(op, 3)}, {xor_, F::r, code(op, 4)}, {srl, F::r, code(op, 5)}, {sra, F::r, code(op, 5, 0x20)},
    {or_, F::r, code(op, 6)}, {and_, F::r, code(op, 7)},
    {addw, F::r, code(op_32, 0)}, {subw, F::r, code(op_32, 0, 0x20)}, {sllw, F::r, code(op_32, 1)},
    {srlw, F::r, code(op_32, 5)}, {sraw, F::r, code(op_32, 5, 0x20)},
    // M
    {mul, F::r, code(op, 0, 1)}, {mulh, F::r, code(op, 1, 1)}, {mulhsu, F::r, code(op, 2, 1)},
    {mulhu, F::r, code(op, 3, 1)}, {Opcode::div, F::r, code(op, 4, 1)}, {divu, F::r, code(op, 5, 1)},
    {rem, F::r, code(op, 6, 1)}, {remu, F::r, code(op, 7, 1)},
    {mulw, F::r, code(op_32, 0, 1)}, {divw, F::r, code(op_32, 4, 1)}, {divuw, F::r, code(op_32, 5, 1)},
    {remw, F::r, code(op_32, 6, 1)}, {remuw, F::r, code(op_32, 7, 1)},
    // A
    {lr, F::load_reserved, amo_code(0x02)}, {sc, F::atomic, amo_code(0x03)}, {amoswap, F::atomic, amo_code(0x01)},
    {amoadd, F::atomic, amo_code(0x00)}, {amoxor, F::atomic, amo_code(0x04)}, {amoand, F::atomic, amo_code(0x0c)},
    {amoor, F::atomic, amo_code(0x08)}, {amomin, F::atomic, amo_code(0x10)}, {amomax, F::atomic, amo_code(0x14)},
    {amominu, F::atomic, amo_code(0x18)}, {amomaxu, F::atomic, amo_code(0x1c)},
    // Zbb
    {andn, F::r, code(op, 7, 0x20)}, {orn, F::r, code(op, 6, 0x20)}, {xnor, F::r, code(op, 4, 0x20)},
    {clz, F::unary, code(op_imm, 1, 0x30, 0)}, {clzw, F::unary, code(op_imm_32, 1, 0x30, 0)},
    {ctz, F::unary, code(op_imm, 1, 0x30, 1)}, {ctzw, F::unary, code(op_imm_32, 1, 0x30, 1)},
    {cpop, F::unary, code(op_imm, 1, 0x30, 2)}, {cpopw, F::unary, code(op_imm_32, 1, 0x30, 2)},
    {min, F::r, code(op, 4, 5)}, {minu, F::r, code(op, 5, 5)}, {max, F::r, code(op, 6, 5)}, {maxu, F::r, code(op, 7, 5)},
    {sext_b, F::unary, code(op_imm, 1, 0x30, 4)}, {sext_h, F::unary, code(op_imm, 1, 0x30, 5)},
    {zext_h, F::unary, code(op_32, 4, 4, 0)},
    {rol, F::r, code(op, 1, 0x30)}, {rolw, F::r, code(op_32, 1, 0x30)},
    {ror, F::r, code(op, 5, 0x30)}, {rorw, F::r, code(op_32, 5, 0x30)},
    {rori, F::shift, code(op_imm, 5, 0x30)}, {roriw, F::shift_word, code(op_imm_32, 5, 0x30)},
    {orc_b, F::unary, code(op_imm, 5, 0x14, 7)}, {rev8, F::unary, code(op_imm, 5, 0x35, 0x18)},
    // Zbs
    {bclr, F::r, code(op, 1, 0x24)}, {bclri, F::shift, code(op_imm, 1, 0x24)},
    {bext, F::r, code(op, 5, 0x24)}, {bexti, F::shift, code(op_imm, 5, 0x24)},
    {binv, F::r, code(op, 1, 0x34)}, {binvi, F::shift, code(op_imm, 1, 0x34)},
    {bset, F::r, code(op, 1, 0x14)}, {bseti, F::shift, code(op_imm, 1, 0x14)},
    // Fixed point
    {fxp_rcp, F::unary, code(custom_0, 0)}, {fxp_log2, F::unary, code(custom_0, 1)},
    {fxp_pow2, F::unary, code(custom_0, 2)},
});
// clang-format on

}  // namespace

Format format_of(Opcode opcode) {
    const auto* found = std::ranges::find(encodings, opcode, &Encoding::opcode);
    return found == encodings.end() ? Format::exact : found->format;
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
    case Format::r:
        return {opcode, rd, rs1, rs2};
    case Format::i:
        return {opcode, rd, rs1, 0, sign_extend(bits(word, 31, 20), 12)};
    case Format::s:
        return {opcode, 0, rs1, rs2, sign_extend(bits(word, 31, 25, 5) | bits(word, 11, 7), 12)};
    case Format::b:
        return {opcode, 0, rs1, rs2,
                sign_extend(bits(word, 31, 31, 12) | bits(word, 7, 7, 11) | bits(word, 30, 25, 5) |
                                bits(word, 11, 8, 1),
                            13)};
    case Format::u:
        return {opcode, rd, 0, 0, sign_extend(bits(word, 31, 12, 12), 32)};
    case Format::j:
        return {opcode, rd, 0, 0,
                sign_extend(bits(word, 31, 31, 20) | bits(word, 19, 12, 12) | bits(word, 20, 20, 11) |
                                bits(word, 30, 21, 1),
                            21)};
    case Format::shift:
    case Format::shift_word:
        return {opcode, rd, rs1, 0, static_cast<std::int32_t>(bits(word, 25, 20))};
    case Format::unary:
        return {opcode, rd, rs1};
    case Format::atomic:
    case Format::load_reserved:
        return {opcode, rd, rs1, rs2, bits(word, 12, 12) == 0 ? 4 : 8};
    case Format::barrier:
    case Format::exact:
        break;
    }
    return {opcode};
}

}  // namespace pcclab::cores
