// A firmware's code, decoded once for the fast engine.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/engine.hpp"
#include "isa/instruction.hpp"

namespace pcclab::cores {

/// A CallCost with its cycles in the high half and its instructions in the low, so that one addition counts
/// both.
using PackedWork = std::uint64_t;

constexpr PackedWork pack_work(std::uint32_t instructions, std::uint32_t cycles) {
    return PackedWork{cycles} << 32 | instructions;
}
constexpr CallCost unpack_work(PackedWork packed) {
    return {static_cast<std::uint32_t>(packed), static_cast<std::uint32_t>(packed >> 32)};
}

/// Writes to x0 go to this extra register, so no instruction tests for it.
inline constexpr std::uint8_t discard_register = 32;

/// An instruction, ready to run. Its successor is the next Op.
struct Op {
    Opcode opcode;
    std::uint8_t rd;
    std::uint8_t rs1;
    /// For jal and jalr, this holds the instruction's length. For a getter's lwu, it has a bit for each type
    /// of event that the getter is not for.
    std::uint8_t rs2;
    /// For a branch, jal and resume, this holds the distance to the target in Ops.
    std::int32_t imm;
    /// The cost of all Ops before this one. A straight run costs the difference between its ends,
    /// so the engine counts only when it jumps.
    PackedWork before;
};

class DecodedProgram {
public:
    DecodedProgram(std::span<const std::uint8_t> code, Address base,
                   std::span<const GetterSite> getters = {});

    /// Returns the Op at `pc`, or null if the address holds no code.
    const Op* find(Address pc) const {
        const Address offset = pc - base_;
        return offset % 2 == 0 && offset / 2 < starts_.size() ? &ops_[starts_[offset / 2]] : nullptr;
    }

    Address pc_of(const Op* op) const { return pcs_[static_cast<std::size_t>(op - ops_.data())]; }
    Address base() const { return base_; }
    std::size_t code_size() const { return 2 * starts_.size(); }

    std::span<const Op> ops() const { return ops_; }
    /// Returns the leading Ops: the instructions as the compiler laid them out, and then a `resume`.
    std::span<const Op> compiled_ops() const { return ops().first(compiled_); }

private:
    void decode_run(std::span<const std::uint8_t> code, std::size_t offset);
    void append(const Instruction& instruction, Address pc, PackedWork cost);
    void link_jumps();

    Address base_;
    std::vector<Op> ops_;
    std::vector<std::uint32_t> pcs_;
    /// This gives, for each halfword of the code, the index of the Op that starts there.
    std::vector<std::uint32_t> starts_;
    std::size_t compiled_ = 0;
    PackedWork total_ = 0;
};

}  // namespace pcclab::cores
