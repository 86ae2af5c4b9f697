/* Oblivious spraying: each round visits every entropy value once, in an order of its own. */
#ifndef CC_PATH_OBLIVIOUS_H
#define CC_PATH_OBLIVIOUS_H

#include <pcclab_transport.h>

struct cc_path_walk {
    uint32_t random;
    uint16_t turn;
    uint16_t key;
};

/* Call this once for a new flow, so that flows walk in different orders. */
FORCE_INLINE void cc_path_start(struct cc_path_walk* walk, uint32_t flow_tag) {
    walk->random = flow_tag;
}

/* Returns a value at random. The generator is linear and congruential, so its high bits are the good ones. */
FORCE_INLINE uint32_t cc_path_random(struct cc_path_walk* walk, uint32_t entropies) {
    walk->random = walk->random * 1664525U + 1013904223U;
    return walk->random >> 20 & (entropies - 1);
}

FORCE_INLINE uint32_t cc_path_oblivious(struct cc_path_walk* walk, uint32_t entropies) {
    if ((walk->turn & (entropies - 1)) == 0) walk->key = (uint16_t)cc_path_random(walk, entropies);
    return (walk->turn++ ^ walk->key) & (entropies - 1);
}

/* What some feedback says of its packet's path. */
enum cc_path_verdict { CC_PATH_CLEAN, CC_PATH_MARKED, CC_PATH_TRIMMED, CC_PATH_SILENT };

/* A trim at the last hop is no fault of the path, since every path ends there. */
FORCE_INLINE enum cc_path_verdict cc_path_verdict_of(const struct pcclab_feedback* feedback) {
    if (feedback->reason == PCCLAB_REASON_TIMEOUT) return CC_PATH_SILENT;
    if (feedback->reason == PCCLAB_REASON_TRIMMED) return CC_PATH_TRIMMED;
    return feedback->is_marked ? CC_PATH_MARKED : CC_PATH_CLEAN;
}

#endif
