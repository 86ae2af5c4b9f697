/* REPS, recycled entropy packet spraying: a value that came back clean is used again, once. */
#ifndef CC_PATH_REPS_H
#define CC_PATH_REPS_H

#include "cc_math.h"
#include "cc_path_oblivious.h"

#define CC_REPS_RING 8

struct cc_path_reps {
    uint8_t ring[CC_REPS_RING];
    uint32_t frozen_at;
    /* The next value is written at `head`. The `unused` before it have not been handed out, and `known` have
     * been written at all. */
    uint8_t head;
    uint8_t unused;
    uint8_t known;
    uint8_t is_frozen;
    /* A frozen flow cycles by `turn`. One that has thawed takes `exploring` more values at random. */
    uint8_t turn;
    uint8_t exploring;
};

/* Keeps the value of a packet that came through clean, over the oldest. */
FORCE_INLINE void cc_path_recycle(struct cc_path_reps* reps, const struct pcclab_feedback* feedback) {
    if (cc_path_verdict_of(feedback) != CC_PATH_CLEAN) return;
    reps->ring[reps->head++ % CC_REPS_RING] = (uint8_t)feedback->entropy;
    reps->unused += reps->unused < CC_REPS_RING;
    reps->known += reps->known < CC_REPS_RING;
}

/* Returns the oldest value that is unused, of which there must be one. */
FORCE_INLINE uint32_t cc_path_recycled(struct cc_path_reps* reps) {
    return reps->ring[(uint8_t)(reps->head - reps->unused--) % CC_REPS_RING];
}

/* A timeout may mean a dead path, so for `freeze` ns the flow keeps to the values that have worked. */
FORCE_INLINE void cc_path_reps_note(struct cc_path_reps* reps, const struct pcclab_feedback* feedback,
                                    uint32_t now, uint32_t freeze) {
    if (reps->is_frozen && cc_elapsed(now, reps->frozen_at) > freeze)
        *reps = (struct cc_path_reps){.exploring = 2 * CC_REPS_RING};
    if (cc_path_verdict_of(feedback) == CC_PATH_SILENT && !reps->is_frozen && reps->exploring == 0) {
        reps->is_frozen = 1;
        reps->frozen_at = now;
    }
    cc_path_recycle(reps, feedback);
}

FORCE_INLINE uint32_t cc_path_reps_next(struct cc_path_reps* reps, struct cc_path_walk* walk,
                                        uint32_t entropies) {
    if (reps->exploring != 0) {
        reps->exploring--;
    } else if (reps->is_frozen && reps->known != 0) {
        return reps->ring[reps->turn++ % reps->known];
    } else if (reps->unused != 0) {
        return cc_path_recycled(reps);
    }
    return cc_path_random(walk, entropies);
}

#endif
