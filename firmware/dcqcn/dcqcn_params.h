/* DCQCN's parameters, with the names, units and defaults of NVIDIA's driver, and its counters. */
#ifndef DCQCN_PARAMS_H
#define DCQCN_PARAMS_H

#include "cc_declare.h"

enum dcqcn_param {
    DCQCN_G,
    DCQCN_ALPHA_PERIOD,
    DCQCN_INITIAL_ALPHA,
    DCQCN_FIRST_CNP_RATE,
    DCQCN_GD,
    DCQCN_MIN_DEC_FAC,
    DCQCN_MIN_RATE,
    DCQCN_MAX_RATE,
    DCQCN_CUT_PERIOD,
    DCQCN_CLAMP,
    DCQCN_CLAMP_AFTER_TIME_INC,
    DCQCN_TIME_RESET,
    DCQCN_BYTE_RESET,
    DCQCN_THRESHOLD,
    DCQCN_AI_RATE,
    DCQCN_HAI_RATE,
};

enum dcqcn_counter { DCQCN_CNPS, DCQCN_CUTS, DCQCN_FAST_RECOVERIES, DCQCN_ADDITIVE_STEPS, DCQCN_HYPER_STEPS };

#define DCQCN_MAX_US 131071
#define DCQCN_MAX_MBPS 3200000

static const struct cc_param dcqcn_params[] = {
    [DCQCN_G] = {CC_TEXT("dce_tcp_g, weight of the old alpha in 1024ths"), 1019, 0, 1023},
    [DCQCN_ALPHA_PERIOD] = {CC_TEXT("dce_tcp_rtt, time between updates of alpha [us]"), 1, 1, DCQCN_MAX_US},
    [DCQCN_INITIAL_ALPHA] = {CC_TEXT("initial_alpha_value, alpha at the first CNP in 1024ths"), 1023, 1,
                             1024},
    [DCQCN_FIRST_CNP_RATE] = {CC_TEXT("rate_to_set_on_first_cnp, 0 keeps the rate [Mbps]"), 0, 0,
                              DCQCN_MAX_MBPS},
    [DCQCN_GD] = {CC_TEXT("rpg_gd, a cut takes alpha in 1024ths over 2 to this power"), 11, 10, 11},
    [DCQCN_MIN_DEC_FAC] = {CC_TEXT("rpg_min_dec_fac, percent of the rate that a cut must leave"), 50, 0, 100},
    [DCQCN_MIN_RATE] = {CC_TEXT("rpg_min_rate, lowest rate [Mbps]"), 1, 1, DCQCN_MAX_MBPS},
    [DCQCN_MAX_RATE] = {CC_TEXT("rpg_max_rate, highest rate; 0 is the port's [Mbps]"), 0, 0, DCQCN_MAX_MBPS},
    [DCQCN_CUT_PERIOD] = {CC_TEXT("rate_reduce_monitor_period, time between cuts; 0 cuts on each CNP [us]"),
                          4, 0, DCQCN_MAX_US},
    [DCQCN_CLAMP] = {CC_TEXT("clamp_tgt_rate, every cut lowers the target rate [bool]"), 0, 0, 1},
    [DCQCN_CLAMP_AFTER_TIME_INC] =
        {CC_TEXT("clamp_tgt_rate_after_time_inc, a cut after a timer's increase lowers it [bool]"), 1, 0, 1},
    [DCQCN_TIME_RESET] = {CC_TEXT("rpg_time_reset, time between increases [us]"), 300, 1, DCQCN_MAX_US},
    [DCQCN_BYTE_RESET] = {CC_TEXT("rpg_byte_reset, 64-byte units between increases; 0 is no byte counter"),
                          32767, 0, 1U << 24},
    [DCQCN_THRESHOLD] = {CC_TEXT("rpg_threshold, increases spent in fast recovery"), 1, 0, 31},
    [DCQCN_AI_RATE] = {CC_TEXT("rpg_ai_rate, additive step of the target rate [Mbps]"), 5, 1, DCQCN_MAX_MBPS},
    [DCQCN_HAI_RATE] = {CC_TEXT("rpg_hai_rate, hyper step of the target rate [Mbps]"), 50, 1, DCQCN_MAX_MBPS},
};

static const struct cc_text dcqcn_counters[] = {
    [DCQCN_CNPS] = CC_TEXT("cnps, CNPs handled"),
    [DCQCN_CUTS] = CC_TEXT("cuts, rate decreases"),
    [DCQCN_FAST_RECOVERIES] = CC_TEXT("fast_recoveries, increases towards an unchanged target"),
    [DCQCN_ADDITIVE_STEPS] = CC_TEXT("additive_increases, increases by rpg_ai_rate"),
    [DCQCN_HYPER_STEPS] = CC_TEXT("hyper_increases, increases by rpg_hai_rate"),
};

static const struct cc_algorithm dcqcn_algorithm = {
    .id = 0xdc0c,
    .description = CC_TEXT("dcqcn, the variant of DCQCN that NICs run"),
    .params = dcqcn_params,
    .param_count = CC_COUNT(dcqcn_params),
    .counters = dcqcn_counters,
    .counter_count = CC_COUNT(dcqcn_counters),
};

#endif
