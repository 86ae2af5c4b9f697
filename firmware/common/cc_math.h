/* Rates, factors and times, as the algorithms here keep them. */
#ifndef CC_MATH_H
#define CC_MATH_H

#include <doca_pcc_dev.h>

/*
 * A context holds its rate with 30 fraction bits, ten more than the NIC takes. One of 4096 equal shares is
 * only 256 of the NIC's units, where truncation would turn a cut of 1% into 1.17%.
 */
#define CC_RATE_EXTRA_BITS 10
#define CC_LINE_RATE (DOCA_PCC_DEV_MAX_RATE << CC_RATE_EXTRA_BITS)
#define CC_LEAST_RATE (1U << CC_RATE_EXTRA_BITS)

#define CC_FXP16_ONE (1U << 16)
/* Writes a 16.16 constant in thousandths, since the cores have no floating point. */
#define CC_FXP16_MILLI(thousandths) ((uint32_t)(((uint64_t)(thousandths)*CC_FXP16_ONE + 500) / 1000))

FORCE_INLINE uint64_t cc_min(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

FORCE_INLINE uint64_t cc_max(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

/* Converts to the NIC's units. It never returns 0, which would stop the flow and all of its events. */
FORCE_INLINE uint32_t cc_nic_rate(uint32_t rate) {
    return (uint32_t)cc_max(rate >> CC_RATE_EXTRA_BITS, 1);
}

/* Converts Mb/s to a rate, which is at most the line rate. */
FORCE_INLINE uint32_t cc_rate_from_mbps(uint32_t mbps, uint32_t port_gbps) {
    return (uint32_t)cc_min(doca_pcc_dev_mult(mbps, CC_LINE_RATE) / (port_gbps * 1000ULL), CC_LINE_RATE);
}

/* Returns the bytes sent in `ns`. A port of n Gb/s sends n bits a nanosecond. Ports up to 16 Tb/s fit. */
FORCE_INLINE uint64_t cc_bytes_in(uint32_t rate, uint32_t ns, uint32_t port_gbps) {
    return (doca_pcc_dev_mult(rate, ns) >> 13) * port_gbps >> 20;
}

/* Returns the rate that sends `bytes` in `ns`, up to the line rate. `ns` must not be 0. */
FORCE_INLINE uint32_t cc_rate_of_window(uint32_t bytes, uint32_t ns, uint32_t port_gbps) {
    return (uint32_t)cc_min(((uint64_t)bytes << 32) / doca_pcc_dev_mult(ns, port_gbps), CC_LINE_RATE / 2) * 2;
}

/* Returns base^exponent, for a base of at most 1 with 30 fraction bits. */
static inline uint32_t cc_power(uint32_t base, uint32_t exponent) {
    uint64_t result = 1U << 30;
    for (uint64_t square = base; exponent != 0; exponent >>= 1) {
        if (exponent & 1) result = result * square >> 30;
        square = square * square >> 30;
    }
    return (uint32_t)result;
}

/*
 * Returns the nanoseconds from `then` to `now`, across a wrap of the clock. Events merge while they wait, so
 * one can be a little older than the one of another type before it. A step back of up to 134 ms therefore
 * counts as no time.
 */
FORCE_INLINE uint32_t cc_elapsed(uint32_t now, uint32_t then) {
    const uint32_t elapsed = now - then;
    return elapsed < 0xf8000000U ? elapsed : 0;
}

/* Counters may be switched off on the device, which leaves their array NULL. */
FORCE_INLINE void cc_count(uint32_t* counters, uint32_t id, uint32_t amount) {
    if (counters != NULL) counters[id] += amount;
}

#endif
