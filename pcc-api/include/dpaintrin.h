/* The core's own instructions and counters. docs/firmware/cores.md defines the fixed-point operations.
 */
#ifndef PCCLAB_DPAINTRIN_H
#define PCCLAB_DPAINTRIN_H

#include <stdint.h>

#define __DPA_HEAP 0
#define __DPA_MEMORY 1
#define __DPA_MMIO 2
#define __DPA_SYSTEM 3
#define __DPA_R 1
#define __DPA_W 2
#define __DPA_RW 3

/* The cores have no caches or store buffers, so one full fence serves for all. */
#define __dpa_thread_fence(space, predecessor, successor) __asm__ volatile("fence" ::: "memory")

static inline uint32_t __dpa_fxp_rcp(int x) {
    uint32_t result;
    __asm__(".insn r CUSTOM_0, 0, 0, %0, %1, x0" : "=r"(result) : "r"(x));
    return result;
}

static inline int __dpa_fxp_log2(unsigned int x) {
    int result;
    __asm__(".insn r CUSTOM_0, 1, 0, %0, %1, x0" : "=r"(result) : "r"(x));
    return result;
}

static inline uint32_t __dpa_fxp_pow2(int x) {
    uint32_t result;
    __asm__(".insn r CUSTOM_0, 2, 0, %0, %1, x0" : "=r"(result) : "r"(x));
    return result;
}

uint64_t __dpa_thread_cycles(void);
uint64_t __dpa_thread_inst_ret(void);
/* Returns the time in microseconds. */
uint64_t __dpa_thread_time(void);

#endif
