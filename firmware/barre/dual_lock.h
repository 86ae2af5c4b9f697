/*
 * Dual-lock: an increase waits for both a round trip and some bytes. With the timer alone, a flow that sends
 * less than a packet per round trip would rise many times between chances of being marked.
 */
#ifndef DUAL_LOCK_H
#define DUAL_LOCK_H

#include "cc_math.h"

struct dual_lock {
    uint32_t opened_at;
    uint32_t bytes;
};

FORCE_INLINE void dual_lock_restart(struct dual_lock* lock, uint32_t now) {
    lock->opened_at = now;
    lock->bytes = 0;
}

FORCE_INLINE void dual_lock_on_tx(struct dual_lock* lock, uint32_t bytes) {
    lock->bytes += bytes;
}

/* The timer runs on: only the bytes must be earned again. */
FORCE_INLINE void dual_lock_on_cnp(struct dual_lock* lock) {
    lock->bytes = 0;
}

FORCE_INLINE int dual_lock_time_open(const struct dual_lock* lock, uint32_t now, uint32_t rtt) {
    return cc_elapsed(now, lock->opened_at) > rtt;
}

FORCE_INLINE int dual_lock_bytes_open(const struct dual_lock* lock, uint32_t threshold) {
    return lock->bytes > threshold;
}

#endif
