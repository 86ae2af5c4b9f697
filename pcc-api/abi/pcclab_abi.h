/*
 * The layouts that the firmware's runtime and the emulator share. Plain C, and no part of the DOCA interface.
 * A change to anything here, other than an addition, needs a new PCCLAB_ABI_VERSION.
 *
 *   PCCLAB_ROM_BASE   header, code, constants     read and execute; shared by all NICs
 *   PCCLAB_RAM_BASE   stack, data, call frame     read and write; one copy for each NIC
 *
 * The stack is the first thing in RAM and the flow's context the last, so that overrunning either leaves
 * memory.
 */
#ifndef PCCLAB_ABI_H
#define PCCLAB_ABI_H

#include <stdint.h>

#define PCCLAB_ABI_MAGIC 0x0062616c636370ULL    /* "pcclab" */
#define PCCLAB_ABI_NP_MAGIC 0x6e62616c636370ULL /* "pcclabn": a notification point's program */
#define PCCLAB_ABI_VERSION 1U

/* runtime/firmware.ld repeats these five. */
#define PCCLAB_ROM_BASE 0x00010000U
#define PCCLAB_ROM_LIMIT 0x00100000U
#define PCCLAB_RAM_BASE 0x10000000U
#define PCCLAB_RAM_LIMIT 0x01000000U
#define PCCLAB_STACK_BYTES 0x2000U

/* The return address of every call from the emulator. Nothing is mapped there. */
#define PCCLAB_RETURN_ADDRESS 0x0000fff0U

#define PCCLAB_PORTS 4U
#define PCCLAB_USER_SLOTS 8U
#define PCCLAB_INTERNAL_SLOT 15U
#define PCCLAB_MAX_PARAMS 44U
#define PCCLAB_MAX_COUNTERS 63U
#define PCCLAB_NO_ALGO 0x10U

/* At PCCLAB_ROM_BASE. An optional entry point that the firmware lacks is 0. */
struct pcclab_header {
    uint64_t magic;
    uint64_t version;
    uint64_t init; /* void (uint32_t *disabled_events) */
    uint64_t algo; /* doca_pcc_dev_user_algo; in a notification point, int (struct pcclab_probe *) */
    uint64_t set_algo_params;   /* doca_pcc_dev_user_set_algo_params */
    uint64_t port_info_changed; /* optional */
    uint64_t mailbox_handle;    /* optional */
    uint64_t device;            /* struct pcclab_device */
};

struct pcclab_slot {
    uint32_t params[PCCLAB_MAX_PARAMS];
    uint32_t counters[PCCLAB_MAX_COUNTERS];
    uint8_t algo_index; /* PCCLAB_NO_ALGO until the slot is initialised */
    uint8_t enabled;
    uint8_t param_count;
    uint8_t counter_count;
};

/* The emulator fills this in; the runtime reads it without leaving the core. */
struct pcclab_device {
    uint32_t port_gbps[PCCLAB_PORTS]; /* 0 for a port that is absent */
    /* The entry after the user's slots is the internal slot. */
    struct pcclab_slot slots[PCCLAB_PORTS][PCCLAB_USER_SLOTS + 1];
};

/* What the arguments of an entry point refer to. The emulator places it after the firmware's data. */
struct pcclab_frame {
    uint32_t event[11];
    uint32_t attr;
    uint32_t results[5];
    uint32_t word; /* the event mask during init; the new value during a parameter write */
    uint32_t context[12];
};

/*
 * The section .pcclab.needs, which is not loaded, holds this if the firmware uses pcclab_transport.h. A
 * context of more than 48 bytes goes on past the frame.
 */
struct pcclab_needs {
    uint32_t features;
    uint32_t context_bytes;
};

/* The firmware sets windows; takes the events of UET, and not those of RoCE; answers PULL events. */
#define PCCLAB_SETS_WINDOW 1U
#define PCCLAB_NEEDS_UET 2U
#define PCCLAB_GRANTS_CREDIT 4U
#define PCCLAB_MAX_CONTEXT_BYTES 256U
#define PCCLAB_MAX_ENTROPIES 256U
#define PCCLAB_MAX_PATHS 8U

