/*
 * Swift (Kumar et al., SIGCOMM 2020), the fabric's half of Algorithm 1. On each RTT sample:
 *
 *   target = base_target + a share of fs_range that grows with 1 / sqrt(window in packets)
 *
 *   rtt < target:   window = window + ai
 *   otherwise:      window = window max(1 - beta (rtt - target) / rtt, 1 - max_mdf)
 *   on a NACK:      window = window (1 - max_mdf)
 *
 * It cuts at most once a round trip. With rtt_gain below 1, rtt is a moving average of the samples.
 */
#include "cc_window.h"

enum {
    SWIFT_BASE_TARGET,
    SWIFT_FS_RANGE,
    SWIFT_AI,
    SWIFT_BETA,
    SWIFT_MAX_MDF,
    SWIFT_PACKET,
    SWIFT_INITIAL_RTT,
    SWIFT_MIN_RATE,
    SWIFT_FS_MIN_WINDOW,
    SWIFT_RTT_GAIN,
    SWIFT_QPS
};
enum { SWIFT_SAMPLES, SWIFT_INCREASES, SWIFT_DECREASES };

/* 1 / sqrt of 100 packets, the window from which the target is not scaled. */
#define SWIFT_FS_LEAST CC_FXP16_MILLI(100)

static const struct cc_param swift_params[] = {
    [SWIFT_BASE_TARGET] = {CC_TEXT("base_target, the RTT that a flow with a large window aims at [ns]"),
                           25000, 6000, CC_MOST_NS},
    [SWIFT_FS_RANGE] = {CC_TEXT("fs_range, the most that a small window adds to it [ns]"), 100000, 0,
                        CC_MOST_NS},
    [SWIFT_AI] = {CC_TEXT("ai, additive increase each round trip [bytes]"), 4096, 1, 1U << 20},
    [SWIFT_BETA] = {CC_TEXT("beta, strength of a decrease [fxp16]"), CC_FXP16_MILLI(800), 0, CC_FXP16_ONE},
    [SWIFT_MAX_MDF] = {CC_TEXT("max_mdf, the most that one decrease takes [fxp16]"), CC_FXP16_MILLI(500), 0,
                       CC_FXP16_ONE},
    [SWIFT_PACKET] = {CC_TEXT("packet, the unit of the window in the scaling [bytes]"), 4096, 64, 1U << 16},
    [SWIFT_INITIAL_RTT] = {CC_TEXT("initial_rtt, assumed until the first sample [ns]"), 10000, 1000,
                           CC_MOST_NS},
    [SWIFT_MIN_RATE] = {CC_TEXT("min_rate, lowest rate [Mbps]"), 20, 1, CC_MOST_MBPS},
    [SWIFT_FS_MIN_WINDOW] = {CC_TEXT(
                                 "fs_min_window, the packets of a window that gets all of fs_range [fxp16]"),
                             CC_FXP16_MILLI(100), CC_FXP16_MILLI(1), 64 * CC_FXP16_ONE},
    [SWIFT_RTT_GAIN] = {CC_TEXT("rtt_gain, weight of a new sample in the RTT [fxp16]"), CC_FXP16_ONE, 1,
                        CC_FXP16_ONE},
    [SWIFT_QPS] = {CC_TEXT("qps, QPs that share one context and so one window"), 1, 1, 1024},
};

static const struct cc_text swift_counters[] = {
    [SWIFT_SAMPLES] = CC_TEXT("rtt_samples, replies to probes"),
    [SWIFT_INCREASES] = CC_TEXT("increases, additive steps"),
    [SWIFT_DECREASES] = CC_TEXT("decreases, multiplicative cuts"),
};

static const struct cc_algorithm swift_algorithm =
    CC_ALGORITHM(0x5317, "swift, a window that holds the RTT to a target", swift);

struct swift_flow {
    struct cc_window window;
    struct cc_probe probe;
    uint32_t cut_at;
    uint32_t has_cut;
};

