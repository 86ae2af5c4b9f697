// Translation of a whole program to x86-64: jumps, memory, division, and the way in and out.
//
// Each guest instruction becomes a few host instructions, in the same order. Its likely path falls through to
// the next instruction, and its unlikely paths lie out of line, after the program. An instruction that would
// trap, or that has no translation, leaves the code before it changes anything, and the interpreter runs it.
#include "engine/x86_translator.hpp"

#include <functional>

#include "engine/x86_registers.hpp"

namespace pcclab::cores {
namespace x86 {
namespace {

using asmjit::Label;
using Frame = Translation::Frame;

/// The System V ABI requires a function to preserve these registers.
constexpr std::array kept_registers{rbx, rbp, r12, r13, r14, r15};

/// What a jalr finds for each halfword of the code.
struct JumpEntry {
    /// The code's offset from the table's start, or 0 where only the interpreter can go.
    std::int64_t code;
    PackedWork before;
};

class Translator {
public:
    Translator(asmjit::CodeHolder& code, const DecodedProgram& program)
        : code_(code), a_(&code), program_(program), ops_(program.compiled_ops()), registers_(a_, ops_) {
        for (std::size_t i = 0; i < ops_.size(); ++i) starts_.push_back(a_.newLabel());
    }

    std::vector<std::uint32_t> translate() {
        emit_entry();
        for (const Op& op : ops_) {
            a_.bind(start_of(&op));
            if (!emit_arithmetic(a_, registers_, op)) emit_other(op);
        }
        // Emitting one out-of-line path may add another.
        while (!out_of_line_.empty()) {
            for (const auto& [label, emit] : std::exchange(out_of_line_, {})) {
                a_.bind(label);
                emit();
            }
        }
        emit_exits();
        emit_jump_table();
        std::vector<std::uint32_t> entries;
        for (const Label& start : starts_)
            entries.push_back(static_cast<std::uint32_t>(code_.labelOffset(start)));
        return entries;
    }

private:
    bool is_translated(const Op* op) const { return op < ops_.data() + ops_.size(); }
    Label start_of(const Op* op) const { return starts_[static_cast<std::size_t>(op - ops_.data())]; }

    Label out_of_line(std::function<void()> emit) {
        return out_of_line_.emplace_back(a_.newLabel(), std::move(emit)).first;
    }

    /// Emits an exit that leaves `op` to the interpreter. The code for `op` must not have changed anything
    /// yet.
    void exit_to_interpreter(const Op& op) {
        a_.mov(rax, reinterpret_cast<std::uintptr_t>(&op));
        a_.jmp(stopped_);
    }
    Label interpreter_exit(const Op& op) {
        return out_of_line([this, &op] { exit_to_interpreter(op); });
    }

    void emit_entry() {
        for (const Gpq& kept : kept_registers) a_.push(kept);
        a_.lea(frame_pointer, ptr(rdi, frame_middle));
        a_.mov(rax, rsi);
        a_.mov(ram_pointer, in_frame(offsetof(Frame, bounds.ram)));
        a_.mov(bias_register, in_frame(offsetof(Frame, hart.bias)));
        registers_.load_all();
        a_.jmp(rax);
    }

    void emit_exits() {
        const auto leave = [&](bool has_returned) {
            a_.mov(in_frame(offsetof(Frame, hart.bias)), bias_register);
            a_.mov(eax, int{has_returned});
            for (std::size_t i = kept_registers.size(); i-- > 0;) a_.pop(kept_registers[i]);
            a_.ret();
        };
        a_.bind(returned_);
        a_.mov(Registers::home(reg::a0), registers_.read(reg::a0, rax));
        leave(true);
        a_.bind(stopped_);
        a_.mov(in_frame(offsetof(Frame, hart.op)), rax);
        registers_.store_all();
        leave(false);
    }

    void emit_jump_table() {
        a_.align(asmjit::AlignMode::kData, sizeof(JumpEntry));
        a_.bind(jump_table_);
        const std::uint64_t table = code_.labelOffset(jump_table_);
        for (Address pc = program_.base(); const Op* op = program_.find(pc); pc += 2) {
            const std::uint64_t start = is_translated(op) ? code_.labelOffset(start_of(op)) : table;
            const JumpEntry entry{static_cast<std::int64_t>(start - table), op->before};
            a_.embed(&entry, sizeof entry);
        }
    }

