#include "daemon/memory/staging.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "protocol/common/macros.h"
#include "protocol/common/sizes.h"

#define PAGE_BYTES (4 * KIB)
#define SHARED_SEGMENT_BYTES (16 * MIB)
#define SMALL_BLOCK_BYTES MIB
/* Gaps in the shared segments are charged to nobody, so they are a small part of max_inline_bytes.
 */
#define SHARED_SHARE 8
#define MOST_SHARED_SEGMENTS 32
#define MOST_GAPS_TRIED 16

struct segment {
    struct region region;
    struct staging *staging;
    TAILQ_ENTRY(segment) link; /* among the shared or the idle ones */
    LIST_ENTRY(segment) class_link;
    TAILQ_HEAD(block_list, block) blocks; /* by address */
    struct block *latest;
    TAILQ_HEAD(, block_waiter) waiters;
    bool is_shared, is_settled, was_used;
};

/* A segment of its own wastes at most an eighth, or a part of one page. */
static uint64_t class_bytes(uint64_t bytes)
{
    return round_up(bytes,
                    larger(power_of_two_below(bytes) / STAGING_CLASSES_PER_OCTAVE, PAGE_BYTES));
}

static unsigned class_of(uint64_t segment_bytes)
{
    uint64_t octave = power_of_two_below(segment_bytes);
    return (unsigned)__builtin_ctzll(octave) * STAGING_CLASSES_PER_OCTAVE +
           (unsigned)((segment_bytes - octave) / (octave / STAGING_CLASSES_PER_OCTAVE));
}

static bool has_failed(const struct segment *segment)
{
    return segment->is_settled && segment->region.fault.code;
}

static bool is_empty(const struct segment *segment)
{
    return segment->is_settled && TAILQ_EMPTY(&segment->blocks);
}

static void give_back(struct segment *segment)
{
    struct staging *staging = segment->staging;
    if (segment->is_shared) {
        TAILQ_REMOVE(&staging->shared, segment, link);
        staging->shared_count--;
    }
    staging->bytes -= segment->region.bytes;
    pinner_release(staging->pinner, &segment->region);
}

static struct segment *end_idling(struct segment *segment)
{
    TAILQ_REMOVE(&segment->staging->idle, segment, link);
    LIST_REMOVE(segment, class_link);
    segment->staging->idle_bytes -= segment->region.bytes;
    return segment;
}

/* Idle segments have only the room that inline samples leave. */
static void limit_idle(struct staging *staging)
{
    uint64_t limit = staging->ledger->settings->limit[RESOURCE_INLINE_BYTES];
    uint64_t room = excess(class_bytes(smaller(limit, SPEC_MAX_ELEMENTS)),
                           staging->ledger->all.used[RESOURCE_INLINE_BYTES]);
    while (staging->idle_bytes > room)
        give_back(end_idling(TAILQ_FIRST(&staging->idle)));
}

static void on_emptied(struct segment *segment, bool is_worth_keeping)
{
    struct staging *staging = segment->staging;
    if (has_failed(segment) || !(segment->is_shared || is_worth_keeping)) {
        give_back(segment);
    } else if (!segment->is_shared) {
        segment->was_used = true;
        TAILQ_INSERT_TAIL(&staging->idle, segment, link);
        LIST_INSERT_HEAD(&staging->classes[class_of(segment->region.bytes)], segment, class_link);
        staging->idle_bytes += segment->region.bytes;
        limit_idle(staging);
        staging->on_grown(staging);
    }
}

static void on_region_done(struct region *region)
{
    struct segment *segment = CONTAINER_OF(region, struct segment, region);
    if (region->is_leaving) {
        free(segment);
        return;
    }
    segment->is_settled = true;
    if (is_empty(segment))
        on_emptied(segment, true);
    for (struct block_waiter *waiter; (waiter = TAILQ_FIRST(&segment->waiters));) {
        block_waiter_leave(waiter);
        waiter->on_pinned(waiter);
    }
}

