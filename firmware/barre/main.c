/*
 * Barre (Peng et al., USENIX ATC 2025).
 *
 *   each CNP:                          rate = rate * beta
 *   each round trip with no CNP:       rate = rate + alpha
 *
 * The four headers beside this file refine that rule. docs/algorithms.md says where this departs from the
 * paper's listing, and why.
 */
#include "barre_params.h"
#include "cc_event.h"
#include "dual_lock.h"
#include "fast_increase.h"
#include "inflight_monitor.h"
#include "rtt_tracker.h"

struct barre_flow {
    uint32_t rate; /* before the throttle; 0 in a new flow */
    struct dual_lock lock;
    struct fast_increase fast;
    struct inflight_monitor monitor;
    struct rtt_tracker rtt;
    uint8_t cnp_seen; /* in this period */
};

_Static_assert(sizeof(struct barre_flow) <= sizeof(doca_pcc_dev_algo_ctxt_t),
               "the flow must fit its context");

static void barre_start(struct barre_flow* flow, const struct cc_event* event) {
    const uint32_t rate =
        event->params[BARRE_START_RATE] == 0 ? CC_LINE_RATE : cc_rate_param(event, BARRE_START_RATE);
    flow->rate = (uint32_t)cc_max(rate, CC_LEAST_RATE);
    flow->rtt.latest = event->params[BARRE_INITIAL_RTT];
    dual_lock_restart(&flow->lock, event->now);
}

static void barre_increase(struct barre_flow* flow, const struct cc_event* event, uint32_t periods) {
    const uint32_t* params = event->params;
    const uint32_t fast = params[BARRE_FAST_INCREASE]
                              ? fast_increase_count(&flow->fast, periods, params[BARRE_FAST_THRESHOLD])
                              : 0;
    const uint32_t slow = periods - fast;

    uint32_t alpha = cc_rate_param(event, BARRE_ALPHA);
    if (params[BARRE_RTT_ENHANCEMENT]) {
        const uint32_t period = cc_elapsed(event->now, flow->lock.opened_at) / periods;
        alpha = rtt_tracker_scale(&flow->rtt, alpha, period, params[BARRE_RTT_REFERENCE],
                                  params[BARRE_RTT_BASE_LIMIT]);
        cc_count(event->counters, BARRE_SCALED_INCREASES, slow);
    }
    uint64_t rise = doca_pcc_dev_mult(alpha, slow);
    if (fast != 0) {
        const uint32_t step =
            params[BARRE_FAST_STEP] == 0 ? CC_LINE_RATE / 1000 : cc_rate_param(event, BARRE_FAST_STEP);
        /* On a very long path the scaled alpha is the larger step. */
        rise += cc_max(step, alpha) * fast;
        cc_count(event->counters, BARRE_FAST_INCREASES, fast);
    }
    cc_count(event->counters, BARRE_INCREASES, slow);
    flow->rate = (uint32_t)cc_min(flow->rate + rise, CC_LINE_RATE);
}

/* Ends the period if its locks are open, and raises the rate if it was clean. */
static void barre_end_period(struct barre_flow* flow, const struct cc_event* event) {
    if (!dual_lock_time_open(&flow->lock, event->now, flow->rtt.latest)) return;
    const int locked = (int)event->params[BARRE_DUAL_LOCK];
    const int can_rise = flow->rate < CC_LINE_RATE && !flow->monitor.throttled;
    const int bytes_open = !locked || dual_lock_bytes_open(&flow->lock, event->params[BARRE_DUAL_LOCK_BYTES]);

    if (can_rise) {
        /* The timer alone gives a step for each round trip that has passed since the last period. */
        const uint32_t timer_steps =
            cc_elapsed(event->now, flow->lock.opened_at) / flow->rtt.latest - flow->cnp_seen;
        const uint32_t steps = locked ? bytes_open && !flow->cnp_seen : timer_steps;
        if (steps != 0) barre_increase(flow, event, steps);
        if (steps < timer_steps) cc_count(event->counters, BARRE_DUAL_LOCK_HOLDS, 1);
    }
    if (bytes_open) {
        flow->cnp_seen = 0;
        dual_lock_restart(&flow->lock, event->now);
    }
}

