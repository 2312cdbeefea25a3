#include "daemon/session/ordered_job.h"

#include <inttypes.h>

#include "protocol/common/macros.h"

int ordering_check(const struct request *request, struct fault *fault)
{
    uint64_t next = request->session->ordering.next_number;
    if (!request->has_sequence)
        return fault_set(fault, FAULT_INVALID, "sequence: missing");
    if (request->sequence == next)
        return 0;
    return fault_set(fault, request->sequence > next ? FAULT_BUSY : FAULT_INVALID,
                     "sequence: the next job on device arrays is %" PRIu64, next);
}

bool ordering_refused(struct session *session, uint64_t sequence, const struct fault *fault)
{
    bool is_used = fault->code != FAULT_BUSY && sequence == session->ordering.next_number;
    session->ordering.next_number += is_used;
    return is_used;
}

void ordering_add(struct ordered_job *job)
{
    struct ordering *ordering = &job->task->session->ordering;
    job->number = ordering->next_number++;
    job->next = NULL;
    *(ordering->first ? &ordering->last->next : &ordering->first) = job;
    ordering->last = job;
    if (!ordering->unfed)
        ordering->unfed = job;
}

static void check_inputs(struct ordered_job *job)
{
    job->is_checked = true;
    job->cause = uses_find_failure(&job->uses, job->number);
    if (job->cause)
        job->task->kind->abort(job->task, job->cause);
}

static void answer(struct ordering *ordering, struct ordered_job *job)
{
    struct uses uses = job->uses;
    if (job->cause)
        *job->fault = *job->cause;
    uses_settle(&uses, job->fault->code ? job->fault : NULL);
    if (job->cause)
        fault_set(job->fault, job->fault->code, "it depends on a job that failed: %s",
                  job->fault->message);
    ordering->first = job->next;
    if (ordering->unfed == job)
        ordering->unfed = job->next;
    job->kind->answer(job);
    uses_release(&uses);
}

/* Returns false if nothing can be done. */
static bool step(struct ordering *ordering)
{
    struct ordered_job *first = ordering->first, *unfed = ordering->unfed;
    if (!first->is_checked)
        check_inputs(first);
    else if (first->has_ended)
        answer(ordering, first);
    else if (unfed && (unfed->is_fed || unfed->has_ended))
        ordering->unfed = unfed->next;
    else
        return unfed && unfed->kind->feed(unfed);
    return true;
}

static void resume(struct chore *chore)
{
    ordering_advance(CONTAINER_OF(chore, struct session, ordering.chore));
}

void ordering_advance(struct session *session)
{
    struct ordering *ordering = &session->ordering;
    if (ordering->is_advancing)
        return;
    ordering->is_advancing = true;
    bool has_credit = true;
    while (ordering->first && (has_credit = credit_left(session)) && step(ordering))
        credit_spend(session, 1);
    ordering->is_advancing = false;
    ordering->chore.resume = resume;
    (has_credit ? credit_drop : credit_defer)(session, &ordering->chore);
}
