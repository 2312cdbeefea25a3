/* A fair queue in the shape of a tree: users, their connections, their jobs. At each level the
 * branch that has been served least goes first. Not thread-safe.
 *
 * It is fair queueing in virtual time. A branch's position is the cost that it has been served, and
 * siblings are kept in order of position. Say users A and B stand at 100 and 130, and chunks cost
 * 20: A goes twice, to 140, then B, to 150, and from then on they alternate. If C wakes meanwhile
 * with an old position of 5, it joins at `present`, near the others, and so cannot claim the time
 * in which it was idle. A leaf's position is where its branch would stand on finishing it. */
#ifndef PROTOCOL_COMMON_TURN_H
#define PROTOCOL_COMMON_TURN_H

#include <bsd/sys/tree.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct turn {
    struct turn *parent;
    RB_ENTRY(turn) link;
    RB_HEAD(turn_tree, turn) waiting; /* the children with work, by position */
    uint64_t position;                /* for a branch, the cost that it has been served */
    uint64_t present;                 /* where a child that was idle joins */
    bool is_queued;
};

/* `parent` is NULL for a root. */
void turn_init(struct turn *turn, struct turn *parent);

/* Queues a leaf as if it were to finish after its branch is served `cost` more. So equal leaves go
 * in order, a cheap one passes a costly one, and none waits for ever. */
void turn_enqueue(struct turn *leaf, struct turn *branch, uint64_t cost);
void turn_dequeue(struct turn *leaf);

/* Counts service given to a queued leaf against each branch above it: as `own_cost` against its own
 * branch, so that it can be favoured among that one's siblings and no further. */
void turn_charge(struct turn *leaf, uint64_t own_cost, uint64_t cost);

static inline bool turn_has_work(const struct turn *branch)
{
    return !RB_EMPTY(&branch->waiting);
}

/* The leaves in order of service; NULL at the end. After a branch comes the first leaf that is not
 * under it. */
struct turn *turn_first(struct turn *root);
struct turn *turn_next(struct turn *turn);

#endif
