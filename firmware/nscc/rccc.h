/*
 * RCCC, the receiver's credits of Ultra Ethernet. Each sender in turn is granted a few packets, at just under
 * the link's rate. On an oversubscribed fabric whose senders keep no window, marks and trims from inside the
 * fabric slow the pulls.
 */
#ifndef RCCC_H
#define RCCC_H

#include "cc_path_oblivious.h"
#include "nscc_params.h"

struct rccc {
    /* These two have 16 fraction bits. The pulls go at `share` of their full rate. */
    uint32_t share;
    uint32_t mean_marked;
    uint32_t period_at;
    uint32_t period;
    /* These count the packets of the period. */
    uint32_t arrived;
    uint32_t marked;
    uint32_t trimmed;
    uint32_t calm_periods;
    struct cc_path_walk chance;
};

FORCE_INLINE void rccc_end_period(struct rccc* pacer, const struct cc_event* event) {
    const uint32_t tolerated = CC_FXP16_MILLI(300);
    const uint32_t step = CC_FXP16_MILLI(10);
    const uint64_t all = (uint64_t)pacer->arrived + pacer->trimmed;
    uint64_t share = pacer->share;
    pacer->mean_marked =
        (pacer->mean_marked + (uint32_t)(((uint64_t)pacer->marked << 16) / cc_max(pacer->arrived, 1))) / 2;
    if (pacer->trimmed != 0) share -= cc_min(share, ((uint64_t)pacer->trimmed << 16) / all);
    if (pacer->mean_marked > tolerated) share -= share * (pacer->mean_marked - tolerated) >> 17;
    if (pacer->trimmed != 0 || pacer->mean_marked > tolerated) {
        pacer->calm_periods = 0;
        cc_count(event->counters, RCCC_CUTS, 1);
    } else {
        share += pacer->marked == 0 ? step << pacer->calm_periods : step;
        pacer->calm_periods += pacer->calm_periods < 7;
    }
    const uint64_t least =
        cc_max(step, ((uint64_t)CC_FXP16_MILLI(900) << 16) / event->params[RCCC_OVERSUBSCRIPTION]);
    pacer->share = (uint32_t)cc_min(cc_max(share, least), CC_FXP16_ONE);
}

/* A period is 1.5 round trips, and up to a quarter more or less, so that receivers do not act in step. */
FORCE_INLINE void rccc_begin_period(struct rccc* pacer, const struct cc_event* event) {
    pacer->arrived = pacer->marked = pacer->trimmed = 0;
    pacer->period_at = event->now;
    pacer->period = (uint32_t)(doca_pcc_dev_mult(3 * event->params[NSCC_RTT],
                                                 384 + cc_path_random(&pacer->chance, 256)) >>
                               10);
}

FORCE_INLINE void rccc_handle(struct rccc* pacer, const struct cc_event* event,
                              doca_pcc_dev_results_t* results) {
    const struct pcclab_pull pull = pcclab_get_pull(event->raw);
    if (pacer->share == 0) {
        pacer->share = CC_FXP16_ONE;
        cc_path_start(&pacer->chance, doca_pcc_dev_get_flowtag(event->raw));
        rccc_begin_period(pacer, event);
    }
    pacer->arrived += pull.arrived;
    pacer->marked += pull.marked;
    pacer->trimmed += pull.trimmed;
    if (cc_elapsed(event->now, pacer->period_at) > pacer->period) {
        if (!event->params[NSCC_WINDOW] && event->params[RCCC_OVERSUBSCRIPTION] > CC_FXP16_ONE)
            rccc_end_period(pacer, event);
        rccc_begin_period(pacer, event);
    }

    /* With no demand left, a sender is given credit for its next message. */
    const uint32_t most = nscc_most_window(event, event->params[NSCC_RTT]);
    const uint64_t wanted = pull.demand != 0 ? pull.demand : most - cc_min(most, pull.unasked);
    /* One handler follows another, so a pull must outlast its handler or the link would idle. */
    const uint64_t turn = cc_max(doca_pcc_dev_mult(event->params[RCCC_PULL_PACKETS], pull.packet_bytes),
                                 nscc_bytes_in(event, event->params[RCCC_PULL_TIME]));
    const uint32_t granted = (uint32_t)cc_min(wanted, turn);
    pcclab_grant(results, granted);
    results->rate = (uint32_t)cc_max(doca_pcc_dev_mult(pacer->share, event->params[RCCC_PULL_RATE]) >> 12, 1);
    cc_count(event->counters, RCCC_PULLS, granted != 0);
}

#endif
