/*
 * DCQCN (Zhu et al., SIGCOMM 2015) as NICs run it. A CNP only sets flags; three timers, which the first CNP
 * starts, do the work:
 *
 *   every dce_tcp_rtt:                 alpha = g alpha, plus 1 - g if a CNP came
 *   every rate_reduce_monitor_period:  if a CNP came, rate = rate (1 - alpha / 2)
 *   every rpg_time_reset since a cut:  target += step; rate = (rate + target) / 2
 *
 * Firmware has no timers. Each is kept as the time of its last tick, and the next event plays the ticks
 * since. Everything here is static, so that it links beside any other firmware as the internal slot.
 */
#ifndef DCQCN_H
#define DCQCN_H

#include "cc_event.h"
#include "dcqcn_params.h"

#define DCQCN_ALPHA_ONE (1U << 30)
/* More ticks than this since the last event are taken as one jump: the rate has met its target by then. */
#define DCQCN_MAX_TICKS 40U
/* The CNPs of a merged event are spread over its span, and no more than this many are played. */
#define DCQCN_MAX_MERGED_CNPS 16U

/* What the increase timer and the byte counter move. */
struct dcqcn_rates {
    uint32_t rate;
    uint32_t target;
    uint8_t time_stage;
    uint8_t byte_stage;
};

struct dcqcn_flow {
    struct dcqcn_rates rates;
    uint32_t alpha;
    uint32_t alpha_tick;
    uint32_t cut_tick;
    uint32_t increase_tick;
    uint32_t bytes; /* towards the byte counter's next expiry */
    uint32_t burst_time;
    uint32_t burst_bytes;
    uint8_t congested; /* the timers run */
    uint8_t cnp_for_alpha;
    uint8_t cnp_for_cut;
};

_Static_assert(sizeof(struct dcqcn_flow) <= sizeof(doca_pcc_dev_algo_ctxt_t),
               "the flow must fit its context");

FORCE_INLINE uint32_t dcqcn_period(const struct cc_event* event, enum dcqcn_param id) {
    return event->params[id] * 1000;
}

FORCE_INLINE uint32_t dcqcn_ceiling(const struct cc_event* event) {
    return event->params[DCQCN_MAX_RATE] == 0 ? CC_LINE_RATE : cc_rate_param(event, DCQCN_MAX_RATE);
}

/* alpha = g alpha + (1 - g) */
FORCE_INLINE void dcqcn_raise_alpha(struct dcqcn_flow* flow, const struct cc_event* event) {
    flow->alpha = DCQCN_ALPHA_ONE -
                  (uint32_t)(doca_pcc_dev_mult(DCQCN_ALPHA_ONE - flow->alpha, event->params[DCQCN_G]) >> 10);
}

static void dcqcn_advance_alpha(struct dcqcn_flow* flow, const struct cc_event* event, uint32_t until) {
    const uint32_t period = dcqcn_period(event, DCQCN_ALPHA_PERIOD);
    const uint32_t elapsed = cc_elapsed(until, flow->alpha_tick);
    if (elapsed < period) return;

    uint32_t ticks = elapsed / period;
    flow->alpha_tick += ticks * period;
    if (flow->cnp_for_alpha) {
        dcqcn_raise_alpha(flow, event);
        flow->cnp_for_alpha = 0;
        ticks--;
    }
    flow->alpha =
        (uint32_t)(doca_pcc_dev_mult(flow->alpha, cc_power(event->params[DCQCN_G] << 20, ticks)) >> 30);
}

static void dcqcn_cut(struct dcqcn_flow* flow, const struct cc_event* event, uint32_t when) {
    const uint32_t* params = event->params;
    struct dcqcn_rates* rates = &flow->rates;
    dcqcn_advance_alpha(flow, event, when);

    /* Cuts with no increase between them keep the target, so that the flow recovers to where it was. */
    if (params[DCQCN_CLAMP] || rates->byte_stage != 0 ||
        (params[DCQCN_CLAMP_AFTER_TIME_INC] && rates->time_stage != 0)) {
        rates->target = rates->rate;
    }
    const uint64_t left =
        rates->rate - (doca_pcc_dev_mult(rates->rate, flow->alpha) >> (20 + params[DCQCN_GD]));
    const uint64_t floor = cc_max(doca_pcc_dev_mult(rates->rate, params[DCQCN_MIN_DEC_FAC]) / 100,
                                  cc_max(cc_rate_param(event, DCQCN_MIN_RATE), CC_LEAST_RATE));
    rates->rate = (uint32_t)cc_min(cc_max(left, floor), rates->rate);
    rates->time_stage = 0;
    rates->byte_stage = 0;
    flow->bytes = 0;
    flow->increase_tick = when;
    cc_count(event->counters, DCQCN_CUTS, 1);
}

