// Translation of the instructions that only compute a register from registers.
#include "engine/x86_registers.hpp"

namespace pcclab::cores::x86 {
namespace {

using asmjit::Imm;
using asmjit::InstId;

/// Emits one instruction, which works on 8 bytes or, in the W forms, on 4.
class ArithmeticEmitter {
public:
    ArithmeticEmitter(Assembler& assembler, const Registers& registers, const Op& op)
        : a_(assembler), registers_(registers), op_(op), rd_(registers.target(op.rd)) {}

    ArithmeticEmitter& word() {
        size_ = 4;
        return *this;
    }

    bool constant(std::int64_t value) {
        a_.mov(rd_, value);
        return finish(rd_);
    }

    bool add_immediate() {
        if (op_.rs1 == reg::zero) return constant(op_.imm);
        const Gpq source = registers_.read(op_.rs1, rd_);
        if (op_.imm == 0) return finish(source);
        a_.lea(sized(rd_), ptr(source, op_.imm));
        return finish(rd_);
    }

    bool with_immediate(InstId instruction) {
        registers_.copy(rd_, op_.rs1);
        a_.emit(instruction, sized(rd_), Imm{op_.imm});
        return finish(rd_);
    }

    bool with_register(InstId instruction) {
        const Gpq result = first_operand();
        a_.emit(instruction, sized(result), registers_.operand(op_.rs2, size_));
        return finish(result);
    }

    bool with_inverted(InstId instruction) {
        registers_.copy(rdx, op_.rs2);
        a_.not_(rdx);
        registers_.copy(rd_, op_.rs1);
        a_.emit(instruction, rd_, rdx);
        return finish(rd_);
    }

    /// BMI2's shifts mask their count as RISC-V's do.
    bool shift(InstId instruction) {
        const Gpq count = registers_.read(op_.rs2, rdx);
        a_.emit(instruction, sized(rd_), registers_.operand(op_.rs1, size_), sized(count));
        return finish(rd_);
    }

    bool rotate(InstId towards, InstId back) {
        registers_.copy(rdx, op_.rs2);
        a_.emit(towards, sized(rax), registers_.operand(op_.rs1, size_), sized(rdx));
        a_.neg(rdx);
        a_.emit(back, sized(rdx), registers_.operand(op_.rs1, size_), sized(rdx));
        a_.or_(rax, rdx);
        return finish(rax);
    }

    bool compare(CondCode condition, bool immediate) {
        a_.emit(Inst::kIdCmp, registers_.read(op_.rs1, rax),
                immediate ? Imm{op_.imm} : registers_.operand(op_.rs2));
        return flag(condition);
    }

    /// Gives rs2 if rs1 compares to it as `condition` says, and otherwise rs1.
    bool select(CondCode condition) {
        const Gpq result = first_operand();
        a_.emit(Inst::kIdCmp, result, registers_.operand(op_.rs2));
        a_.emit(Inst::cmovccFromCond(condition), result, registers_.operand(op_.rs2));
        return finish(result);
    }

    bool change_bit(InstId instruction) {
        const Gpq index = registers_.read(op_.rs2, rdx);
        const Gpq result = first_operand();
        a_.emit(instruction, result, index);
        return finish(result);
    }

    bool test_bit(bool immediate) {
        const asmjit::Operand index =
            immediate ? Imm{op_.imm} : asmjit::Operand{registers_.read(op_.rs2, rdx)};
        a_.emit(Inst::kIdBt, registers_.read(op_.rs1, rax), index);
        return flag(CondCode::kC);
    }

    bool unary(InstId instruction) {
        a_.emit(instruction, sized(rd_), registers_.operand(op_.rs1, size_));
        return finish(rd_);
    }

    bool extend(InstId instruction, std::uint32_t bytes) {
        const Gpq source = registers_.read(op_.rs1, rax);
        a_.emit(instruction, rd_, bytes == 1 ? Gp{source.r8()} : Gp{source.r16()});
        return finish(rd_);
    }

    bool reverse_bytes() {
        registers_.copy(rd_, op_.rs1);
        a_.bswap(rd_);
        return finish(rd_);
    }

    bool high_product(InstId instruction) {
        registers_.copy(rax, op_.rs1);
        a_.emit(instruction, rdx, rax, registers_.operand(op_.rs2));
        return finish(rdx);
    }

private:
    Gp sized(const Gpq& full) const { return size_ == 8 ? Gp{full} : Gp{full.r32()}; }

    /// Returns rs1 in a register that may be overwritten without harm to rs2.
    Gpq first_operand() {
        const Gpq result = op_.rd == op_.rs2 && op_.rd != op_.rs1 ? rax : rd_;
        registers_.copy(result, op_.rs1);
        return result;
    }

    bool flag(CondCode condition) {
        a_.set(condition, al);
        a_.movzx(rd_.r32(), al);
        return finish(rd_);
    }

    bool finish(const Gpq& result) {
        if (size_ == 4) a_.movsxd(rd_, result.r32());
        registers_.write(op_.rd, size_ == 4 ? rd_ : result);
        return true;
    }

