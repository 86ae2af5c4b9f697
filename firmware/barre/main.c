/*
 * Barre (Peng et al., USENIX ATC 2025).
 *
 *   the first CNP after each burst:    rate = rate * beta
 *   each round trip with no CNP:       rate = rate + alpha
 *
 * The five headers beside this file refine that rule. docs/algorithms.md says where this departs from the
 * paper's listing, and why.
 */
#include "barre_params.h"
#include "cc_event.h"
#include "dual_lock.h"
#include "fast_increase.h"
#include "inflight_monitor.h"
#include "per_cnp_decrease.h"
#include "rtt_tracker.h"

struct barre_flow {
    uint32_t rate; /* before the throttle; 0 in a new flow */
    struct decrease decrease;
    struct dual_lock lock;
    struct fast_increase fast;
    struct inflight_monitor monitor;
    struct rtt_tracker rtt;
};

_Static_assert(sizeof(struct barre_flow) <= sizeof(doca_pcc_dev_algo_ctxt_t),
               "the flow must fit its context");

static void barre_start(struct barre_flow* flow, const struct cc_event* event) {
    const uint32_t rate =
        event->params[BARRE_START_RATE] == 0 ? CC_LINE_RATE : cc_rate_param(event, BARRE_START_RATE);
    flow->rate = (uint32_t)cc_max(rate, CC_LEAST_RATE);
    flow->rtt.latest = event->params[BARRE_INITIAL_RTT];
    flow->rtt.last_tx = event->now;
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
            cc_elapsed(event->now, flow->lock.opened_at) / flow->rtt.latest - flow->decrease.cnp_in_period;
        const uint32_t steps = locked ? bytes_open && !flow->decrease.cnp_in_period : timer_steps;
        if (steps != 0) barre_increase(flow, event, steps);
        if (steps < timer_steps) cc_count(event->counters, BARRE_DUAL_LOCK_HOLDS, 1);
    }
    if (bytes_open) {
        flow->decrease.cnp_in_period = 0;
        dual_lock_restart(&flow->lock, event->now);
    }
}

/* Counts bytes that follow an unanswered probe, against what the idle path holds at this rate. */
static void barre_watch_inflight(struct barre_flow* flow, const struct cc_event* event, uint32_t bytes) {
    if (rtt_tracker_is_overdue(&flow->rtt, event->now)) inflight_monitor_on_timeout(&flow->monitor);
    const uint32_t idle_rtt = flow->rtt.base != 0 ? flow->rtt.base : flow->rtt.latest;
    const uint32_t patience =
        (uint32_t)cc_min(doca_pcc_dev_mult(idle_rtt, event->params[BARRE_INFLIGHT_SLACK]) >> 16, UINT32_MAX);
    if (inflight_monitor_on_tx(&flow->monitor, bytes, cc_bytes_in(flow->rate, patience, event->port_gbps))) {
        cc_count(event->counters, BARRE_THROTTLES, 1);
    }
}

/* Returns whether to ask for a probe. */
static int barre_on_tx(struct barre_flow* flow, const struct cc_event* event) {
    const uint32_t bytes = cc_sent_bytes(event);
    decrease_on_tx(&flow->decrease, bytes, cc_elapsed(event->now, flow->rtt.last_tx));
    dual_lock_on_tx(&flow->lock, bytes);
    barre_end_period(flow, event);

    if (event->params[BARRE_INFLIGHT_MONITOR] && flow->rtt.waiting) barre_watch_inflight(flow, event, bytes);
    if (event->flags & DOCA_PCC_DEV_TX_FLAG_RTT_REQ_SENT) inflight_monitor_on_probe(&flow->monitor);
    return rtt_tracker_on_tx(&flow->rtt, event, bytes, event->params[BARRE_PROBE_BYTES]);
}

static void barre_decrease(struct barre_flow* flow, const struct cc_event* event) {
    const uint32_t* params = event->params;
    const uint32_t ceiling =
        decrease_ceiling(&flow->decrease, params[BARRE_MAX_EXCESS], flow->rtt.latest, event->port_gbps);
    const uint32_t factor = decrease_factor(&flow->decrease, params[BARRE_BETA], params[BARRE_SLOW_BETA],
                                            params[BARRE_SLOW_RATE]);
    const uint64_t left = cc_min(flow->rate, ceiling) * factor >> 16;
    flow->rate = (uint32_t)cc_min(cc_bounded_rate(event, left, BARRE_MIN_RATE), flow->rate);
    cc_count(event->counters, BARRE_DECREASES, 1);
}

static void barre_on_cnp(struct barre_flow* flow, const struct cc_event* event) {
    const uint32_t* params = event->params;
    const int has_cut =
        params[BARRE_PER_CNP_DECREASE] ? flow->decrease.cnp_since_tx : flow->decrease.cnp_in_period;
    if (!has_cut && params[BARRE_BETA] != CC_FXP16_ONE) barre_decrease(flow, event);

    flow->decrease.cnp_since_tx = flow->decrease.cnp_in_period = 1;
    fast_increase_on_cnp(&flow->fast);
    dual_lock_on_cnp(&flow->lock);
    inflight_monitor_on_cnp(&flow->monitor, !params[BARRE_LIFT_ON_REPLY]);
    cc_count(event->counters, BARRE_CNPS, cc_cnp_count(event));
}

static void barre_on_reply(struct barre_flow* flow, const struct cc_event* event) {
    if (rtt_tracker_on_reply(&flow->rtt, event, (int)event->params[BARRE_RTT_ENHANCEMENT])) {
        inflight_monitor_on_answer(&flow->monitor, (int)event->params[BARRE_LIFT_ON_REPLY]);
    }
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
