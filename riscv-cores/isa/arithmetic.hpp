// The instructions whose meaning takes more than an operator.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "isa/instruction.hpp"

namespace pcclab::cores {

/// Returns the result of a W instruction: the low 32 bits, sign-extended.
template <class T>
constexpr std::uint64_t word(T value) {
    return static_cast<std::uint64_t>(static_cast<std::int32_t>(value));
}

/// Division never traps: by zero it gives all ones, and on overflow the dividend.
template <class T>
constexpr T quotient(std::uint64_t dividend, std::uint64_t divisor) {
    const auto a = static_cast<T>(dividend);
    const auto b = static_cast<T>(divisor);
    if (b == 0) return static_cast<T>(-1);
    if (std::is_signed_v<T> && b == static_cast<T>(-1)) return static_cast<T>(0 - dividend);
    return a / b;
}

template <class T>
constexpr T remainder(std::uint64_t dividend, std::uint64_t divisor) {
    const auto a = static_cast<T>(dividend);
    const auto b = static_cast<T>(divisor);
    if (b == 0) return a;
    if (std::is_signed_v<T> && b == static_cast<T>(-1)) return 0;
    return a % b;
}

/// Returns the upper half of the product. Each operand's type says whether it is signed.
template <class A, class B>
constexpr std::uint64_t high_product(A a, B b) {
    using Wide = unsigned __int128;
    return static_cast<std::uint64_t>(static_cast<Wide>(a) * static_cast<Wide>(b) >> 64);
}

constexpr std::uint64_t or_combine_bytes(std::uint64_t value) {
    std::uint64_t result = 0;
    for (std::uint64_t byte = 0xff; byte != 0; byte <<= 8) {
        if ((value & byte) != 0) result |= byte;
    }
    return result;
}

/// Returns what an AMO stores. Words arrive sign-extended, which keeps both their signed and their unsigned
/// order.
constexpr std::uint64_t atomic_result(Opcode opcode, std::uint64_t old, std::uint64_t operand) {
    const bool old_is_less = static_cast<std::int64_t>(old) < static_cast<std::int64_t>(operand);
    switch (opcode) {
    case Opcode::amoadd:
        return old + operand;
    case Opcode::amoxor:
        return old ^ operand;
    case Opcode::amoand:
        return old & operand;
    case Opcode::amoor:
        return old | operand;
    case Opcode::amomin:
        return old_is_less ? old : operand;
    case Opcode::amomax:
        return old_is_less ? operand : old;
    case Opcode::amominu:
        return std::min(old, operand);
    case Opcode::amomaxu:
        return std::max(old, operand);
    default:
        return operand;
    }
}

}  // namespace pcclab::cores
