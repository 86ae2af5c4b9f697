/*
 * After HPCC (Li et al., SIGCOMM 2019), Algorithm 1, with one hop's telemetry each round trip in place of
 * every hop's on every ACK. With B the link's rate and T the base RTT, on each reply:
 *
 *   u = queue / (B T) + sent / (B time);   U = U + (u - U) min(time, T) / T
 *
 *   U >= eta, or after max_stage steps:   window = window eta / U + step
 *   otherwise:                            window = window + step
 *
 * The rate is the window over T, so this keeps the rate itself.
 */
#include "cc_probe.h"

enum {
    TELEMETRY_ETA,
    TELEMETRY_MAX_STAGE,
    TELEMETRY_STEP,
    TELEMETRY_BASE_RTT,
    TELEMETRY_LINK_RATE,
    TELEMETRY_MIN_RATE
};
enum { TELEMETRY_SAMPLES, TELEMETRY_SCALINGS, TELEMETRY_INCREASES };

#define TELEMETRY_CELL_BYTES 256
#define TELEMETRY_VALID (1U << 5)
/* In this many ns the switch's 32-bit count of bytes cannot wrap twice, up to 3.2 Tb/s. */
#define TELEMETRY_LONGEST_GAP 10000000U

static const struct cc_param telemetry_params[] = {
    [TELEMETRY_ETA] = {CC_TEXT("eta, the utilisation to aim at [fxp16]"), CC_FXP16_MILLI(950),
                       CC_FXP16_MILLI(100), CC_FXP16_ONE},
    [TELEMETRY_MAX_STAGE] = {CC_TEXT("max_stage, additive steps before a multiplicative one"), 5, 0, 1000},
    [TELEMETRY_STEP] = {CC_TEXT("step, additive increase; 0 is a 2000th of the port's rate [Mbps]"), 0, 0,
                        CC_MOST_MBPS},
    [TELEMETRY_BASE_RTT] = {CC_TEXT("base_rtt, T, the time in which a queue is to drain [ns]"), 20000, 1000,
                            CC_MOST_NS},
    [TELEMETRY_LINK_RATE] = {CC_TEXT("link_rate, B, of the switches' ports; 0 is this port's [Gbps]"), 0, 0,
                             CC_MOST_MBPS / 1000},
    [TELEMETRY_MIN_RATE] = {CC_TEXT("min_rate, lowest rate [Mbps]"), 20, 1, CC_MOST_MBPS},
};

static const struct cc_text telemetry_counters[] = {
    [TELEMETRY_SAMPLES] = CC_TEXT("samples, replies with a switch's telemetry"),
    [TELEMETRY_SCALINGS] = CC_TEXT("scalings, multiplicative steps, up or down"),
    [TELEMETRY_INCREASES] = CC_TEXT("increases, additive steps alone"),
};

static const struct cc_algorithm telemetry_algorithm =
    CC_ALGORITHM(0x7e1e, "telemetry, HPCC's rule on the switch-telemetry probe", telemetry);

/* An RTT event's raw data. */
struct telemetry_report {
    uint16_t queue_cells;
    uint8_t hop;
    uint8_t flags;
    uint32_t sent_bytes;
    uint32_t time; /* ns */
};

struct telemetry_flow {
    uint32_t rate;        /* 0 in a new flow */
    uint32_t utilisation; /* U, with 16 fraction bits */
    uint32_t stage;
    struct telemetry_report last;
    struct cc_probe probe;
};

_Static_assert(sizeof(struct telemetry_flow) <= sizeof(doca_pcc_dev_algo_ctxt_t),
               "the flow must fit its context");

/* `bytes` over what the link sends in `ns`, with 16 fraction bits. */
FORCE_INLINE uint64_t telemetry_share(const struct cc_event* event, uint32_t bytes, uint32_t ns) {
    const uint32_t gbps =
        event->params[TELEMETRY_LINK_RATE] == 0 ? event->port_gbps : event->params[TELEMETRY_LINK_RATE];
    return ((uint64_t)bytes << 19) / doca_pcc_dev_mult(gbps, ns);
}

/* Returns whether the report says anything about U. */
static int telemetry_measure(struct telemetry_flow* flow, const struct cc_event* event,
                             const struct telemetry_report* report) {
    const uint32_t base_rtt = event->params[TELEMETRY_BASE_RTT];
    const uint32_t time = report->time - flow->last.time;
    const int follows = (flow->last.flags & TELEMETRY_VALID) && report->hop == flow->last.hop && time != 0 &&
                        time <= TELEMETRY_LONGEST_GAP;
    if (!follows && report->queue_cells == 0) return 0;

    /* With nothing to compare with, a queue still shows that the link is full. */
    const uint64_t busy =
        follows
            ? cc_min(telemetry_share(event, report->sent_bytes - flow->last.sent_bytes, time), CC_FXP16_ONE)
            : CC_FXP16_ONE;
    const uint64_t u = cc_min(
        busy + telemetry_share(event, report->queue_cells * TELEMETRY_CELL_BYTES, base_rtt), UINT32_MAX);
    const uint64_t weight = follows ? cc_min(time, base_rtt) : base_rtt;
    flow->utilisation = (uint32_t)((flow->utilisation * (base_rtt - weight) + u * weight) / base_rtt);
    return 1;
}

static void telemetry_on_report(struct telemetry_flow* flow, const struct cc_event* event,
                                const struct telemetry_report* report) {
    const uint32_t* params = event->params;
    uint64_t rate = flow->rate;
    if (telemetry_measure(flow, event, report) &&
        (flow->utilisation >= params[TELEMETRY_ETA] || flow->stage >= params[TELEMETRY_MAX_STAGE])) {
        /* No window holds the flow back while the next report is on its way, so it may at most double. */
        rate = rate * params[TELEMETRY_ETA] / cc_max(flow->utilisation, params[TELEMETRY_ETA] / 2);
        flow->stage = 0;
        cc_count(event->counters, TELEMETRY_SCALINGS, 1);
    } else {
        flow->stage++;
        cc_count(event->counters, TELEMETRY_INCREASES, 1);
    }
    rate += params[TELEMETRY_STEP] == 0 ? CC_LINE_RATE / 2000 : cc_rate_param(event, TELEMETRY_STEP);
    flow->rate = cc_bounded_rate(event, rate, TELEMETRY_MIN_RATE);
    flow->last = *report;
    cc_count(event->counters, TELEMETRY_SAMPLES, 1);
}

FORCE_INLINE void telemetry_handle(doca_pcc_dev_algo_ctxt_t* context, const struct cc_event* event,
                                   doca_pcc_dev_results_t* results) {
    struct telemetry_flow* flow = (struct telemetry_flow*)context;
    if (flow->rate == 0) flow->rate = CC_LINE_RATE;
    if (event->type == DOCA_PCC_DEV_EVNT_ROCE_TX) {
        results->rtt_req = cc_probe_on_tx(&flow->probe, event);
    } else if (event->type == DOCA_PCC_DEV_EVNT_RTT) {
        const struct telemetry_report* report =
            (const struct telemetry_report*)doca_pcc_dev_get_rtt_raw_data(event->raw);
        if (report->flags & TELEMETRY_VALID) telemetry_on_report(flow, event, report);
        results->rtt_req = cc_probe_ask(&flow->probe, event);
    }
    results->rate = cc_nic_rate(flow->rate);
}

CC_ENTRY_POINTS(telemetry_algorithm, telemetry_handle)
