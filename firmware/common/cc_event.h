/* What a handler needs of one event, gathered once. */
#ifndef CC_EVENT_H
#define CC_EVENT_H

#include <doca_pcc_dev_algo_access.h>
#include <doca_pcc_dev_event.h>

#include "cc_declare.h"
#include "cc_math.h"

struct cc_event {
    doca_pcc_dev_event_t* raw;
    uint32_t type;
    uint32_t flags;
    uint32_t now; /* ns */
    uint32_t port_gbps;
    const uint32_t* params;
    uint32_t* counters;
};

FORCE_INLINE struct cc_event cc_read_event(doca_pcc_dev_event_t* event, uint32_t slot) {
    const doca_pcc_dev_event_general_attr_t attr = doca_pcc_dev_get_ev_attr(event);
    return (struct cc_event){
        .raw = event,
        .type = attr.ev_type,
        .flags = attr.flags,
        .now = doca_pcc_dev_get_timestamp(event),
        .port_gbps = doca_pcc_dev_get_port_speed(attr.port_num),
        .params = doca_pcc_dev_get_algo_params(attr.port_num, slot),
        .counters = doca_pcc_dev_get_counters(attr.port_num, slot),
    };
}

/* Returns a parameter that is in Mb/s as a rate. */
FORCE_INLINE uint32_t cc_rate_param(const struct cc_event* event, uint32_t id) {
    return cc_rate_from_mbps(event->params[id], event->port_gbps);
}

/* Clamps `rate` between the parameter with the id `floor`, which is in Mb/s, and the line rate. */
FORCE_INLINE uint32_t cc_bounded_rate(const struct cc_event* event, uint64_t rate, uint32_t floor) {
    return (uint32_t)cc_min(cc_max(rate, cc_max(cc_rate_param(event, floor), CC_LEAST_RATE)), CC_LINE_RATE);
}

/* Returns the bytes that a TX event covers. */
FORCE_INLINE uint32_t cc_sent_bytes(const struct cc_event* event) {
    return doca_pcc_dev_get_roce_tx_cntrs(event->raw).sent_32bytes * 32U;
}

/* Returns how many CNPs an event covers. Whether the device counts a lone CNP as 0 or 1 is not published. */
FORCE_INLINE uint32_t cc_cnp_count(const struct cc_event* event) {
    return (uint32_t)cc_max(doca_pcc_dev_get_ack_nack_cnp_extra(event->raw).num_coalesced, 1);
}

/* Defines the entry point for parameter writes. It accepts every value within the declared ranges. */
#define CC_ACCEPT_DECLARED_RANGES()                                                               \
    doca_pcc_dev_error_t doca_pcc_dev_user_set_algo_params(                                       \
        uint32_t port_num, uint32_t algo_slot, uint32_t param_id_base, uint32_t param_num,        \
        const uint32_t* new_param_values, uint32_t* params) {                                     \
        (void)port_num, (void)algo_slot;                                                          \
        for (uint32_t i = 0; i < param_num; i++) params[param_id_base + i] = new_param_values[i]; \
        return DOCA_PCC_DEV_STATUS_OK;                                                            \
    }

/*
 * Defines the three entry points, for an algorithm in slot 0 that needs no ACK events. `handle` takes the
 * context, the gathered event and the results.
 */
#define CC_ENTRY_POINTS(algorithm, handle)                                                            \
    void doca_pcc_dev_user_init(uint32_t* disable_event_bitmask) {                                    \
        cc_declare(&(algorithm), 0);                                                                  \
        *disable_event_bitmask = 1U << DOCA_PCC_DEV_EVNT_ROCE_ACK;                                    \
    }                                                                                                 \
    void doca_pcc_dev_user_algo(doca_pcc_dev_algo_ctxt_t* algo_ctxt, doca_pcc_dev_event_t* raw_event, \
                                const doca_pcc_dev_attr_t* attr, doca_pcc_dev_results_t* results) {   \
        if (attr->algo_slot != 0) {                                                                   \
            doca_pcc_dev_default_internal_algo(algo_ctxt, raw_event, attr, results);                  \
            return;                                                                                   \
        }                                                                                             \
        const struct cc_event event = cc_read_event(raw_event, 0);                                    \
        handle(algo_ctxt, &event, results);                                                           \
    }                                                                                                 \
    CC_ACCEPT_DECLARED_RANGES()

#endif
