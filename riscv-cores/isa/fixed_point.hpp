// The three custom instructions, on 16.16 values. The hardware's rounding and corner cases are not published;
// these are ours, chosen so that a circuit can match them bit for bit.
#pragma once

#include <cstdint>

namespace pcclab::cores {

/// Returns 1/x, rounded towards zero. For x >= 0 the result is unsigned and saturates at 0xffffffff. For x <
/// 0 it is signed and saturates at -2^31.
std::uint32_t fxp_reciprocal(std::int32_t x);
/// Returns log2(x) rounded down, or -2^31 for 0.
std::int32_t fxp_logarithm(std::uint32_t x);
/// Returns 2^x rounded down. The result saturates at 0xffffffff.
std::uint32_t fxp_power(std::int32_t x);

}  // namespace pcclab::cores
