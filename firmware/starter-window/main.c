/*
 * starter: a window with additive increase and multiplicative decrease, on the UET transport.
 *
 *   each clean SACK:         window = window + step * bytes / window, which is a step each round trip
 *   a mark or a trim:        window = window * beta, at most once a round trip
 *
 * A packet's path is one that has just come back clean, or else one at random. pcclab_transport.h has the
 * events and the calls, which are pcclab's own.
 */
#include "cc_event.h"
#include "cc_path_reps.h"

enum { BETA, STEP, MAX_WINDOW };
enum { CUTS };

/* Description, default, least, most. The tag at the end lets a scenario write 0.8 or "4KB". */
static const struct cc_param aimd_params[] = {
    [BETA] = {CC_TEXT("beta, what a cut leaves of the window [fxp16]"), CC_FXP16_MILLI(800),
              CC_FXP16_MILLI(100), CC_FXP16_ONE},
    [STEP] = {CC_TEXT("step, added each round trip [bytes]"), 4096, 1, 1U << 20},
    [MAX_WINDOW] = {CC_TEXT("max_window, the greatest window [bytes]"), 4000000, 1, 1U << 30},
};

static const struct cc_text aimd_counters[] = {
    [CUTS] = CC_TEXT("cuts, multiplicative decreases"),
};

static const struct cc_algorithm aimd =
    CC_ALGORITHM(0x1001, "starter, a window with additive increase and multiplicative decrease", aimd);

/* All that a flow can keep. The NIC hands it over as zeros the first time. */
struct flow {
    uint32_t window;
    uint32_t received; /* as the last SACK had it */
    uint32_t cut_at;   /* ns, on a clock that wraps every 4.3 s */
    struct cc_path_walk walk;
    struct cc_path_reps reps;
};

PCCLAB_DECLARE_TRANSPORT(PCCLAB_SETS_WINDOW | PCCLAB_NEEDS_UET, struct flow);

static uint64_t next_window(struct flow* flow, const struct cc_event* event,
                            const struct pcclab_feedback* feedback) {
    uint32_t bytes = 0;
    if (event->type == PCCLAB_EVNT_SACK) {
        /* SACKs merge while they wait for a core, and the running total counts them all. */
        bytes = pcclab_received_since(feedback, flow->received);
        flow->received = feedback->received;
    }
    if (event->type == PCCLAB_EVNT_SACK && !feedback->is_marked)
        return flow->window + doca_pcc_dev_mult(event->params[STEP], bytes) / flow->window;

    /* A packet that left before the last cut says nothing of the window since. */
    if (cc_elapsed(event->now, flow->cut_at) < feedback->rtt) return flow->window;
    flow->cut_at = event->now;
    cc_count(event->counters, CUTS, 1);
    return doca_pcc_dev_fxp_mult(flow->window, event->params[BETA]);
}

void doca_pcc_dev_user_init(uint32_t* disable_event_bitmask) {
    cc_declare(&aimd, 0);
    *disable_event_bitmask = 1U << DOCA_PCC_DEV_EVNT_ROCE_TX;
}

void doca_pcc_dev_user_algo(doca_pcc_dev_algo_ctxt_t* algo_ctxt, doca_pcc_dev_event_t* raw_event,
                            const doca_pcc_dev_attr_t* attr, doca_pcc_dev_results_t* results) {
    struct flow* flow = (struct flow*)algo_ctxt;
    const struct cc_event event = cc_read_event(raw_event, 0);
    const struct pcclab_feedback feedback = pcclab_get_feedback(raw_event);
    if (flow->window == 0) {
        /* The NIC's own first window has been sent by now, so the flow goes on from that. */
        flow->window = (uint32_t)cc_min((uint64_t)feedback.in_flight + feedback.packet_bytes, 1U << 30);
        flow->cut_at = event.now - feedback.rtt;
        cc_path_start(&flow->walk, doca_pcc_dev_get_flowtag(raw_event));
    }
    const uint64_t window = next_window(flow, &event, &feedback);
    flow->window = (uint32_t)cc_max(cc_min(window, event.params[MAX_WINDOW]), feedback.packet_bytes);
    pcclab_set_window(results, flow->window);
    results->rate = DOCA_PCC_DEV_MAX_RATE;

    cc_path_recycle(&flow->reps, &feedback);
    for (uint32_t i = 0; i < feedback.paths_wanted; i++)
        pcclab_add_path(results, cc_path_reps_next(&flow->reps, &flow->walk, feedback.entropies));
}

CC_ACCEPT_DECLARED_RANGES()
