/* The plain RTT-based control of Figure 1: it takes any round trip over a fixed baseline for congestion. */
#include "cc_declare.h"
#include "cc_event.h"

enum { BASELINE, STEP, FACTOR };

static const struct cc_param params[] = {
    [BASELINE] = {CC_TEXT("baseline, round trip above which the rate is cut [ns]"), 10000, 1, 1000000},
    [STEP] = {CC_TEXT("step, increase for each shorter one [Mbps]"), 1000, 1, 400000},
    [FACTOR] = {CC_TEXT("factor, what a cut leaves [fxp16]"), CC_FXP16_MILLI(800), 1, CC_FXP16_ONE},
};

static const struct cc_algorithm algorithm = {
    .description = CC_TEXT("rtt-threshold, a fixed RTT baseline"),
    .params = params,
    .param_count = CC_COUNT(params),
};

void doca_pcc_dev_user_init(uint32_t* disable_event_bitmask) {
    cc_declare(&algorithm, 0);
    *disable_event_bitmask = 1U << DOCA_PCC_DEV_EVNT_ROCE_ACK;
}

void doca_pcc_dev_user_algo(doca_pcc_dev_algo_ctxt_t* algo_ctxt, doca_pcc_dev_event_t* raw_event,
                            const doca_pcc_dev_attr_t* attr, doca_pcc_dev_results_t* results) {
    (void)attr; /* It takes the events of every slot. */
    const struct cc_event event = cc_read_event(raw_event, 0);
    uint32_t* rate = &algo_ctxt->data[0];
    results->rtt_req = *rate == 0 || event.type == DOCA_PCC_DEV_EVNT_RTT;
    if (*rate == 0) *rate = CC_LINE_RATE;

    if (event.type == DOCA_PCC_DEV_EVNT_RTT) {
        const uint32_t step = cc_rate_param(&event, STEP);
        if (event.now - doca_pcc_dev_get_rtt_req_send_timestamp(raw_event) > event.params[BASELINE]) {
            *rate = (uint32_t)cc_max(doca_pcc_dev_fxp_mult(*rate, event.params[FACTOR]), step);
        } else {
            *rate = (uint32_t)cc_min(*rate + step, CC_LINE_RATE);
        }
    }
    results->rate = cc_nic_rate(*rate);
}

CC_ACCEPT_DECLARED_RANGES()
