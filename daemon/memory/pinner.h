/* A thread that maps, pins, unpins and unmaps host memory. It works a slice at a time, so as not to
 * hold up the devices. Users take turns, and a small region passes a large one. No region is
 * pinned before those that its user released earlier are gone, so those need not stay charged. */
#ifndef DAEMON_MEMORY_PINNER_H
#define DAEMON_MEMORY_PINNER_H

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "gpu/engine.h"
#include "protocol/common/turn.h"

/* Users share a turn only if their ids are equal modulo this. */
#define PINNER_USERS 61

struct region {
    struct turn turn;
    TAILQ_ENTRY(region) link;
    uint64_t user_id;
    int descriptor; /* a memfd that the pinner maps and closes, or -1 if `memory` is mapped */
    char *memory;
    uint64_t bytes;
    bool wants_huge_pages;
    /* On the loop, once it is pinned or has failed to be, and again once it is released. */
    void (*on_done)(struct region *region);
    struct fault fault;
    atomic_bool is_unwanted; /* pinning then fails at its next slice */

    bool is_leaving;
    uint64_t pinned_bytes, unpinned_bytes;
};
TAILQ_HEAD(region_list, region);

struct pinner {
    /* Set by the owner. */
    const struct engine *engine;
    uint64_t slice;
    void (*notify)(void *context); /* from its thread, when there is something to collect */
    void *context;

    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t has_orders;
    struct turn orders, users[PINNER_USERS];
    struct region_list done;
    atomic_bool has_done;
    bool is_stopping;
    uint64_t unfinished; /* the loop's */
    struct fault loss;   /* the loop's: set once pinning has found the device lost */
};

/* Takes one that is zeroed but for the owner's members. Stop it only when nothing is unfinished. */
int pinner_start(struct pinner *pinner, struct fault *fault);
void pinner_stop(struct pinner *pinner);

/* The region is the pinner's until its on_done. One that failed must be released too. */
void pinner_pin(struct pinner *pinner, struct region *region);
void pinner_release(struct pinner *pinner, struct region *region);

/* Calls on_done for as many of the regions that are due as suit one turn of the loop. True if there
 * are more. */
bool pinner_collect(struct pinner *pinner);

#endif
