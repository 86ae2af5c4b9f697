// Expands each 16-bit instruction of the C extension to the 32-bit one that it stands for. The functions
// follow the ISA manual's quadrants, which the lowest two bits select.
#include <array>

#include "isa/instruction.hpp"

namespace pcclab::cores {
namespace {

using enum Opcode;

Instruction make(Opcode opcode, std::uint32_t rd = 0, std::uint32_t rs1 = 0, std::uint32_t rs2 = 0,
                 std::int64_t imm = 0) {
    return {opcode,
            static_cast<std::uint8_t>(rd),
            static_cast<std::uint8_t>(rs1),
            static_cast<std::uint8_t>(rs2),
            static_cast<std::int32_t>(imm),
            2};
}

/// An encoding with a zero where the manual forbids one is reserved.
Instruction unless_zero(std::int64_t field, const Instruction& instruction) {
    return field == 0 ? make(illegal) : instruction;
}

/// The three-bit register fields name x8 to x15.
std::uint32_t short_register(std::uint32_t half, int low) {
    return 8 + bits(half, low + 2, low);
}
std::uint32_t six_bits(std::uint32_t half) {
    return bits(half, 12, 12, 5) | bits(half, 6, 2);
}

Instruction quadrant_0(std::uint32_t h) {
    const std::uint32_t data = short_register(h, 2);
    const std::uint32_t base = short_register(h, 7);
    const std::uint32_t word_offset = bits(h, 12, 10, 3) | bits(h, 6, 6, 2) | bits(h, 5, 5, 6);
    const std::uint32_t double_offset = bits(h, 12, 10, 3) | bits(h, 6, 5, 6);
    const std::uint32_t stack_offset =
        bits(h, 12, 11, 4) | bits(h, 10, 7, 6) | bits(h, 6, 6, 2) | bits(h, 5, 5, 3);
    switch (bits(h, 15, 13)) {
    case 0:
        return unless_zero(stack_offset, make(addi, data, reg::sp, 0, stack_offset));
    case 2:
        return make(lw, data, base, 0, word_offset);
    case 3:
        return make(ld, data, base, 0, double_offset);
    case 6:
        return make(sw, 0, base, data, word_offset);
    case 7:
        return make(sd, 0, base, data, double_offset);
    default:
        return make(illegal);
    }
}

Instruction arithmetic(std::uint32_t h) {
    constexpr std::array by_function{sub, xor_, or_, and_, subw, addw};
    const std::uint32_t rd = short_register(h, 7);
    const std::uint32_t function = bits(h, 12, 12, 2) | bits(h, 6, 5);
    switch (bits(h, 11, 10)) {
    case 0:
        return make(srli, rd, rd, 0, six_bits(h));
    case 1:
        return make(srai, rd, rd, 0, six_bits(h));
    case 2:
        return make(andi, rd, rd, 0, sign_extend(six_bits(h), 6));
    default:
        return function < by_function.size() ? make(by_function[function], rd, rd, short_register(h, 2))
                                             : make(illegal);
    }
}

Instruction quadrant_1(std::uint32_t h) {
    const std::uint32_t rd = bits(h, 11, 7);
    const std::int32_t imm = sign_extend(six_bits(h), 6);
    const std::int32_t stack_step = sign_extend(
        bits(h, 12, 12, 9) | bits(h, 6, 6, 4) | bits(h, 5, 5, 6) | bits(h, 4, 3, 7) | bits(h, 2, 2, 5), 10);
    const std::int32_t jump =
        sign_extend(bits(h, 12, 12, 11) | bits(h, 11, 11, 4) | bits(h, 10, 9, 8) | bits(h, 8, 8, 10) |
                        bits(h, 7, 7, 6) | bits(h, 6, 6, 7) | bits(h, 5, 3, 1) | bits(h, 2, 2, 5),
                    12);
    const std::int32_t skip = sign_extend(
        bits(h, 12, 12, 8) | bits(h, 11, 10, 3) | bits(h, 6, 5, 6) | bits(h, 4, 3, 1) | bits(h, 2, 2, 5), 9);
    switch (bits(h, 15, 13)) {
    case 0:
        return make(addi, rd, rd, 0, imm);
    case 1:
        return unless_zero(rd, make(addiw, rd, rd, 0, imm));
    case 2:
        return make(addi, rd, reg::zero, 0, imm);
    case 3:
        return unless_zero(imm, rd == reg::sp ? make(addi, rd, rd, 0, stack_step)
                                              : make(lui, rd, 0, 0, std::int64_t{imm} * 4096));
    case 4:
        return arithmetic(h);
    case 5:
        return make(jal, reg::zero, 0, 0, jump);
    case 6:
        return make(beq, 0, short_register(h, 7), reg::zero, skip);
    default:
        return make(bne, 0, short_register(h, 7), reg::zero, skip);
    }
}

Instruction move_or_jump(std::uint32_t h) {
    const std::uint32_t rd = bits(h, 11, 7);
    const std::uint32_t rs2 = bits(h, 6, 2);
    const bool second_form = bits(h, 12, 12) != 0;
    if (rs2 != 0) return make(add, rd, second_form ? rd : reg::zero, rs2);
    if (rd == 0) return make(second_form ? ebreak : illegal);
    return make(jalr, second_form ? reg::ra : reg::zero, rd);
}

Instruction quadrant_2(std::uint32_t h) {
    const std::uint32_t rd = bits(h, 11, 7);
    switch (bits(h, 15, 13)) {
    case 0:
        return make(slli, rd, rd, 0, six_bits(h));
    case 2:
        return unless_zero(
            rd, make(lw, rd, reg::sp, 0, bits(h, 12, 12, 5) | bits(h, 6, 4, 2) | bits(h, 3, 2, 6)));
    case 3:
        return unless_zero(
            rd, make(ld, rd, reg::sp, 0, bits(h, 12, 12, 5) | bits(h, 6, 5, 3) | bits(h, 4, 2, 6)));
    case 4:
        return move_or_jump(h);
    case 6:
        return make(sw, 0, reg::sp, bits(h, 6, 2), bits(h, 12, 9, 2) | bits(h, 8, 7, 6));
    case 7:
        return make(sd, 0, reg::sp, bits(h, 6, 2), bits(h, 12, 10, 3) | bits(h, 9, 7, 6));
    default:
        return make(illegal);
    }
}

}  // namespace

Instruction decode_compressed(std::uint16_t half) {
    switch (bits(half, 1, 0)) {
    case 0:
        return quadrant_0(half);
    case 1:
        return quadrant_1(half);
    default:
        return quadrant_2(half);
    }
}

}  // namespace pcclab::cores
