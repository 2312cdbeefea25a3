#include "client/fftw/blocks.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <unistd.h>

#include "client/fftw/copy.h"
#include "client/fftw/settings.h"
#include "protocol/common/sizes.h"

#define LEAST_BYTES MIB
#define LEAST_PAGE_BYTES (4 * KIB)
#define MOST_IDLE_BYTES GIB
/* Sharing a block costs about as much as copying it this many times. */
#define USES_BEFORE_SHARING 16
/* Blocks pin a quarter of a user's default quota at most, and leave the rest to other processes. */
#define SHARE_OF_MEMORY 16

struct block {
    char *memory;
    size_t bytes;  /* that were asked for */
    size_t mapped; /* whole pages, which end with a copy of `seal` */
    uint64_t seal;
    bool is_idle; /* freed, and kept for the next request of its size */
    unsigned uses;
    bool has_tried_sharing, is_distrusted;
    fftd_client *client; /* of the alias */
    char *alias;
    void *snapshot; /* during a fork */
    TAILQ_ENTRY(block) link;
};
TAILQ_HEAD(block_list, block);

/* Never held across a call into libfftd, whose fork handler takes its own locks first. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct block_list blocks = TAILQ_HEAD_INITIALIZER(blocks); /* the latest to change first */
static size_t live_bytes, idle_bytes, peak_bytes;
static uint64_t latest_seal = UINT64_C(0x5ea1b10c00000000);
static bool is_serving; /* whether the daemon has had a job on a block */
static bool has_forked;

