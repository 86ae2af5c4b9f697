#include "devtools/gdb/history.hpp"

#include "runtime/call_stack.hpp"

namespace pcclab {
namespace {

constexpr std::size_t word_bytes = sizeof(std::uint64_t);
constexpr std::size_t first_word = std::tuple_size_v<History::Registers>;

}  // namespace

MemoryAccess next_access(const History::Registers& registers, cores::Memory memory) {
    const cores::Instruction instruction = cores::instruction_at(memory, registers[History::pc_number]);
    const std::uint64_t width = bytes_accessed(instruction);
    if (width == 0) return {};
    const bool atomic = is_atomic(instruction.opcode);
    return {registers[instruction.rs1] + static_cast<cores::Address>(atomic ? 0 : instruction.imm), width,
            atomic || is_load(instruction.opcode), atomic || !is_load(instruction.opcode)};
}

void History::note(std::size_t place, std::uint64_t value) {
    Change change{value, static_cast<std::uint32_t>(place)};
    swap(change);
    if (change.other_value == value) return;
    changes_.push_back(change);
    ++steps_.back().changes;
    change_ = changes_.size();
}

void History::note_ram(std::span<const std::uint8_t> ram, std::size_t from, std::size_t until) {
    for (std::size_t word = from / word_bytes; word * word_bytes < std::min(until, ram.size()); ++word) {
        std::uint64_t value = 0;
        std::memcpy(&value, &ram[word * word_bytes], std::min(word_bytes, ram.size() - word * word_bytes));
        note(first_word + word, value);
    }
}

void History::swap(Change& change) {
    if (change.place < first_word) return std::swap(registers_[change.place], change.other_value);
    std::uint8_t* const word = &ram_[(change.place - first_word) * word_bytes];
    std::swap_ranges(word, word + word_bytes, reinterpret_cast<std::uint8_t*>(&change.other_value));
}

/// Within a call, only the last instruction's store and a call of the runtime can have changed the RAM.
void History::add(const Registers& registers, cores::Memory memory) {
    const bool begins_call = next_call_.has_value();
    ram_.resize(std::max(ram_.size(), (memory.ram().size() + word_bytes - 1) / word_bytes * word_bytes));
    steps_.push_back({0, begins_call});
    if (begins_call) calls_.push_back(*std::exchange(next_call_, std::nullopt));
    if (begins_call || cores::instruction_at(memory, registers_[pc_number]).opcode == cores::Opcode::ecall) {
        note_ram(memory.ram(), 0, SIZE_MAX);
    } else if (const MemoryAccess last = next_access(registers_, memory); last.writes) {
        note_ram(memory.ram(), last.address - PCCLAB_RAM_BASE, last.address - PCCLAB_RAM_BASE + last.width);
    }
    for (std::size_t place = 0; place < registers.size(); ++place) note(place, registers[place]);
    while (changes_.size() > most_changes) forget_oldest();
    step_ = steps_.size() - 1;
    call_ = calls_.size() - 1;
    change_ = changes_.size();
}

void History::amend(const Registers& registers, cores::Memory memory) {
    note_ram(memory.ram(), 0, SIZE_MAX);
    for (std::size_t place = 0; place < registers.size(); ++place) note(place, registers[place]);
}

void History::forget_oldest() {
    changes_.erase(changes_.begin(), changes_.begin() + steps_.front().changes);
    steps_.pop_front();
    if (steps_.front().begins_call == 0) return;
    calls_.pop_front();
    ++calls_forgotten_;
}

bool History::step_back() {
    if (step_ == 0) return false;
    const Step step = steps_[step_--];
    for (std::uint32_t done = 0; done < step.changes; ++done) swap(changes_[--change_]);
    call_ -= step.begins_call;
    return true;
}

bool History::step_forward() {
    if (is_at_present()) return false;
    const Step step = steps_[++step_];
    for (std::uint32_t done = 0; done < step.changes; ++done) swap(changes_[change_++]);
    call_ += step.begins_call;
    return true;
}

}  // namespace pcclab
