/*
 * NSCC, the sender's law of Ultra Ethernet. With d a packet's queueing delay and T the target, each round
 * trip of SACKs does this to the window:
 *
 *   no mark, d < T:    adds alpha (T - d), or a share of itself while the path is idle
 *   no mark, d >= T:   adds fi
 *   a mark, d >= T:    cuts it by gamma (mean d - T) / mean d
 *   a mark, d < T:     nothing; the path policy moves the flow
 *
 * Under heavy loss or delay, Quick Adapt sets it to what was delivered in the last period. The increases grow
 * with the fabric's bandwidth-delay product, from their sizes at 100 Gb/s and 12 us.
 */
#ifndef NSCC_H
#define NSCC_H

#include <pcclab_transport.h>

#include "nscc_params.h"

#define NSCC_REFERENCE_BDP 150000
#define NSCC_REFERENCE_NS 12000
#define NSCC_HEADER_BYTES 64
#define NSCC_DELAY_BITS 8

struct nscc {
    /* The increases so far, times the window. */
    uint64_t pending;
    uint32_t window;
    uint32_t base_rtt;
    uint32_t mean_delay; /* ns, with NSCC_DELAY_BITS fraction bits */
    uint32_t received;
    uint32_t since_adjust;
    uint32_t adjusted_at;
    uint32_t cut_at;
    uint32_t clean_bytes;
    /* Quick Adapt's period began at `period_at`, and has delivered `achieved`. After it acts, it ignores the
     * marks of the `to_ignore` bytes that were under way. */
    uint32_t period_at;
    uint32_t achieved;
    uint32_t to_ignore;
    uint8_t has_period;
    uint8_t is_armed;
    uint8_t is_fast;
};

/* One event, and the sizes that follow from the fabric. */
struct nscc_step {
    const struct cc_event* event;
    const struct pcclab_feedback* feedback;
    uint32_t target;
    uint32_t most;
    uint64_t bdp;
};

FORCE_INLINE uint32_t nscc_sum(uint32_t a, uint32_t b) {
    return (uint32_t)cc_min((uint64_t)a + b, UINT32_MAX);
}

FORCE_INLINE void nscc_set_window(struct nscc* flow, const struct nscc_step* step, uint64_t bytes) {
    flow->window = (uint32_t)cc_max(cc_min(bytes, step->most), step->feedback->packet_bytes);
}

/* Returns a packet's payload, scaled from the reference fabric to this one. */
FORCE_INLINE uint64_t nscc_unit(const struct nscc_step* step) {
    const uint32_t payload =
        (uint32_t)cc_max(step->feedback->packet_bytes, 2 * NSCC_HEADER_BYTES) - NSCC_HEADER_BYTES;
    return cc_min(payload * step->bdp / NSCC_REFERENCE_BDP, 1U << 26);
}

FORCE_INLINE void nscc_note_delay(struct nscc* flow, const struct nscc_step* step, uint32_t delay) {
    const int64_t change = ((int64_t)delay << NSCC_DELAY_BITS) - flow->mean_delay;
    flow->mean_delay += (uint32_t)(change * step->event->params[NSCC_DELAY_GAIN] / CC_FXP16_ONE);
}

/* Returns whether the feedback has been dealt with. */
FORCE_INLINE int nscc_quick_adapt(struct nscc* flow, const struct nscc_step* step, int is_marked,
                                  uint32_t delay) {
    const struct cc_event* event = step->event;
    int is_done = flow->to_ignore != 0 && is_marked;
    if (!is_done &&
        (!flow->has_period || cc_elapsed(event->now, flow->period_at) > flow->base_rtt + step->target)) {
        is_done = flow->has_period &&
                  (flow->is_armed || delay > event->params[NSCC_QA_TARGETS] * step->target) &&
                  flow->achieved < step->most >> event->params[NSCC_QA_GATE];
        if (is_done) {
            nscc_set_window(flow, step, flow->achieved);
            flow->to_ignore = nscc_sum(step->feedback->in_flight, step->feedback->lost);
            flow->is_armed = 0;
            cc_count(event->counters, NSCC_QUICK_ADAPTS, 1);
        }
        flow->achieved = 0;
        flow->has_period = 1;
        flow->period_at = event->now;
    }
    if (is_done) flow->pending = flow->since_adjust = 0;
    return is_done;
}

FORCE_INLINE void nscc_increase(struct nscc* flow, const struct nscc_step* step, uint32_t bytes,
                                uint32_t delay) {
    const int is_idle = delay < step->event->params[NSCC_FAST_DELAY];
    flow->clean_bytes = is_idle ? nscc_sum(flow->clean_bytes, bytes) : 0;
    flow->is_fast = is_idle && (flow->is_fast || flow->clean_bytes > flow->window);
    if (flow->is_fast) {
        nscc_set_window(flow, step,
                        flow->window + bytes * cc_min(step->bdp, UINT32_MAX) / (4ULL * NSCC_REFERENCE_BDP));
        cc_count(step->event->counters, NSCC_FAST_INCREASES, 1);
    } else {
        flow->pending +=
            bytes * cc_min(4 * nscc_unit(step) * (step->target - delay) / NSCC_REFERENCE_NS, 1U << 30);
    }
}

