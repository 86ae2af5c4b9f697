// How translated code uses the host's registers. rax and rdx are scratch.
#pragma once

#include <asmjit/x86.h>

#include <numeric>

#include "engine/translation.hpp"

namespace pcclab::cores::x86 {

using namespace asmjit::x86;

inline constexpr Gpq frame_pointer = rbx;
inline constexpr Gpq ram_pointer = rbp;
inline constexpr Gpq bias_register = r15;

/// The frame pointer lies this far into the frame, so that a byte's displacement reaches every register.
inline constexpr std::int32_t frame_middle = 128;

inline Mem in_frame(std::size_t offset, std::uint32_t size = 8) {
    return ptr(frame_pointer, static_cast<std::int32_t>(offset) - frame_middle, size);
}

/// The ten guest registers that a program names most often live in host registers, and the others in the
/// frame. The choice holds for the whole program, so any instruction can be jumped to.
class Registers {
public:
    Registers(Assembler& assembler, std::span<const Op> ops) : assembler_(assembler) {
        std::array<std::size_t, discard_register + 1> uses{};
        for (const Op& op : ops) {
            ++uses[op.rd];
            ++uses[op.rs1];
            if (op.opcode != Opcode::jal && op.opcode != Opcode::jalr && op.opcode != Opcode::lwu)
                ++uses[op.rs2];
        }
        std::array<std::uint8_t, discard_register - 1> order{};
        std::iota(order.begin(), order.end(), 1);
        std::ranges::stable_sort(order, std::greater{}, [&](std::uint8_t guest) { return uses[guest]; });
        constexpr std::array hosts{rcx, rsi, rdi, r8, r9, r10, r11, r12, r13, r14};
        for (std::size_t i = 0; i < hosts.size(); ++i) hosts_[order[i]] = hosts[i];
    }

    /// Returns the host register or the place in the frame that holds `guest`: all 8 bytes, or the low 4.
    asmjit::Operand operand(std::uint8_t guest, std::uint32_t size = 8) const {
        if (!hosts_[guest]) return home(guest, size);
        return size == 8 ? Gp{*hosts_[guest]} : Gp{hosts_[guest]->r32()};
    }

    /// Returns the host register of `guest`, or else loads it into `scratch` and returns that.
    Gpq read(std::uint8_t guest, const Gpq& scratch) const {
        if (!hosts_[guest]) copy(scratch, guest);
        return hosts_[guest].value_or(scratch);
    }

    void copy(Gpq to, std::uint8_t guest) const {
        if (hosts_[guest] != to) assembler_.emit(Inst::kIdMov, to, operand(guest));
    }

    /// Returns the register in which to compute a value for `guest`. write() then stores it.
    Gpq target(std::uint8_t guest) const { return hosts_[guest].value_or(rax); }

    void write(std::uint8_t guest, Gpq value) const {
        if (guest != discard_register && hosts_[guest] != value)
            assembler_.emit(Inst::kIdMov, operand(guest), value);
    }

    void load_all() const {
        for (std::uint8_t guest = 0; guest < discard_register; ++guest) {
            if (hosts_[guest]) assembler_.mov(*hosts_[guest], home(guest));
        }
    }

    void store_all() const {
        for (std::uint8_t guest = 0; guest < discard_register; ++guest) {
            if (hosts_[guest]) assembler_.mov(home(guest), *hosts_[guest]);
        }
    }

    static Mem home(std::uint8_t guest, std::uint32_t size = 8) {
        return in_frame(offsetof(Translation::Frame, hart.x) + sizeof(std::uint64_t) * guest, size);
    }

private:
    Assembler& assembler_;
    std::array<std::optional<Gpq>, discard_register + 1> hosts_;
};

/// Emits an instruction that only computes a register from registers. Returns false for any other.
bool emit_arithmetic(Assembler& assembler, const Registers& registers, const Op& op);

}  // namespace pcclab::cores::x86
