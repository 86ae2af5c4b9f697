/* No congestion control: every flow sends at the port's rate, and only flow control holds it back. */
#include "cc_declare.h"
#include "cc_event.h"

static const struct cc_algorithm line_rate = {
    .id = 0x11e0,
    .description = CC_TEXT("line-rate, no congestion control"),
};

void doca_pcc_dev_user_init(uint32_t* disable_event_bitmask) {
    cc_declare(&line_rate, 0);
    *disable_event_bitmask = 1U << DOCA_PCC_DEV_EVNT_ROCE_ACK;
}

void doca_pcc_dev_user_algo(doca_pcc_dev_algo_ctxt_t* algo_ctxt, doca_pcc_dev_event_t* event,
                            const doca_pcc_dev_attr_t* attr, doca_pcc_dev_results_t* results) {
    if (attr->algo_slot == 0) {
        results->rate = DOCA_PCC_DEV_MAX_RATE;
    } else {
        doca_pcc_dev_default_internal_algo(algo_ctxt, event, attr, results);
    }
}

CC_ACCEPT_DECLARED_RANGES()