/* Which kind of increase comes next, named by its counter. */
FORCE_INLINE enum dcqcn_counter dcqcn_phase(const struct dcqcn_rates* rates, const struct cc_event* event) {
    const uint32_t threshold = event->params[DCQCN_THRESHOLD];
    const uint32_t byte_stage = event->params[DCQCN_BYTE_RESET] == 0 ? rates->time_stage : rates->byte_stage;
    if (cc_max(rates->time_stage, byte_stage) < threshold) return DCQCN_FAST_RECOVERIES;
    return cc_min(rates->time_stage, byte_stage) > threshold ? DCQCN_HYPER_STEPS : DCQCN_ADDITIVE_STEPS;
}

/* Makes `steps` increases of the present phase at once, and moves `stage` on by one. */
static enum dcqcn_counter dcqcn_increase(struct dcqcn_rates* rates, const struct cc_event* event,
                                         uint8_t* stage, uint32_t steps) {
    const enum dcqcn_counter phase = dcqcn_phase(rates, event);
    if (phase != DCQCN_FAST_RECOVERIES) {
        const uint32_t step =
            cc_rate_param(event, phase == DCQCN_HYPER_STEPS ? DCQCN_HAI_RATE : DCQCN_AI_RATE);
        rates->target =
            (uint32_t)cc_min(rates->target + doca_pcc_dev_mult(step, steps), dcqcn_ceiling(event));
    }
    /* Rounds up, so that the rate can reach the target. */
    rates->rate = steps == 1 ? (rates->rate + rates->target + 1) / 2 : rates->target;
    if (*stage < UINT8_MAX) ++*stage;
    return phase;
}

static void dcqcn_advance_increase(struct dcqcn_flow* flow, const struct cc_event* event, uint32_t until) {
    const uint32_t period = dcqcn_period(event, DCQCN_TIME_RESET);
    const uint32_t elapsed = cc_elapsed(until, flow->increase_tick);
    if (elapsed < period) return;

    const uint32_t ticks = elapsed / period;
    for (uint32_t done = 0; done < ticks;) {
        const uint32_t steps = done < DCQCN_MAX_TICKS ? 1 : ticks - done;
        cc_count(event->counters, dcqcn_increase(&flow->rates, event, &flow->rates.time_stage, steps), steps);
        done += steps;
    }
    flow->increase_tick += ticks * period;
}

/* Plays the timers' ticks up to `until`, in order. */
static void dcqcn_advance(struct dcqcn_flow* flow, const struct cc_event* event, uint32_t until) {
    const uint32_t period = dcqcn_period(event, DCQCN_CUT_PERIOD);
    const uint32_t elapsed = cc_elapsed(until, flow->cut_tick);
    if (period != 0 && elapsed >= period) {
        if (flow->cnp_for_cut) {
            dcqcn_advance_increase(flow, event, flow->cut_tick + period);
            dcqcn_cut(flow, event, flow->cut_tick + period);
            flow->cnp_for_cut = 0;
        }
        flow->cut_tick += elapsed - elapsed % period;
    }
    dcqcn_advance_increase(flow, event, until);
    dcqcn_advance_alpha(flow, event, until);
}

/* The other ticks can wait for the next CNP or increase, which spares most events the divisions. */
FORCE_INLINE int dcqcn_tick_may_move_rate(const struct dcqcn_flow* flow, const struct cc_event* event) {
    return flow->cnp_for_cut ||
           cc_elapsed(event->now, flow->increase_tick) >= dcqcn_period(event, DCQCN_TIME_RESET);
}

static void dcqcn_start_timers(struct dcqcn_flow* flow, const struct cc_event* event, uint32_t when) {
    flow->congested = 1;
    flow->alpha = event->params[DCQCN_INITIAL_ALPHA] << 20;
    flow->alpha_tick = when;
    flow->cut_tick = when;
    flow->increase_tick = when;
    if (event->params[DCQCN_FIRST_CNP_RATE] != 0) {
        flow->rates.rate = (uint32_t)cc_min(cc_rate_param(event, DCQCN_FIRST_CNP_RATE), flow->rates.rate);
        flow->rates.target = flow->rates.rate;
    }
}

static void dcqcn_take_cnp(struct dcqcn_flow* flow, const struct cc_event* event, uint32_t when) {
    const uint8_t first = !flow->congested;
    if (first) {
        dcqcn_start_timers(flow, event, when);
    } else {
        dcqcn_advance(flow, event, when);
    }

    if (event->params[DCQCN_CUT_PERIOD] == 0) {
        /* The 2015 paper's rule: cut, then raise alpha and restart its timer. */
        dcqcn_cut(flow, event, when);
        dcqcn_raise_alpha(flow, event);
        flow->alpha_tick = when;
    } else {
        flow->cnp_for_cut = 1;
        flow->cnp_for_alpha = !first;
    }
}

