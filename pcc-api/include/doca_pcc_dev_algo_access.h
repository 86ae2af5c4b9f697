/* Declaring algorithms, and reaching their parameters and counters. */
#ifndef PCCLAB_DOCA_PCC_DEV_ALGO_ACCESS_H
#define PCCLAB_DOCA_PCC_DEV_ALGO_ACCESS_H

#include <doca_pcc_dev.h>

/* Call these four from doca_pcc_dev_user_init, in this order. Each fails on an argument that is out of range.
 */
doca_pcc_dev_error_t doca_pcc_dev_algo_init_metadata(uint32_t algo_idx,
                                                     const struct doca_pcc_dev_algo_meta_data* user_def,
                                                     uint32_t param_num, uint32_t counter_num);

/*
 * The maximum comes before the minimum. `permissions` is 1 for a writable parameter. The description reads
 * "name, text"; a unit tag at its end, such as [Mbps], lets a scenario write the value with a unit.
 */
doca_pcc_dev_error_t doca_pcc_dev_algo_init_param(uint32_t algo_idx, uint32_t param_id,
                                                  uint32_t default_value, uint32_t max_value,
                                                  uint32_t min_value, uint32_t permissions,
                                                  uint32_t desc_size, uint64_t desc_addr);

doca_pcc_dev_error_t doca_pcc_dev_algo_init_counter(uint32_t algo_idx, uint32_t counter_id,
                                                    uint32_t max_value, uint32_t permissions,
                                                    uint32_t desc_size, uint64_t desc_addr);

doca_pcc_dev_error_t doca_pcc_dev_init_algo_slot(uint32_t portid, uint32_t algo_slot, uint32_t algo_idx,
                                                 uint32_t algo_en);

/* The live arrays. Counters are always on, so neither is ever NULL. */
uint32_t* doca_pcc_dev_get_algo_params(uint32_t port_num, uint32_t algo_slot);
uint32_t* doca_pcc_dev_get_counters(uint32_t port_num, uint32_t algo_slot);

uint32_t doca_pcc_dev_get_algo_params_num(uint32_t port_num, uint32_t algo_slot);
uint32_t doca_pcc_dev_get_counters_num(uint32_t port_num, uint32_t algo_slot);
/* DOCA_PCC_DEV_SLOT_UNASSIGNED for a slot that was never initialised. */
uint32_t doca_pcc_dev_get_algo_index(uint32_t port_num, uint32_t algo_slot);

#endif
