#include "tests/faulty/census.h"

#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>

#define BUCKET_BITS 10
#define BUCKET_SLOTS 32

static _Atomic uintptr_t buckets[1 << BUCKET_BITS][BUCKET_SLOTS];

static bool replace(const void *address, uintptr_t from, uintptr_t to)
{
    uint64_t hash = (uintptr_t)address * UINT64_C(0x9e3779b97f4a7c15);
    _Atomic uintptr_t *bucket = buckets[hash >> (64 - BUCKET_BITS)];
    for (int i = 0; i < BUCKET_SLOTS; i++) {
        uintptr_t expected = from;
        if (bucket[i] == from && atomic_compare_exchange_strong(&bucket[i], &expected, to))
            return true;
    }
    return false;
}

void census_add(const void *address)
{
    if (!replace(address, 0, (uintptr_t)address))
        abort();
}

bool census_remove(const void *address)
{
    return address && replace(address, (uintptr_t)address, 0);
}