    void emit_other(const Op& op) {
        // clang-format off
        switch (op.opcode) {
        case Opcode::jal:   return emit_jump(op);
        case Opcode::jalr:  return emit_indirect_jump(op);
        case Opcode::beq:   return emit_branch(op, CondCode::kE);
        case Opcode::bne:   return emit_branch(op, CondCode::kNE);
        case Opcode::blt:   return emit_branch(op, CondCode::kL);
        case Opcode::bge:   return emit_branch(op, CondCode::kGE);
        case Opcode::bltu:  return emit_branch(op, CondCode::kB);
        case Opcode::bgeu:  return emit_branch(op, CondCode::kAE);
        case Opcode::lb:    return emit_load(op, 1, Inst::kIdMovsx);
        case Opcode::lh:    return emit_load(op, 2, Inst::kIdMovsx);
        case Opcode::lw:    return emit_load(op, 4, Inst::kIdMovsxd);
        case Opcode::ld:    return emit_load(op, 8, Inst::kIdMov);
        case Opcode::lbu:   return emit_load(op, 1, Inst::kIdMovzx);
        case Opcode::lhu:   return emit_load(op, 2, Inst::kIdMovzx);
        case Opcode::lwu:   return emit_load(op, 4, Inst::kIdMov);
        case Opcode::sb:    return emit_store(op, 1);
        case Opcode::sh:    return emit_store(op, 2);
        case Opcode::sw:    return emit_store(op, 4);
        case Opcode::sd:    return emit_store(op, 8);
        case Opcode::div:   return emit_division(op, 8, Inst::kIdIdiv, rax);
        case Opcode::divu:  return emit_division(op, 8, Inst::kIdDiv, rax);
        case Opcode::rem:   return emit_division(op, 8, Inst::kIdIdiv, rdx);
        case Opcode::remu:  return emit_division(op, 8, Inst::kIdDiv, rdx);
        case Opcode::divw:  return emit_division(op, 4, Inst::kIdIdiv, rax);
        case Opcode::divuw: return emit_division(op, 4, Inst::kIdDiv, rax);
        case Opcode::remw:  return emit_division(op, 4, Inst::kIdIdiv, rdx);
        case Opcode::remuw: return emit_division(op, 4, Inst::kIdDiv, rdx);
        default:            return exit_to_interpreter(op);
        }
        // clang-format on
    }

    /// Returns the work that is done once `op` has jumped, less the bias.
    static PackedWork after_jump(const Op& op) { return (&op)[1].before + pack_work(0, timing::redirect); }

    void check_budget(const Op& op) {
        a_.lea(eax, ptr(bias_register, static_cast<std::int32_t>(unpack_work(after_jump(op)).instructions)));
        a_.cmp(eax, in_frame(offsetof(Frame, bounds.budget), 4));
        a_.ja(interpreter_exit(op));
    }

    void add_to_bias(PackedWork amount) {
        a_.mov(rax, amount);
        a_.add(bias_register, rax);
    }

    void link(const Op& op) {
        if (op.rd != discard_register)
            a_.emit(Inst::kIdMov, registers_.operand(op.rd), asmjit::Imm{program_.pc_of(&op) + op.rs2});
    }

    void emit_jump(const Op& op) {
        const Op* const target = &op + op.imm;
        if (!is_translated(target)) return exit_to_interpreter(op);
        check_budget(op);
        link(op);
        add_to_bias(after_jump(op) - target->before);
        a_.jmp(start_of(target));
    }

    void emit_branch(const Op& op, CondCode condition) {
        if (op.rs2 == reg::zero) {
            a_.emit(Inst::kIdCmp, registers_.operand(op.rs1), asmjit::Imm{0});
        } else {
            a_.emit(Inst::kIdCmp, registers_.read(op.rs1, rax), registers_.operand(op.rs2));
        }
        a_.j(condition, out_of_line([this, &op] { emit_jump(op); }));
    }

