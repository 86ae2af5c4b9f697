// The interface between firmware and whatever executes its instructions.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "engine/memory.hpp"

namespace pcclab::cores {

/// What a call has cost its core.
struct CallCost {
    bool operator==(const CallCost&) const = default;

    std::uint32_t instructions = 0;
    std::uint32_t cycles = 0;
};

/// Watches a call, an instruction at a time.
class Tracer {
public:
    /// The instruction at `pc` is about to run. `registers` are x0 to x31.
    virtual void before(Address pc, std::span<std::uint64_t, 32> registers, Memory memory,
                        CallCost so_far) = 0;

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
    /// The engine must report each store to this many bytes above the stack.
    std::uint64_t watched_bytes = 0;
    /// This is 1 << the event's type if the call handles an event. The engine must report each getter that is
    /// not for that type.
    std::uint8_t event_bit = 0;
};

/// The address of the load instruction in one use of an event's getter.
struct GetterSite {
    std::uint32_t pc;
    /// This mask has a bit for each type of event that has the getter's field.
    std::uint32_t types;
};

/// The kinds of instruction that an engine reports, so that the runtime can warn of what a real NIC would let
/// pass in silence. An engine may report more loads and stores than its Call asks for.
enum class WatchKind : std::uint8_t { load, store, zero_divisor };

/// One execution of an instruction that the engine watches for.
struct WatchHit {
    bool operator==(const WatchHit&) const = default;

    /// An atomic counts as a store.
    WatchKind kind;
    std::uint32_t pc;
    Address address;
    /// For a store, this is what the eight bytes at `address` held, so that the handler can be undone.
    std::uint64_t before;
};

/// Why a call ended before it returned.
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

/// How a call ended.
struct CallOutcome {
    bool operator==(const CallOutcome&) const = default;

    Trap trap = Trap::none;
    CallCost work;
    /// This is what the function returned or, after a trap, the address that it failed to reach.
    std::uint64_t value = 0;
    /// The address of the instruction that trapped, if one did.
    Address pc = 0;
};

/// The world outside a call. It serves `ecall`, and receives the watch hits.
class Environment {
public:
    /// `registers` are a0 to a7. Returns the new a0, or nothing to trap.
    virtual std::optional<std::uint64_t> serve(std::span<const std::uint64_t, 8> registers, Memory memory,
                                               CallCost so_far) = 0;
    /// Receives watch hits in order, and before the next host call. Under a tracer, each arrives before its
    /// instruction has run.
    virtual void on_watch_hits(std::span<const WatchHit> /*notes*/) {}

    /// Reports that the instruction at `pc` is about to access `address`, or to divide by zero.
    void report_watch_hit(WatchKind kind, Address pc, Address address, const Memory& memory) {
        WatchHit hit{kind, static_cast<std::uint32_t>(pc), address, 0};
        if (kind == WatchKind::store && !memory.load(address, hit.before)) hit.before = 0;
        on_watch_hits({&hit, 1});
    }

protected:
    ~Environment() = default;
};

/// Executes calls. An engine keeps nothing between calls, so one can serve every NIC that runs the same
/// image.
class Engine {
public:
    virtual ~Engine() = default;
    virtual CallOutcome run(const Call& call, Memory memory, Environment& environment) const = 0;
};

}  // namespace pcclab::cores
