/* One device's copies of residents: windows and tunings as they are, and filters as spectra. They
 * stay until the resident is gone or their memory is needed. Only the worker calls these. */
#ifndef GPU_WORKER_TABLE_CACHE_H
#define GPU_WORKER_TABLE_CACHE_H

#include "gpu/queue/job.h"
#include "gpu/worker/target.h"
#include "protocol/common/sizes.h"

/* It has no padding, so keys compare with memcmp. */
struct table_key {
    struct resident *resident; /* for a tuned filter, the tuning: that is what gets replaced */
    uint64_t filter_serial;
    uint64_t bytes;
    struct fft_key fft;
    uint64_t size[STAGE_AXES];
    struct filter_form form;
};

/* A bank of templates is filled a granule of at least this size at a time, as chunks come to it. */
#define TABLE_GRANULE_BYTES (256 * KIB)

struct table {
    struct table_key key;
    TAILQ_ENTRY(table) link;
    char *memory;
    uint64_t version; /* of the device array that it was filled from */
    bool is_filled[]; /* for each granule; a window has only the first */
};

struct table_cache {
    TAILQ_HEAD(table_list, table) recent; /* newest first */
    _Atomic uint64_t count, bytes, uploads;
};

/* The device memory for a chain's tables. */
uint64_t tables_bytes(const struct chain *chain);

/* Gives the tables that are there, taking over one that is no longer wanted where it has the right
 * size. Returns the bytes of those that are missing. */
uint64_t table_cache_find(struct table_cache *cache, const struct job *job,
                          struct table *tables[RESIDENT_ROLES]);

/* Allocates those that are missing. */
int table_cache_add(struct table_cache *cache, const struct target *target, const struct job *job,
                    struct table *tables[RESIDENT_ROLES], struct fault *fault);

bool table_cache_is_full(const struct table_cache *cache);

/* Frees the tables of residents that are gone, then the oldest until at most `bytes` are left, but
 * none of `spared`, which may be NULL. No chunk may be running that uses any. */
void table_cache_trim(struct table_cache *cache, const struct target *target, uint64_t bytes,
                      struct table *const spared[RESIDENT_ROLES]);

#endif
