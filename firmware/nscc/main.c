/* Ultra Ethernet's congestion control: NSCC's window and a path policy at the sender, and RCCC at the
 * receiver. */
#include "cc_path_bitmap.h"
#include "cc_path_reps.h"
#include "nscc.h"
#include "rccc.h"

static const struct cc_algorithm nscc_algorithm =
    CC_ALGORITHM(0x0ec0, "nscc, Ultra Ethernet's window, path policies and receiver credits", nscc);

struct nscc_flow {
    struct nscc law;
    struct cc_path_walk walk;
    struct cc_path_reps reps;
    struct cc_path_bitmap bitmap;
};

PCCLAB_DECLARE_TRANSPORT(PCCLAB_SETS_WINDOW | PCCLAB_NEEDS_UET | PCCLAB_GRANTS_CREDIT, struct nscc_flow);

/* The mixed policy uses a clean value again if it has one, and otherwise follows the bitmap. */
FORCE_INLINE uint32_t nscc_next_path(struct nscc_flow* flow, uint32_t policy, uint32_t entropies) {
    if (policy == NSCC_OBLIVIOUS) return cc_path_oblivious(&flow->walk, entropies);
    if (policy == NSCC_REPS) return cc_path_reps_next(&flow->reps, &flow->walk, entropies);
    if (policy == NSCC_MIXED && flow->reps.unused != 0) return cc_path_recycled(&flow->reps);
    return cc_path_bitmap_next(&flow->bitmap, &flow->walk, entropies);
}

FORCE_INLINE void nscc_choose_paths(struct nscc_flow* flow, const struct cc_event* event,
                                    const struct pcclab_feedback* feedback, doca_pcc_dev_results_t* results) {
    const uint32_t policy = event->params[NSCC_PATHS];
    if (flow->walk.random == 0) cc_path_start(&flow->walk, doca_pcc_dev_get_flowtag(event->raw));
    if (policy == NSCC_REPS) cc_path_reps_note(&flow->reps, feedback, event->now, event->params[NSCC_FREEZE]);
    if (policy == NSCC_MIXED) cc_path_recycle(&flow->reps, feedback);
    if (policy == NSCC_MIXED || policy == NSCC_BITMAP) cc_path_bitmap_note(&flow->bitmap, feedback);
    for (uint32_t i = 0; i < feedback->paths_wanted; i++)
        pcclab_add_path(results, nscc_next_path(flow, policy, feedback->entropies));
}

void doca_pcc_dev_user_init(uint32_t* disable_event_bitmask) {
    cc_declare(&nscc_algorithm, 0);
    *disable_event_bitmask = ~(1U << PCCLAB_EVNT_SACK | 1U << PCCLAB_EVNT_TRIM | 1U << PCCLAB_EVNT_PULL);
}

void doca_pcc_dev_user_algo(doca_pcc_dev_algo_ctxt_t* algo_ctxt, doca_pcc_dev_event_t* raw_event,
                            const doca_pcc_dev_attr_t* attr, doca_pcc_dev_results_t* results) {
    const struct cc_event event = cc_read_event(raw_event, 0);
    if (event.type == PCCLAB_EVNT_PULL) {
        rccc_handle((struct rccc*)algo_ctxt, &event, results);
        return;
    }
    struct nscc_flow* flow = (struct nscc_flow*)algo_ctxt;
    const struct pcclab_feedback feedback = pcclab_get_feedback(raw_event);
    pcclab_set_window(results,
                      event.params[NSCC_WINDOW] ? nscc_handle(&flow->law, &event, &feedback) : UINT32_MAX);
    nscc_choose_paths(flow, &event, &feedback, results);
    results->rate = DOCA_PCC_DEV_MAX_RATE;
}

CC_ACCEPT_DECLARED_RANGES()
