/*
 * DCTCP (Alizadeh et al., SIGCOMM 2010). Each round trip, which a probe measures out:
 *
 *   alpha = (1 - g) alpha + g F,  where F is the share of its packets that were marked
 *
 *   after a loss:   window = window / 2
 *   after a mark:   window = window (1 - alpha / 2)
 *   otherwise:      window = window + step
 */
#include "cc_window.h"

enum { DCTCP_G, DCTCP_STEP, DCTCP_INITIAL_RTT, DCTCP_MIN_RATE };
enum { DCTCP_MARKS, DCTCP_INCREASES, DCTCP_DECREASES };

static const struct cc_param dctcp_params[] = {
    [DCTCP_G] = {CC_TEXT("g, weight of the newest round trip in alpha [fxp16]"), CC_FXP16_ONE / 16, 1,
                 CC_FXP16_ONE},
    [DCTCP_STEP] = {CC_TEXT("step, additive increase each round trip [bytes]"), 4096, 1, 1U << 20},
    [DCTCP_INITIAL_RTT] = {CC_TEXT("initial_rtt, assumed until the first sample [ns]"), 10000, 1000,
                           CC_MOST_NS},
    [DCTCP_MIN_RATE] = {CC_TEXT("min_rate, lowest rate [Mbps]"), 20, 1, CC_MOST_MBPS},
};

static const struct cc_text dctcp_counters[] = {
    [DCTCP_MARKS] = CC_TEXT("cnps, marks reported"),
    [DCTCP_INCREASES] = CC_TEXT("increases, additive steps"),
    [DCTCP_DECREASES] = CC_TEXT("decreases, multiplicative cuts"),
};

static const struct cc_algorithm dctcp_algorithm =
    CC_ALGORITHM(0xdc7c, "dctcp, a window that is cut by the share of marked packets", dctcp);

struct dctcp_flow {
    struct cc_window window;
    struct cc_probe probe;
    uint32_t alpha; /* 16 fraction bits */
    /* In this round trip. */
    uint32_t packets;
    uint32_t marks;
    uint32_t lost;
};

_Static_assert(sizeof(struct dctcp_flow) <= sizeof(doca_pcc_dev_algo_ctxt_t),
               "the flow must fit its context");

static void dctcp_end_round_trip(struct dctcp_flow* flow, const struct cc_event* event) {
    const uint32_t g = event->params[DCTCP_G];
    const uint64_t marked = cc_min(((uint64_t)flow->marks << 16) / cc_max(flow->packets, 1), CC_FXP16_ONE);
    /* Rounds down, so that alpha can reach 0. */
    flow->alpha = (uint32_t)((doca_pcc_dev_mult(flow->alpha, CC_FXP16_ONE - g) + marked * g) >> 16);

    uint64_t bytes = flow->window.bytes;
    if (flow->lost || flow->marks != 0) {
        bytes -= bytes * (flow->lost ? CC_FXP16_ONE : flow->alpha) >> 17;
        cc_count(event->counters, DCTCP_DECREASES, 1);
    } else {
        bytes += event->params[DCTCP_STEP];
        cc_count(event->counters, DCTCP_INCREASES, 1);
    }
    flow->window.rtt = cc_round_trip(event);
    cc_window_set(&flow->window, event, bytes, DCTCP_MIN_RATE);
    flow->packets = flow->marks = flow->lost = 0;
}

FORCE_INLINE void dctcp_handle(doca_pcc_dev_algo_ctxt_t* context, const struct cc_event* event,
                               doca_pcc_dev_results_t* results) {
    struct dctcp_flow* flow = (struct dctcp_flow*)context;
    if (flow->window.bytes == 0) {
        cc_window_start(&flow->window, event, event->params[DCTCP_INITIAL_RTT], DCTCP_MIN_RATE);
        flow->alpha = CC_FXP16_ONE;
    }
    switch (event->type) {
    case DOCA_PCC_DEV_EVNT_ROCE_TX:
        flow->packets += doca_pcc_dev_get_roce_tx_cntrs(event->raw).sent_pkts;
        results->rtt_req = cc_probe_on_tx(&flow->probe, event);
        break;
    case DOCA_PCC_DEV_EVNT_ROCE_CNP:
        flow->marks += cc_cnp_count(event);
        cc_count(event->counters, DCTCP_MARKS, cc_cnp_count(event));
        break;
    case DOCA_PCC_DEV_EVNT_ROCE_NACK:
        flow->lost = 1;
        break;
    case DOCA_PCC_DEV_EVNT_RTT:
        dctcp_end_round_trip(flow, event);
        results->rtt_req = cc_probe_ask(&flow->probe, event);
        break;
    default:
        break;
    }
    cc_window_answer(&flow->window, 1, results);
}

CC_ENTRY_POINTS(dctcp_algorithm, dctcp_handle)
