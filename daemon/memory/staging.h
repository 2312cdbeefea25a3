/* The daemon's own pinned memory, which inline samples pass through. It grows by segments as
 * needed, and gives back those that stay unused. */
#ifndef DAEMON_MEMORY_STAGING_H
#define DAEMON_MEMORY_STAGING_H

#include "daemon/memory/account.h"
#include "daemon/memory/pinner.h"

#define STAGING_ALIGNMENT 64

/* It holds whatever its last user left there. */
struct block {
    TAILQ_ENTRY(block) link;
    struct segment *segment;
    char *memory;
    uint64_t bytes;
    uint64_t references;
    struct account *account;
    enum resource resource;
};

struct staging {
    struct pinner *pinner;
    const struct settings *settings;
    TAILQ_HEAD(, segment) segments;
    uint64_t bytes, held_bytes; /* mapped, and charged as RESOURCE_PINNED_BYTES */
    /* Called when a segment's pinning has ended. */
    void (*on_pinned)(struct staging *staging);
};

/* Takes a staging with its pinner, settings and on_pinned set, and orders the first segment. */
int staging_start(struct staging *staging, struct fault *fault);

/* Gives back the segments that have been empty since the last call, apart from the first. Returns
 * whether a later call could find more. */
bool staging_trim(struct staging *staging);
void staging_release_all(struct staging *staging);

/* A block, with one reference, whose bytes are charged to the account until it is released. The
 * host can use it at once. */
int staging_take(struct staging *staging, struct account *account, enum resource resource,
                 uint64_t bytes, struct block **result, struct fault *fault);

/* 0 when a device can use the block too, FAULT_BUSY (leaving `fault` alone) until then, or why it
 * never will. Accepts NULL. */
int block_check(const struct block *block, struct fault *fault);

struct block *block_hold(struct block *block);
void block_release(struct block *block); /* accepts NULL */

#endif
