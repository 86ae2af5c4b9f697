/* The four functions that the compiler may call even in freestanding code. Firmware may bring its own. */
#include <stddef.h>

/* `used` keeps them through link-time optimisation, which runs before the calls to them appear. */
#define COMPILER_SUPPORT __attribute__((weak, used))

COMPILER_SUPPORT void* memset(void* target, int value, size_t size) {
    volatile unsigned char* to = target; /* volatile, or the loop itself becomes a call to memset */
    for (size_t i = 0; i < size; i++) to[i] = (unsigned char)value;
    return target;
}

COMPILER_SUPPORT void* memmove(void* target, const void* source, size_t size) {
    volatile unsigned char* to = target;
    const unsigned char* from = source;
    if (target < source) {
        for (size_t i = 0; i < size; i++) to[i] = from[i];
    } else {
        for (size_t i = size; i > 0; i--) to[i - 1] = from[i - 1];
    }
    return target;
}

COMPILER_SUPPORT void* memcpy(void* target, const void* source, size_t size) {
    return memmove(target, source, size);
}

COMPILER_SUPPORT int memcmp(const void* left, const void* right, size_t size) {
    const unsigned char* a = left;
    const unsigned char* b = right;
    for (size_t i = 0; i < size; i++) {
        if (a[i] != b[i]) return a[i] - b[i];
    }
    return 0;
}