    Assembler& a_;
    const Registers& registers_;
    const Op& op_;
    Gpq rd_;
    std::uint32_t size_ = 8;
};

}  // namespace

bool emit_arithmetic(Assembler& assembler, const Registers& registers, const Op& op) {
    ArithmeticEmitter emit{assembler, registers, op};
    // clang-format off
    switch (op.opcode) {
    case Opcode::fence:  return true;
    case Opcode::lui:    return emit.constant(op.imm);
    case Opcode::addi:   return emit.add_immediate();
    case Opcode::slti:   return emit.compare(CondCode::kL, true);
    case Opcode::sltiu:  return emit.compare(CondCode::kB, true);
    case Opcode::xori:   return emit.with_immediate(Inst::kIdXor);
    case Opcode::ori:    return emit.with_immediate(Inst::kIdOr);
    case Opcode::andi:   return emit.with_immediate(Inst::kIdAnd);
    case Opcode::slli:   return emit.with_immediate(Inst::kIdShl);
    case Opcode::srli:   return emit.with_immediate(Inst::kIdShr);
    case Opcode::srai:   return emit.with_immediate(Inst::kIdSar);
    case Opcode::addiw:  return emit.word().add_immediate();
    case Opcode::slliw:  return emit.word().with_immediate(Inst::kIdShl);
    case Opcode::srliw:  return emit.word().with_immediate(Inst::kIdShr);
    case Opcode::sraiw:  return emit.word().with_immediate(Inst::kIdSar);
    case Opcode::add:    return emit.with_register(Inst::kIdAdd);
    case Opcode::sub:    return emit.with_register(Inst::kIdSub);
    case Opcode::sll:    return emit.shift(Inst::kIdShlx);
    case Opcode::slt:    return emit.compare(CondCode::kL, false);
    case Opcode::sltu:   return emit.compare(CondCode::kB, false);
    case Opcode::xor_:   return emit.with_register(Inst::kIdXor);
    case Opcode::srl:    return emit.shift(Inst::kIdShrx);
    case Opcode::sra:    return emit.shift(Inst::kIdSarx);
    case Opcode::or_:    return emit.with_register(Inst::kIdOr);
    case Opcode::and_:   return emit.with_register(Inst::kIdAnd);
    case Opcode::addw:   return emit.word().with_register(Inst::kIdAdd);
    case Opcode::subw:   return emit.word().with_register(Inst::kIdSub);
    case Opcode::sllw:   return emit.word().shift(Inst::kIdShlx);
    case Opcode::srlw:   return emit.word().shift(Inst::kIdShrx);
    case Opcode::sraw:   return emit.word().shift(Inst::kIdSarx);

    case Opcode::mul:    return emit.with_register(Inst::kIdImul);
    case Opcode::mulh:   return emit.high_product(Inst::kIdImul);
    case Opcode::mulhu:  return emit.high_product(Inst::kIdMul);
    case Opcode::mulw:   return emit.word().with_register(Inst::kIdImul);

    case Opcode::andn:   return emit.with_inverted(Inst::kIdAnd);
    case Opcode::orn:    return emit.with_inverted(Inst::kIdOr);
    case Opcode::xnor:   return emit.with_inverted(Inst::kIdXor);
    case Opcode::clz:    return emit.unary(Inst::kIdLzcnt);
    case Opcode::clzw:   return emit.word().unary(Inst::kIdLzcnt);
    case Opcode::ctz:    return emit.unary(Inst::kIdTzcnt);
    case Opcode::ctzw:   return emit.word().unary(Inst::kIdTzcnt);
    case Opcode::cpop:   return emit.unary(Inst::kIdPopcnt);
    case Opcode::cpopw:  return emit.word().unary(Inst::kIdPopcnt);
    case Opcode::max:    return emit.select(CondCode::kL);
    case Opcode::maxu:   return emit.select(CondCode::kB);
    case Opcode::min:    return emit.select(CondCode::kG);
    case Opcode::minu:   return emit.select(CondCode::kA);
    case Opcode::sext_b: return emit.extend(Inst::kIdMovsx, 1);
    case Opcode::sext_h: return emit.extend(Inst::kIdMovsx, 2);
    case Opcode::zext_h: return emit.extend(Inst::kIdMovzx, 2);
    case Opcode::rol:    return emit.rotate(Inst::kIdShlx, Inst::kIdShrx);
    case Opcode::rolw:   return emit.word().rotate(Inst::kIdShlx, Inst::kIdShrx);
    case Opcode::ror:    return emit.rotate(Inst::kIdShrx, Inst::kIdShlx);
    case Opcode::rorw:   return emit.word().rotate(Inst::kIdShrx, Inst::kIdShlx);
    case Opcode::rori:   return emit.with_immediate(Inst::kIdRor);
    case Opcode::roriw:  return emit.word().with_immediate(Inst::kIdRor);
    case Opcode::rev8:   return emit.reverse_bytes();

    case Opcode::bclr:   return emit.change_bit(Inst::kIdBtr);
    case Opcode::bclri:  return emit.with_immediate(Inst::kIdBtr);
    case Opcode::bext:   return emit.test_bit(false);
    case Opcode::bexti:  return emit.test_bit(true);
    case Opcode::binv:   return emit.change_bit(Inst::kIdBtc);
    case Opcode::binvi:  return emit.with_immediate(Inst::kIdBtc);
    case Opcode::bset:   return emit.change_bit(Inst::kIdBts);
    case Opcode::bseti:  return emit.with_immediate(Inst::kIdBts);
    default:             return false;
    }
    // clang-format on
}

}  // namespace pcclab::cores::x86
