#include "daemon/session/push.h"

#include <inttypes.h>

#include "daemon/session/carry.h"
#include "daemon/session/stream.h"
#include "protocol/common/macros.h"
#include "protocol/common/sizes.h"

struct push {
    struct run run; /* first, as run_create() makes it */
    TAILQ_ENTRY(push) link;
    struct stream *stream;
    uint64_t number;
    struct advance advance;
    struct carry_step carry;
};

static struct push *push_of(const struct run *run)
{
    return CONTAINER_OF(run, struct push, run);
}

/* What follows a piece that failed would be wrong. */
static void break_from(struct stream *stream, uint64_t number, const struct fault *cause)
{
    if (number >= stream->broken_from)
        return;
    stream->broken_from = number;
    fault_set(&stream->cause, cause->code, "piece %" PRIu64 " of the stream failed: %s", number,
              cause->message);
}

/* Returns whether all of it is saved. */
static bool save_carry(struct push *push)
{
    struct stream *stream = push->stream;
    const struct run *run = &push->run;
    const struct operands *operands = &run->order.operands;
    struct carry_source piece = { operands->input, operands->input_wrap, run->flow.arrived };
    if (run->next_carry)
        credit_spend(stream->session,
                     carry_copy(&stream->cursor, &push->carry,
                                run->carry ? run->carry->memory : NULL, piece,
                                run->next_carry->memory, credit_left(stream->session)));
    return carry_is_copied(&stream->cursor, &push->carry);
}

/* Whether feed() would get anywhere. */
static bool can_feed(const struct push *push)
{
    const struct run *run = &push->run;
    return run->state == RUN_READY || (run->state == RUN_SUBMITTED && !run->has_ended &&
                                       !run->fault.code && run->flow.passed < run->flow.arrived);
}

/* Saves the carry from the samples that have come, and gives the engine those that it has left
 * behind. The next push's turn comes when all are given. */
static void feed(struct push *push)
{
    struct stream *stream = push->stream;
    struct run *run = &push->run;
    bool is_broken = push->number >= stream->broken_from;
    bool is_saved = is_broken || save_carry(push);
    uint64_t passed =
        is_saved ? run->flow.arrived
                 : smaller(run->flow.arrived, carry_next_byte(&stream->cursor, &push->carry));
    if (!is_saved && !run->order.is_gated)
        return;
    if (passed == run->prepared->layout.input_bytes)
        stream->unfed = TAILQ_NEXT(push, link);
    if (run->state == RUN_READY) {
        run->order.is_skipped = is_broken;
        run_submit(run);
    }
    run_pass_input(run, passed);
}

static void answer(struct push *push)
{
    struct stream *stream = push->stream;
    struct fault *fault = &push->run.fault;
    if (fault->code)
        break_from(stream, push->number, fault);
    else if (push->number >= stream->broken_from)
        *fault = stream->cause;
    if (stream->unfed == push)
        stream->unfed = TAILQ_NEXT(push, link);
    TAILQ_REMOVE(&stream->pushes, push, link);
    block_release(push->run.carry);
    block_release(push->run.next_carry);
    run_finish(&push->run);
    stream_release(stream);
}

/* Answers and feeds the pushes whose turn it is, as far as the session's credit goes. */
static void advance_pushes(struct chore *chore)
{
    struct stream *stream = CONTAINER_OF(chore, struct stream, chore);
    stream->references++;
    for (;;) {
        struct push *first = TAILQ_FIRST(&stream->pushes), *next = stream->unfed;
        bool can_answer = first && first->run.has_ended;
        if (!can_answer && !(next && can_feed(next)))
            break;
        if (!credit_take(stream->session)) {
            chore->resume = advance_pushes;
            credit_defer(stream->session, chore);
            break;
        }
        if (can_answer)
            answer(first);
        else
            feed(next);
    }
    stream_release(stream);
}

static void on_ready(struct run *run)
{
    advance_pushes(&push_of(run)->stream->chore);
}

static void on_ended(struct run *run)
{
    struct push *push = push_of(run);
    struct stream *stream = push->stream;
    stream->references++;
    if (run->state != RUN_SUBMITTED)
        answer(push);
    advance_pushes(&stream->chore);
    stream_release(stream);
}

