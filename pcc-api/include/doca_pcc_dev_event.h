/* Getters of an event's fields. None checks the type: on the wrong one it returns what shares those bytes. */
#ifndef PCCLAB_DOCA_PCC_DEV_EVENT_H
#define PCCLAB_DOCA_PCC_DEV_EVENT_H

#include <doca_pcc_dev.h>

/* Defines a getter that swaps one big-endian word and returns it as the member's own type. */
#define PCCLAB_EVENT_GETTER(name, member)                                                           \
    FORCE_INLINE __typeof__(((doca_pcc_dev_event_t*)0)->member) name(doca_pcc_dev_event_t* event) { \
        union {                                                                                     \
            __typeof__(event->member) value;                                                        \
            uint32_t word;                                                                          \
        } field = {event->member};                                                                  \
        field.word = __builtin_bswap32(field.word);                                                 \
        return field.value;                                                                         \
    }

/* Every event. Timestamps are nanoseconds on the NIC's own clock, and wrap every 4.3 s. */
PCCLAB_EVENT_GETTER(doca_pcc_dev_get_ev_attr, ev_attr)
PCCLAB_EVENT_GETTER(doca_pcc_dev_get_flowtag, flow_tag)
PCCLAB_EVENT_GETTER(doca_pcc_dev_get_sn, sn)
PCCLAB_EVENT_GETTER(doca_pcc_dev_get_timestamp, timestamp)

/* TX, ACK, NACK and CNP: when the first of the occurrences merged into this event happened. */
PCCLAB_EVENT_GETTER(doca_pcc_dev_get_roce_first_timestamp, ev_spec_attr.roce_tx.first_timestamp)

/* TX. */
PCCLAB_EVENT_GETTER(doca_pcc_dev_get_roce_tx_cntrs, ev_spec_attr.roce_tx.cntrs)
PCCLAB_EVENT_GETTER(pcclab_get_roce_tx_extra, ev_spec_attr.roce_tx.extra)
FORCE_INLINE uint32_t doca_pcc_dev_get_flow_qpn(doca_pcc_dev_event_t* event) {
    return pcclab_get_roce_tx_extra(event).flow_qpn;
}

/* ACK, NACK and CNP. A lone occurrence has num_coalesced 1. */
PCCLAB_EVENT_GETTER(doca_pcc_dev_get_roce_ack_first_sn, ev_spec_attr.ack_nack_cnp.first_sn)
PCCLAB_EVENT_GETTER(doca_pcc_dev_get_ack_nack_cnp_extra, ev_spec_attr.ack_nack_cnp.extra)

/* RTT. The first is on this NIC's clock and the other two on the responder's. */
PCCLAB_EVENT_GETTER(doca_pcc_dev_get_rtt_req_send_timestamp, ev_spec_attr.rtt_tstamp.req_send_timestamp)
PCCLAB_EVENT_GETTER(doca_pcc_dev_get_rtt_req_recv_timestamp, ev_spec_attr.rtt_tstamp.req_recv_timestamp)
PCCLAB_EVENT_GETTER(doca_pcc_dev_get_rtt_resp_send_timestamp, ev_spec_attr.rtt_tstamp.resp_send_timestamp)

/* The same three words, not swapped. */
FORCE_INLINE unsigned char* doca_pcc_dev_get_rtt_raw_data(doca_pcc_dev_event_t* event) {
    return event->ev_spec_attr.reserved_at_0;
}
FORCE_INLINE size_t doca_pcc_dev_get_rtt_raw_data_size(doca_pcc_dev_event_t* event) {
    return 3 * sizeof event->timestamp;
}

/* FW, a retired type of event. */
FORCE_INLINE uint32_t doca_pcc_dev_get_fw_settings(doca_pcc_dev_event_t* event, int n) {
    return __builtin_bswap32(event->ev_spec_attr.fw_data.data[n]);
}

/* Fields of later NICs, which read 0 on a BlueField-3. */
#define doca_pcc_dev_get_ttl_hoplimit(event) ((void)(event), 0U)
#define doca_pcc_dev_get_rtt_resp_version(event) ((void)(event), 0U)
#define doca_pcc_dev_get_rtt_resp_port_type(event) ((void)(event), 0U)
#define doca_pcc_dev_get_sack_tx_timestamp(event) ((void)(event), 0U)
#define doca_pcc_dev_get_trimm_nack_tx_timestamp(event) ((void)(event), 0U)
#define doca_pcc_dev_get_sack_ecn_mark(event) ((void)(event), 0U)

#undef PCCLAB_EVENT_GETTER

#endif
