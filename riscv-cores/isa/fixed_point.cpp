#include "isa/fixed_point.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace pcclab::cores {
namespace {

constexpr int fraction_bits = 16;
/// Both loops work on a mantissa in [1, 2) with 31 fraction bits.
constexpr int mantissa_bits = 31;

constexpr std::uint64_t square_root(std::uint64_t x) {
    std::uint64_t root = 0;
    for (std::uint64_t bit = 1ULL << 31; bit != 0; bit >>= 1) {
        if ((root | bit) * (root | bit) <= x) root |= bit;
    }
    return root;
}

/// The roots are 2^(1/2), 2^(1/4), and so on.
constexpr auto roots_of_two = [] {
    std::array<std::uint64_t, fraction_bits> roots{};
    std::uint64_t value = 2ULL << mantissa_bits;
    for (std::uint64_t& root : roots) root = value = square_root(value << mantissa_bits);
    return roots;
}();

}  // namespace

std::uint32_t fxp_reciprocal(std::int32_t x) {
    if (x == 0) return UINT32_MAX;
    return static_cast<std::uint32_t>(std::clamp<std::int64_t>((1LL << 32) / x, INT32_MIN, UINT32_MAX));
}

std::int32_t fxp_logarithm(std::uint32_t x) {
    if (x == 0) return INT32_MIN;
    const int leading = std::countl_zero(x);
    std::uint64_t mantissa = std::uint64_t{x} << leading;
    std::int32_t result = mantissa_bits - leading - fraction_bits;
    // Squaring doubles the logarithm, which brings its next bit into the integer part.
    for (int i = 0; i < fraction_bits; ++i) {
        mantissa = mantissa * mantissa >> mantissa_bits;
        const auto carry = static_cast<std::int32_t>(mantissa >> 32);
        mantissa >>= carry;
        result = result * 2 + carry;
    }
    return result;
}

std::uint32_t fxp_power(std::int32_t x) {
    const std::int32_t whole = x >> fraction_bits;
    if (whole >= fraction_bits) return UINT32_MAX;
    if (whole < -fraction_bits) return 0;
    std::uint64_t mantissa = 1ULL << mantissa_bits;
    for (int i = 0; i < fraction_bits; ++i) {
        if ((x >> (fraction_bits - 1 - i) & 1) != 0) mantissa = mantissa * roots_of_two[i] >> mantissa_bits;
    }
    return static_cast<std::uint32_t>(mantissa >> (mantissa_bits - fraction_bits - whole));
}

}  // namespace pcclab::cores