static size_t page_bytes(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static uint64_t *seal_of(const struct block *block)
{
    return (uint64_t *)(block->memory + block->mapped) - 1;
}

/* Some programs give FFTW's memory to free(). Its address may then hold something else. */
__attribute__((no_sanitize("address", "thread"))) static bool is_intact(const struct block *block)
{
    unsigned char resident;
    return mincore(block->memory + block->mapped - page_bytes(), page_bytes(), &resident) == 0 &&
           *seal_of(block) == block->seal;
}

/* Private zeros, at `address` unless that is NULL. Returns NULL on failure. */
static void *map_private(void *address, size_t bytes)
{
    void *memory = mmap(address, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0), -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

static bool move_over(const struct block *block, void *mapping)
{
    return mremap(mapping, block->mapped, block->mapped, MREMAP_MAYMOVE | MREMAP_FIXED,
                  block->memory) != MAP_FAILED;
}

/* The copy precedes the fork, since the parent may write again before the child has run. */
static void take_snapshots(void)
{
    pthread_mutex_lock(&lock);
    has_forked = true;
    struct block *block;
    TAILQ_FOREACH (block, &blocks, link) {
        if (!block->alias || !is_intact(block))
            continue;
        block->snapshot = map_private(NULL, block->mapped);
        size_t first = block->is_idle ? block->mapped - sizeof block->seal : 0;
        if (block->snapshot)
            memcpy((char *)block->snapshot + first, block->alias + first, block->mapped - first);
        else
            block->snapshot = MAP_FAILED;
    }
}

static void drop_snapshots(void)
{
    struct block *block;
    TAILQ_FOREACH (block, &blocks, link) {
        if (block->snapshot && block->snapshot != MAP_FAILED)
            munmap(block->snapshot, block->mapped);
        block->snapshot = NULL;
    }
    pthread_mutex_unlock(&lock);
}

static void install_snapshots(void)
{
    struct block *block;
    TAILQ_FOREACH (block, &blocks, link) {
        if (block->snapshot && !move_over(block, block->snapshot)) {
            fputs("fftd: no memory for a forked child's copy of fftw_malloc's blocks\n", stderr);
            _exit(127);
        }
        block->snapshot = block->alias = NULL;
        block->has_tried_sharing = block->is_distrusted = false;
        block->uses = 0;
    }
    has_forked = false;
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(take_snapshots, drop_snapshots, install_snapshots);
}

static void enlist(struct block *block, bool is_idle)
{
    block->is_idle = is_idle;
    *(is_idle ? &idle_bytes : &live_bytes) += block->mapped;
    peak_bytes = larger(peak_bytes, live_bytes);
    TAILQ_INSERT_HEAD(&blocks, block, link);
}

static void delist(struct block *block)
{
    *(block->is_idle ? &idle_bytes : &live_bytes) -= block->mapped;
    TAILQ_REMOVE(&blocks, block, link);
}

/* Moves it to `retired`, for release() to free without the lock. */
static void retire(struct block *block, bool owns_memory, struct block_list *retired)
{
    delist(block);
    if (!owns_memory || (block->alias && !map_private(block->memory, block->mapped)))
        block->memory = NULL;
    TAILQ_INSERT_HEAD(retired, block, link);
}

static void release(struct block_list *retired)
{
    for (struct block *block = TAILQ_FIRST(retired), *next; block; block = next) {
        next = TAILQ_NEXT(block, link);
        if (block->alias)
            fftd_free(block->client, block->alias);
        free(block->memory);
        free(block);
    }
}

/* Idle blocks never raise the most memory that the program's blocks have held. */
static void trim(struct block_list *retired)
{
    for (struct block *block = TAILQ_LAST(&blocks, block_list), *newer;
         block && idle_bytes > smaller(MOST_IDLE_BYTES, peak_bytes - live_bytes); block = newer) {
        newer = TAILQ_PREV(block, block_list, link);
        if (block->is_idle)
            retire(block, true, retired);
    }
}

static struct block *find(const void *address)
{
    struct block *block;
    TAILQ_FOREACH (block, &blocks, link)
        if (!block->is_idle && (uintptr_t)address - (uintptr_t)block->memory < block->bytes)
            break;
    return block;
}

static void *reuse(size_t bytes)
{
    struct block *block;
    pthread_mutex_lock(&lock);
    TAILQ_FOREACH (block, &blocks, link)
        if (block->is_idle && block->bytes == bytes)
            break;
    if (block) {
        delist(block);
        enlist(block, false);
    }
    pthread_mutex_unlock(&lock);
    return block ? block->memory : NULL;
}

/* Forgets the blocks that must have gone to free(), since a new one has their addresses. */
static void retire_overlapped(const struct block *fresh, struct block_list *retired)
{
    for (struct block *block = TAILQ_FIRST(&blocks), *next; block; block = next) {
        next = TAILQ_NEXT(block, link);
        if ((uintptr_t)block->memory < (uintptr_t)fresh->memory + fresh->mapped &&
            (uintptr_t)fresh->memory < (uintptr_t)block->memory + block->mapped)
            retire(block, false, retired);
    }
}

void *blocks_allocate(size_t bytes)
{
    if (bytes < LEAST_BYTES || bytes > SIZE_MAX / 2 || settings_get()->mode == OFFLOAD_NEVER)
        return NULL;
    void *memory = reuse(bytes);
    if (memory)
        return memory;

    size_t mapped = round_up(bytes + sizeof(uint64_t), page_bytes());
    struct block *block = malloc(sizeof *block);
    if (!block || posix_memalign(&memory, page_bytes(), mapped) != 0) {
        free(block);
        return NULL;
    }
    *block = (struct block){ .memory = memory, .bytes = bytes, .mapped = mapped };
    struct block_list retired = TAILQ_HEAD_INITIALIZER(retired);
    pthread_mutex_lock(&lock);
    retire_overlapped(block, &retired);
    *seal_of(block) = block->seal = ++latest_seal;
    enlist(block, false);
    trim(&retired);
    pthread_mutex_unlock(&lock);
    release(&retired);
    return memory;
}

bool blocks_free(void *memory)
{
    if (!memory || !is_multiple((uintptr_t)memory, LEAST_PAGE_BYTES))
        return false;
    struct block_list retired = TAILQ_HEAD_INITIALIZER(retired);
    pthread_mutex_lock(&lock);
    struct block *block = find(memory);
    bool is_block = block && block->memory == memory && is_intact(block);
    if (is_block && is_serving && !block->is_distrusted) {
        delist(block);
        enlist(block, true);
        trim(&retired);
    } else if (block) {
        retire(block, is_block, &retired);
    }
    pthread_mutex_unlock(&lock);
    release(&retired);
    return is_block;
}

static bool has_room_to_share(size_t bytes)
{
    struct block *block;
    TAILQ_FOREACH (block, &blocks, link)
        bytes += block->alias ? block->mapped : 0;
    return bytes / page_bytes() <= (size_t)sysconf(_SC_PHYS_PAGES) / SHARE_OF_MEMORY;
}

/* Only a call on the whole block may move it: no other thread can be writing to it then. A program
 * that forks would pay for a copy at each fork. */
static bool should_share(struct block *block, size_t bytes)
{
    if (block->has_tried_sharing || bytes != block->bytes)
        return false;
    bool is_due = settings_get()->mode == OFFLOAD_ALWAYS ||
                  (++block->uses >= USES_BEFORE_SHARING && !has_forked);
    return is_due && has_room_to_share(block->mapped);
}

/* An old size of 0 makes mremap() map the same pages again. That is a step of its own, since a
 * kernel which refuses it would already have unmapped a fixed destination. */
static bool map_again(const struct block *block, void *alias)
{
    void *second = mremap(alias, 0, block->mapped, MREMAP_MAYMOVE);
    if (second == MAP_FAILED)
        return false;
    bool is_moved = move_over(block, second);
    if (!is_moved)
        munmap(second, block->mapped);
    return is_moved;
}

/* Called with the lock, which it leaves for the slow part. */
static void share(fftd_client *client, struct block *block)
{
    void *alias;
    block->has_tried_sharing = true;
    pthread_mutex_unlock(&lock);
    if (fftd_alloc(client, block->mapped, &alias) == 0)
        copy_bytes(alias, block->memory, block->mapped);
    pthread_mutex_lock(&lock);
    if (alias && map_again(block, alias)) {
        block->client = client;
        block->alias = alias;
        return;
    }
    pthread_mutex_unlock(&lock);
    fftd_free(client, alias);
    pthread_mutex_lock(&lock);
}

void *blocks_locate(fftd_client *client, void *start, size_t bytes)
{
    void *place = start;
    pthread_mutex_lock(&lock);
    struct block *block = find(start);
    size_t offset = block ? (size_t)((char *)start - block->memory) : 0;
    if (block && bytes <= block->bytes - offset) {
        is_serving = true;
        if (should_share(block, bytes) && is_intact(block))
            share(client, block);
        if (block->alias && !block->is_distrusted && is_intact(block))
            place = block->alias + offset;
    }
    pthread_mutex_unlock(&lock);
    return place;
}

void blocks_distrust(const void *start)
{
    pthread_mutex_lock(&lock);
    struct block *block = find(start);
    if (block && block->alias)
        block->is_distrusted = true;
    pthread_mutex_unlock(&lock);
}
