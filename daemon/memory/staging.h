/* The daemon's own pinned memory, for inline samples, arrays and what streams carry.
 *
 * A block either has a segment to itself, of about its size, or shares one of a few small segments.
 * So no pattern of taking and freeing keeps much more memory mapped than is charged, and no block
 * is ever refused for want of a gap. Segments that come free are kept a while, since pinning is
 * slow. */
#ifndef DAEMON_MEMORY_STAGING_H
#define DAEMON_MEMORY_STAGING_H

#include "daemon/memory/account.h"
#include "daemon/memory/pinner.h"

#define STAGING_ALIGNMENT 64
#define STAGING_CLASSES_PER_OCTAVE 8
#define STAGING_CLASSES (64 * STAGING_CLASSES_PER_OCTAVE)

/* It holds whatever its last user left there. */
struct block {
    TAILQ_ENTRY(block) link;
    struct segment *segment;
    char *memory;
    uint64_t bytes;
    uint64_t references;
    struct account *account;
    enum resource resource;
    uint64_t ticket;
};

struct block_waiter {
    TAILQ_ENTRY(block_waiter) link;
    struct segment *segment;
    void (*on_pinned)(struct block_waiter *waiter);
};

TAILQ_HEAD(segment_list, segment);

struct staging {
    /* Set by the caller. */
    struct pinner *pinner;
    const struct ledger *ledger;
    void (*on_grown)(struct staging *staging); /* staging_trim() is to be called from now on */

    struct segment_list shared, idle;              /* the idle ones oldest first */
    LIST_HEAD(, segment) classes[STAGING_CLASSES]; /* the idle ones by size */
    uint64_t bytes, idle_bytes, shared_count;
};

/* Takes one that is zeroed but for the caller's members, and orders the first segment. */
int staging_start(struct staging *staging, struct fault *fault);

/* Gives back the segments that have been empty since the last call, apart from the first. Returns
 * whether a later call could find more. */
bool staging_trim(struct staging *staging);
void staging_release_all(struct staging *staging);

/* A block, with one reference, whose bytes are charged to the account until it is released. The
 * host can use it at once. */
int staging_take(struct staging *staging, struct account *account, enum resource resource,
                 uint64_t bytes, struct block **result, struct fault *fault);

/* 0 when a device can use all these blocks too, or why it never will. Until then it is FAULT_BUSY,
 * which leaves `fault` alone, and the waiter is called once to ask again. Entries may be NULL. */
int blocks_await(const struct block *const *blocks, size_t count, struct block_waiter *waiter,
                 struct fault *fault);
void block_waiter_leave(struct block_waiter *waiter);

struct block *block_hold(struct block *block);
void block_release(struct block *block); /* accepts NULL */

#endif
