/* Reservations, kinds of counter and histograms. The emulator keeps the bins; a handle is a histogram's
 * number. */
#include "runtime.h"

#define MOST_THREADS 256U

FORCE_INLINE doca_pcc_dev_error_t status_of(int valid) {
    return valid ? DOCA_PCC_DEV_STATUS_OK : DOCA_PCC_DEV_STATUS_FAIL;
}

FORCE_INLINE int is_user_slot(uint32_t port, uint32_t slot) {
    return port < DOCA_PCC_DEV_MAX_NUM_PORTS && slot < DOCA_PCC_DEV_MAX_NUM_USER_SLOTS;
}

doca_pcc_dev_error_t doca_pcc_dev_declare_slot_algo(uint32_t port, uint32_t slot, uint8_t algo_idx) {
    return status_of(is_user_slot(port, slot) && algo_idx < DOCA_PCC_DEV_MAX_NUM_ALGOS);
}

doca_pcc_dev_error_t doca_pcc_dev_declare_algo(uint32_t algo_idx, uint32_t params, uint32_t counters) {
    return status_of(algo_idx < DOCA_PCC_DEV_MAX_NUM_ALGOS && params <= PCCLAB_MAX_PARAMS &&
                     counters <= PCCLAB_MAX_COUNTERS);
}

doca_pcc_dev_error_t doca_pcc_dev_declare_num_counter_groups(uint32_t groups) {
    return status_of(groups >= DOCA_PCC_DEV_MIN_NUM_COUNTER_GROUP &&
                     groups <= DOCA_PCC_DEV_MAX_NUM_COUNTER_GROUP);
}

doca_pcc_dev_error_t doca_pcc_dev_declare_threads_per_counter_set(uint32_t threads) {
    return status_of(threads != 0 && threads <= MOST_THREADS);
}

doca_pcc_dev_error_t doca_pcc_dev_declare_num_of_histograms(uint32_t histograms) {
    return status_of(histograms <= DOCA_PCC_DEV_MAX_NUM_HISTOGRAMS);
}

uint32_t doca_pcc_dev_get_max_threads_per_counter_set(void) {
    return MOST_THREADS;
}

doca_pcc_dev_error_t doca_pcc_dev_set_counter_type(uint32_t algo_idx, uint32_t counter_id, uint32_t type) {
    return PCCLAB_HOST_CALL(PCCLAB_CALL_COUNTER_TYPE, algo_idx, counter_id, type);
}

doca_pcc_dev_error_t doca_pcc_dev_set_slot_counter_group(uint32_t port, uint32_t slot, uint32_t group) {
    return status_of(is_user_slot(port, slot) && group < DOCA_PCC_DEV_MAX_NUM_COUNTER_GROUP);
}

doca_pcc_dev_error_t doca_pcc_dev_histogram_init(uint32_t port, uint32_t app, uint32_t group, uint32_t id,
                                                 const uint32_t* edges, uint32_t bins,
                                                 doca_pcc_dev_histogram_mode_t mode, const char* description,
                                                 doca_pcc_dev_histogram_t* histogram) {
    if (app > DOCA_PCC_DEV_TARGET_APP_NP || group >= DOCA_PCC_DEV_MAX_NUM_COUNTER_GROUP ||
        id >= DOCA_PCC_DEV_MAX_NUM_HISTOGRAMS) {
        return DOCA_PCC_DEV_STATUS_FAIL;
    }
    *histogram = (doca_pcc_dev_histogram_t)PCCLAB_HOST_CALL(
        PCCLAB_CALL_HISTOGRAM_DECLARE, port, (uint64_t)edges, bins, mode, (uint64_t)description);
    return status_of(*histogram != NULL);
}

doca_pcc_dev_error_t doca_pcc_dev_algo_register_hist_ids(uint32_t algo_idx, const uint32_t* ids,
                                                         uint32_t count) {
    return status_of(algo_idx < DOCA_PCC_DEV_MAX_NUM_ALGOS && count <= DOCA_PCC_DEV_MAX_NUM_HISTOGRAMS);
}

doca_pcc_dev_error_t doca_pcc_dev_histogram_enable(doca_pcc_dev_histogram_t histogram) {
    return PCCLAB_HOST_CALL(PCCLAB_CALL_HISTOGRAM_CONTROL, (uint64_t)histogram, PCCLAB_HISTOGRAM_ENABLE);
}

doca_pcc_dev_error_t doca_pcc_dev_histogram_disable(doca_pcc_dev_histogram_t histogram) {
    return PCCLAB_HOST_CALL(PCCLAB_CALL_HISTOGRAM_CONTROL, (uint64_t)histogram, PCCLAB_HISTOGRAM_DISABLE);
}

doca_pcc_dev_error_t doca_pcc_dev_histogram_clear(doca_pcc_dev_histogram_t histogram) {
    return PCCLAB_HOST_CALL(PCCLAB_CALL_HISTOGRAM_CONTROL, (uint64_t)histogram, PCCLAB_HISTOGRAM_CLEAR);
}

const char* doca_pcc_dev_histogram_get_description(doca_pcc_dev_histogram_t histogram) {
    return (const char*)PCCLAB_HOST_CALL(PCCLAB_CALL_HISTOGRAM_CONTROL, (uint64_t)histogram,
                                         PCCLAB_HISTOGRAM_DESCRIBE);
}

void doca_pcc_dev_histogram_update(doca_pcc_dev_histogram_t histogram, uint32_t value) {
    PCCLAB_HOST_CALL(PCCLAB_CALL_HISTOGRAM_UPDATE, (uint64_t)histogram, value);
}
