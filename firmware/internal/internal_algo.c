/* Makes DCQCN the algorithm of slot 15, in place of the runtime's weak default. Linked into every firmware.
 */
#include "../dcqcn/dcqcn.h"

void pcclab_internal_algo_init(void) {
    cc_declare(&dcqcn_algorithm, DOCA_PCC_DEV_ALGO_SLOT_INTERNAL);
}

/* Never inlined: the caller's own algorithm would pay for the registers that this one needs. */
__attribute__((noinline)) void doca_pcc_dev_default_internal_algo(doca_pcc_dev_algo_ctxt_t* algo_ctxt,
                                                                  doca_pcc_dev_event_t* event,
                                                                  const doca_pcc_dev_attr_t* attr,
                                                                  doca_pcc_dev_results_t* results) {
    dcqcn_handle(algo_ctxt, event, DOCA_PCC_DEV_ALGO_SLOT_INTERNAL, results);
}
