/* Spraying that passes over the entropy values which have lately met congestion. */
#ifndef CC_PATH_BITMAP_H
#define CC_PATH_BITMAP_H

#include "cc_math.h"
#include "cc_path_oblivious.h"

/* Each value has a penalty of four bits. */
struct cc_path_bitmap {
    uint8_t penalties[PCCLAB_MAX_ENTROPIES / 2];
};

FORCE_INLINE uint32_t cc_path_penalty(const struct cc_path_bitmap* bitmap, uint8_t entropy) {
    return bitmap->penalties[entropy / 2] >> (entropy % 2 * 4) & 0xf;
}

FORCE_INLINE void cc_path_set_penalty(struct cc_path_bitmap* bitmap, uint8_t entropy, uint32_t penalty) {
    bitmap->penalties[entropy / 2] ^= (cc_path_penalty(bitmap, entropy) ^ penalty) << (entropy % 2 * 4);
}

FORCE_INLINE void cc_path_bitmap_note(struct cc_path_bitmap* bitmap, const struct pcclab_feedback* feedback) {
    static const uint8_t added[] = {[CC_PATH_MARKED] = 1, [CC_PATH_TRIMMED] = 4, [CC_PATH_SILENT] = 15};
    const uint32_t penalty = cc_path_penalty(bitmap, feedback->entropy) + added[cc_path_verdict_of(feedback)];
    cc_path_set_penalty(bitmap, feedback->entropy, (uint32_t)cc_min(penalty, 15));
}

/* Each choice takes 1 from the first penalty that it meets, and gives up after a whole round of them. */
FORCE_INLINE uint32_t cc_path_bitmap_next(struct cc_path_bitmap* bitmap, struct cc_path_walk* walk,
                                          uint32_t entropies) {
    for (uint32_t skipped = 0;; skipped++) {
        const uint32_t entropy = cc_path_oblivious(walk, entropies);
        const uint32_t penalty = cc_path_penalty(bitmap, entropy);
        if (penalty == 0 || skipped == entropies) return entropy;
        if (skipped == 0) cc_path_set_penalty(bitmap, entropy, penalty - 1);
    }
}

#endif
