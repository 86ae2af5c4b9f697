// The seam between firmware and whatever executes its instructions.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "engine/memory.hpp"

namespace pcclab::cores {

struct Work {
    bool operator==(const Work&) const = default;

    std::uint32_t instructions = 0;
    std::uint32_t cycles = 0;
};

/// Watches a call, an instruction at a time.
class Tracer {
public:
    /// The instruction at `pc` is about to run. `registers` are x0 to x31.
    virtual void before(Address pc, std::span<std::uint64_t, 32> registers, Memory memory, Work so_far) = 0;

protected:
    ~Tracer() = default;
};

/// A function call. The stack is empty, the return address is PCCLAB_RETURN_ADDRESS and other registers are
/// 0.
struct Call {
    Address entry = 0;
    std::array<std::uint64_t, 6> arguments{};
    /// The call traps at its first jump or taken branch after this many instructions.
    std::uint32_t budget = 0;
    Tracer* tracer = nullptr;
    /// Stores to this many bytes above the stack must be noticed.
    std::uint64_t watched_bytes = 0;
    /// 1 << the event's type, if this call handles one. A getter that is not for that type must be noticed.
    std::uint8_t event_bit = 0;
};

/// The load of one use of an event's getter.
struct GetterSite {
    std::uint32_t pc;
    /// A bit for each type of event that has this field.
    std::uint32_t types;
};

/// What a NIC lets pass in silence. An engine may report more loads and stores than its Call asks for.
enum class Notice : std::uint8_t { load, store, zero_divisor };

struct Note {
    bool operator==(const Note&) const = default;

    /// An atomic is a store.
    Notice kind;
    std::uint32_t pc;
    Address address;
    /// For a store, what the eight bytes there held, so that the handler can be undone.
    std::uint64_t before;
};

enum class Trap : std::uint8_t {
    none,
    illegal_instruction,
    breakpoint,
    bad_load,
    bad_store,
    bad_jump,
    misaligned_atomic,
    bad_host_call,
    budget_spent,
};

struct Outcome {
    bool operator==(const Outcome&) const = default;

    Trap trap = Trap::none;
    Work work;
    /// What the function returned, or the address that it failed to reach.
    std::uint64_t value = 0;
    /// The instruction that trapped.
    Address pc = 0;
};

/// Serves `ecall`, and hears what the engine notices.
class Environment {
public:
    /// `registers` are a0 to a7. Returns the new a0, or nothing to trap.
    virtual std::optional<std::uint64_t> serve(std::span<const std::uint64_t, 8> registers, Memory memory,
                                               Work so_far) = 0;
    /// In order, and before the next host call. Under a tracer, each comes before its instruction has run.
    virtual void notice(std::span<const Note> /*notes*/) {}

    /// The instruction at `pc` is about to reach `address`, or to divide by zero.
    void notice_next(Notice kind, Address pc, Address address, const Memory& memory) {
        Note note{kind, static_cast<std::uint32_t>(pc), address, 0};
        if (kind == Notice::store && !memory.load(address, note.before)) note.before = 0;
        notice({&note, 1});
    }

protected:
    ~Environment() = default;
};

/// Keeps nothing between calls, so one engine serves every NIC that runs the same image.
class Engine {
public:
    virtual ~Engine() = default;
    virtual Outcome run(const Call& call, Memory memory, Environment& environment) const = 0;
};

}  // namespace pcclab::cores