static struct segment *add_segment(struct staging *staging, uint64_t bytes, uint64_t user_id,
                                   struct fault *fault)
{
    struct segment *segment = calloc(1, sizeof *segment);
    void *memory =
        segment ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                : MAP_FAILED;
    if (memory == MAP_FAILED) {
        fault_set(fault, FAULT_NO_MEMORY, "cannot allocate %" PRIu64 " bytes for samples: %s",
                  bytes, strerror(errno));
        free(segment);
        return NULL;
    }
    segment->region = (struct region){ .descriptor = -1,
                                       .memory = memory,
                                       .bytes = bytes,
                                       .wants_huge_pages = true,
                                       .user_id = user_id,
                                       .on_done = on_region_done };
    segment->staging = staging;
    TAILQ_INIT(&segment->blocks);
    TAILQ_INIT(&segment->waiters);
    staging->bytes += bytes;
    pinner_pin(staging->pinner, &segment->region);
    return segment;
}

static struct segment *add_shared_segment(struct staging *staging, uint64_t user_id,
                                          struct fault *fault)
{
    struct segment *segment = add_segment(staging, SHARED_SEGMENT_BYTES, user_id, fault);
    if (!segment)
        return NULL;
    segment->is_shared = true;
    TAILQ_INSERT_TAIL(&staging->shared, segment, link);
    if (++staging->shared_count > 1)
        staging->on_grown(staging);
    return segment;
}

int staging_start(struct staging *staging, struct fault *fault)
{
    TAILQ_INIT(&staging->shared);
    TAILQ_INIT(&staging->idle);
    return add_shared_segment(staging, 0, fault) ? 0 : fault->code;
}

static void trim_list(struct segment *first, bool spares_used)
{
    for (struct segment *segment = first, *next; segment; segment = next) {
        next = TAILQ_NEXT(segment, link);
        bool is_spared = !is_empty(segment) || (spares_used && segment->was_used);
        segment->was_used = !is_empty(segment);
        if (!is_spared)
            give_back(segment->is_shared ? segment : end_idling(segment));
    }
}

bool staging_trim(struct staging *staging)
{
    if (staging->shared_count > 1)
        trim_list(TAILQ_NEXT(TAILQ_FIRST(&staging->shared), link), true);
    trim_list(TAILQ_FIRST(&staging->idle), true);
    return staging->shared_count > 1 || staging->idle_bytes > 0;
}

void staging_release_all(struct staging *staging)
{
    trim_list(TAILQ_FIRST(&staging->shared), false);
    trim_list(TAILQ_FIRST(&staging->idle), false);
}

static uint64_t span_of(const struct block *block)
{
    return round_up(block->bytes, STAGING_ALIGNMENT);
}

/* Into the gap after `before`, or at the segment's start for NULL. */
static bool place_after(struct segment *segment, struct block *before, struct block *block)
{
    struct block *after = before ? TAILQ_NEXT(before, link) : TAILQ_FIRST(&segment->blocks);
    char *start = before ? before->memory + span_of(before) : segment->region.memory;
    char *end = after ? after->memory : segment->region.memory + segment->region.bytes;
    if ((uint64_t)(end - start) < span_of(block))
        return false;
    if (before)
        TAILQ_INSERT_AFTER(&segment->blocks, before, block, link);
    else
        TAILQ_INSERT_HEAD(&segment->blocks, block, link);
    block->segment = segment;
    block->memory = start;
    segment->latest = block;
    segment->was_used = true;
    return true;
}

/* Blocks mostly leave in the order that they came, so the first try nearly always fits. The others
 * go on from there, and so come round to every gap over several calls. */
static bool place(struct segment *segment, struct block *block)
{
    for (int tries = 0; tries < MOST_GAPS_TRIED && !has_failed(segment); tries++) {
        struct block *before = segment->latest;
        if (place_after(segment, before, block))
            return true;
        segment->latest = before ? TAILQ_NEXT(before, link) : TAILQ_FIRST(&segment->blocks);
    }
    return false;
}

/* A block that stays long is kept out of the later segments, so that those can be given back. */
static bool place_in_shared(struct staging *staging, struct block *block)
{
    struct segment *segment = TAILQ_FIRST(&staging->shared);
    if (block->resource != RESOURCE_INLINE_BYTES)
        return segment && block->bytes <= SMALL_BLOCK_BYTES && place(segment, block);
    for (; segment && block->bytes <= SHARED_SEGMENT_BYTES; segment = TAILQ_NEXT(segment, link))
        if (place(segment, block))
            return true;
    return false;
}

