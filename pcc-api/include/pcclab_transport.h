/*
 * Windows, paths and credits. This header is pcclab's own, and no part of DOCA: NVIDIA publishes no call for
 * any of them, so firmware that uses it runs on no card. Where a ConnectX-9's events have a field, it lies
 * where that card has it. The numbers of the events, and every other field, are ours.
 */
#ifndef PCCLAB_TRANSPORT_H
#define PCCLAB_TRANSPORT_H

#include <doca_pcc_dev_event.h>
#include <pcclab_abi.h>

/*
 * Write this once, outside any function. `features` has the PCCLAB_SETS_WINDOW, PCCLAB_NEEDS_UET and
 * PCCLAB_GRANTS_CREDIT that apply, and `context` is the type of a flow's state, of up to 256 bytes.
 */
#define PCCLAB_DECLARE_TRANSPORT(features, context)                                                 \
    _Static_assert(sizeof(context) <= PCCLAB_MAX_CONTEXT_BYTES, "a context has at most 256 bytes"); \
    __attribute__((used, section(".pcclab.needs")))                                                 \
    const struct pcclab_needs pcclab_needs = {features, sizeof(context)}

/* The events of the UET transport, beside DOCA_PCC_DEV_EVNT_ROCE_TX. */
enum { PCCLAB_EVNT_SACK = 7, PCCLAB_EVNT_TRIM = 8, PCCLAB_EVNT_PULL = 9 };

/* Why a packet must be sent again. A timeout is what a ConnectX-9 calls "other". */
enum { PCCLAB_REASON_TRIMMED = 1, PCCLAB_REASON_TRIMMED_AT_LAST_HOP = 5, PCCLAB_REASON_TIMEOUT = 255 };

/* Reads word `index` of the event. pcclab warns if the event is not one of the three above. */
FORCE_INLINE uint32_t pcclab_event_word(doca_pcc_dev_event_t* event, int index) {
    uint64_t raw;
    __asm__ __inline__(PCCLAB_NOTED_LOAD("%0")
                       : "=r"(raw)
                       : [word] "m"(((const uint32_t*)event)[index]), [types] "i"(1 << PCCLAB_EVNT_SACK));
    return __builtin_bswap32((uint32_t)raw);
}

/* What a SACK or a TRIM event says. Where several have merged, it describes the packet of the last. */
struct pcclab_feedback {
    uint32_t entropy;
    uint32_t is_marked;
    /* The packet's round trip in ns, up to 127 ns too long. It is 0 if the NIC cannot tell which of a
     * packet's copies was answered. */
    uint32_t rtt;
    /* SACK: the bytes that the receiver has had, modulo 2^31, in steps of 128. */
    uint32_t received;
    uint32_t out_of_order;
    /* TRIM: a PCCLAB_REASON, and the bytes of all the packets that the event covers. */
    uint32_t reason;
    uint32_t lost;
    /* These leave out what the event has just acknowledged or found lost. All sizes count headers. */
    uint32_t in_flight;
    uint32_t packet_bytes;
    uint32_t merged;
    /* Entropy values run from 0 to this less 1. It is a power of two. */
    uint32_t entropies;
    /* The NIC has room for this many more values from pcclab_add_path. */
    uint32_t paths_wanted;
};

FORCE_INLINE struct pcclab_feedback pcclab_get_feedback(doca_pcc_dev_event_t* event) {
    const uint32_t is_sack = doca_pcc_dev_get_ev_attr(event).ev_type == PCCLAB_EVNT_SACK;
    const uint32_t state = pcclab_event_word(event, 8);
    const uint32_t third = pcclab_event_word(event, 9);
    const uint32_t fourth = pcclab_event_word(event, 10);
    const uint32_t paths = pcclab_event_word(event, 2);
    const uint32_t sent_at = ((is_sack ? third : fourth) >> 16) * 128;
    const uint32_t rtt = (doca_pcc_dev_get_timestamp(event) - sent_at) & ((1U << 23) - 1);
    return (struct pcclab_feedback){
        .entropy = pcclab_event_word(event, 7),
        .is_marked = (state >> (is_sack ? 14 : 8) & 3) == 1,
        .rtt = (state & 1) != 0 ? rtt : 0,
        .received = is_sack ? (fourth & 0xffffff) * 128 : 0,
        .out_of_order = is_sack ? third & 0x7fff : 0,
        .reason = is_sack ? 0 : third >> 24,
        .lost = is_sack ? 0 : doca_pcc_dev_get_sn(event),
        .in_flight = pcclab_event_word(event, 0),
        .packet_bytes = pcclab_event_word(event, 1) & 0xffff,
        .merged = paths >> 16,
        .entropies = 1U << (paths >> 8 & 0xf),
        .paths_wanted = paths & 0xff,
    };
}

/* Returns the bytes that have arrived since `received` was `before`, across its wrap. */
FORCE_INLINE uint32_t pcclab_received_since(const struct pcclab_feedback* feedback, uint32_t before) {
    return (feedback->received - before) & 0x7fffffff;
}

/*
 * What a PULL event says. It is raised at a receiver, when its pacer gives a sender its turn. All the PULL
 * events of a NIC share one context.
 */
struct pcclab_pull {
    /* The sender has asked for this much credit that it has not been granted, or been granted this much more
     * than it has asked for. */
    uint32_t demand;
    uint32_t unasked;
    uint32_t packet_bytes;
    /* Since the last PULL event the NIC has had this many whole packets, this many of them marked, and this
     * many headers that were trimmed before the last hop. */
    uint32_t arrived;
    uint32_t marked;
    uint32_t trimmed;
};

FORCE_INLINE struct pcclab_pull pcclab_get_pull(doca_pcc_dev_event_t* event) {
    return (struct pcclab_pull){
        .demand = pcclab_event_word(event, 7),
        .unasked = pcclab_event_word(event, 0),
        .packet_bytes = pcclab_event_word(event, 1) & 0xffff,
        .arrived = pcclab_event_word(event, 8),
        .marked = pcclab_event_word(event, 9),
        .trimmed = pcclab_event_word(event, 10),
    };
}

/*
 * Limits the unacknowledged bytes of each of the flow's QPs, until a handler sets another window. Under UET
 * they count headers, and under RoCE only payload. A window below one packet allows one, and 0 allows none.
 * The rate still applies, so set `results->rate` too.
 */
FORCE_INLINE void pcclab_set_window(doca_pcc_dev_results_t* results, uint32_t bytes) {
    struct pcclab_results* own = (struct pcclab_results*)results;
    own->has_window = 1;
    own->window = bytes;
}

/*
 * Gives the entropy value of a packet that is still to be sent, in a SACK or TRIM handler. The NIC keeps up
 * to PCCLAB_MAX_PATHS, and uses each once. When it has none it walks over all the values.
 */
FORCE_INLINE void pcclab_add_path(doca_pcc_dev_results_t* results, uint32_t entropy) {
    struct pcclab_results* own = (struct pcclab_results*)results;
    if (own->path_count < PCCLAB_MAX_PATHS) own->paths[own->path_count++] = (uint8_t)entropy;
}

/*
 * Answers a PULL event. The next one comes when these bytes would have taken their time at `results->rate`. A
 * sender that is granted nothing has no further turn until it asks again.
 */
FORCE_INLINE void pcclab_grant(doca_pcc_dev_results_t* results, uint32_t bytes) {
    pcclab_set_window(results, bytes);
}

#endif