static void describe(const struct run *run, struct reply *reply)
{
    const struct advance *advance = &push_of(run)->advance;
    reply->parts = REPLY_COUNT;
    reply->count = advance->rows;
    if (advance->rows == 0)
        return;
    reply->parts |= REPLY_FIRST | (run->prepared->spec.reduce ? REPLY_FRAMES : 0);
    reply->first = advance->first;
    reply->frames = advance->last_frames;
    reply->layout = &advance->layout;
}

static const struct run_kind push_kind = { .bytes = sizeof(struct push),
                                           .pool = RUN_POOL_PIECES,
                                           .ready = on_ready,
                                           .ended = on_ended,
                                           .describe = describe };

static int take_next_carry(struct stream *stream, struct service *service,
                           const struct carry_step *step, struct block **block, struct fault *fault)
{
    *block = step->end && !step->needs_block ? block_hold(stream->carry) : NULL;
    if (!step->needs_block ||
        !staging_take(&service->staging, stream->account, RESOURCE_PINNED_BYTES,
                      carry_block_bytes(&stream->cursor), block, fault))
        return 0;
    if (fault->code == FAULT_LIMIT && !TAILQ_EMPTY(&stream->pushes))
        fault->code = FAULT_BUSY;
    return fault->code;
}

static void enrol(struct push *push, struct stream *stream)
{
    struct run *run = &push->run;
    push->stream = stream;
    push->number = stream->next_number++;
    stream->references++;
    run->carry = stream->carry;
    run->open_row = stream->open_row;
    if (run->carry)
        run->order.operands.carry =
            run->carry->memory + cursor_bytes(&stream->cursor, push->carry.start);
    run->order.operands.carry_pitch = carry_pitch(&stream->cursor);
    run->order.operands.open_row = run->open_row ? run->open_row->memory : NULL;
    run->order.sequence = stream->sequence;
    device_state_lend(&stream->device_state, &run->order);
    arrays_release(&stream->arrays);
    stream->arrays = arrays_hold(&run->arrays);
    stream->carry = run->next_carry ? block_hold(run->next_carry) : NULL;
    stream->carry_end = push->carry.end;
    TAILQ_INSERT_TAIL(&stream->pushes, push, link);
    if (!stream->unfed)
        stream->unfed = push;
}

static int admit(struct stream *stream, struct request *request, struct fault *fault)
{
    struct service *service = request->session->service;
    struct cursor cursor = stream->cursor;
    struct piece piece = { request->count, request->lost, request->flush };
    struct block *next_carry = NULL;
    struct advance advance;
    if (cursor_advance(&cursor, &piece, &advance, fault))
        return fault->code;
    struct run *run = run_create(service, &push_kind);
    if (!run)
        return fault_no_memory(fault);
    struct push *push = push_of(run);
    push->advance = advance;
    push->carry = carry_plan(&cursor, stream->carry_end, piece.count, &advance);
    run->arrays = arrays_hold(&stream->arrays);
    if (!arrays_replace(&run->arrays, request, &stream->prepared->spec, fault) &&
        !take_next_carry(stream, service, &push->carry, &next_carry, fault))
        push->run.prepared = engine_prepare_piece(service->engine, stream->prepared, piece.count,
                                                  &push->advance, fault);
    if (!push->run.prepared) {
        run_destroy(service, run);
        block_release(next_carry);
        return fault->code;
    }
    if (run_open(&push->run, request, fault)) {
        block_release(next_carry);
        return fault->code;
    }
    push->run.next_carry = next_carry;
    stream->cursor = cursor;
    enrol(push, stream);
    return 0;
}

int push_serve(struct request *request, struct fault *fault)
{
    struct stream *stream = stream_find(request->session, request->stream, fault);
    if (!stream)
        return fault->code;
    if (stream->broken_from != UINT64_MAX) {
        *fault = stream->cause;
        return fault->code;
    }
    /* A later piece must not take the place of one that was refused as busy. */
    if (request->sequence != stream->next_number)
        return fault_set(fault,
                         request->sequence > stream->next_number ? FAULT_BUSY : FAULT_INVALID,
                         "sequence: the stream's next piece is %" PRIu64, stream->next_number);
    return admit(stream, request, fault);
}

void push_refused(struct session *session, uint64_t handle, uint64_t sequence,
                  const struct fault *cause)
{
    struct fault unknown;
    struct stream *stream = stream_find(session, handle, &unknown);
    /* One that repeats an earlier piece leaves no hole. */
    if (stream && cause->code != FAULT_BUSY && sequence >= stream->next_number)
        break_from(stream, stream->next_number, cause);
}
