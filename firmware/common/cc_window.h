/*
 * A congestion window on a NIC that takes only a rate: the flow is paced at a window each round trip.
 * Compiled with CC_NIC_WINDOW, it is also a real window, through pcclab_transport.h.
 */
#ifndef CC_WINDOW_H
#define CC_WINDOW_H

#include "cc_probe.h"

#ifdef CC_NIC_WINDOW
#include <pcclab_transport.h>
PCCLAB_DECLARE_TRANSPORT(PCCLAB_SETS_WINDOW, doca_pcc_dev_algo_ctxt_t);
#endif

struct cc_window {
    uint32_t bytes; /* 0 in a new flow */
    uint32_t rtt;   /* the latest, in ns */
    uint32_t rate;
};

/* Sets the window and its rate. The window is capped at what the line rate fills, or a cut would not slow
 * the flow. `floor` is the id of the parameter that holds the least rate. */
FORCE_INLINE void cc_window_set(struct cc_window* window, const struct cc_event* event, uint64_t bytes,
                                uint32_t floor) {
    const uint64_t most = cc_min(cc_bytes_in(CC_LINE_RATE, window->rtt, event->port_gbps), UINT32_MAX);
    window->bytes = (uint32_t)cc_max(cc_min(bytes, most), 1);
    window->rate =
        cc_bounded_rate(event, cc_rate_of_window(window->bytes, window->rtt, event->port_gbps), floor);
}

/* Answers for a flow that has this many QPs. The NIC gives a context's rate and window to each of them. */
FORCE_INLINE void cc_window_answer(const struct cc_window* window, uint32_t qps,
                                   doca_pcc_dev_results_t* results) {
    results->rate = cc_nic_rate(window->rate / qps);
#ifdef CC_NIC_WINDOW
    pcclab_set_window(results, (uint32_t)cc_max(window->bytes / qps, 1));
#endif
}

/* Starts at line rate, on a path that is taken to have this round trip. */
FORCE_INLINE void cc_window_start(struct cc_window* window, const struct cc_event* event, uint32_t rtt,
                                  uint32_t floor) {
    window->rtt = rtt;
    cc_window_set(window, event, UINT32_MAX, floor);
}

#endif
