#include "runtime/call_stack.hpp"

namespace pcclab::cores {

Instruction instruction_at(Memory memory, Address pc) {
    std::uint32_t word = 0;
    std::uint16_t half = 0;
    if (memory.load(pc, word)) return decode(word);
    return memory.load(pc, half) ? decode(half) : Instruction{};
}

void CallStack::before(Address pc, std::span<std::uint64_t, 32> registers, Memory memory, CallCost so_far) {
    if (instruction_.opcode == Opcode::jal || instruction_.opcode == Opcode::jalr) {
        if (instruction_.rd == reg::ra) {
            calls_[depth_++ % calls_.size()] = pc_;
        } else if (instruction_.rs1 == reg::ra && depth_ != 0) {
            --depth_;
        }
    }
    pc_ = pc;
    instruction_ = instruction_at(memory, pc);
    if (next_ != nullptr) next_->before(pc, registers, memory, so_far);
}

Backtrace CallStack::backtrace() const {
    constexpr std::size_t longest = 8;
    Backtrace trace{pc_};
    for (std::size_t depth = depth_; depth > 0 && trace.size() < longest; --depth) {
        trace.push_back(calls_[(depth - 1) % calls_.size()]);
    }
    return trace;
}

}  // namespace pcclab::cores
