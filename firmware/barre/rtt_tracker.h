/*
 * RTT probes, and the RTT enhancement that rests on them. One probe is out at a time, and the next waits for
 * the flow to send some bytes: a probe per flow and round trip would swamp the cores of a NIC with hundreds
 * of flows.
 */
#ifndef RTT_TRACKER_H
#define RTT_TRACKER_H

#include "cc_event.h"

/* A probe counts as lost after this many round trips. A late reply is still used. */
#define RTT_TRACKER_PATIENCE 4

struct rtt_tracker {
    uint32_t latest; /* ns */
    uint32_t base;   /* the least sample; 0 before the first */
    uint32_t sent_at;
    uint32_t bytes; /* since the last probe left */
    uint8_t waiting;
};

/* Returns whether to ask for a probe. It asks until one is seen to leave, so a lost TX event does no harm. */
FORCE_INLINE int rtt_tracker_on_tx(struct rtt_tracker* tracker, const struct cc_event* event, uint32_t bytes,
                                   uint32_t spacing) {
    if (event->flags & DOCA_PCC_DEV_TX_FLAG_RTT_REQ_SENT) {
        tracker->waiting = 1;
        tracker->sent_at = event->now;
        tracker->bytes = 0;
        return 0;
    }
    tracker->bytes = (uint32_t)cc_min((uint64_t)tracker->bytes + bytes, UINT32_MAX);
    if (tracker->waiting &&
        cc_elapsed(event->now, tracker->sent_at) / RTT_TRACKER_PATIENCE <= tracker->latest) {
        return 0;
    }
    return tracker->bytes >= spacing || tracker->base == 0;
}

/*
 * With `stamped`, the sample comes from the timestamp that the reply carries. Without, it comes from the last
 * probe sent, which is the wrong one when an earlier probe was only late.
 */
FORCE_INLINE void rtt_tracker_on_reply(struct rtt_tracker* tracker, const struct cc_event* event,
                                       int stamped) {
    if (!stamped && !tracker->waiting) return;
    const uint32_t sent_at = stamped ? doca_pcc_dev_get_rtt_req_send_timestamp(event->raw) : tracker->sent_at;
    const uint32_t sample = cc_elapsed(event->now, sent_at);
    tracker->waiting = 0;
    if (sample == 0) return;
    tracker->latest = sample;
    if (tracker->base == 0 || sample < tracker->base) tracker->base = sample;
}

/*
 * A flow on a long path rises less often, so its step is larger in proportion: step * base / reference.
 * That makes up for waiting on the path, so the extra counts only for the share of `period` that the path
 * explains: a flow that waits for its bytes rises no less often on a long path than on a short one.
 * A flow that has only ever met a queue takes the queue for its path, and `limit` bounds what that gains it.
 */
FORCE_INLINE uint32_t rtt_tracker_scale(const struct rtt_tracker* tracker, uint32_t step, uint32_t period,
                                        uint32_t reference, uint32_t limit) {
    const uint32_t base = (uint32_t)cc_min(tracker->base, limit);
    if (base == 0) return step;
    const uint64_t scaled = cc_min(doca_pcc_dev_mult(step, base) / reference, CC_LINE_RATE);
    /* A step that rounds to nothing would leave the flow where it is for good. */
    if (scaled < CC_LEAST_RATE) return (uint32_t)cc_min(step, CC_LEAST_RATE);
    if (scaled <= step || period <= base) return (uint32_t)scaled;
    return step + (uint32_t)((scaled - step) * base / period);
}

#endif
