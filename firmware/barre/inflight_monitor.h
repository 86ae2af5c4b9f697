/*
 * Inflight Monitor: a flow that has sent more than its path holds, and has heard nothing back, is filling a
 * queue that is too deep for CNPs to report in time. It drops to a quarter of its rate until it hears. The
 * throttle is a flag over the rate, so lifting it gives back exactly what it took.
 */
#ifndef INFLIGHT_MONITOR_H
#define INFLIGHT_MONITOR_H

#include "cc_math.h"

struct inflight_monitor {
    uint32_t bytes : 31; /* sent behind a probe that is unanswered, since the last CNP */
    uint32_t throttled : 1;
};

/* Returns whether these bytes began a throttle. */
FORCE_INLINE int inflight_monitor_on_tx(struct inflight_monitor* monitor, uint32_t bytes, uint64_t limit) {
    if (monitor->throttled) return 0;
    monitor->bytes += bytes;
    monitor->throttled = monitor->bytes > limit;
    return (int)monitor->throttled;
}

FORCE_INLINE void inflight_monitor_on_feedback(struct inflight_monitor* monitor, int lift) {
    monitor->bytes = 0;
    if (lift) monitor->throttled = 0;
}

FORCE_INLINE uint32_t inflight_monitor_rate(const struct inflight_monitor* monitor, uint32_t rate) {
    return monitor->throttled ? rate / 4 : rate;
}

#endif
