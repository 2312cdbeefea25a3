#include "protocol/id_table.h"

#include <search.h>

/* A balanced tree, because peers choose the ids and could defeat a hash. */
static int compare(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

bool id_table_add(struct id_table *table, uint64_t *entry)
{
    return tsearch(entry, &table->root, compare) != NULL;
}

void id_table_remove(struct id_table *table, const uint64_t *entry)
{
    tdelete(entry, &table->root, compare);
}

uint64_t *id_table_find(const struct id_table *table, uint64_t id)
{
    uint64_t **node = tfind(&id, &table->root, compare);
    return node ? *node : NULL;
}

uint64_t *id_table_any(const struct id_table *table)
{
    return table->root ? *(uint64_t **)table->root : NULL;
}
