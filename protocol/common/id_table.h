/* Finds objects by the ids and handles of the wire. A zeroed table is empty. An entry is the
 * address of an object's own id member, which must not change while it is in the table. */
#ifndef PROTOCOL_COMMON_ID_TABLE_H
#define PROTOCOL_COMMON_ID_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ID_TABLE_OWN_SLOTS 4

struct id_table {
    struct id_slot {
        uint64_t id, *entry;
    } own[ID_TABLE_OWN_SLOTS], *grown;
    size_t capacity, count, last_gap;
    bool keeps_slots; /* a few of them while it is empty, until id_table_release() */
};

void id_table_release(struct id_table *table);

/* The id must be new. False when out of memory. */
bool id_table_add(struct id_table *table, uint64_t *entry);
void id_table_remove(struct id_table *table, const uint64_t *entry);

/* Each gives NULL if there is none. */
uint64_t *id_table_find(const struct id_table *table, uint64_t id);
uint64_t *id_table_any(const struct id_table *table);

#endif
