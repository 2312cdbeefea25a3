/* The memory through which a client submits jobs and hears of their success with no system call.
 * docs/protocol.md gives the rules. Either side may write anything here at any moment, so the other
 * copies an entry before it checks it, and keeps its own counts. */
#ifndef PROTOCOL_RING_H
#define PROTOCOL_RING_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#include "protocol/residents.h"

#define RING_ENTRIES 256
#define RING_LINE_BYTES 64

enum ring_op { RING_RUN = 1, RING_PUSH = 2 };

/* Which of an entry's optional members are given. */
enum ring_flag {
    RING_HAS_ROWS = 1 << 0,
    RING_HAS_FILTER = 1 << 1,
    RING_HAS_WINDOW = 1 << 2,
    RING_FLUSHES = 1 << 3,
    RING_HAS_TUNING = 1 << 4,
};

/* A `run` of a plan or a `push`, with both operands in shared buffers. The members are the keys of
 * those requests. A plain run uses only the first cache line. */
struct ring_entry {
    _Alignas(RING_LINE_BYTES) uint64_t id;
    uint16_t op, flags;
    uint32_t priority; /* 0 is normal, 1 high and 2 low */
    uint64_t subject;  /* the plan or the stream */
    uint64_t input_buffer, input_offset, output_buffer, output_offset;
    uint64_t deadline_us; /* 0: none */

    uint64_t rows, filter, window;
    uint64_t sequence, count, lost;
    uint64_t tuning;
};

#define RING_RUN_FLAGS (RING_HAS_ROWS | RING_HAS_FILTER | RING_HAS_WINDOW | RING_HAS_TUNING)
#define RING_PUSH_FLAGS (RING_FLUSHES | RING_HAS_FILTER | RING_HAS_TUNING)

/* The flag that says that an entry has an array in some role, and where its handle lies. */
static const struct ring_resident {
    uint16_t flag, offset;
} ring_residents[RESIDENT_ROLES] = {
    [RESIDENT_FILTER] = { RING_HAS_FILTER, offsetof(struct ring_entry, filter) },
    [RESIDENT_WINDOW] = { RING_HAS_WINDOW, offsetof(struct ring_entry, window) },
    [RESIDENT_TUNING] = { RING_HAS_TUNING, offsetof(struct ring_entry, tuning) },
};

/* The counts only grow, and wrap. Entry n lies at n % RING_ENTRIES. */
struct ring {
    /* Each side sets its flag, fences, and looks once more before it sleeps. The other side
     * publishes, fences, and sends a wake-up on the socket if it is the one to clear the flag. */
    _Alignas(RING_LINE_BYTES) _Atomic uint32_t daemon_sleeps;
    _Alignas(RING_LINE_BYTES) _Atomic uint32_t client_sleeps;

    _Alignas(RING_LINE_BYTES) _Atomic uint32_t submitted; /* the client's */
    _Alignas(RING_LINE_BYTES) _Atomic uint32_t completed; /* the daemon's, as is the next */
    _Atomic uint32_t socket_writes;                       /* changes when there is more to read */

    struct ring_entry entries[RING_ENTRIES];
    uint64_t completions[RING_ENTRIES]; /* the ids of jobs that succeeded */
};

#endif