/* Returns whether to ask for a probe. */
static int barre_on_tx(struct barre_flow* flow, const struct cc_event* event) {
    const uint32_t* params = event->params;
    const uint32_t bytes = cc_sent_bytes(event);
    dual_lock_on_tx(&flow->lock, bytes);
    barre_end_period(flow, event);

    if (params[BARRE_INFLIGHT_MONITOR] && flow->rtt.waiting) {
        const uint32_t patience = (uint32_t)cc_min(
            doca_pcc_dev_mult(flow->rtt.latest, params[BARRE_INFLIGHT_SLACK]) >> 16, UINT32_MAX);
        const uint64_t limit = cc_bytes_in(flow->rate, patience, event->port_gbps);
        if (inflight_monitor_on_tx(&flow->monitor, bytes, limit)) {
            cc_count(event->counters, BARRE_THROTTLES, 1);
        }
    }
    return rtt_tracker_on_tx(&flow->rtt, event, bytes, params[BARRE_PROBE_BYTES]);
}

static void barre_on_cnp(struct barre_flow* flow, const struct cc_event* event) {
    const uint32_t cnps = cc_cnp_count(event);
    const uint32_t cuts = event->params[BARRE_PER_CNP_DECREASE] ? cnps : !flow->cnp_seen;
    const uint64_t left =
        doca_pcc_dev_mult(flow->rate, cc_power(event->params[BARRE_BETA] << 14, cuts)) >> 30;
    const uint64_t floor = cc_max(cc_rate_param(event, BARRE_MIN_RATE), CC_LEAST_RATE);
    flow->rate = (uint32_t)cc_min(cc_max(left, floor), flow->rate);

    flow->cnp_seen = 1;
    fast_increase_on_cnp(&flow->fast);
    dual_lock_on_cnp(&flow->lock);
    inflight_monitor_on_feedback(&flow->monitor, 1);
    cc_count(event->counters, BARRE_CNPS, cnps);
    cc_count(event->counters, BARRE_DECREASES, cuts);
}

static void barre_on_reply(struct barre_flow* flow, const struct cc_event* event) {
    rtt_tracker_on_reply(&flow->rtt, event, (int)event->params[BARRE_RTT_ENHANCEMENT]);
    inflight_monitor_on_feedback(&flow->monitor, (int)event->params[BARRE_LIFT_ON_REPLY]);
    cc_count(event->counters, BARRE_RTT_SAMPLES, 1);
}

void doca_pcc_dev_user_init(uint32_t* disable_event_bitmask) {
    cc_declare(&barre_algorithm, 0);
    *disable_event_bitmask = 1U << DOCA_PCC_DEV_EVNT_ROCE_ACK | 1U << DOCA_PCC_DEV_EVNT_ROCE_NACK;
}

void doca_pcc_dev_user_algo(doca_pcc_dev_algo_ctxt_t* algo_ctxt, doca_pcc_dev_event_t* raw_event,
                            const doca_pcc_dev_attr_t* attr, doca_pcc_dev_results_t* results) {
    if (attr->algo_slot != 0) {
        doca_pcc_dev_default_internal_algo(algo_ctxt, raw_event, attr, results);
        return;
    }
    struct barre_flow* flow = (struct barre_flow*)algo_ctxt;
    const struct cc_event event = cc_read_event(raw_event, 0);
    if (flow->rate == 0) barre_start(flow, &event);

    switch (event.type) {
    case DOCA_PCC_DEV_EVNT_ROCE_TX:
        results->rtt_req = (uint32_t)barre_on_tx(flow, &event);
        break;
    case DOCA_PCC_DEV_EVNT_ROCE_CNP:
        barre_on_cnp(flow, &event);
        break;
    case DOCA_PCC_DEV_EVNT_RTT:
        barre_on_reply(flow, &event);
        break;
    default:
        break;
    }
    results->rate = cc_nic_rate(inflight_monitor_rate(&flow->monitor, flow->rate));
}

CC_ACCEPT_DECLARED_RANGES()
