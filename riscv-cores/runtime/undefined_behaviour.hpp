// Reads what a failed check of the checked build reports.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "engine/memory.hpp"

namespace pcclab::cores {

enum class UndefinedKind : std::uint8_t { signed_overflow, bad_shift, out_of_bounds, zero_divisor, other };

/// One operation whose result C leaves undefined.
class UndefinedOperation {
public:
    /// `arguments` are those of PCCLAB_CALL_UNDEFINED. Returns nothing for an unknown check or a bad pointer.
    static std::optional<UndefinedOperation> read(std::span<const std::uint64_t, 8> arguments, Memory memory);

    UndefinedKind kind() const;
    /// Says what happened, with the operands, and gives the cure.
    std::string text(Memory memory) const;

private:
    /// An integer of any C type.
    struct Operand {
        __int128 value = 0;
        std::uint32_t bits = 0;
        Address type = 0;
    };

    static std::optional<Operand> read_operand(Memory memory, Address type_field, std::uint64_t word);
    bool has_bad_count() const { return right_.value < 0 || right_.value >= left_.bits; }
    std::string shift_text(const std::string& type) const;

    pcclab_check check_{};
    Operand left_;
    Operand right_;
};

}  // namespace pcclab::cores
