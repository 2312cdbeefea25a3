#include "daemon/memory/waitlist.h"

#include <stddef.h>

#include "protocol/common/clock.h"
#include "protocol/common/sizes.h"

/* libfftd tries again far sooner. A client that does not has given the request up. */
#define CLAIM_NS NS_PER_S

void waitlist_init(struct waitlist *list)
{
    *list = (struct waitlist){ 0 };
    TAILQ_INIT(&list->claims);
}

void waitlist_leave(struct waitlist *list, struct claim *claim)
{
    if (!claim->amount)
        return;
    if (claim == TAILQ_FIRST(&list->claims))
        list->first_ticket = list->passed = 0;
    TAILQ_REMOVE(&list->claims, claim, link);
    claim->amount = 0;
}

void claim_renew(struct claim *claim)
{
    if (claim->amount && claim->is_latest)
        claim->expires_at = clock_ns() + CLAIM_NS;
}

bool waitlist_has_room(struct waitlist *list, const struct claim *own, uint64_t amount,
                       uint64_t used, uint64_t limit)
{
    struct claim *first;
    while ((first = TAILQ_FIRST(&list->claims)) && clock_ns() > first->expires_at)
        waitlist_leave(list, first);
    if (amount > excess(limit, used))
        return false;
    if (!first || (first == own && amount >= own->amount))
        return true;
    /* While earlier requests hold too much for the claim, it waits for them anyway, and later ones
     * may share what it will leave. Then nothing more gets in that would keep it out. */
    uint64_t spare = excess(limit, first->amount);
    return (used - list->passed > spare ? list->passed : used) + amount <= spare;
}

void waitlist_refused(struct waitlist *list, struct claim *own, uint64_t amount)
{
    if (!own->amount) {
        own->amount = amount;
        TAILQ_INSERT_TAIL(&list->claims, own, link);
    }
    own->is_latest = amount >= own->amount;
    claim_renew(own);
}

void waitlist_admitted(struct waitlist *list, struct claim *own, uint64_t amount, uint64_t ticket)
{
    if (amount >= own->amount)
        waitlist_leave(list, own);
    if (TAILQ_EMPTY(&list->claims))
        return;
    list->passed += amount;
    if (!list->first_ticket)
        list->first_ticket = ticket;
}

void waitlist_refunded(struct waitlist *list, uint64_t amount, uint64_t ticket)
{
    if (list->first_ticket && ticket >= list->first_ticket)
        list->passed -= amount;
}
