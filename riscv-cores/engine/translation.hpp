// Firmware code translated to this host's machine code.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>

#include "engine/hart.hpp"

namespace pcclab::cores {

/// A program as machine code of this host. It runs the common instructions, with every check and count, and
/// stops before any that needs the emulator: a trap, a host call, an atomic or most watch hits. The
/// interpreter runs that one instruction, so faults are defined in one place. Translated code never calls
/// out, so nothing throws through it.
class Translation {
public:
    /// Where a call's memory lies, and how far the call may go.
    struct Bounds {
        Bounds(const Call& call, Memory memory);

        std::uint8_t* ram;
        const std::uint8_t* rom;
        /// The last offset at which 1, 2, 4 and 8 bytes lie within RAM.
        std::array<std::uint64_t, 4> ram_end;
        /// The last offsets at which 8 bytes lie within the stack and within ROM.
        std::uint64_t stack_end;
        std::uint64_t rom_end;
        std::uint64_t watched_bytes;
        std::uint32_t budget;
    };

    /// All that the code reads and writes, apart from the guest's memory.
    struct Frame {
        Frame(const Call& call, const Op* entry, const Bounds& within)
            : hart(call, entry), bounds(within), event_bit(call.event_bit) {
            next_hit = watch_hits.data();
        }
        Frame(Frame&&) = delete;

        bool has_hits() const { return next_hit != watch_hits.data(); }

        Hart hart;
        Bounds bounds;
        std::uint8_t event_bit;
        /// The code lists its watched stores here, and stops at one for which there is no room.
        std::array<WatchHit, 16> watch_hits;
        WatchHit* next_hit;
    };

    using Enter = bool (*)(Frame*, const void* code);

    /// What can be worked out once for a call that is made again and again on the same memory.
    struct PreparedCall {
        /// Is as Translation::run(), for a fresh frame.
        bool run(Frame& frame) const { return enter(&frame, code); }

        Bounds bounds;
        const Op* entry;
        Enter enter;
        const void* code;
    };

    /// Returns null unless this host is an x86-64 with BMI2 that lets a process make code. `program` must
    /// outlive the translation.
    static std::unique_ptr<const Translation> of(const DecodedProgram& program);
    Translation(Translation&&) = delete;
    ~Translation();

    /// Runs from `hart.op`. Returns true if the call has returned, and its work is then in `hart.bias`.
    bool run(Frame& frame) const {
        frame.next_hit = frame.watch_hits.data();
        const auto index = static_cast<std::size_t>(frame.hart.op - first_);
        return index < entries_.size() && enter_(&frame, entries_[index]);
    }

    /// Returns nothing if the entry has no translation.
    std::optional<PreparedCall> prepare(const Op* entry, const Bounds& bounds) const {
        const auto index = static_cast<std::size_t>(entry - first_);
        if (index >= entries_.size()) return std::nullopt;
        return PreparedCall{bounds, entry, enter_, entries_[index]};
    }

private:
    Translation(std::span<std::uint8_t> code, const Op* first) : code_(code), first_(first) {}

    std::span<std::uint8_t> code_;
    const Op* first_;
    Enter enter_ = nullptr;
    /// These are the entry points of the program's compiled Ops.
    std::vector<const void*> entries_;
};

inline Translation::Bounds::Bounds(const Call& call, Memory memory)
    : ram(memory.ram().data()),
      rom(memory.rom().data()),
      ram_end{memory.ram().size() - 1, memory.ram().size() - 2, memory.ram().size() - 4,
              memory.ram().size() - 8},
      stack_end(std::min<std::uint64_t>(memory.ram().size(), PCCLAB_STACK_BYTES) - 8),
      rom_end(memory.rom().size() - 8),
      watched_bytes(call.watched_bytes),
      budget(call.budget) {}

}  // namespace pcclab::cores
