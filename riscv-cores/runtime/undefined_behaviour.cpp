// GCC and clang describe a checked operation alike: 16 bytes of source location, and then a pointer to each
// operand's type. A type is a 16-bit kind, 16 bits that hold the logarithm of its width and whether it is
// signed, and its name in quotes.
#include "runtime/undefined_behaviour.hpp"

#include <fmt/core.h>

#include "runtime/guest_text.hpp"
#include "support/text.hpp"

namespace pcclab::cores {

std::optional<UndefinedOperation::Operand> UndefinedOperation::read_operand(Memory memory, Address type_field,
                                                                            std::uint64_t word) {
    constexpr std::uint32_t widest_logarithm = 7;
    Operand operand;
    std::uint16_t info = 0;
    if (!memory.load(type_field, operand.type) || !memory.load(operand.type + 2, info)) return std::nullopt;
    operand.bits = 1U << std::min<std::uint32_t>(info >> 1, widest_logarithm);
    // A value that is wider than a register is passed by its address.
    std::uint64_t low = word;
    std::uint64_t high = 0;
    if (operand.bits > 64 && (!memory.load(word, low) || !memory.load(word + 8, high))) return std::nullopt;
    const std::uint32_t spare = 128 - operand.bits;
    const unsigned __int128 top = (static_cast<unsigned __int128>(high) << 64 | low) << spare;
    operand.value =
        (info & 1) != 0 ? static_cast<__int128>(top) >> spare : static_cast<__int128>(top >> spare);
    return operand;
}

std::optional<UndefinedOperation> UndefinedOperation::read(std::span<const std::uint64_t, 8> arguments,
                                                           Memory memory) {
    if (arguments[0] > PCCLAB_CHECK_UNREACHABLE) return std::nullopt;
    UndefinedOperation operation;
    const auto check = operation.check_ = static_cast<pcclab_check>(arguments[0]);
    if (check == PCCLAB_CHECK_BIT_SCAN || check == PCCLAB_CHECK_UNREACHABLE) return operation;

    const Address first_type = arguments[1] + 16;
    const bool is_index = check == PCCLAB_CHECK_INDEX;
    const bool is_binary = check <= PCCLAB_CHECK_SHIFT && check != PCCLAB_CHECK_NEGATE;
    // The left operand of an index is the array, of which only the type is given.
    const auto left = read_operand(memory, first_type, is_index ? 0 : arguments[2]);
    const auto right = read_operand(memory, first_type + (is_index || check == PCCLAB_CHECK_SHIFT ? 8 : 0),
                                    arguments[is_binary ? 3 : 2]);
    if (!left || !right) return std::nullopt;
    operation.left_ = *left;
    operation.right_ = *right;
    return operation;
}

UndefinedKind UndefinedOperation::kind() const {
    if (check_ == PCCLAB_CHECK_INDEX) return UndefinedKind::out_of_bounds;
    if (check_ > PCCLAB_CHECK_SHIFT) return UndefinedKind::other;
    if (check_ == PCCLAB_CHECK_DIVIDE && right_.value == 0) return UndefinedKind::zero_divisor;
    if (check_ != PCCLAB_CHECK_SHIFT) return UndefinedKind::signed_overflow;
    // A negative value that keeps all of its bits is undefined too, but it has not overflowed.
    return has_bad_count() || left_.value >> (left_.bits - 1 - right_.value) == -1
               ? UndefinedKind::bad_shift
               : UndefinedKind::signed_overflow;
}

std::string UndefinedOperation::shift_text(const std::string& type) const {
    if (has_bad_count()) {
        return fmt::format(
            "a shift of {} by {} is undefined; keep the count from 0 to {}, or widen the value", type,
            right_.value, left_.bits - 1);
    }
    if (kind() == UndefinedKind::bad_shift) {
        return fmt::format("{} << {} shifts a negative value left, which is undefined; multiply instead",
                           left_.value, right_.value);
    }
    return fmt::format(
        "signed overflow: the shift {} << {} does not fit in {}, which is undefined; shift a wider or an "
        "unsigned type",
        left_.value, right_.value, type);
}

std::string UndefinedOperation::text(Memory memory) const {
    constexpr std::size_t longest_type = 100;
    const std::string type = printable(read_text(memory, left_.type + 4, longest_type).value_or("its type"));
    const auto overflow = [&](const std::string& expression) {
        return fmt::format(
            "signed overflow: {} does not fit in {}, which is undefined; use a wider type, or an unsigned "
            "one "
            "where it should wrap",
            expression, type);
    };
    const auto of_both = [&](char sign) { return fmt::format("{} {} {}", left_.value, sign, right_.value); };
    switch (check_) {
    case PCCLAB_CHECK_ADD:
        return overflow(of_both('+'));
    case PCCLAB_CHECK_SUBTRACT:
        return overflow(of_both('-'));
    case PCCLAB_CHECK_MULTIPLY:
        return overflow(of_both('*'));
    case PCCLAB_CHECK_NEGATE:
        return overflow(fmt::format("-({})", left_.value));
    case PCCLAB_CHECK_DIVIDE:
        return overflow(of_both('/'));
    case PCCLAB_CHECK_SHIFT:
        return shift_text(type);
    case PCCLAB_CHECK_INDEX:
        return fmt::format("index {} is out of the bounds of {}, which is undefined; test or mask the index",
                           right_.value, type);
    case PCCLAB_CHECK_ARRAY_LENGTH:
        return fmt::format("an array of length {} is undefined; keep the length above 0", left_.value);
    case PCCLAB_CHECK_BOOL:
        return fmt::format("a bool that holds {} is undefined; store only true or false in it", left_.value);
    case PCCLAB_CHECK_BIT_SCAN:
        return "0 has no highest or lowest set bit, so doca_pcc_dev_fls, __builtin_clz and __builtin_ctz are "
               "undefined for it; test the value first";
    case PCCLAB_CHECK_UNREACHABLE:
        break;
    }
    return "__builtin_unreachable() is reached, which is undefined; handle this case";
}

}  // namespace pcclab::cores
