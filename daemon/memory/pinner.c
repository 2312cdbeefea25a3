#include "daemon/memory/pinner.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "protocol/common/macros.h"
#include "protocol/common/sizes.h"
#include "protocol/thread.h"

#define DONE_AT_ONCE 64
/* A call to the driver takes about as long as pinning this much. */
#define CALL_BYTES (256 * KIB)
#define HUGE_PAGE_BYTES (2 * MIB)

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

static uint64_t slice_at(const struct pinner *pinner, const struct region *region, uint64_t offset)
{
    uint64_t whole_pages = round_up(region->bytes, (uint64_t)getpagesize());
    return smaller(whole_pages - offset,
                   pinner->slice - (uintptr_t)(region->memory + offset) % pinner->slice);
}

static int map(struct region *region)
{
    void *memory =
        mmap(NULL, region->bytes, PROT_READ | PROT_WRITE, MAP_SHARED, region->descriptor, 0);
    if (memory == MAP_FAILED)
        fault_set(&region->fault, errno == ENOMEM ? FAULT_NO_MEMORY : FAULT_INVALID,
                  "descriptor: cannot map its %" PRIu64 " bytes: %s", region->bytes,
                  strerror(errno));
    else
        region->memory = memory;
    close(region->descriptor);
    region->descriptor = -1;
    return region->fault.code;
}

/* Otherwise the driver takes the page faults while it holds its lock. A fresh huge page can take
 * milliseconds in a virtual machine, and holds up other threads' mmap(). So they are made one by
 * one, and the loop, which may write ahead of this thread, gets only small ones. */
static void populate(const struct region *region, char *start, uint64_t bytes)
{
    for (uint64_t done = 0, piece; done < bytes; done += piece) {
        piece =
            smaller(bytes - done, HUGE_PAGE_BYTES - (uintptr_t)(start + done) % HUGE_PAGE_BYTES);
        if (region->wants_huge_pages)
            madvise(start + done, piece, MADV_HUGEPAGE);
        madvise(start + done, piece, MADV_POPULATE_WRITE);
    }
}

/* Both return true when the region is finished. */
static bool pin_slice(const struct pinner *pinner, struct region *region)
{
    if (region->is_unwanted)
        return fault_set(&region->fault, FAULT_CANCELLED, "the memory is no longer wanted");
    if (!region->memory && map(region))
        return true;
    char *start = region->memory + region->pinned_bytes;
    uint64_t bytes = slice_at(pinner, region, region->pinned_bytes);
    if (region->pinned_bytes == 0)
        madvise(region->memory, region->bytes, MADV_DONTDUMP);
    populate(region, start, bytes);
    if (engine_pin(pinner->engine, start, bytes, &region->fault))
        return true;
    region->pinned_bytes += bytes;
    return region->pinned_bytes >= region->bytes;
}

static bool release_slice(const struct pinner *pinner, struct region *region)
{
    if (region->unpinned_bytes < region->pinned_bytes) {
        engine_unpin(pinner->engine, region->memory + region->unpinned_bytes);
        region->unpinned_bytes += slice_at(pinner, region, region->unpinned_bytes);
        return false;
    }
    if (region->memory)
        munmap(region->memory, region->bytes);
    return true;
}

static void *run(void *context)
{
    struct pinner *pinner = context;
    pthread_mutex_lock(&pinner->lock);
    while (!pinner->is_stopping) {
        struct turn *turn = turn_first(&pinner->orders);
        if (!turn) {
            pthread_cond_wait(&pinner->has_orders, &pinner->lock);
            continue;
        }
        struct region *region = CONTAINER_OF(turn, struct region, turn);
        uint64_t cost = smaller(region->bytes, pinner->slice) + CALL_BYTES;
        turn_charge(turn, cost, cost);
        pthread_mutex_unlock(&pinner->lock);
        bool is_done = (region->is_leaving ? release_slice : pin_slice)(pinner, region);
        pthread_mutex_lock(&pinner->lock);
        if (is_done) {
            turn_dequeue(turn);
            TAILQ_INSERT_TAIL(&pinner->done, region, link);
            pinner->has_done = true;
            pinner->notify(pinner->context);
        }
    }
    pthread_mutex_unlock(&pinner->lock);
    return NULL;
}

int pinner_start(struct pinner *pinner, struct fault *fault)
{
    pthread_mutex_init(&pinner->lock, NULL);
    pthread_cond_init(&pinner->has_orders, NULL);
    for (int i = 0; i < PINNER_USERS; i++)
        turn_init(&pinner->users[i], &pinner->orders);
    TAILQ_INIT(&pinner->done);
    return thread_start(&pinner->thread, "fftd-pinner", run, pinner, fault);
}

void pinner_stop(struct pinner *pinner)
{
    pthread_mutex_lock(&pinner->lock);
    pinner->is_stopping = true;
    pthread_cond_signal(&pinner->has_orders);
    pthread_mutex_unlock(&pinner->lock);
    pthread_join(pinner->thread, NULL);
}

static void order(struct pinner *pinner, struct region *region)
{
    pinner->unfinished++;
    pthread_mutex_lock(&pinner->lock);
    turn_enqueue(&region->turn, &pinner->users[region->user_id % PINNER_USERS],
                 region->is_leaving ? 0 : region->bytes);
    pthread_cond_signal(&pinner->has_orders);
    pthread_mutex_unlock(&pinner->lock);
}

void pinner_pin(struct pinner *pinner, struct region *region)
{
    region->is_leaving = false;
    order(pinner, region);
}

void pinner_release(struct pinner *pinner, struct region *region)
{
    region->is_leaving = true;
    order(pinner, region);
}

bool pinner_collect(struct pinner *pinner)
{
    for (int count = 0; count < DONE_AT_ONCE && pinner->has_done; count++) {
        pthread_mutex_lock(&pinner->lock);
        struct region *region = TAILQ_FIRST(&pinner->done);
        TAILQ_REMOVE(&pinner->done, region, link);
        pinner->has_done = !TAILQ_EMPTY(&pinner->done);
        pthread_mutex_unlock(&pinner->lock);
        pinner->unfinished--;
        if (region->fault.code == FAULT_DEVICE_LOST)
            fault_set(&pinner->loss, FAULT_DEVICE_LOST, "a device is lost: %s",
                      region->fault.message);
        region->on_done(region);
    }
    return pinner->has_done;
}
