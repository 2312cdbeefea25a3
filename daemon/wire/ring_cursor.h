/* The daemon's own counts of a ring, since the client could change those that it shares. */
#ifndef DAEMON_WIRE_RING_CURSOR_H
#define DAEMON_WIRE_RING_CURSOR_H

#include <stdbool.h>

#include "protocol/ring.h"

struct ring_cursor {
    struct ring *shared;
    uint32_t taken, completed, published;
};

/* The acquire pairs with the client's publishing, so the entries and their samples are whole. A
 * client can make it any number. */
static inline uint32_t ring_count_waiting(const struct ring_cursor *cursor)
{
    return atomic_load_explicit(&cursor->shared->submitted, memory_order_acquire) - cursor->taken;
}

static inline struct ring_entry *ring_waiting_entry(const struct ring_cursor *cursor,
                                                    uint32_t index)
{
    return &cursor->shared->entries[(cursor->taken + index) % RING_ENTRIES];
}

static inline void ring_add_completion(struct ring_cursor *cursor, uint64_t id)
{
    volatile uint64_t *completions = cursor->shared->completions;
    completions[cursor->completed++ % RING_ENTRIES] = id;
}

/* Returns whether the client must be woken. Each side stores and then loads, both sequentially
 * consistent, so at least one sees the other's store: either the client finds the completions
 * before it sleeps, or this finds its flag. */
static inline bool ring_publish(struct ring_cursor *cursor)
{
    struct ring *shared = cursor->shared;
    atomic_store(&shared->completed, cursor->published = cursor->completed);
    return atomic_load(&shared->client_sleeps) && atomic_exchange(&shared->client_sleeps, 0);
}

#endif