/* Inline samples soon leave again, so they may take one of up to twice their size. */
static struct segment *take_idle(struct staging *staging, const struct block *block)
{
    unsigned least = class_of(class_bytes(block->bytes));
    unsigned most =
        block->resource == RESOURCE_INLINE_BYTES ? least + STAGING_CLASSES_PER_OCTAVE : least;
    for (unsigned index = least; index <= most; index++)
        if (!LIST_EMPTY(&staging->classes[index]))
            return end_idling(LIST_FIRST(&staging->classes[index]));
    return NULL;
}

static bool may_add_shared(const struct staging *staging, const struct block *block)
{
    uint64_t limit = staging->ledger->settings->limit[RESOURCE_INLINE_BYTES];
    uint64_t most = smaller(limit / SHARED_SHARE / SHARED_SEGMENT_BYTES, MOST_SHARED_SEGMENTS);
    return block->resource == RESOURCE_INLINE_BYTES && block->bytes <= SMALL_BLOCK_BYTES &&
           staging->shared_count < larger(most, 1);
}

static int find_room(struct staging *staging, struct block *block, struct fault *fault)
{
    if (place_in_shared(staging, block))
        return 0;
    uint64_t user_id = block->account->user_id;
    struct segment *segment = take_idle(staging, block);
    if (!segment) {
        limit_idle(staging);
        segment = may_add_shared(staging, block)
                      ? add_shared_segment(staging, user_id, fault)
                      : add_segment(staging, class_bytes(block->bytes), user_id, fault);
    }
    return segment && place_after(segment, NULL, block) ? 0 : fault->code;
}

static void forget(struct block *block)
{
    account_dismiss(block->account, block->resource, block->bytes, block->ticket);
    free(block);
}

int staging_take(struct staging *staging, struct account *account, enum resource resource,
                 uint64_t bytes, struct block **result, struct fault *fault)
{
    *result = NULL;
    struct block *block = malloc(sizeof *block);
    if (!block)
        return fault_no_memory(fault);
    *block =
        (struct block){ .bytes = bytes, .references = 1, .account = account, .resource = resource };
    if (account_admit(account, resource, bytes, &block->ticket, fault)) {
        free(block);
        return fault->code;
    }
    if (find_room(staging, block, fault)) {
        forget(block);
        return fault->code;
    }
    *result = block;
    return 0;
}

static int block_await(const struct block *block, struct block_waiter *waiter, struct fault *fault)
{
    struct segment *segment = block->segment;
    if (!segment->is_settled) {
        waiter->segment = segment;
        TAILQ_INSERT_TAIL(&segment->waiters, waiter, link);
        return FAULT_BUSY;
    }
    if (has_failed(segment))
        *fault = segment->region.fault;
    return segment->region.fault.code;
}

int blocks_await(const struct block *const *blocks, size_t count, struct block_waiter *waiter,
                 struct fault *fault)
{
    int code = 0;
    for (size_t i = 0; i < count && !code; i++)
        code = blocks[i] ? block_await(blocks[i], waiter, fault) : 0;
    return code;
}

void block_waiter_leave(struct block_waiter *waiter)
{
    TAILQ_REMOVE(&waiter->segment->waiters, waiter, link);
}

struct block *block_hold(struct block *block)
{
    block->references++;
    return block;
}

/* Arrays and carries are replaced one or two at a time, and more of their size would lie unused. */
static bool is_worth_keeping(const struct block *block)
{
    const struct segment *own = block->segment;
    const struct segment *spare = LIST_FIRST(&own->staging->classes[class_of(own->region.bytes)]);
    return block->resource == RESOURCE_INLINE_BYTES || !spare || !LIST_NEXT(spare, class_link);
}

void block_release(struct block *block)
{
    if (!block || --block->references > 0)
        return;
    struct segment *segment = block->segment;
    bool keeps = segment->is_shared || is_worth_keeping(block);
    if (segment->latest == block)
        segment->latest = TAILQ_PREV(block, block_list, link);
    TAILQ_REMOVE(&segment->blocks, block, link);
    forget(block);
    if (is_empty(segment))
        on_emptied(segment, keeps);
    else if (!segment->is_shared)
        /* Nobody is charged for it now, so its pages must not be made or kept. */
        segment->region.is_unwanted = true;
}
