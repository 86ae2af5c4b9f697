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
#define RTT_TRACKER_MOST_BYTES ((1U << 30) - 1)

struct rtt_tracker {
    uint32_t latest; /* ns */
    uint32_t base;   /* the least sample; 0 before the first */
    uint32_t last_tx;
    /* The last probe left between these two TX events. */
    uint32_t sent_after;
    uint32_t sent_at;
    uint32_t bytes : 30; /* since that probe left */
    uint32_t waiting : 1;
    /* A probe leads its burst, so the reply can come before the TX event that reports the probe. */
    uint32_t answered_early : 1;
};

FORCE_INLINE int rtt_tracker_is_overdue(const struct rtt_tracker* tracker, uint32_t now) {
    return tracker->waiting && cc_elapsed(now, tracker->sent_at) / RTT_TRACKER_PATIENCE > tracker->latest;
}

/* Returns whether to ask for a probe. It asks until one is seen to leave, so a lost TX event does no harm. */
FORCE_INLINE int rtt_tracker_on_tx(struct rtt_tracker* tracker, const struct cc_event* event, uint32_t bytes,
                                   uint32_t spacing) {
    int asks = 0;
    if (event->flags & DOCA_PCC_DEV_TX_FLAG_RTT_REQ_SENT) {
        tracker->waiting = !tracker->answered_early;
        tracker->sent_after = tracker->last_tx;
        tracker->sent_at = event->now;
        tracker->bytes = 0;
    } else {
        tracker->bytes = (uint32_t)cc_min(tracker->bytes + bytes, RTT_TRACKER_MOST_BYTES);
        asks = (!tracker->waiting || rtt_tracker_is_overdue(tracker, event->now)) &&
               (tracker->bytes >= spacing || tracker->base == 0);
    }
    tracker->last_tx = event->now;
    tracker->answered_early = 0;
    return asks;
}

/*
 * Returns whether this answers the last probe, and not an earlier one that was late. With `stamped`, the
 * sample comes from the timestamp that the reply carries. Without, it comes from the last probe sent, which
 * is the wrong one in that case.
 */
FORCE_INLINE int rtt_tracker_on_reply(struct rtt_tracker* tracker, const struct cc_event* event,
                                      int stamped) {
    const uint32_t stamp = doca_pcc_dev_get_rtt_req_send_timestamp(event->raw);
    const uint32_t age = cc_elapsed(event->now, stamp);
    const uint32_t sample = stamped ? age : cc_elapsed(event->now, tracker->sent_at);
    if (sample != 0 && (stamped || tracker->waiting)) {
        tracker->latest = sample;
        if (tracker->base == 0 || sample < tracker->base) tracker->base = sample;
    }
    if (age <= cc_elapsed(event->now, tracker->last_tx)) tracker->answered_early = 1;
    if (tracker->waiting && age > cc_elapsed(event->now, tracker->sent_after)) return 0;
    tracker->waiting = 0;
    return 1;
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
