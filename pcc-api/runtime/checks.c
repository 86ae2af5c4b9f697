/*
 * The functions that a compiler's undefined-behaviour checks call. Only the checked build has them. `site`
 * points to the compiler's description of the operation, which the emulator reads.
 */
#include "runtime.h"

/* A check passes up to two operands. The emulator knows how many, and ignores the other registers. */
#define HANDLER(name, check)                                                                             \
    void __ubsan_handle_##name(void* site, void* left, void* right) {                                    \
        PCCLAB_HOST_CALL(PCCLAB_CALL_UNDEFINED, check, (uint64_t)site, (uint64_t)left, (uint64_t)right); \
    }

/* NOLINTBEGIN(bugprone-reserved-identifier): the compilers choose these names */
HANDLER(add_overflow, PCCLAB_CHECK_ADD)
HANDLER(sub_overflow, PCCLAB_CHECK_SUBTRACT)
HANDLER(mul_overflow, PCCLAB_CHECK_MULTIPLY)
HANDLER(negate_overflow, PCCLAB_CHECK_NEGATE)
HANDLER(divrem_overflow, PCCLAB_CHECK_DIVIDE)
HANDLER(shift_out_of_bounds, PCCLAB_CHECK_SHIFT)
HANDLER(out_of_bounds, PCCLAB_CHECK_INDEX)
HANDLER(vla_bound_not_positive, PCCLAB_CHECK_ARRAY_LENGTH)
HANDLER(load_invalid_value, PCCLAB_CHECK_BOOL)
HANDLER(invalid_builtin, PCCLAB_CHECK_BIT_SCAN)

void __ubsan_handle_builtin_unreachable(void* site) {
    PCCLAB_HOST_CALL(PCCLAB_CALL_UNDEFINED, PCCLAB_CHECK_UNREACHABLE, (uint64_t)site);
    __builtin_trap();
}
/* NOLINTEND(bugprone-reserved-identifier) */
