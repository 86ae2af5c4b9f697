/* Declares an algorithm from tables, in place of a call for each parameter, counter and port. */
#ifndef CC_DECLARE_H
#define CC_DECLARE_H

#include <doca_pcc_dev_algo_access.h>

#define CC_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define CC_TEXT(literal) \
    { literal, sizeof(literal) }

/* Initialises the cc_algorithm of an algorithm whose arrays are PREFIX_params and PREFIX_counters. */
#define CC_ALGORITHM(number, text, prefix)                                                    \
    {                                                                                         \
        number, CC_TEXT(text), prefix##_params, CC_COUNT(prefix##_params), prefix##_counters, \
            CC_COUNT(prefix##_counters)                                                       \
    }

/* These are the usual maxima for parameters in Mb/s and in ns. */
#define CC_MOST_MBPS 3200000
#define CC_MOST_NS 10000000

struct cc_text {
    const char* chars;
    uint32_t size;
};

struct cc_param {
    struct cc_text description;
    uint32_t initial;
    uint32_t min;
    uint32_t max;
};

struct cc_algorithm {
    uint32_t id;
    struct cc_text description;
    const struct cc_param* params;
    uint32_t param_count;
    const struct cc_text* counters;
    uint32_t counter_count;
};

/* Puts `algorithm` in `slot` on every port. The slot's number serves as the algorithm's index. */
static inline void cc_declare(const struct cc_algorithm* algorithm, uint32_t slot) {
    enum { WRITABLE = 1, CLEARABLE = 2, ENABLED = 1 };
    const struct doca_pcc_dev_algo_meta_data metadata = {
        .algo_id = algorithm->id,
        .algo_major_version = 1,
        .algo_desc_size = algorithm->description.size,
        .algo_desc_addr = (uint64_t)algorithm->description.chars,
    };
    doca_pcc_dev_algo_init_metadata(slot, &metadata, algorithm->param_count, algorithm->counter_count);

    for (uint32_t id = 0; id < algorithm->param_count; id++) {
        const struct cc_param* param = &algorithm->params[id];
        doca_pcc_dev_algo_init_param(slot, id, param->initial, param->max, param->min, WRITABLE,
                                     param->description.size, (uint64_t)param->description.chars);
    }
    for (uint32_t id = 0; id < algorithm->counter_count; id++) {
        const struct cc_text* text = &algorithm->counters[id];
        doca_pcc_dev_algo_init_counter(slot, id, UINT32_MAX, CLEARABLE, text->size, (uint64_t)text->chars);
    }
    for (uint32_t port = 0; port < DOCA_PCC_DEV_MAX_NUM_PORTS; port++) {
        doca_pcc_dev_init_algo_slot(port, slot, slot, ENABLED);
    }
}

#endif
