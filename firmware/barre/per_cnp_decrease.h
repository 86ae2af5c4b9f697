/*
 * Per-CNP decrease. The paper's listing cuts from the rate that the flow had at its last TX event, so CNPs
 * cut at most once between two bursts. A flow that is already slow then ignores most CNPs of a draining
 * queue.
 *
 * The same rule gives one of thousands of flows a cut only every few hundred microseconds. Two additions
 * serve those flows, and both depend on the pace at which the flow really sends, whatever its rate allows.
 */
#ifndef PER_CNP_DECREASE_H
#define PER_CNP_DECREASE_H

#include "cc_math.h"

/* A shorter burst counts as this long, since a small message says nothing of how fast the flow could go. */
#define DECREASE_LEAST_KIB 8U
/* In ns for each KiB: about 32 Gb/s. */
#define DECREASE_FIRST_PACE 256U

struct decrease {
    uint32_t ns_per_kib : 30; /* the pace between the last two TX events */
    uint32_t cnp_since_tx : 1;
    uint32_t cnp_in_period : 1;
};

/*
 * `gap` is the time since the TX event before. One long gap may be a wait for data, so the pace slows by at
 * most half with each burst.
 */
FORCE_INLINE void decrease_on_tx(struct decrease* state, uint32_t bytes, uint32_t gap) {
    const uint32_t kib = (uint32_t)cc_max(bytes / 1024, DECREASE_LEAST_KIB);
    state->ns_per_kib = (uint32_t)cc_min(gap / kib, 2 * state->ns_per_kib + DECREASE_FIRST_PACE);
    state->cnp_since_tx = 0;
}

/*
 * The share of the rate that a cut leaves, with 16 fraction bits:
 *
 *   1 - (1 - beta) (1 + slow_mbps / pace), but no less than slow_beta
 *
 * One step of alpha is a tenth of one of 4096 shares of 400 Gb/s. Cuts of 1% would take ten bursts to undo
 * it, and the queue would reach the PFC threshold meanwhile.
 */
FORCE_INLINE uint32_t decrease_factor(const struct decrease* state, uint32_t beta, uint32_t slow_beta,
                                      uint32_t slow_mbps) {
    const uint64_t cut = CC_FXP16_ONE - beta;
    /* At 1 Mb/s a KiB takes 8,192,000 ns, which is within 3% of 2^23. */
    const uint64_t extra = cut * (doca_pcc_dev_mult(slow_mbps, state->ns_per_kib) >> 7) >> 16;
    return beta - (uint32_t)cc_min(extra, beta - cc_min(slow_beta, beta));
}

/*
 * The highest rate from which a cut starts: `excess` times the flow's pace. Flows start at the port's rate,
 * and one of a thousand on a NIC would otherwise need hundreds of cuts before any of them slowed it.
 * A flow that was only idle is taken to send a burst each `rtt`.
 */
FORCE_INLINE uint32_t decrease_ceiling(const struct decrease* state, uint32_t excess, uint32_t rtt,
                                       uint32_t port_gbps) {
    const uint32_t ns_per_kib = (uint32_t)cc_min(state->ns_per_kib, rtt / DECREASE_LEAST_KIB);
    if (excess == 0 || doca_pcc_dev_mult(ns_per_kib, port_gbps) <= excess * 8192ULL) return CC_LINE_RATE;
    return cc_rate_of_window(excess * 1024, ns_per_kib, port_gbps);
}

#endif