FORCE_INLINE void nscc_decrease(struct nscc* flow, const struct nscc_step* step) {
    const struct cc_event* event = step->event;
    const uint32_t mean = flow->mean_delay >> NSCC_DELAY_BITS;
    flow->is_fast = 0;
    flow->clean_bytes = 0;
    if (mean <= step->target || cc_elapsed(event->now, flow->cut_at) <= flow->base_rtt) return;
    const uint64_t cut = cc_min(doca_pcc_dev_mult(event->params[NSCC_GAMMA], mean - step->target) / mean,
                                event->params[NSCC_MAX_CUT]);
    nscc_set_window(flow, step, flow->window * (CC_FXP16_ONE - cut) >> 16);
    flow->cut_at = event->now;
    cc_count(event->counters, NSCC_CUTS, 1);
}

/* Applies the pending increases every few packets, and adds eta once a round trip. */
FORCE_INLINE void nscc_adjust(struct nscc* flow, const struct nscc_step* step) {
    const struct cc_event* event = step->event;
    const int is_round_over = cc_elapsed(event->now, flow->adjusted_at) > event->params[NSCC_RTT];
    if (!is_round_over &&
        flow->since_adjust <= event->params[NSCC_ADJUST_PACKETS] * step->feedback->packet_bytes)
        return;
    const uint64_t eta = is_round_over ? nscc_unit(step) * 15 / 100 : 0;
    nscc_set_window(flow, step, flow->window + flow->pending / flow->window + eta);
    flow->pending = flow->since_adjust = 0;
    if (is_round_over) flow->adjusted_at = event->now;
}

FORCE_INLINE void nscc_on_sack(struct nscc* flow, const struct nscc_step* step) {
    const struct pcclab_feedback* feedback = step->feedback;
    const uint32_t bytes = pcclab_received_since(feedback, flow->received);
    flow->received = feedback->received;
    flow->achieved = nscc_sum(flow->achieved, bytes);
    flow->since_adjust = nscc_sum(flow->since_adjust, bytes);
    flow->to_ignore -= (uint32_t)cc_min(flow->to_ignore, bytes);

    uint32_t delay = flow->mean_delay >> NSCC_DELAY_BITS;
    if (feedback->rtt != 0) {
        delay = feedback->rtt - flow->base_rtt;
        /* A long delay with no mark is that of a queue which is already draining. */
        nscc_note_delay(flow, step,
                        !feedback->is_marked && delay > step->target ? flow->base_rtt / 4 : delay);
    }
    if (nscc_quick_adapt(flow, step, (int)feedback->is_marked, delay)) return;
    if (delay < step->target) {
        if (!feedback->is_marked) nscc_increase(flow, step, bytes, delay);
    } else if (feedback->is_marked) {
        nscc_decrease(flow, step);
    } else {
        flow->pending += 5 * nscc_unit(step) * bytes;
    }
    nscc_adjust(flow, step);
}

FORCE_INLINE void nscc_on_loss(struct nscc* flow, const struct nscc_step* step) {
    const struct pcclab_feedback* feedback = step->feedback;
    if (feedback->reason != PCCLAB_REASON_TIMEOUT) {
        flow->to_ignore -= (uint32_t)cc_min(flow->to_ignore, feedback->lost);
        nscc_note_delay(flow, step, step->event->params[NSCC_RTT]);
        flow->is_armed = 1;
        if (nscc_quick_adapt(flow, step, 1, 0)) return;
        if (step->event->params[NSCC_CREDITS] && feedback->reason == PCCLAB_REASON_TRIMMED_AT_LAST_HOP)
            return;
    }
    nscc_set_window(flow, step, flow->window - cc_min(flow->window, feedback->lost));
}

/* Takes a SACK or a TRIM event, and returns the window. */
FORCE_INLINE uint32_t nscc_handle(struct nscc* flow, const struct cc_event* event,
                                  const struct pcclab_feedback* feedback) {
    const uint32_t rtt = event->params[NSCC_RTT];
    if (flow->base_rtt == 0) {
        /* The flow began a round trip ago. After a restart it has received something already. */
        const uint32_t began = event->now - (feedback->rtt != 0 ? feedback->rtt : rtt);
        const uint32_t first = event->params[NSCC_INITIAL_WINDOW];
        *flow = (struct nscc){.window = first != 0 ? first : UINT32_MAX,
                              .base_rtt = rtt,
                              .adjusted_at = began,
                              .cut_at = began};
        if (feedback->received > nscc_most_window(event, rtt)) flow->received = feedback->received;
    }
    if (feedback->rtt != 0) flow->base_rtt = (uint32_t)cc_min(flow->base_rtt, feedback->rtt);
    const struct nscc_step step = {event, feedback, event->params[NSCC_TARGET],
                                   nscc_most_window(event, flow->base_rtt), nscc_bytes_in(event, rtt)};
    nscc_set_window(flow, &step, flow->window);
    if (event->type == PCCLAB_EVNT_SACK) {
        nscc_on_sack(flow, &step);
    } else {
        nscc_on_loss(flow, &step);
    }
    return flow->window;
}

#endif
