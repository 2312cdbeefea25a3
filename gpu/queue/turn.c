#include "gpu/queue/turn.h"

#include <stddef.h>

#include "protocol/common/sizes.h"

void turn_init(struct turn *turn, struct turn *parent)
{
    *turn = (struct turn){ .parent = parent };
    TAILQ_INIT(&turn->waiting);
}

/* From the back, where most turns belong. */
static void insert(struct turn *turn)
{
    struct turn_list *list = &turn->parent->waiting;
    struct turn *before = TAILQ_LAST(list, turn_list);
    while (before && before->position > turn->position)
        before = TAILQ_PREV(before, turn_list, link);
    if (before)
        TAILQ_INSERT_AFTER(list, before, turn, link);
    else
        TAILQ_INSERT_HEAD(list, turn, link);
    turn->is_queued = true;
}

void turn_enqueue(struct turn *leaf, struct turn *branch, uint64_t cost)
{
    /* Idle time earns no credit. */
    for (struct turn *turn = branch; turn->parent && !turn->is_queued; turn = turn->parent) {
        turn->position = larger(turn->position, turn->parent->present);
        insert(turn);
    }
    turn_init(leaf, branch);
    leaf->position = branch->position + cost;
    insert(leaf);
}

void turn_dequeue(struct turn *leaf)
{
    for (struct turn *turn = leaf; turn->is_queued && TAILQ_EMPTY(&turn->waiting);
         turn = turn->parent) {
        TAILQ_REMOVE(&turn->parent->waiting, turn, link);
        turn->is_queued = false;
    }
}

void turn_charge(struct turn *leaf, uint64_t own_cost, uint64_t cost)
{
    for (struct turn *turn = leaf->parent; turn->parent; turn = turn->parent) {
        turn->parent->present = larger(turn->parent->present, turn->position);
        turn->position += turn == leaf->parent ? own_cost : cost;
        struct turn *next = TAILQ_NEXT(turn, link);
        if (!next || next->position > turn->position)
            continue;
        TAILQ_REMOVE(&turn->parent->waiting, turn, link);
        insert(turn);
    }
}

static struct turn *first_leaf(struct turn *turn)
{
    while (turn && !TAILQ_EMPTY(&turn->waiting))
        turn = TAILQ_FIRST(&turn->waiting);
    return turn;
}

struct turn *turn_first(struct turn *root)
{
    return first_leaf(TAILQ_FIRST(&root->waiting));
}

struct turn *turn_next(struct turn *leaf)
{
    for (struct turn *turn = leaf; turn->parent; turn = turn->parent)
        if (TAILQ_NEXT(turn, link))
            return first_leaf(TAILQ_NEXT(turn, link));
    return NULL;
}
