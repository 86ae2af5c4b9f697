/* Fast Increase: after a long run of periods with no CNP, the path is taken to be empty and the step grows.
 */
#ifndef FAST_INCREASE_H
#define FAST_INCREASE_H

#include "cc_math.h"

struct fast_increase {
    uint32_t clean_periods;
};

FORCE_INLINE void fast_increase_on_cnp(struct fast_increase* state) {
    state->clean_periods = 0;
}

/* Counts `periods` more clean periods. Returns how many of them came after more than `threshold` others. */
FORCE_INLINE uint32_t fast_increase_count(struct fast_increase* state, uint32_t periods, uint32_t threshold) {
    const uint64_t total = (uint64_t)state->clean_periods + periods;
    const uint64_t slow_limit = (uint64_t)threshold + 1;
    state->clean_periods = (uint32_t)cc_min(total, slow_limit);
    return (uint32_t)(total - state->clean_periods);
}

#endif
