/* One probe at a time, for algorithms that act on each reply. */
#ifndef CC_PROBE_H
#define CC_PROBE_H

#include "cc_event.h"

/* A probe counts as lost after this many ns. A late reply is still used. */
#define CC_PROBE_PATIENCE 1000000U

struct cc_probe {
    uint32_t sent_at;
    uint32_t waiting;
};

/* For a TX event. Returns whether to ask for a probe. It asks until one leaves, so a lost event does no harm.
 */
FORCE_INLINE uint32_t cc_probe_on_tx(struct cc_probe* probe, const struct cc_event* event) {
    if (event->flags & DOCA_PCC_DEV_TX_FLAG_RTT_REQ_SENT) {
        probe->sent_at = event->now;
        probe->waiting = 1;
    }
    return !probe->waiting || cc_elapsed(event->now, probe->sent_at) > CC_PROBE_PATIENCE;
}

/* For an RTT event: the round trip in ns, at least 1. */
FORCE_INLINE uint32_t cc_round_trip(const struct cc_event* event) {
    return (uint32_t)cc_max(cc_elapsed(event->now, doca_pcc_dev_get_rtt_req_send_timestamp(event->raw)), 1);
}

#endif
