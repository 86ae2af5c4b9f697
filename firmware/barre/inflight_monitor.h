/*
 * Inflight Monitor: a flow that has sent more behind an unanswered probe than its idle path holds is filling
 * a queue. It drops to a quarter of its rate until the probe is answered. The throttle is a flag over the
 * rate, so lifting it gives back exactly what it took: cuts that overshoot while a deep queue drains are
 * made up for, up to four times, as soon as the queue is gone.
 */
#ifndef INFLIGHT_MONITOR_H
#define INFLIGHT_MONITOR_H

#include "cc_math.h"

struct inflight_monitor {
    uint32_t bytes : 29; /* sent behind the unanswered probe */
    uint32_t throttled : 1;
    uint32_t cnp_since_probe : 1;
    uint32_t probes_are_lost : 1; /* so silence says nothing of a queue */
};

#define INFLIGHT_MONITOR_MOST_BYTES ((1U << 29) - 1)

/* Returns whether these bytes began a throttle. */
FORCE_INLINE int inflight_monitor_on_tx(struct inflight_monitor* monitor, uint32_t bytes, uint64_t limit) {
    if (monitor->throttled || monitor->probes_are_lost) return 0;
    monitor->bytes = (uint32_t)cc_min(monitor->bytes + bytes, INFLIGHT_MONITOR_MOST_BYTES);
    monitor->throttled = monitor->bytes > limit;
    return (int)monitor->throttled;
}

FORCE_INLINE void inflight_monitor_on_probe(struct inflight_monitor* monitor) {
    monitor->cnp_since_probe = 0;
}

/* A queue that held the probe this long would have brought CNPs. Without any, the probe was lost. */
FORCE_INLINE void inflight_monitor_on_timeout(struct inflight_monitor* monitor) {
    if (!monitor->cnp_since_probe) *monitor = (struct inflight_monitor){.probes_are_lost = 1};
}

FORCE_INLINE void inflight_monitor_on_cnp(struct inflight_monitor* monitor, int lift) {
    if (lift) *monitor = (struct inflight_monitor){0};
    monitor->cnp_since_probe = 1;
}

FORCE_INLINE void inflight_monitor_on_answer(struct inflight_monitor* monitor, int lift) {
    *monitor = (struct inflight_monitor){.throttled = monitor->throttled && !lift};
}

FORCE_INLINE uint32_t inflight_monitor_rate(const struct inflight_monitor* monitor, uint32_t rate) {
    return monitor->throttled ? rate / 4 : rate;
}

#endif
