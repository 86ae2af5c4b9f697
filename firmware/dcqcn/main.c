/* DCQCN's entry points. They stand apart because the algorithm is also every firmware's internal slot. */
#include "dcqcn.h"

void doca_pcc_dev_user_init(uint32_t* disable_event_bitmask) {
    cc_declare(&dcqcn_algorithm, 0);
    *disable_event_bitmask = 1U << DOCA_PCC_DEV_EVNT_ROCE_ACK;
}

void doca_pcc_dev_user_algo(doca_pcc_dev_algo_ctxt_t* algo_ctxt, doca_pcc_dev_event_t* event,
                            const doca_pcc_dev_attr_t* attr, doca_pcc_dev_results_t* results) {
    if (attr->algo_slot == 0) {
        dcqcn_handle(algo_ctxt, event, 0, results);
    } else {
        doca_pcc_dev_default_internal_algo(algo_ctxt, event, attr, results);
    }
}

CC_ACCEPT_DECLARED_RANGES()
