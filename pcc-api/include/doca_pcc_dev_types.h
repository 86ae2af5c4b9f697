/* Constants, event types and what a handler returns. */
#ifndef PCCLAB_DOCA_PCC_DEV_TYPES_H
#define PCCLAB_DOCA_PCC_DEV_TYPES_H

#include <doca_pcc_dev_common.h>
#include <doca_pcc_dev_data_structures.h>

/* A rate is a fraction of the port's rate, with 20 fraction bits. */
#define DOCA_PCC_DEV_LOG_MAX_RATE 20
#define DOCA_PCC_DEV_MAX_RATE (1U << DOCA_PCC_DEV_LOG_MAX_RATE)
#define DOCA_PCC_DEV_DEFAULT_RATE 4096

#define DOCA_PCC_DEV_TX_FLAG_ACK_EXPECTED (1 << 0)
#define DOCA_PCC_DEV_TX_FLAG_OVERLOADED (1 << 1)
#define DOCA_PCC_DEV_TX_FLAG_RTT_REQ_SENT (1 << 2)
#define DOCA_PCC_DEV_TX_FLAG_IS_REQUESTOR (1 << 5)
#define DOCA_PCC_DEV_ACK_NACK_TX_EVENT_DISABLED_SUPPORTED 0

#define DOCA_PCC_DEV_MAX_NUM_USER_SLOTS 8
#define DOCA_PCC_DEV_MAX_NUM_ALGOS 8
#define DOCA_PCC_DEV_MAX_NUM_PARAMS_PER_ALGO 44
#define DOCA_PCC_DEV_MAX_NUM_COUNTERS_PER_ALGO 63
#define DOCA_PCC_DEV_ALGO_SLOT_INTERNAL 15
#define DOCA_PCC_DEV_ALGO_INDEX_INTERNAL 15
#define DOCA_PCC_DEV_SLOT_UNASSIGNED 0x10

#define DOCA_PCC_DEV_MIN_NUM_COUNTER_GROUP 1
#define DOCA_PCC_DEV_MAX_NUM_COUNTER_GROUP 15
#define DOCA_PCC_DEV_DEFAULT_NUM_COUNTER_GROUP 2
#define DOCA_PCC_DEV_DEFAULT_COUNTER_GROUP_ID 0
#define DOCA_PCC_DEV_COUNTER_TYPE_ACCUMULATE 0
#define DOCA_PCC_DEV_COUNTER_TYPE_MIN 1
#define DOCA_PCC_DEV_COUNTER_TYPE_MAX 2
#define DOCA_PCC_DEV_MAX_NUM_HISTOGRAMS 15
#define DOCA_PCC_DEV_DEFAULT_NUM_HISTOGRAMS 0
#define DOCA_PCC_DEV_HISTOGRAM_MAX_BINS 32

#define DOCA_PCC_DEV_TARGET_APP_RP 0
#define DOCA_PCC_DEV_TARGET_APP_NP 1
#define DOCA_PCC_DEV_ALGO_SLOT(app, slot) ((uint32_t)(app) << 16 | (0xffffU & (slot)))

typedef enum {
    DOCA_PCC_DEV_EVNT_NULL = 0,
    DOCA_PCC_DEV_EVNT_FW = 1,
    DOCA_PCC_DEV_EVNT_ROCE_CNP = 2,
    DOCA_PCC_DEV_EVNT_ROCE_TX = 3,
    DOCA_PCC_DEV_EVNT_ROCE_ACK = 4,
    DOCA_PCC_DEV_EVNT_ROCE_NACK = 5,
    DOCA_PCC_DEV_EVNT_RTT = 6,
    DOCA_PCC_DEV_EVNT_ROCE_TX_FOR_ACK_NACK = 31,
} doca_pcc_dev_event_type_enum;

typedef enum {
    DOCA_PCC_DEV_NACK_EVNT_NULL = 0,
    DOCA_PCC_DEV_NACK_EVNT_RNR = 1,
    DOCA_PCC_DEV_NACK_EVNT_OOS = 2,
    DOCA_PCC_DEV_NACK_EVNT_DUP_READ = 3,
} doca_pcc_dev_nack_event_sub_type_enum;

/* Arrives with `rate` at DOCA_PCC_DEV_DEFAULT_RATE and the rest zero. A BlueField-3 heeds the first two
 * members. */
typedef struct doca_pcc_dev_results {
    uint32_t rate;
    union {
        uint32_t rtt_req;
        uint32_t probe_req;
    };
    uint32_t probe_type_slot;
    uint32_t credits;
    uint32_t reload_credits;
} doca_pcc_dev_results_t;

struct doca_pcc_dev_algo_meta_data {
    uint32_t algo_id;
    uint32_t algo_major_version;
    uint32_t algo_minor_version;
    uint32_t algo_desc_size; /* with the NUL */
    uint64_t algo_desc_addr;
};

#endif
