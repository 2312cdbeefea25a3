#include "daemon/memory/staging.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "protocol/common/macros.h"
#include "protocol/common/sizes.h"

#define SEGMENT_BYTES (16 * MIB)
/* A small block must not keep a much larger segment alive. */
#define LEAST_SHARE 4

struct segment {
    struct region region;
    TAILQ_ENTRY(segment) link;
    struct staging *staging;
    TAILQ_HEAD(block_list, block) blocks; /* by address */
    struct block *latest;
    uint64_t free_bytes;
    bool is_settled, was_used;
};

static void remove_segment(struct segment *segment)
{
    struct staging *staging = segment->staging;
    TAILQ_REMOVE(&staging->segments, segment, link);
    staging->bytes -= segment->region.bytes;
    pinner_release(staging->pinner, &segment->region);
}

static bool is_idle(const struct segment *segment)
{
    return segment->is_settled && TAILQ_EMPTY(&segment->blocks);
}

static bool has_failed(const struct segment *segment)
{
    return segment->is_settled && segment->region.fault.code;
}

static void on_region_done(struct region *region)
{
    struct segment *segment = CONTAINER_OF(region, struct segment, region);
    struct staging *staging = segment->staging;
    if (region->is_leaving) {
        free(segment);
        return;
    }
    segment->is_settled = true;
    if (has_failed(segment) && is_idle(segment))
        remove_segment(segment);
    staging->on_pinned(staging);
}

static struct segment *add_segment(struct staging *staging, uint64_t bytes, struct fault *fault)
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
    madvise(memory, bytes, MADV_HUGEPAGE);
    segment->region = (struct region){
        .descriptor = -1, .memory = memory, .bytes = bytes, .on_done = on_region_done
    };
    segment->staging = staging;
    segment->free_bytes = bytes;
    TAILQ_INIT(&segment->blocks);
    TAILQ_INSERT_TAIL(&staging->segments, segment, link);
    staging->bytes += bytes;
    pinner_pin(staging->pinner, &segment->region);
    return segment;
}

int staging_start(struct staging *staging, struct fault *fault)
{
    TAILQ_INIT(&staging->segments);
    return add_segment(staging, SEGMENT_BYTES, fault) ? 0 : fault->code;
}

bool staging_trim(struct staging *staging)
{
    struct segment *first = TAILQ_FIRST(&staging->segments);
    for (struct segment *segment = first, *next; segment; segment = next) {
        next = TAILQ_NEXT(segment, link);
        bool was_used = segment->was_used;
        segment->was_used = !is_idle(segment);
        if (segment != first && is_idle(segment) && !was_used)
            remove_segment(segment);
    }
    return first && TAILQ_NEXT(first, link);
}

void staging_release_all(struct staging *staging)
{
    for (struct segment *segment = TAILQ_FIRST(&staging->segments), *next; segment;
         segment = next) {
        next = TAILQ_NEXT(segment, link);
        if (is_idle(segment))
            remove_segment(segment);
    }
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
    segment->free_bytes -= span_of(block);
    segment->was_used = true;
    return true;
}

/* Blocks mostly leave in the order that they came, so the first try nearly always fits. */
static bool place(struct segment *segment, struct block *block)
{
    uint64_t size = segment->region.bytes;
    if (segment->free_bytes < span_of(block) || has_failed(segment) ||
        (size > SEGMENT_BYTES && block->bytes < size / LEAST_SHARE))
        return false;
    if (place_after(segment, segment->latest, block) || place_after(segment, NULL, block))
        return true;
    for (struct block *before = TAILQ_FIRST(&segment->blocks); before;
         before = TAILQ_NEXT(before, link))
        if (place_after(segment, before, block))
            return true;
    return false;
}

static int find_room(struct staging *staging, struct block *block, struct fault *fault)
{
    for (struct segment *segment = TAILQ_FIRST(&staging->segments); segment;
         segment = TAILQ_NEXT(segment, link))
        if (place(segment, block))
            return 0;
    /* Gaps may double what the limits allow, but no more. */
    uint64_t bytes = round_up(block->bytes, SEGMENT_BYTES);
    uint64_t allowed = staging->settings->limit[RESOURCE_INLINE_BYTES] + staging->held_bytes;
    if (staging->bytes + bytes > allowed + SEGMENT_BYTES)
        staging_release_all(staging);
    if ((staging->bytes + bytes) / 2 > allowed + 2 * SEGMENT_BYTES)
        return fault_set(fault, FAULT_BUSY, "max_inline_bytes: no gap is large enough now");
    struct segment *segment = add_segment(staging, bytes, fault);
    return segment && place_after(segment, NULL, block) ? 0 : fault->code;
}

static void forget(struct staging *staging, struct block *block)
{
    if (block->resource == RESOURCE_PINNED_BYTES)
        staging->held_bytes -= block->bytes;
    account_refund(block->account, block->resource, block->bytes);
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
    if (account_charge(account, resource, bytes, fault)) {
        free(block);
        return fault->code;
    }
    if (resource == RESOURCE_PINNED_BYTES)
        staging->held_bytes += bytes;
    if (find_room(staging, block, fault)) {
        forget(staging, block);
        return fault->code;
    }
    *result = block;
    return 0;
}

int block_check(const struct block *block, struct fault *fault)
{
    if (block && !block->segment->is_settled)
        return FAULT_BUSY;
    if (!block || !has_failed(block->segment))
        return 0;
    *fault = block->segment->region.fault;
    return fault->code;
}

struct block *block_hold(struct block *block)
{
    block->references++;
    return block;
}

void block_release(struct block *block)
{
    if (!block || --block->references > 0)
        return;
    struct segment *segment = block->segment;
    struct staging *staging = segment->staging;
    if (segment->latest == block)
        segment->latest = TAILQ_PREV(block, block_list, link);
    TAILQ_REMOVE(&segment->blocks, block, link);
    segment->free_bytes += span_of(block);
    forget(staging, block);
    if (has_failed(segment) && is_idle(segment))
        remove_segment(segment);
}
