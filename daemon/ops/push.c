#include "daemon/ops/push.h"

#include <inttypes.h>
#include <string.h>

#include "daemon/net/reply.h"
#include "daemon/ops/stream.h"
#include "daemon/server.h"
#include "protocol/common/macros.h"
#include "protocol/common/sizes.h"

struct push {
    struct run run; /* first, because run_finish() frees it */
    TAILQ_ENTRY(push) link;
    struct stream *stream;
    uint64_t number, count;
    struct advance advance;
    struct block *next_carry;
    bool has_ended;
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

static void save_carry(const struct push *push)
{
    const struct cursor *cursor = &push->stream->cursor;
    const struct advance *advance = &push->advance;
    uint64_t unit = cursor->sample_bytes, pitch = cursor->slide.span * unit;
    uint64_t fresh = smaller(advance->kept, push->count), old = advance->kept - fresh;
    for (uint64_t plane = 0; plane < cursor->planes && push->next_carry; plane++) {
        char *target = push->next_carry->memory + plane * pitch;
        if (old && push->next_carry != push->run.carry)
            memcpy(target,
                   push->run.carry->memory + plane * pitch + (advance->carried - old) * unit,
                   old * unit);
        if (fresh)
            memcpy(target + old * unit,
                   push->run.work.job.input + ((plane + 1) * push->count - fresh) * unit,
                   fresh * unit);
    }
}

static void submit_in_order(struct stream *stream)
{
    for (struct push *push; (push = stream->unsubmitted) && push->run.state == RUN_READY;) {
        stream->unsubmitted = TAILQ_NEXT(push, link);
        if (push->number < stream->broken_from)
            save_carry(push);
        else
            push->run.prepared->recipe.chain.planes = 0;
        run_submit(&push->run);
    }
}

static void on_ready(struct run *run)
{
    submit_in_order(push_of(run)->stream);
}

static void answer(struct push *push)
{
    struct stream *stream = push->stream;
    struct fault *fault = &push->run.work.job.fault;
    if (fault->code)
        break_from(stream, push->number, fault);
    else if (push->number >= stream->broken_from)
        *fault = stream->cause;
    if (stream->unsubmitted == push)
        stream->unsubmitted = TAILQ_NEXT(push, link);
    TAILQ_REMOVE(&stream->pushes, push, link);
    block_release(push->run.carry);
    block_release(push->next_carry);
    run_finish(&push->run);
}

static void on_ended(struct run *run)
{
    struct push *push = push_of(run);
    struct stream *stream = push->stream;
    push->has_ended = true;
    if (run->state != RUN_SUBMITTED) {
        answer(push);
        submit_in_order(stream);
    }
    for (struct push *first = TAILQ_FIRST(&stream->pushes), *next; first && first->has_ended;
         first = next) {
        next = TAILQ_NEXT(first, link);
        answer(first);
    }
    stream_release(stream);
}

static void describe(const struct run *run, struct writer *writer)
{
    const struct advance *advance = &push_of(run)->advance;
    writer_u64(writer, "count", advance->rows);
    if (advance->rows == 0)
        return;
    writer_u64(writer, "first", advance->first);
    if (run->prepared->spec.reduce)
        writer_u64(writer, "frames", advance->last_frames);
    reply_add_layout(writer, &advance->layout);
}

static const struct run_kind push_kind = { on_ready, on_ended, describe };

/* A block that a job reads is never written again, so a piece with steps starts a new one. */
static int take_next_carry(struct stream *stream, struct server *server,
                           const struct advance *advance, struct block **block, struct fault *fault)
{
    *block = advance->kept && !advance->steps && stream->carry ? block_hold(stream->carry) : NULL;
    if (*block || !advance->kept ||
        !staging_take(&server->staging, stream->account, RESOURCE_PINNED_BYTES,
                      stream_carry_bytes(stream), block, fault))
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
    run->work.job.carry = run->carry ? run->carry->memory : NULL;
    run->work.job.carry_pitch = stream->cursor.slide.span;
    run->work.job.open_row = run->open_row ? run->open_row->memory : NULL;
    run->work.job.sequence = &stream->sequence;
    stream->carry = push->next_carry ? block_hold(push->next_carry) : NULL;
    TAILQ_INSERT_TAIL(&stream->pushes, push, link);
    if (!stream->unsubmitted)
        stream->unsubmitted = push;
}

static int admit(struct stream *stream, struct request *request, struct fault *fault)
{
    struct server *server = request->connection->server;
    struct cursor cursor = stream->cursor;
    struct piece piece = { request->count, request->lost, request->flush };
    struct block *next_carry = NULL;
    struct push *push = calloc(1, sizeof *push);
    if (!push)
        return fault_no_memory(fault);
    if (!cursor_advance(&cursor, &piece, &push->advance, fault) &&
        !take_next_carry(stream, server, &push->advance, &next_carry, fault))
        push->run.prepared = prepared_for_piece(&server->engine, stream->prepared, piece.count,
                                                &push->advance, fault);
    if (!push->run.prepared) {
        free(push);
        block_release(next_carry);
        return fault->code;
    }
    push->run.kind = &push_kind;
    push->run.arrays = arrays_hold(&stream->arrays);
    if (run_open(&push->run, request, fault)) {
        block_release(next_carry);
        return fault->code;
    }
    push->count = piece.count;
    push->next_carry = next_carry;
    stream->cursor = cursor;
    enrol(push, stream);
    return 0;
}

int push_serve(struct request *request, struct fault *fault)
{
    struct stream *stream = stream_find(request, fault);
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
    int code = admit(stream, request, fault);
    if (code && code != FAULT_BUSY)
        break_from(stream, request->sequence, fault);
    return code;
}