    void emit_indirect_jump(const Op& op) {
        a_.lea(rdx, ptr(registers_.read(op.rs1, rdx), op.imm));
        a_.and_(rdx, -2);
        const Label stays = a_.newLabel();
        a_.cmp(rdx, PCCLAB_RETURN_ADDRESS);
        a_.short_().jne(stays);
        add_to_bias(after_jump(op));
        a_.jmp(returned_);

        a_.bind(stays);
        const Label fails = interpreter_exit(op);
        a_.sub(rdx, program_.base());
        a_.cmp(rdx, program_.code_size());
        a_.jae(fails);
        check_budget(op);
        a_.lea(rax, ptr(jump_table_));
        static_assert(sizeof(JumpEntry) == 2 * 8, "an entry for every two bytes of code");
        a_.lea(rdx, ptr(rax, rdx, 3));
        a_.cmp(qword_ptr(rdx, offsetof(JumpEntry, code)), 0);
        a_.je(fails);
        a_.sub(bias_register, ptr(rdx, offsetof(JumpEntry, before)));
        a_.add(rax, ptr(rdx, offsetof(JumpEntry, code)));
        a_.mov(rdx, after_jump(op));
        a_.add(bias_register, rdx);
        link(op);
        a_.jmp(rax);
    }

    /// Leaves the access's offset from the start of RAM in rax.
    void find_offset(const Op& op) {
        a_.lea(rax, ptr(registers_.read(op.rs1, rax), op.imm - static_cast<std::int32_t>(PCCLAB_RAM_BASE)));
    }

    static Mem ram_end(std::uint32_t size) {
        return in_frame(offsetof(Frame, bounds.ram_end) + sizeof(std::uint64_t) * std::countr_zero(size));
    }

    void emit_load(const Op& op, std::uint32_t size, asmjit::InstId instruction) {
        if (op.opcode == Opcode::lwu && op.rs2 != 0) {
            a_.test(in_frame(offsetof(Frame, event_bit), 1), op.rs2);
            a_.jnz(interpreter_exit(op));
        }
        const Gpq rd = registers_.target(op.rd);
        const auto load = [=, this, &op](Mem from) {
            a_.emit(instruction, op.opcode == Opcode::lwu ? Gp{rd.r32()} : Gp{rd}, from);
            registers_.write(op.rd, rd);
        };
        find_offset(op);
        a_.cmp(rax, ram_end(size));
        a_.ja(out_of_line([=, this, &op] {
            a_.add(rax, PCCLAB_RAM_BASE - PCCLAB_ROM_BASE);
            a_.cmp(rax, in_frame(offsetof(Frame, bounds.rom_end)));
            a_.ja(interpreter_exit(op));
            a_.add(rax, in_frame(offsetof(Frame, bounds.rom)));
            load(ptr(rax, 0, size));
            a_.jmp(start_of(&op + 1));
        }));
        load(ptr(ram_pointer, rax, 0, 0, size));
    }

    void emit_store(const Op& op, std::uint32_t size) {
        const Label checked = a_.newLabel();
        find_offset(op);
        if (op.rs1 == reg::sp) {
            a_.cmp(rax, in_frame(offsetof(Frame, bounds.stack_end)));
            a_.ja(interpreter_exit(op));
        } else {
            a_.lea(rdx, ptr(rax, -static_cast<std::int32_t>(PCCLAB_STACK_BYTES)));
            a_.cmp(rdx, in_frame(offsetof(Frame, bounds.watched_bytes)));
            a_.jb(out_of_line([=, this, &op] {
                emit_watch_hit(op);
                a_.jmp(checked);
            }));
            a_.cmp(rax, ram_end(size));
            a_.ja(interpreter_exit(op));
        }
        a_.bind(checked);
        const Gpq value = registers_.read(op.rs2, rdx);
        const std::array<Gp, 4> parts{value.r8(), value.r16(), value.r32(), value};
        a_.mov(ptr(ram_pointer, rax, 0, 0, size), parts[static_cast<std::size_t>(std::countr_zero(size))]);
    }

