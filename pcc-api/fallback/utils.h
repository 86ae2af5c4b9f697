/* Stands in for the DOCA applications' shared helpers, in a tree that was copied without them. A tree's own
 * utils.h takes precedence. */
#ifndef PCCLAB_FALLBACK_UTILS_H
#define PCCLAB_FALLBACK_UTILS_H

#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#endif
#ifndef MAX
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif
#ifndef likely
#define likely(condition) __builtin_expect(!!(condition), 1)
#endif
#ifndef unlikely
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#endif

#endif
