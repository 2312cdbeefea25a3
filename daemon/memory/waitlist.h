/* The connections that a quota has refused as busy, in order. A refused request is gone, and its
 * client sends it again; the claim keeps its place meanwhile, so that smaller ones cannot take the
 * room for ever.
 *
 * Room is kept for the first claim only. Later requests pass it while they do not delay it. */
#ifndef DAEMON_MEMORY_WAITLIST_H
#define DAEMON_MEMORY_WAITLIST_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

/* A zeroed one is in no list. */
struct claim {
    TAILQ_ENTRY(claim) link;
    uint64_t amount;
    uint64_t expires_at;
    bool is_latest; /* no smaller request of its connection was refused since */
};

struct waitlist {
    TAILQ_HEAD(, claim) claims;
    uint64_t first_ticket; /* of the admissions since the first claim came first; 0: none yet */
    uint64_t passed;       /* what those still hold */
};

void waitlist_init(struct waitlist *list);

/* Whether a request may have `amount` of a quota. `own` is its connection's claim. */
bool waitlist_has_room(struct waitlist *list, const struct claim *own, uint64_t amount,
                       uint64_t used, uint64_t limit);

/* One of these follows. Tickets number the admissions from 1. */
void waitlist_refused(struct waitlist *list, struct claim *own, uint64_t amount);
void waitlist_admitted(struct waitlist *list, struct claim *own, uint64_t amount, uint64_t ticket);

void waitlist_refunded(struct waitlist *list, uint64_t amount, uint64_t ticket);

/* Both accept a claim that is in no list. */
void waitlist_leave(struct waitlist *list, struct claim *claim);
void claim_renew(struct claim *claim);

#endif
