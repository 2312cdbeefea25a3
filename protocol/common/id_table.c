#include "protocol/common/id_table.h"

#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#define MOST_REMEMBERED_SLOTS 256
#define MOST_KEPT_SLOTS 512
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

static uint64_t secret;

/* Peers choose the ids, and must not be able to make them collide. */
__attribute__((constructor)) static void choose_secret(void)
{
    if (getrandom(&secret, sizeof secret, GRND_NONBLOCK) != sizeof secret)
        secret = (uintptr_t)&secret * GOLDEN_RATIO;
}

static size_t mask_of(const struct id_table *table)
{
    return (table->grown ? table->capacity : ID_TABLE_OWN_SLOTS) - 1;
}

static struct id_slot *slots_of(const struct id_table *table)
{
    return table->grown ? table->grown : (struct id_slot *)table->own;
}

static size_t home_of(uint64_t id, size_t mask)
{
    uint64_t mixed = (id ^ secret) * GOLDEN_RATIO;
    mixed = (mixed ^ mixed >> 32) * (secret | 1);
    return (size_t)(mixed >> 32) & mask;
}

/* The id's slot, or the free one that it would get. */
static struct id_slot *probe(struct id_slot *slots, size_t mask, uint64_t id)
{
    size_t at = home_of(id, mask);
    while (slots[at].entry && slots[at].id != id)
        at = (at + 1) & mask;
    return &slots[at];
}

static bool grow(struct id_table *table)
{
    struct id_slot *old = slots_of(table);
    size_t old_capacity = mask_of(table) + 1, capacity = 2 * old_capacity;
    /* A table that fills and empties in bursts goes straight back to its size. */
    if (table->capacity > capacity && table->capacity <= MOST_REMEMBERED_SLOTS)
        capacity = table->capacity;
    struct id_slot *slots = calloc(capacity, sizeof *slots);
    if (!slots)
        return false;
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].entry)
            *probe(slots, capacity - 1, old[i].id) = old[i];
    free(table->grown);
    memset(table->own, 0, sizeof table->own);
    table->grown = slots;
    table->capacity = capacity;
    return true;
}

bool id_table_add(struct id_table *table, uint64_t *entry)
{
    if (2 * table->count > mask_of(table) && !grow(table))
        return false;
    *probe(slots_of(table), mask_of(table), *entry) = (struct id_slot){ *entry, entry };
    table->count++;
    return true;
}

void id_table_remove(struct id_table *table, const uint64_t *entry)
{
    struct id_slot *slots = slots_of(table);
    size_t mask = mask_of(table), gap = (size_t)(probe(slots, mask, *entry) - slots);
    if (!slots[gap].entry)
        return;
    /* Later entries move into the gap, unless that would put them before their home. */
    for (size_t at = (gap + 1) & mask; slots[at].entry; at = (at + 1) & mask) {
        if (((at - home_of(slots[at].id, mask)) & mask) >= ((at - gap) & mask)) {
            slots[gap] = slots[at];
            gap = at;
        }
    }
    slots[gap].entry = NULL;
    table->last_gap = gap;
    if (--table->count == 0 && !(table->keeps_slots && table->capacity <= MOST_KEPT_SLOTS))
        id_table_release(table);
}

void id_table_release(struct id_table *table)
{
    free(table->grown);
    table->grown = NULL;
}

uint64_t *id_table_find(const struct id_table *table, uint64_t id)
{
    return table->count ? probe(slots_of(table), mask_of(table), id)->entry : NULL;
}

/* It looks on from the last removal, so that emptying a table takes linear time. */
uint64_t *id_table_any(const struct id_table *table)
{
    const struct id_slot *slots = slots_of(table);
    for (size_t at = table->last_gap; table->count; at++)
        if (slots[at & mask_of(table)].entry)
            return slots[at & mask_of(table)].entry;
    return NULL;
}