_Static_assert(sizeof(struct swift_flow) <= sizeof(doca_pcc_dev_algo_ctxt_t),
               "the flow must fit its context");

/* 1 / sqrt(x) = 2 ^ (-log2(x) / 2) */
static uint32_t swift_inverse_root(uint64_t packets) {
    const int logarithm = (int)doca_pcc_dev_fxp_log2((uint32_t)cc_min(cc_max(packets, 1), INT32_MAX));
    return doca_pcc_dev_fxp_power2(-logarithm / 2);
}

static uint32_t swift_target(const struct swift_flow* flow, const struct cc_event* event) {
    const uint32_t* params = event->params;
    const uint64_t packets = ((uint64_t)flow->window.bytes << 16) / params[SWIFT_PACKET];
    const uint64_t most = swift_inverse_root(params[SWIFT_FS_MIN_WINDOW]);
    const uint64_t scale = cc_min(cc_max(swift_inverse_root(packets), SWIFT_FS_LEAST), most);
    return params[SWIFT_BASE_TARGET] +
           (uint32_t)(params[SWIFT_FS_RANGE] * (scale - SWIFT_FS_LEAST) / (most - SWIFT_FS_LEAST));
}

/* The window less `share` of it, unless it was cut within the last round trip. */
static uint32_t swift_cut(struct swift_flow* flow, const struct cc_event* event, uint64_t share) {
    if (flow->has_cut && cc_elapsed(event->now, flow->cut_at) < flow->window.rtt) return flow->window.bytes;
    flow->has_cut = 1;
    flow->cut_at = event->now;
    cc_count(event->counters, SWIFT_DECREASES, 1);
    return doca_pcc_dev_fxp_mult(flow->window.bytes,
                                 CC_FXP16_ONE - cc_min(share, event->params[SWIFT_MAX_MDF]));
}

static void swift_on_sample(struct swift_flow* flow, const struct cc_event* event) {
    const uint32_t gain = event->params[SWIFT_RTT_GAIN];
    const uint32_t rtt = flow->window.rtt =
        (uint32_t)((doca_pcc_dev_mult(cc_round_trip(event), gain) +
                    doca_pcc_dev_mult(flow->window.rtt, CC_FXP16_ONE - gain)) >>
                   16);
    const uint32_t target = swift_target(flow, event);
    uint64_t bytes;
    if (rtt < target) {
        bytes = (uint64_t)flow->window.bytes + event->params[SWIFT_AI];
        cc_count(event->counters, SWIFT_INCREASES, 1);
    } else {
        bytes = swift_cut(flow, event, doca_pcc_dev_mult(event->params[SWIFT_BETA], rtt - target) / rtt);
    }
    cc_window_set(&flow->window, event, bytes, SWIFT_MIN_RATE);
    cc_count(event->counters, SWIFT_SAMPLES, 1);
}

FORCE_INLINE void swift_handle(doca_pcc_dev_algo_ctxt_t* context, const struct cc_event* event,
                               doca_pcc_dev_results_t* results) {
    struct swift_flow* flow = (struct swift_flow*)context;
    if (flow->window.bytes == 0)
        cc_window_start(&flow->window, event, event->params[SWIFT_INITIAL_RTT], SWIFT_MIN_RATE);
    if (event->type == DOCA_PCC_DEV_EVNT_ROCE_TX) {
        results->rtt_req = cc_probe_on_tx(&flow->probe, event);
    } else if (event->type == DOCA_PCC_DEV_EVNT_RTT) {
        swift_on_sample(flow, event);
        results->rtt_req = cc_probe_ask(&flow->probe, event);
    } else if (event->type == DOCA_PCC_DEV_EVNT_ROCE_NACK) {
        cc_window_set(&flow->window, event, swift_cut(flow, event, CC_FXP16_ONE), SWIFT_MIN_RATE);
    }
    cc_window_answer(&flow->window, event->params[SWIFT_QPS], results);
}

CC_ENTRY_POINTS(swift_algorithm, swift_handle)
