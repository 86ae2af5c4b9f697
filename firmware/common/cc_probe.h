/* Keeps one probe in flight at a time, for algorithms that act on each reply. */
#ifndef CC_PROBE_H
#define CC_PROBE_H

#include "cc_event.h"

/* A probe counts as lost after this many ns. A late reply is still used. */
#define CC_PROBE_PATIENCE 1000000U

struct cc_probe {
    uint32_t since; /* when the latest probe was asked for, or left */
    uint32_t asked;
};

/* Call this on a reply, to ask for the next probe. It returns 1, the value for `rtt_req`. */
FORCE_INLINE uint32_t cc_probe_ask(struct cc_probe* probe, const struct cc_event* event) {
    probe->since = event->now;
    return probe->asked = 1;
}

/*
 * Call this on a TX event. It returns whether to ask for a probe. Asking until one is seen to leave would
 * send two, since events lag behind the wire, and a flow with more probes would take more steps.
 */
FORCE_INLINE uint32_t cc_probe_on_tx(struct cc_probe* probe, const struct cc_event* event) {
    if (event->flags & DOCA_PCC_DEV_TX_FLAG_RTT_REQ_SENT) probe->since = event->now;
    if (probe->asked && cc_elapsed(event->now, probe->since) <= CC_PROBE_PATIENCE) return 0;
    return cc_probe_ask(probe, event);
}

/* Returns an RTT event's round trip in ns, which is at least 1. */
FORCE_INLINE uint32_t cc_round_trip(const struct cc_event* event) {
    return (uint32_t)cc_max(cc_elapsed(event->now, doca_pcc_dev_get_rtt_req_send_timestamp(event->raw)), 1);
}

#endif
