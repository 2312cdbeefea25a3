#include "protocol/common/turn.h"

#include <stddef.h>

#include "protocol/common/sizes.h"

/* Never 0, so that a turn goes behind those of the same position. */
static int compare(const struct turn *added, const struct turn *other)
{
    return added->position < other->position ? -1 : 1;
}

/* NOLINTNEXTLINE(clang-analyzer-*,readability-function-*): libbsd's code */
RB_GENERATE_INTERNAL(turn_tree, turn, link, compare, static inline)

void turn_init(struct turn *turn, struct turn *parent)
{
    *turn = (struct turn){ .parent = parent };
}

static void insert(struct turn *turn)
{
    RB_INSERT(turn_tree, &turn->parent->waiting, turn);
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
    for (struct turn *turn = leaf; turn->is_queued && !turn_has_work(turn); turn = turn->parent) {
        RB_REMOVE(turn_tree, &turn->parent->waiting, turn);
        turn->is_queued = false;
    }
}

void turn_charge(struct turn *leaf, uint64_t own_cost, uint64_t cost)
{
    for (struct turn *turn = leaf->parent; turn->parent; turn = turn->parent) {
        turn->parent->present = larger(turn->parent->present, turn->position);
        turn->position += turn == leaf->parent ? own_cost : cost;
        struct turn *next = RB_NEXT(turn_tree, NULL, turn);
        if (!next || next->position > turn->position)
            continue;
        RB_REMOVE(turn_tree, &turn->parent->waiting, turn);
        insert(turn);
    }
}

static struct turn *first_leaf(struct turn *turn)
{
    while (turn_has_work(turn))
        turn = RB_MIN(turn_tree, &turn->waiting);
    return turn;
}

struct turn *turn_first(struct turn *root)
{
    return turn_has_work(root) ? first_leaf(root) : NULL;
}

struct turn *turn_next(struct turn *turn)
{
    for (; turn->parent; turn = turn->parent) {
        struct turn *next = RB_NEXT(turn_tree, NULL, turn);
        if (next)
            return first_leaf(next);
    }
    return NULL;
}