    /// Records a watch hit for a store to the offset in rax. Every counter update is such a store, so it is
    /// too common to leave to the interpreter.
    void emit_watch_hit(const Op& op) {
        const Label fails = interpreter_exit(op);
        const Mem next_hit = in_frame(offsetof(Frame, next_hit));
        a_.cmp(rax, ram_end(8));
        a_.ja(fails);
        a_.lea(rdx, in_frame(offsetof(Frame, watch_hits) + sizeof Frame::watch_hits));
        a_.cmp(rdx, next_hit);
        a_.je(fails);
        a_.mov(rdx, next_hit);
        a_.add(next_hit, sizeof(WatchHit));
        a_.mov(byte_ptr(rdx, offsetof(WatchHit, kind)), static_cast<int>(WatchKind::store));
        a_.mov(dword_ptr(rdx, offsetof(WatchHit, pc)), program_.pc_of(&op));
        a_.movq(xmm0, qword_ptr(ram_pointer, rax));
        a_.movq(qword_ptr(rdx, offsetof(WatchHit, before)), xmm0);
        a_.add(rax, PCCLAB_RAM_BASE);
        a_.mov(ptr(rdx, offsetof(WatchHit, address)), rax);
        a_.sub(rax, PCCLAB_RAM_BASE);
    }

    /// x86 traps on a divisor of 0, and may on one of -1, so both go to the interpreter.
    void emit_division(const Op& op, std::uint32_t size, asmjit::InstId instruction, const Gpq& result) {
        const asmjit::Operand divisor = registers_.operand(op.rs2, size);
        const Gp high = size == 8 ? Gp{rdx} : Gp{edx};
        const Gp low = size == 8 ? Gp{rax} : Gp{eax};
        const Label fails = interpreter_exit(op);
        a_.emit(Inst::kIdCmp, divisor, asmjit::Imm{0});
        a_.je(fails);
        registers_.copy(rax, op.rs1);
        if (instruction == Inst::kIdIdiv) {
            a_.emit(Inst::kIdCmp, divisor, asmjit::Imm{-1});
            a_.je(fails);
            a_.emit(size == 8 ? Inst::kIdCqo : Inst::kIdCdq, high, low);
        } else {
            a_.xor_(edx, edx);
        }
        a_.emit(instruction, high, low, divisor);
        if (size == 4) a_.movsxd(result, result.r32());
        registers_.write(op.rd, result);
    }

    asmjit::CodeHolder& code_;
    Assembler a_;
    const DecodedProgram& program_;
    std::span<const Op> ops_;
    Registers registers_;
    std::vector<Label> starts_;
    std::vector<std::pair<Label, std::function<void()>>> out_of_line_;
    Label returned_ = a_.newLabel();
    Label stopped_ = a_.newLabel();
    Label jump_table_ = a_.newLabel();
};

/// Throws on an instruction that AsmJit cannot encode. AsmJit would otherwise leave it out and go on.
class ThrowOnEncodingError final : public asmjit::ErrorHandler {
public:
    void handleError(asmjit::Error /*error*/, const char* message, asmjit::BaseEmitter* /*origin*/) override {
        throw std::logic_error(std::string{"the translator made a wrong instruction: "} + message);
    }
};

bool can_run_here() {
    const asmjit::CpuInfo& cpu = asmjit::CpuInfo::host();
    const auto& features = cpu.features().x86();
    return cpu.arch() == asmjit::Arch::kX64 && features.hasBMI() && features.hasBMI2() &&
           features.hasLZCNT() && features.hasPOPCNT();
}

}  // namespace
}  // namespace x86

std::optional<HostCode> translate_to_x86(const DecodedProgram& program) {
    if (!x86::can_run_here()) return std::nullopt;
    x86::ThrowOnEncodingError error_handler;
    asmjit::CodeHolder code;
    code.init(asmjit::Environment::host());
    code.setErrorHandler(&error_handler);
    std::vector<std::uint32_t> entries = x86::Translator{code, program}.translate();
    const asmjit::CodeBuffer& bytes = code.textSection()->buffer();
    return HostCode{{bytes.begin(), bytes.end()}, std::move(entries)};
}

}  // namespace pcclab::cores
