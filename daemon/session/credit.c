#include "daemon/session/credit.h"

#include "daemon/session/session.h"
#include "protocol/common/sizes.h"

void credit_wake_all(struct service *service)
{
    for (struct session *session; (session = TAILQ_FIRST(&service->out_of_credit));) {
        credit_release(session);
        session_wake(session);
    }
}

static struct credit *credit_now(struct session *session)
{
    struct credit *credit = &session->credit;
    if (credit->turn != session->service->turn)
        credit->spent = 0;
    credit->turn = session->service->turn;
    return credit;
}

uint64_t credit_left(struct session *session)
{
    struct credit *credit = credit_now(session);
    struct service *service = session->service;
    if (credit->spent >= CREDIT_PER_TURN && !credit->is_waiting) {
        credit->is_waiting = true;
        TAILQ_INSERT_TAIL(&service->out_of_credit, session, credit.link);
        service->on_out_of_credit(service);
    }
    return excess(CREDIT_PER_TURN, credit->spent);
}

void credit_spend(struct session *session, uint64_t units)
{
    credit_now(session)->spent += units;
}

bool credit_take(struct session *session)
{
    bool has_any = credit_left(session) > 0;
    session->credit.spent += has_any;
    return has_any;
}

void credit_defer(struct session *session, struct chore *chore)
{
    if (!chore->is_queued)
        TAILQ_INSERT_TAIL(&session->credit.chores, chore, link);
    chore->is_queued = true;
    session_wake(session);
}

void credit_drop(struct session *session, struct chore *chore)
{
    if (chore->is_queued)
        TAILQ_REMOVE(&session->credit.chores, chore, link);
    chore->is_queued = false;
}

void credit_resume_chores(struct session *session)
{
    for (struct chore *chore;
         (chore = TAILQ_FIRST(&session->credit.chores)) && credit_take(session);) {
        credit_drop(session, chore);
        chore->resume(chore);
    }
}

void credit_release(struct session *session)
{
    if (session->credit.is_waiting)
        TAILQ_REMOVE(&session->service->out_of_credit, session, credit.link);
    session->credit.is_waiting = false;
}
