/*
 * TIMELY (Mittal et al., SIGCOMM 2015), Algorithm 1. On each RTT sample:
 *
 *   difference = (1 - alpha) difference + alpha (rtt - last rtt);  gradient = difference / min_rtt
 *
 *   rtt < t_low:      rate = rate + step
 *   rtt > t_high:     rate = rate (1 - beta (1 - t_high / rtt))
 *   gradient <= 0:    rate = rate + step, or hyper_step from the fifth such sample in a row
 *   otherwise:        rate = rate (1 - beta gradient)
 *
 * One cut takes at most max_cut of the rate. The paper has no such bound, but at the start of an incast the
 * gradient is well above 1, and a flow that is cut to nothing sends no probe to tell it that the queue is
 * gone.
 */
#include "cc_probe.h"

enum {
    TIMELY_ALPHA,
    TIMELY_BETA,
    TIMELY_T_LOW,
    TIMELY_T_HIGH,
    TIMELY_MIN_RTT,
    TIMELY_STEP,
    TIMELY_HYPER_STEP,
    TIMELY_MIN_RATE,
    TIMELY_MAX_CUT
};
enum { TIMELY_SAMPLES, TIMELY_INCREASES, TIMELY_DECREASES };

#define TIMELY_HYPER_AFTER 5

static const struct cc_param timely_params[] = {
    [TIMELY_ALPHA] = {CC_TEXT("alpha, weight of the newest difference of RTTs [fxp16]"), CC_FXP16_MILLI(875),
                      CC_FXP16_MILLI(10), CC_FXP16_ONE},
    [TIMELY_BETA] = {CC_TEXT("beta, strength of a decrease [fxp16]"), CC_FXP16_MILLI(800), 0, CC_FXP16_ONE},
    [TIMELY_T_LOW] = {CC_TEXT("t_low, below this RTT the rate always rises [ns]"), 50000, 0, CC_MOST_NS},
    [TIMELY_T_HIGH] = {CC_TEXT("t_high, above this RTT it always falls [ns]"), 500000, 10000, CC_MOST_NS},
    [TIMELY_MIN_RTT] = {CC_TEXT("min_rtt, what the gradient is measured against [ns]"), 20000, 1, CC_MOST_NS},
    [TIMELY_STEP] = {CC_TEXT("step, additive increase; 0 is a thousandth of the port's rate [Mbps]"), 0, 0,
                     CC_MOST_MBPS},
    [TIMELY_HYPER_STEP] = {CC_TEXT("hyper_step, hyperactive increase; 0 is five steps [Mbps]"), 0, 0,
                           CC_MOST_MBPS},
    [TIMELY_MIN_RATE] = {CC_TEXT("min_rate, lowest rate [Mbps]"), 20, 1, CC_MOST_MBPS},
    [TIMELY_MAX_CUT] = {CC_TEXT("max_cut, the most that one decrease takes [fxp16]"), CC_FXP16_MILLI(500), 0,
                        CC_FXP16_ONE},
};

static const struct cc_text timely_counters[] = {
    [TIMELY_SAMPLES] = CC_TEXT("rtt_samples, replies to probes"),
    [TIMELY_INCREASES] = CC_TEXT("increases, additive steps"),
    [TIMELY_DECREASES] = CC_TEXT("decreases, multiplicative cuts"),
};

static const struct cc_algorithm timely_algorithm =
    CC_ALGORITHM(0x7131, "timely, control by the gradient of the RTT", timely);

struct timely_flow {
    uint32_t rate;      /* 0 in a new flow */
    uint32_t rtt;       /* ns; 0 before the first sample */
    int32_t difference; /* ns */
    uint32_t falling;   /* samples in a row whose gradient was not positive */
    struct cc_probe probe;
};

_Static_assert(sizeof(struct timely_flow) <= sizeof(doca_pcc_dev_algo_ctxt_t),
               "the flow must fit its context");

static uint64_t timely_raised(const struct timely_flow* flow, const struct cc_event* event) {
    uint64_t step = event->params[TIMELY_STEP] == 0 ? CC_LINE_RATE / 1000 : cc_rate_param(event, TIMELY_STEP);
    if (flow->falling == TIMELY_HYPER_AFTER) {
        step = event->params[TIMELY_HYPER_STEP] == 0 ? 5 * step : cc_rate_param(event, TIMELY_HYPER_STEP);
    }
    cc_count(event->counters, TIMELY_INCREASES, 1);
    return flow->rate + step;
}

/* rate (1 - beta part / whole) */
static uint64_t timely_cut(const struct timely_flow* flow, const struct cc_event* event, uint32_t part,
                           uint32_t whole) {
    const uint64_t share =
        cc_min(doca_pcc_dev_mult(event->params[TIMELY_BETA], part) / whole, event->params[TIMELY_MAX_CUT]);
    cc_count(event->counters, TIMELY_DECREASES, 1);
    return doca_pcc_dev_fxp_mult(flow->rate, CC_FXP16_ONE - share);
}

static void timely_on_sample(struct timely_flow* flow, const struct cc_event* event) {
    const uint32_t* params = event->params;
    const uint32_t rtt = (uint32_t)cc_min(cc_round_trip(event), INT32_MAX);
    const int64_t newest = flow->rtt == 0 ? 0 : (int64_t)rtt - flow->rtt;
    /* Rounds down, so that a positive difference decays all the way to 0. */
    flow->difference =
        (int32_t)(flow->difference + ((newest - flow->difference) * params[TIMELY_ALPHA] >> 16));
    flow->rtt = rtt;

    const int low = rtt < params[TIMELY_T_LOW];
    const int high = !low && rtt > params[TIMELY_T_HIGH];
    flow->falling =
        low || high || flow->difference > 0 ? 0 : (uint32_t)cc_min(flow->falling + 1, TIMELY_HYPER_AFTER);
    uint64_t rate;
    if (high) {
        rate = timely_cut(flow, event, rtt - params[TIMELY_T_HIGH], rtt);
    } else if (low || flow->difference <= 0) {
        rate = timely_raised(flow, event);
    } else {
        rate = timely_cut(flow, event, (uint32_t)flow->difference, params[TIMELY_MIN_RTT]);
    }
    flow->rate = cc_bounded_rate(event, rate, TIMELY_MIN_RATE);
    cc_count(event->counters, TIMELY_SAMPLES, 1);
}

FORCE_INLINE void timely_handle(doca_pcc_dev_algo_ctxt_t* context, const struct cc_event* event,
                                doca_pcc_dev_results_t* results) {
    struct timely_flow* flow = (struct timely_flow*)context;
    if (flow->rate == 0) flow->rate = CC_LINE_RATE;
    if (event->type == DOCA_PCC_DEV_EVNT_ROCE_TX) {
        results->rtt_req = cc_probe_on_tx(&flow->probe, event);
    } else if (event->type == DOCA_PCC_DEV_EVNT_RTT) {
        timely_on_sample(flow, event);
        results->rtt_req = cc_probe_ask(&flow->probe, event);
    }
    results->rate = cc_nic_rate(flow->rate);
}

CC_ENTRY_POINTS(timely_algorithm, timely_handle)
