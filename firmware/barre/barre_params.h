/* Barre's parameters and counters. docs/algorithms.md says which defaults are the paper's. */
#ifndef BARRE_PARAMS_H
#define BARRE_PARAMS_H

#include "cc_declare.h"
#include "cc_math.h"

enum barre_param {
    BARRE_BETA,
    BARRE_ALPHA,
    BARRE_MIN_RATE,
    BARRE_START_RATE,
    BARRE_INITIAL_RTT,
    BARRE_PROBE_BYTES,
    BARRE_PER_CNP_DECREASE,
    BARRE_FAST_INCREASE,
    BARRE_FAST_STEP,
    BARRE_FAST_THRESHOLD,
    BARRE_DUAL_LOCK,
    BARRE_DUAL_LOCK_BYTES,
    BARRE_INFLIGHT_MONITOR,
    BARRE_INFLIGHT_SLACK,
    BARRE_LIFT_ON_REPLY,
    BARRE_RTT_ENHANCEMENT,
    BARRE_RTT_REFERENCE,
    BARRE_RTT_BASE_LIMIT,
    BARRE_SLOW_BETA,
    BARRE_SLOW_RATE,
    BARRE_MAX_EXCESS,
};

enum barre_counter {
    BARRE_CNPS,
    BARRE_DECREASES,
    BARRE_INCREASES,
    BARRE_FAST_INCREASES,
    BARRE_DUAL_LOCK_HOLDS,
    BARRE_THROTTLES,
    BARRE_RTT_SAMPLES,
    BARRE_SCALED_INCREASES,
};

#define BARRE_MAX_MBPS 3200000
#define BARRE_MAX_NS 10000000
#define BARRE_MAX_BYTES (1U << 24)

static const struct cc_param barre_params[] = {
    [BARRE_BETA] = {CC_TEXT("beta, share of the rate that a CNP leaves [fxp16]"), CC_FXP16_MILLI(990),
                    CC_FXP16_MILLI(500), CC_FXP16_ONE},
    [BARRE_ALPHA] = {CC_TEXT("alpha, additive step [Mbps]"), 10, 1, BARRE_MAX_MBPS},
    [BARRE_MIN_RATE] = {CC_TEXT("min_rate, lowest rate [Mbps]"), 10, 1, BARRE_MAX_MBPS},
    [BARRE_START_RATE] = {CC_TEXT("start_rate, a new flow's rate; 0 is the port's [Mbps]"), 0, 0,
                          BARRE_MAX_MBPS},
    [BARRE_INITIAL_RTT] = {CC_TEXT("initial_rtt, round trip assumed until a probe returns [ns]"), 10000, 100,
                           BARRE_MAX_NS},
    [BARRE_PROBE_BYTES] = {CC_TEXT("probe_bytes, least data between probes [bytes]"), 32768, 0,
                           BARRE_MAX_BYTES},
    [BARRE_PER_CNP_DECREASE] =
        {CC_TEXT("per_cnp_decrease, a CNP may cut after each burst; off, once a round trip [bool]"), 1, 0, 1},
    [BARRE_FAST_INCREASE] = {CC_TEXT("fast_increase, take large steps after many clean periods [bool]"), 1, 0,
                             1},
    [BARRE_FAST_STEP] = {CC_TEXT("fast_step, the large step A; 0 is a thousandth of the port's rate [Mbps]"),
                         0, 0, BARRE_MAX_MBPS},
    [BARRE_FAST_THRESHOLD] = {CC_TEXT("fast_threshold, K: clean periods before the large step"), 200, 0,
                              1000000},
    [BARRE_DUAL_LOCK] = {CC_TEXT("dual_lock, an increase needs bytes as well as a round trip [bool]"), 1, 0,
                         1},
    [BARRE_DUAL_LOCK_BYTES] = {CC_TEXT("dual_lock_bytes, N: the bytes that an increase needs [bytes]"), 8192,
                               0, BARRE_MAX_BYTES},
    [BARRE_INFLIGHT_MONITOR] = {CC_TEXT(
                                    "inflight_monitor, quarter the rate while feedback is overdue [bool]"),
                                1, 0, 1},
    [BARRE_INFLIGHT_SLACK] =
        {CC_TEXT("inflight_slack, multiple of rate x base RTT at which it is overdue [fxp16]"),
         CC_FXP16_MILLI(1500), CC_FXP16_ONE, 64 * CC_FXP16_ONE},
    [BARRE_LIFT_ON_REPLY] =
        {CC_TEXT("lift_on_reply, a probe's reply ends the throttle; off, a CNP does instead [bool]"), 1, 0,
         1},
    [BARRE_RTT_ENHANCEMENT] =
        {CC_TEXT("rtt_enhancement, scale alpha by base RTT and use probe timestamps [bool]"), 1, 0, 1},
    [BARRE_RTT_REFERENCE] = {CC_TEXT("rtt_reference, C: the base RTT at which the step is alpha [ns]"), 2000,
                             100, BARRE_MAX_NS},
    [BARRE_RTT_BASE_LIMIT] = {CC_TEXT("rtt_base_limit, the longest base RTT that scales alpha [ns]"), 16000,
                              100, BARRE_MAX_NS},
    [BARRE_SLOW_BETA] = {CC_TEXT("slow_beta, what a CNP leaves of the rate of a very slow flow [fxp16]"),
                         CC_FXP16_MILLI(960), CC_FXP16_MILLI(500), CC_FXP16_ONE},
    [BARRE_SLOW_RATE] =
        {CC_TEXT("slow_rate, the pace at which a cut is doubled; 0 cuts all flows by beta [Mbps]"), 550, 0,
         BARRE_MAX_MBPS},
    [BARRE_MAX_EXCESS] =
        {CC_TEXT("max_excess, a cut starts from at most this multiple of the flow's pace; 0 is no limit"), 32,
         0, 4096},
};

static const struct cc_text barre_counters[] = {
    [BARRE_CNPS] = CC_TEXT("cnps, CNPs handled"),
    [BARRE_DECREASES] = CC_TEXT("decreases, cuts by beta"),
    [BARRE_INCREASES] = CC_TEXT("increases, small steps"),
    [BARRE_FAST_INCREASES] = CC_TEXT("fast_increases, large steps"),
    [BARRE_DUAL_LOCK_HOLDS] = CC_TEXT("dual_lock_holds, TX events at which the byte lock withheld a step"),
    [BARRE_THROTTLES] = CC_TEXT("throttles, times that the Inflight Monitor quartered a rate"),
    [BARRE_RTT_SAMPLES] = CC_TEXT("rtt_samples, replies to probes"),
    [BARRE_SCALED_INCREASES] = CC_TEXT("rtt_scaled_increases, small steps scaled by the base RTT"),
};

static const struct cc_algorithm barre_algorithm = {
    .id = 0xba44,
    .description = CC_TEXT("barre, per-CNP decrease with Fast Increase, Dual-lock and Inflight Monitor"),
    .params = barre_params,
    .param_count = CC_COUNT(barre_params),
    .counters = barre_counters,
    .counter_count = CC_COUNT(barre_counters),
};

#endif
