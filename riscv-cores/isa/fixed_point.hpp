// The three custom instructions, on 16.16 values. The hardware's rounding and corner cases are not published;
// these are ours, chosen so that a circuit can match them bit for bit.
#pragma once

#include <cstdint>

namespace pcclab::cores {

/// 1/x, rounded towards zero. Unsigned for x >= 0, saturating at 0xffffffff; signed for x < 0, saturating at
/// -2^31.
std::uint32_t fxp_reciprocal(std::int32_t x);
/// log2(x), rounded down. -2^31 for 0.
std::int32_t fxp_logarithm(std::uint32_t x);
/// 2^x, rounded down. Saturates at 0xffffffff.
std::uint32_t fxp_power(std::int32_t x);

}  // namespace pcclab::cores
