#include "engine/program.hpp"

#include <algorithm>
#include <cstring>

#include "isa/timing.hpp"

namespace pcclab::cores {
namespace {

constexpr std::uint32_t undecoded = UINT32_MAX;

Instruction decode_at(std::span<const std::uint8_t> code, std::size_t offset) {
    if (offset >= code.size()) return {};
    std::uint32_t word = 0;
    std::memcpy(&word, &code[offset], std::min(sizeof word, code.size() - offset));
    const Instruction instruction = decode(word);
    return offset + instruction.length <= code.size() ? instruction : Instruction{};
}

}  // namespace

DecodedProgram::DecodedProgram(std::span<const std::uint8_t> code, Address base,
                               std::span<const GetterSite> getters)
    : base_(base), starts_(code.size() / 2, undecoded) {
    // The first run is the program as compiled. The others start inside its instructions, where a jump may
    // land too.
    for (std::size_t half = 0; half < starts_.size(); ++half) {
        if (starts_[half] == undecoded) decode_run(code, 2 * half);
        if (half == 0) compiled_ = ops_.size();
    }
    link_jumps();
    for (const GetterSite& site : getters) {
        const Op* op = find(site.pc);
        if (op != nullptr && op->opcode == Opcode::lwu) {
            ops_[static_cast<std::size_t>(op - ops_.data())].rs2 = static_cast<std::uint8_t>(~site.types);
        }
    }
}

void DecodedProgram::decode_run(std::span<const std::uint8_t> code, std::size_t offset) {
    Instruction instruction = decode_at(code, offset);
    while (offset / 2 < starts_.size() && starts_[offset / 2] == undecoded) {
        const Instruction next = decode_at(code, offset + instruction.length);
        starts_[offset / 2] = static_cast<std::uint32_t>(ops_.size());
        append(instruction, base_ + offset,
               pack_work(1, timing::cycles(instruction.opcode) + timing::stall(instruction, next)));
        offset += instruction.length;
        instruction = next;
    }
    append({.opcode = Opcode::resume}, base_ + offset, 0);
}

void DecodedProgram::append(const Instruction& instruction, Address pc, PackedWork cost) {
    Op op{instruction.opcode, instruction.rd, instruction.rs1, instruction.rs2, instruction.imm, total_};
    if (op.rd == reg::zero) op.rd = discard_register;
    if (op.opcode == Opcode::jal || op.opcode == Opcode::jalr) op.rs2 = instruction.length;
    if (const std::int64_t sum = static_cast<std::int64_t>(pc) + op.imm;
        op.opcode == Opcode::auipc && sum <= INT32_MAX) {
        op.opcode = Opcode::lui;
        op.imm = static_cast<std::int32_t>(sum);
    }
    ops_.push_back(op);
    pcs_.push_back(static_cast<std::uint32_t>(pc));
    total_ += cost;
}

void DecodedProgram::link_jumps() {
    const std::size_t count = ops_.size();
    for (std::size_t i = 0; i < count; ++i) {
        const Opcode opcode = ops_[i].opcode;
        if (!is_branch(opcode) && opcode != Opcode::jal && opcode != Opcode::resume) continue;
        const std::int32_t target = static_cast<std::int32_t>(pcs_[i]) + ops_[i].imm;
        std::size_t index = ops_.size();
        if (const Op* found = find(static_cast<Address>(target))) {
            index = static_cast<std::size_t>(found - ops_.data());
        } else {
            append({.opcode = Opcode::no_code, .imm = target}, pcs_[i], 0);
        }
        ops_[i].imm = static_cast<std::int32_t>(index) - static_cast<std::int32_t>(i);
    }
    // This last entry gives every Op a successor whose `before` can be read.
    append({.opcode = Opcode::no_code}, 0, 0);
}

}  // namespace pcclab::cores
