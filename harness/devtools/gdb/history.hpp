// What the debugged handlers have done, so that GDB can go back through it.
//
// The history has a copy of the registers and the RAM, and for each instruction the words that changed before
// it. To go back or forth it swaps those words with the copy's. Whatever other flows' handlers did between
// two calls is one such step. The run itself never goes back.
#pragma once

#include <array>
#include <deque>
#include <optional>
#include <vector>

#include "runtime/event.hpp"
#include "runtime/services.hpp"

namespace pcclab {

class History {
public:
    /// These are x0 to x31, and the pc.
    using Registers = std::array<std::uint64_t, 33>;
    static constexpr std::size_t pc_number = 32;

    struct Call {
        Time time;
        std::uint32_t host;
        cores::Event event;
    };

    /// The oldest steps are forgotten beyond this many words, which take about 100 MB.
    static constexpr std::size_t most_changes = 6'000'000;

    /// The next instruction that is added is the first of this call.
    void begin_call(const Call& call) { next_call_ = call; }
    /// Adds the state before an instruction. The history must be at the present.
    void add(const Registers& registers, cores::Memory memory);
    /// Takes up what GDB has written at the present.
    void amend(const Registers& registers, cores::Memory memory);

    /// These two move by one instruction, and return false if there is none.
    bool step_back();
    bool step_forward();

    bool is_at_present() const { return step_ + 1 >= steps_.size(); }
    const Registers& registers() const { return registers_; }
    std::span<std::uint8_t> ram() { return ram_; }
    const Call& call() const { return calls_[call_]; }
    /// Returns a number that differs between calls.
    std::uint64_t call_number() const { return calls_forgotten_ + call_; }

private:
    /// The places of the RAM's words follow those of the registers.
    struct Change {
        std::uint64_t other_value;
        std::uint32_t place;
    };
    struct Step {
        std::uint32_t changes : 31;
        std::uint32_t begins_call : 1;
    };

    void note(std::size_t place, std::uint64_t value);
    void note_ram(std::span<const std::uint8_t> ram, std::size_t from, std::size_t until);
    void swap(Change& change);
    void forget_oldest();

    Registers registers_{};
    std::vector<std::uint8_t> ram_;
    std::deque<Change> changes_;
    std::deque<Step> steps_;
    std::deque<Call> calls_;
    std::optional<Call> next_call_;
    std::uint64_t calls_forgotten_ = 0;
    /// The copy is as it was before this step's instruction, in this call, and has so many of the changes.
    std::size_t step_ = 0;
    std::size_t call_ = 0;
    std::size_t change_ = 0;
};

/// The bytes that an instruction reads or writes.
struct MemoryAccess {
    cores::Address address = 0;
    std::uint64_t width = 0;
    bool reads = false;
    bool writes = false;
};
MemoryAccess next_access(const History::Registers& registers, cores::Memory memory);

}  // namespace pcclab
