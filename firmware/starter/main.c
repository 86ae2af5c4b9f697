/*
 * starter: additive increase, multiplicative decrease.
 *
 *   each CNP:                    rate = rate * beta
 *   each period with no CNP:     rate = rate + step
 *
 * The cc_*.h helpers come with pcclab, and `pcclab firmware export` copies them out.
 */
#include "cc_event.h"

enum { BETA, STEP, PERIOD, MIN_RATE };
enum { CUTS, RAISES };

/* Description, default, least, most. The tag at the end lets a scenario write 0.98 or "10us". */
static const struct cc_param aimd_params[] = {
    [BETA] = {CC_TEXT("beta, what each CNP leaves of the rate [fxp16]"), CC_FXP16_MILLI(980),
              CC_FXP16_MILLI(500), CC_FXP16_ONE},
    [STEP] = {CC_TEXT("step, added each period [Mbps]"), 200, 1, 100000},
    [PERIOD] = {CC_TEXT("period, time between raises [ns]"), 10000, 1000, 1000000},
    [MIN_RATE] = {CC_TEXT("min_rate, lowest rate [Mbps]"), 500, 1, 100000},
};

static const struct cc_text aimd_counters[] = {
    [CUTS] = CC_TEXT("cuts, multiplicative decreases"),
    [RAISES] = CC_TEXT("raises, additive increases"),
};

static const struct cc_algorithm aimd =
    CC_ALGORITHM(0x1000, "starter, additive increase and multiplicative decrease", aimd);

/* All that a flow can keep. The NIC hands it over as zeros the first time. */
struct flow {
    uint32_t rate;       /* CC_LINE_RATE is the port's rate */
    uint32_t changed_at; /* ns, on a clock that wraps every 4.3 s */
};

_Static_assert(sizeof(struct flow) <= sizeof(doca_pcc_dev_algo_ctxt_t), "the flow must fit its context");

static void on_cnp(struct flow* flow, const struct cc_event* event) {
    /* CNPs merge while they wait for a core, and each one counts. */
    const uint32_t cnps = cc_cnp_count(event);
    const uint32_t factor = cc_power(event->params[BETA] << 14, cnps); /* 30 fraction bits */
    flow->rate = cc_bounded_rate(event, doca_pcc_dev_mult(flow->rate, factor) >> 30, MIN_RATE);
    flow->changed_at = event->now; /* the period starts again */
    cc_count(event->counters, CUTS, cnps);
}

/* There is no timer, so time is looked at whenever a burst has been sent. */
static void on_tx(struct flow* flow, const struct cc_event* event) {
    if (cc_elapsed(event->now, flow->changed_at) < event->params[PERIOD]) return;
    flow->rate = cc_bounded_rate(event, flow->rate + cc_rate_param(event, STEP), MIN_RATE);
    flow->changed_at = event->now; /* the next raise is a period away */
    cc_count(event->counters, RAISES, 1);
}

void doca_pcc_dev_user_init(uint32_t* disable_event_bitmask) {
    cc_declare(&aimd, 0);
    *disable_event_bitmask = 1U << DOCA_PCC_DEV_EVNT_ROCE_ACK;
}

void doca_pcc_dev_user_algo(doca_pcc_dev_algo_ctxt_t* algo_ctxt, doca_pcc_dev_event_t* raw_event,
                            const doca_pcc_dev_attr_t* attr, doca_pcc_dev_results_t* results) {
    if (attr->algo_slot != 0) {
        doca_pcc_dev_default_internal_algo(algo_ctxt, raw_event, attr, results);
        return;
    }
    struct flow* flow = (struct flow*)algo_ctxt;
    const struct cc_event event = cc_read_event(raw_event, 0);
    if (flow->rate == 0) *flow = (struct flow){.rate = CC_LINE_RATE, .changed_at = event.now};

    if (event.type == DOCA_PCC_DEV_EVNT_ROCE_CNP) on_cnp(flow, &event);
    if (event.type == DOCA_PCC_DEV_EVNT_ROCE_TX) on_tx(flow, &event);
    results->rate = cc_nic_rate(flow->rate);
}

CC_ACCEPT_DECLARED_RANGES()
