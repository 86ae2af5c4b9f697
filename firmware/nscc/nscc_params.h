/* The parameters and counters of NSCC and RCCC. The defaults are those of Ultra Ethernet's public simulator.
 */
#ifndef NSCC_PARAMS_H
#define NSCC_PARAMS_H

#include "cc_event.h"

enum {
    NSCC_RTT,
    NSCC_TARGET,
    NSCC_MAX_WINDOW,
    NSCC_INITIAL_WINDOW,
    NSCC_GAMMA,
    NSCC_MAX_CUT,
    NSCC_DELAY_GAIN,
    NSCC_FAST_DELAY,
    NSCC_QA_GATE,
    NSCC_QA_TARGETS,
    NSCC_ADJUST_PACKETS,
    NSCC_PATHS,
    NSCC_FREEZE,
    NSCC_WINDOW,
    NSCC_CREDITS,
    RCCC_PULL_RATE,
    RCCC_PULL_PACKETS,
    RCCC_PULL_TIME,
    RCCC_OVERSUBSCRIPTION
};
enum { NSCC_MIXED, NSCC_OBLIVIOUS, NSCC_BITMAP, NSCC_REPS };
enum { NSCC_CUTS, NSCC_QUICK_ADAPTS, NSCC_FAST_INCREASES, RCCC_PULLS, RCCC_CUTS };

/* An event's send time wraps at 8.39 ms, so no longer round trip can be measured. */
#define NSCC_MOST_NS 8000000

static const struct cc_param nscc_params[] = {
    [NSCC_RTT] = {CC_TEXT("rtt, the network's longest idle round trip [ns]"), 12000, 100, NSCC_MOST_NS},
    [NSCC_TARGET] = {CC_TEXT("target, the queueing delay to aim at [ns]"), 9000, 100, NSCC_MOST_NS},
    [NSCC_MAX_WINDOW] = {CC_TEXT("max_window, or 0 for 1.5 times what the flow's idle path holds [bytes]"), 0,
                         0, 1U << 30},
    [NSCC_INITIAL_WINDOW] =
        {CC_TEXT("initial_window, as nic.initial_window has it, or 0 for the greatest [bytes]"), 0, 0,
         1U << 30},
    [NSCC_GAMMA] = {CC_TEXT("gamma, strength of a cut [fxp16]"), CC_FXP16_MILLI(800), 0, CC_FXP16_ONE},
    [NSCC_MAX_CUT] = {CC_TEXT("max_cut, the most that one cut takes [fxp16]"), CC_FXP16_MILLI(500), 0,
                      CC_FXP16_ONE},
    [NSCC_DELAY_GAIN] = {CC_TEXT("delay_gain, weight of a sample in the mean delay [fxp16]"),
                         CC_FXP16_ONE / 80, 1, CC_FXP16_ONE},
    [NSCC_FAST_DELAY] = {CC_TEXT("fast_delay, a path counts as idle below this [ns]"), 1000, 0, NSCC_MOST_NS},
    [NSCC_QA_GATE] = {CC_TEXT("qa_gate, Quick Adapt acts only below the greatest window over 2 to this"), 3,
                      0, 30},
    [NSCC_QA_TARGETS] = {CC_TEXT("qa_targets, a delay of this many targets starts Quick Adapt"), 4, 1, 100},
    [NSCC_ADJUST_PACKETS] = {CC_TEXT("adjust_packets, increases are applied after this many"), 8, 1, 1024},
    [NSCC_PATHS] = {CC_TEXT("paths, 0 for mixed, 1 for oblivious, 2 for bitmap or 3 for REPS"), NSCC_MIXED,
                    NSCC_MIXED, NSCC_REPS},
    [NSCC_FREEZE] = {CC_TEXT("freeze, how long REPS tries no new path after a timeout [ns]"), 10000000, 0,
                     100000000},
    [NSCC_WINDOW] = {CC_TEXT("window, whether the sender keeps NSCC's window [bool]"), 1, 0, 1},
    [NSCC_CREDITS] = {CC_TEXT("credits, whether a trim at the last hop is left to the receiver [bool]"), 0, 0,
                      1},
    [RCCC_PULL_RATE] = {CC_TEXT("pull_rate, the share of its link that a receiver grants [fxp16]"),
                        CC_FXP16_MILLI(990), CC_FXP16_MILLI(10), CC_FXP16_ONE},
    [RCCC_PULL_PACKETS] = {CC_TEXT("pull_packets, the most that one pull grants"), 4, 1, 1024},
    [RCCC_PULL_TIME] = {CC_TEXT("pull_time, or what the link carries in this time if that is more [ns]"), 500,
                        0, 100000},
    [RCCC_OVERSUBSCRIPTION] =
        {CC_TEXT("oversubscription, the fabric's, which limits how far pulls are slowed [fxp16]"),
         CC_FXP16_ONE, CC_FXP16_ONE, 1000 * CC_FXP16_ONE},
};

static const struct cc_text nscc_counters[] = {
    [NSCC_CUTS] = CC_TEXT("cuts, multiplicative decreases"),
    [NSCC_QUICK_ADAPTS] = CC_TEXT("quick_adapts, windows set to what was delivered"),
    [NSCC_FAST_INCREASES] = CC_TEXT("fast_increases, SACKs that raised a window at once"),
    [RCCC_PULLS] = CC_TEXT("pulls, grants of credit"),
    [RCCC_CUTS] = CC_TEXT("pull_cuts, times that a receiver slowed its pulls"),
};

/* Returns the bytes that the port sends in `ns`. */
FORCE_INLINE uint64_t nscc_bytes_in(const struct cc_event* event, uint64_t ns) {
    return ns * event->port_gbps / 8;
}

/* Returns the greatest window on a path with this idle round trip. */
FORCE_INLINE uint32_t nscc_most_window(const struct cc_event* event, uint32_t base_rtt) {
    const uint32_t given = event->params[NSCC_MAX_WINDOW];
    return given != 0 ? given : (uint32_t)cc_min(nscc_bytes_in(event, base_rtt) * 3 / 2, 1U << 30);
}

#endif