FORCE_INLINE void dcqcn_on_cnp(struct dcqcn_flow* flow, const struct cc_event* event) {
    const uint32_t merged = cc_cnp_count(event);
    const uint32_t played = (uint32_t)cc_min(merged, DCQCN_MAX_MERGED_CNPS);
    const uint32_t span = cc_elapsed(event->now, doca_pcc_dev_get_roce_first_timestamp(event->raw));
    const uint32_t gap = played == 1 ? 0 : span / (played - 1);
    for (uint32_t left = played; left > 0; left--) dcqcn_take_cnp(flow, event, event->now - (left - 1) * gap);
    cc_count(event->counters, DCQCN_CNPS, merged);
}

FORCE_INLINE void dcqcn_count_bytes(struct dcqcn_flow* flow, const struct cc_event* event, uint32_t bytes) {
    const uint32_t limit = event->params[DCQCN_BYTE_RESET] * 64;
    if (limit == 0) return;
    flow->bytes += bytes;
    for (uint32_t expiries = 0; flow->bytes >= limit && expiries < DCQCN_MAX_TICKS; expiries++) {
        flow->bytes -= limit;
        cc_count(event->counters, dcqcn_increase(&flow->rates, event, &flow->rates.byte_stage, 1), 1);
    }
    if (flow->bytes >= limit) flow->bytes = 0;
}

/*
 * A slow flow's next event may be many ticks away: at 1 Mb/s, 8 KiB last 65 ms. A real timer would raise the
 * rate meanwhile and release the next burst early. This finds that moment, and returns the rate that gives
 * the same gap.
 */
static uint32_t dcqcn_rate_until_next_burst(const struct dcqcn_flow* flow, const struct cc_event* event) {
    const uint32_t period = dcqcn_period(event, DCQCN_TIME_RESET);
    /* A gap in ns is this over the rate, and a rate is this over the gap. */
    const uint64_t work = doca_pcc_dev_mult(flow->burst_bytes * 8, CC_LINE_RATE) / event->port_gbps;
    struct dcqcn_rates future = flow->rates;
    uint64_t gap = work / future.rate;
    uint64_t tick = cc_elapsed(flow->increase_tick + period, flow->burst_time);

    for (uint32_t ticks = 0; tick < gap && ticks < DCQCN_MAX_TICKS; ticks++, tick += period) {
        dcqcn_increase(&future, event, &future.time_stage, 1);
        gap = cc_max(tick, work / future.rate);
    }
    return (uint32_t)cc_min(work / cc_max(gap, 1), CC_LINE_RATE);
}

/* Out of line, so that a flow that has met no CNP pays for none of it. */
__attribute__((noinline)) static uint32_t dcqcn_react(struct dcqcn_flow* flow, doca_pcc_dev_event_t* raw,
                                                      uint32_t slot) {
    const struct cc_event event = cc_read_event(raw, slot);
    if (flow->rates.rate == 0) {
        flow->rates.rate = flow->rates.target = (uint32_t)cc_max(dcqcn_ceiling(&event), CC_LEAST_RATE);
    }

    if (event.type == DOCA_PCC_DEV_EVNT_ROCE_CNP) {
        dcqcn_on_cnp(flow, &event);
    } else if (flow->congested && dcqcn_tick_may_move_rate(flow, &event)) {
        dcqcn_advance(flow, &event, event.now);
    }
    if (!flow->congested) return flow->rates.rate;

    if (event.type == DOCA_PCC_DEV_EVNT_ROCE_TX) {
        flow->burst_time = event.now;
        flow->burst_bytes = cc_sent_bytes(&event);
        dcqcn_count_bytes(flow, &event, flow->burst_bytes);
    }
    const uint64_t bytes_per_tick =
        cc_bytes_in(flow->rates.rate, dcqcn_period(&event, DCQCN_TIME_RESET), event.port_gbps);
    return bytes_per_tick < flow->burst_bytes ? dcqcn_rate_until_next_burst(flow, &event) : flow->rates.rate;
}

FORCE_INLINE void dcqcn_handle(doca_pcc_dev_algo_ctxt_t* context, doca_pcc_dev_event_t* event, uint32_t slot,
                               doca_pcc_dev_results_t* results) {
    struct dcqcn_flow* flow = (struct dcqcn_flow*)context;
    const int calm = flow->rates.rate != 0 && !flow->congested &&
                     doca_pcc_dev_get_ev_attr(event).ev_type != DOCA_PCC_DEV_EVNT_ROCE_CNP;
    results->rate = cc_nic_rate(calm ? flow->rates.rate : dcqcn_react(flow, event, slot));
}

#endif