/* Such firmware answers with this, in the frame's `results` and `word`. */
struct pcclab_results {
    uint32_t rate;
    uint32_t rtt_req;
    uint32_t window;
    uint16_t has_window;
    uint16_t path_count;
    uint8_t paths[PCCLAB_MAX_PATHS];
};

/* A probe that has reached a notification point. The emulator places it after the frame, and the packet after
 * it. */
struct pcclab_probe {
    uint32_t size;        /* of the packet */
    uint32_t answer_size; /* set by the runtime */
    uint32_t arrival_ns;
    uint32_t port;
    uint8_t answer[64];
};

/* Ethernet and IPv4 come before UDP, and two bytes of padding before them keep the payload aligned. */
#define PCCLAB_PROBE_L2_OFFSET 2U
#define PCCLAB_PROBE_TTL_OFFSET 24U
#define PCCLAB_PROBE_L4_OFFSET 36U
#define PCCLAB_PROBE_PAYLOAD_OFFSET 44U

/*
 * The section .pcclab.getters, which is not loaded, holds two 32-bit words for each use of a getter that is
 * only for some types of event: the address of its `lwu`, and a bit for each of those types. The bits below
 * ask for a figure that the emulator keeps only for firmware that reads it.
 */
#define PCCLAB_READS_NP_RX_BYTES (1U << 16)
#define PCCLAB_READS_SENT_BYTES (1U << 17)

/* ecall: the number goes in a7, the arguments in a0 to a6, and the result comes back in a0. */
enum pcclab_host_call {
    PCCLAB_CALL_DECLARE_ALGO = 1, /* index, metadata, parameter count, counter count */
    PCCLAB_CALL_DECLARE_PARAM,    /* index, id, default, max, min, writable | text size << 32, text */
    PCCLAB_CALL_DECLARE_COUNTER,  /* index, id, text size, text, maximum or 0 */
    PCCLAB_CALL_INIT_SLOT,        /* port, slot, index, enabled */
    PCCLAB_CALL_PRINTF,           /* format, va_list */
    PCCLAB_CALL_TRACE,            /* format id, five values */
    PCCLAB_CALL_TIMER,            /* returns microseconds */
    PCCLAB_CALL_CYCLES,
    PCCLAB_CALL_INSTRUCTIONS,
    PCCLAB_CALL_THREAD_RANK,
    PCCLAB_CALL_PORT_COUNTER,      /* port, counter type; an unknown one is a fault */
    PCCLAB_CALL_COUNTER_TYPE,      /* index, id, type */
    PCCLAB_CALL_HISTOGRAM_DECLARE, /* port, edges, bins, mode, text; returns its number from 1, or 0 */
    PCCLAB_CALL_HISTOGRAM_CONTROL, /* number, enum pcclab_histogram_action */
    PCCLAB_CALL_HISTOGRAM_UPDATE,  /* number, value */
    PCCLAB_CALL_WARN,              /* the name of a call, what is wrong with it */
    PCCLAB_CALL_COUNTER_SETS,      /* threads for each set; returns the number of sets */
    PCCLAB_CALL_SERVICE_HANDLER,   /* its address */
    PCCLAB_CALL_SENT_BYTES,        /* returns all that the event's flow has sent */
    PCCLAB_CALL_UNDEFINED, /* enum pcclab_check, the compiler's description of the site, two operands */
};

/* The tests for undefined behaviour that the checked build makes. Those of arithmetic come first. */
enum pcclab_check {
    PCCLAB_CHECK_ADD,
    PCCLAB_CHECK_SUBTRACT,
    PCCLAB_CHECK_MULTIPLY,
    PCCLAB_CHECK_NEGATE,
    PCCLAB_CHECK_DIVIDE,
    PCCLAB_CHECK_SHIFT,
    PCCLAB_CHECK_INDEX,
    PCCLAB_CHECK_ARRAY_LENGTH,
    PCCLAB_CHECK_BOOL,
    PCCLAB_CHECK_BIT_SCAN,
    PCCLAB_CHECK_UNREACHABLE
};

enum pcclab_histogram_action {
    PCCLAB_HISTOGRAM_DISABLE,
    PCCLAB_HISTOGRAM_ENABLE,
    PCCLAB_HISTOGRAM_CLEAR,
    PCCLAB_HISTOGRAM_DESCRIBE
};

#endif
