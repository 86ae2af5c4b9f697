/* Fixed-point arithmetic with 16 fraction bits, fences and the core's timer. */
#ifndef PCCLAB_DOCA_PCC_DEV_UTILS_H
#define PCCLAB_DOCA_PCC_DEV_UTILS_H

#include <doca_pcc_dev_common.h>
#include <dpaintrin.h>

#define doca_pcc_dev_mult(a, b) ((uint64_t)(a) * (uint64_t)(b))
/* Truncates and wraps. The product keeps the scale of the operand that is not the 16.16 factor. */
#define doca_pcc_dev_fxp_mult(a, b) ((uint32_t)(doca_pcc_dev_mult(a, b) >> 16))
/* Returns the position of the highest set bit, from 1. It is undefined for 0. */
#define doca_pcc_dev_fls(a) (32 - __builtin_clz(a))
#define doca_pcc_dev_fxp_recip(x) __dpa_fxp_rcp(x)
#define doca_pcc_dev_fxp_log2(x) __dpa_fxp_log2(x)
#define doca_pcc_dev_fxp_power2(x) __dpa_fxp_pow2(x)

#define doca_pcc_dev_fence_all() __dpa_thread_fence(__DPA_SYSTEM, __DPA_RW, __DPA_RW)
#define doca_pcc_dev_fence_memory() __dpa_thread_fence(__DPA_MEMORY, __DPA_RW, __DPA_RW)
#define doca_pcc_dev_fence_io() __dpa_thread_fence(__DPA_MMIO, __DPA_RW, __DPA_RW)
#define doca_pcc_dev_fence_w_r() __dpa_thread_fence(__DPA_MEMORY, __DPA_W, __DPA_R)

/* These count microseconds, where events count nanoseconds. */
#define doca_pcc_dev_get_thread_time() __dpa_thread_time()
FORCE_INLINE uint64_t doca_pcc_dev_get_timer(void) {
    return __dpa_thread_time();
}
FORCE_INLINE uint32_t doca_pcc_dev_get_timer_lo(void) {
    return (uint32_t)__dpa_thread_time();
}

#endif
