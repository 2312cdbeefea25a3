#include "gpu/worker/table_cache.h"

#include <string.h>

#include "gpu/chain/demands.h"

/* They are found by going through the list. */
#define MOST_TABLES 1024

uint64_t tables_bytes(const struct chain *chain)
{
    uint64_t bytes = 0;
    for (enum resident_role role = 0; role < RESIDENT_ROLES; role++)
        bytes += chain_table_bytes(chain, role);
    return bytes;
}

static struct table_key key_of(const struct job *job, enum resident_role role)
{
    const struct chain *chain = &job->recipe->chain;
    struct table_key key = { .resident = job->operands.residents[role] };
    if (key.resident)
        key.bytes = chain_table_bytes(chain, role);
    if (key.resident && role == RESIDENT_FILTER) {
        key.fft = chain->fft;
        memcpy(key.size, chain->input.fft_size, sizeof key.size);
        key.form = chain->filter.form;
        key.filter_serial = key.resident->serial;
        if (chain->filter.is_tuned)
            key.resident = job->operands.residents[RESIDENT_TUNING];
    }
    return key;
}

static size_t marks_bytes(const struct table_key *key)
{
    return divide_up(key->bytes, TABLE_GRANULE_BYTES) * sizeof(bool);
}

static void empty(struct table_cache *cache, struct table *table, uint64_t version)
{
    table->version = version;
    memset(table->is_filled, false, marks_bytes(&table->key));
    cache->uploads++;
}

static void assign(struct table_cache *cache, struct table *table, const struct table_key *key,
                   uint64_t version)
{
    key->resident->references++;
    table->key = *key;
    empty(cache, table, version);
}

static uint64_t version_of(const struct job *job, enum resident_role role)
{
    return role == RESIDENT_FILTER ? job->filter_version : 0;
}

static struct table *find(struct table_cache *cache, const struct table_key *key, uint64_t version)
{
    struct table *table = TAILQ_FIRST(&cache->recent), *unwanted = NULL;
    for (; table && memcmp(&table->key, key, sizeof *key) != 0; table = TAILQ_NEXT(table, link))
        if (table->key.bytes == key->bytes && table->key.resident->is_gone)
            unwanted = table;
    if (!table && unwanted) {
        table = unwanted;
        resident_release(table->key.resident);
        assign(cache, table, key, version);
    }
    /* Chunks that read the old contents are ahead in the same queue. */
    if (table && table->version != version)
        empty(cache, table, version);
    if (table) {
        TAILQ_REMOVE(&cache->recent, table, link);
        TAILQ_INSERT_HEAD(&cache->recent, table, link);
    }
    return table;
}

uint64_t table_cache_find(struct table_cache *cache, const struct job *job,
                          struct table *tables[RESIDENT_ROLES])
{
    uint64_t missing = 0;
    for (enum resident_role role = 0; role < RESIDENT_ROLES; role++) {
        struct table_key key = key_of(job, role);
        tables[role] = key.resident ? find(cache, &key, version_of(job, role)) : NULL;
        missing += tables[role] ? 0 : key.bytes;
    }
    return missing;
}

int table_cache_add(struct table_cache *cache, const struct target *target, const struct job *job,
                    struct table *tables[RESIDENT_ROLES], struct fault *fault)
{
    for (enum resident_role role = 0; role < RESIDENT_ROLES; role++) {
        struct table_key key = key_of(job, role);
        if (tables[role] || !key.resident)
            continue;
        struct table *table = malloc(sizeof *table + marks_bytes(&key));
        void *memory;
        if (table ? target->backend->allocate(target->device, key.bytes, &memory, fault)
                  : fault_no_memory(fault)) {
            free(table);
            return fault->code;
        }
        table->memory = memory;
        assign(cache, table, &key, version_of(job, role));
        TAILQ_INSERT_HEAD(&cache->recent, table, link);
        cache->count++;
        cache->bytes += key.bytes;
        tables[role] = table;
    }
    return 0;
}

bool table_cache_is_full(const struct table_cache *cache)
{
    return cache->count >= MOST_TABLES;
}

static void evict(struct table_cache *cache, const struct target *target, struct table *table)
{
    TAILQ_REMOVE(&cache->recent, table, link);
    target->backend->release(target->device, table->memory);
    resident_release(table->key.resident);
    cache->count--;
    cache->bytes -= table->key.bytes;
    free(table);
}

static bool is_among(const struct table *table, struct table *const tables[RESIDENT_ROLES])
{
    for (enum resident_role role = 0; tables && role < RESIDENT_ROLES; role++)
        if (tables[role] == table)
            return true;
    return false;
}

void table_cache_trim(struct table_cache *cache, const struct target *target, uint64_t bytes,
                      struct table *const spared[RESIDENT_ROLES])
{
    for (int round = 0; round < 2; round++) {
        for (struct table *table = TAILQ_LAST(&cache->recent, table_list), *newer; table;
             table = newer) {
            newer = TAILQ_PREV(table, table_list, link);
            bool is_too_much = cache->bytes > bytes || table_cache_is_full(cache);
            if (round == 0 ? table->key.resident->is_gone : is_too_much && !is_among(table, spared))
                evict(cache, target, table);
        }
    }
}
