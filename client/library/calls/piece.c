#include "client/library/calls/piece.h"

#include <inttypes.h>
#include <string.h>

#include "client/library/calls/client.h"
#include "client/library/calls/job.h"
#include "client/library/calls/sized.h"
#include "client/library/error.h"
#include "protocol/common/sizes.h"
#include "protocol/view.h"

struct push {
    struct job job; /* holds its stream as HELD_SUBJECT */
    TAILQ_ENTRY(push) link;
    struct piece piece;
    uint64_t sequence;
    uint64_t start, end;      /* the indices of its samples, lost ones included */
    struct frontier frontier; /* once it has succeeded */
    bool resumes;             /* it is the first on a new daemon */
};

static void write_push(const struct request *request, struct writer *writer)
{
    const struct push *push = (const struct push *)request;
    writer_u64(writer, "stream", request->held[HELD_SUBJECT]->number);
    writer_u64(writer, "sequence", push->sequence);
    writer_u64(writer, "count", push->piece.count);
    if (push->piece.lost)
        writer_u64(writer, "lost", push->piece.lost);
    if (push->piece.flush)
        writer_bool(writer, "flush", true);
    arrays_write(request, writer);
    job_write(request, writer);
}

/* An entry may pass a frame, and a piece that comes ahead of its turn is refused. */
static bool write_push_entry(const struct request *request, struct ring_entry *entry)
{
    const struct push *push = (const struct push *)request;
    const struct push *previous = TAILQ_PREV(push, push_list, link);
    if (previous && !previous->job.request.is_in_ring &&
        previous->job.request.state < REQUEST_ENDED)
        return false;
    entry->op = RING_PUSH;
    entry->flags = push->piece.flush ? RING_FLUSHES : 0;
    entry->priority = (uint32_t)push->job.priority;
    entry->subject = request->held[HELD_SUBJECT]->number;
    entry->sequence = push->sequence;
    entry->count = push->piece.count;
    entry->lost = push->piece.lost;
    arrays_write_entry(request, entry);
    return true;
}

static uint64_t position_of(const struct cursor *cursor)
{
    return cursor->start + cursor->seen;
}

/* A flush ends an open row and a filter's last block, but makes no frame of too few samples. */
static struct frontier frontier_of(const struct cursor *cursor)
{
    uint64_t next_step =
        smaller(round_up(cursor->start, cursor->grid) + cursor->steps * cursor->slide.hop,
                position_of(cursor));
    return (struct frontier){
        .pending = cursor->open_steps ? cursor->open_first : next_step,
        .after_flush = cursor->is_filter ? position_of(cursor) : next_step,
    };
}

/* Gives it the next place in the stream. After a failure nothing has changed. */
static int lay_out(fftd_stream *stream, struct push *push, struct fault *fault)
{
    struct advance advance;
    push->start = position_of(&stream->cursor);
    if (cursor_advance(&stream->cursor, &push->piece, &advance, fault))
        return fault->code;
    push->end = position_of(&stream->cursor);
    push->frontier = frontier_of(&stream->cursor);
    push->sequence = stream->sequence++;
    push->resumes = stream->is_reopened && push->sequence == 0;

    struct fftd_outcome *outcome = &push->job.outcome;
    outcome->output_bytes = advance.layout.output_bytes;
    outcome->count = advance.rows;
    outcome->first = advance.rows ? advance.first : 0;
    outcome->frames = advance.rows && stream->spec.reduce ? advance.last_frames : 0;
    if (!push->job.request.held[HELD_OUTPUT])
        push->job.request.output_bytes = outcome->output_bytes;
    return 0;
}

void pieces_restart(fftd_stream *stream)
{
    struct push *push = TAILQ_FIRST(&stream->pushes);
    stream->first = push ? push->start : position_of(&stream->cursor);
    struct spec spec = stream->spec;
    cursor_open(&stream->cursor, &spec, stream->first, &stream->handle.fault);
    stream->sequence = 0;
    stream->is_reopened = true;
    stream->frontier.after_flush = stream->frontier.pending;
    for (; push; push = TAILQ_NEXT(push, link))
        lay_out(stream, push, &stream->handle.fault);
}

static void report_gap(fftd_stream *stream, struct push *push)
{
    struct fftd_outcome *outcome = &push->job.outcome;
    bool has_failed = push->job.request.fault.code;
    if (has_failed || push->resumes) {
        outcome->interrupted = 1;
        outcome->gap_first = stream->frontier.pending;
        outcome->gap_count = (has_failed ? push->end : push->start) - outcome->gap_first;
    }
    if (has_failed)
        outcome->first = outcome->count = outcome->frames = 0;
    stream->frontier = has_failed
                           ? (struct frontier){ .pending = push->end, .after_flush = push->end }
                           : push->frontier;
}

/* Ends those that wait to be sent, ahead of `limit` or for NULL anywhere. */
static void fail_unsent(fftd_stream *stream, const struct push *limit, const struct fault *fault)
{
    for (struct push *push = TAILQ_FIRST(&stream->pushes); push != limit;
         push = TAILQ_NEXT(push, link))
        if (push->job.request.state == REQUEST_QUEUED) {
            push->job.request.fault = *fault;
            request_enter(&push->job.request, REQUEST_ENDED);
        }
}

/* A new daemon can go on after a lost piece, but this one cannot go on after a failed one. */
static void spread_failure(fftd_stream *stream, const struct push *push)
{
    const struct fault *fault = &push->job.request.fault;
    bool is_lost = error_means_daemon_lost(fault->code) || fault->code == FAULT_UNREACHABLE;
    if (is_lost && stream->handle.home->socket < 0) {
        fail_unsent(stream, push, fault);
    } else if (!stream->handle.fault.code) {
        fault_set(&stream->handle.fault, fault->code,
                  "an earlier piece failed, so open a new stream: %s", fault->message);
        fail_unsent(stream, NULL, &stream->handle.fault);
    }
}

/* A new daemon opens the stream with these, even if the piece that brought them was lost. */
static void adopt_arrays(fftd_stream *stream, const struct request *push)
{
    for (enum resident_role role = 0; role < RESIDENT_ROLES; role++) {
        struct handle *array = push->held[HELD_ARRAYS + role], *old = stream->handle.uses[role];
        if (!array)
            continue;
        array->references++;
        stream->handle.uses[role] = array;
        handle_release(old);
    }
}

/* Outcomes come in the order of the pieces, so one that ends early waits for those before it. */
static void end_push(struct request *request)
{
    fftd_stream *stream = (fftd_stream *)request->held[HELD_SUBJECT];
    if (request->fault.code)
        spread_failure(stream, (struct push *)request);
    stream->handle.references++; /* the last piece may hold the last one */
    for (struct push *push;
         (push = TAILQ_FIRST(&stream->pushes)) && push->job.request.state == REQUEST_ENDED;) {
        TAILQ_REMOVE(&stream->pushes, push, link);
        report_gap(stream, push);
        adopt_arrays(stream, &push->job.request);
        dispatch_finish(&push->job.request);
    }
    handle_release(&stream->handle);
}

static const struct request_kind push_kind = {
    .op = "push",
    .size = sizeof(struct push),
    .is_job = true,
    .is_sent_once = true,
    .write = write_push,
    .write_entry = write_push_entry,
    .read = job_read,
    .end = end_push,
};

/* The most that a piece of this many samples takes and gives. */
static int measure(const fftd_stream *stream, const struct fftd_piece *given, struct layout *room)
{
    const struct cursor *blank = &stream->blank;
    if (cursor_most_bytes(blank, given->count, &room->output_bytes, error_latest()) ||
        cursor_input_bytes(blank, given->count, &room->input_bytes, error_latest()))
        return error_latest()->code;
    uintptr_t input = (uintptr_t)given->input, output = (uintptr_t)given->output;
    if (given->count && input && input < output + room->output_bytes &&
        output < input + room->input_bytes)
        return fault_set(error_latest(), FAULT_INVALID,
                         "output: its %" PRIu64 " bytes of room overlap the input",
                         room->output_bytes);
    return 0;
}

/* The daemon would refuse these too, but that would break the stream. */
static int check_acceptable(const fftd_stream *stream, const struct job *job)
{
    uint64_t bytes = job->request.input_bytes + job->request.output_bytes;
    uint64_t limit = stream->handle.home->pacer.inline_limit; /* 0 before its first daemon */
    if (limit && bytes > limit)
        return fault_set(
            error_latest(), FAULT_TOO_LARGE,
            "count: the piece has %" PRIu64
            " bytes for the socket, which is over the daemon's max_inline_bytes; cut it%s",
            bytes, stream->client->pool.address.is_tcp ? "" : ", or use fftd_alloc()");
    if (spec_check_offset("input", job->request.input_place.offset, stream->spec.dtype,
                          error_latest()))
        return FAULT_INVALID;
    return spec_check_offset("output", job->request.output_place.offset, stream->blank.layout.dtype,
                             error_latest());
}

static int check_replacements(const fftd_stream *stream, struct arrays arrays)
{
    for (enum resident_role role = 0; role < RESIDENT_ROLES; role++) {
        const fftd_array *array = arrays.of[role], *old = (fftd_array *)stream->handle.uses[role];
        if (array && !old)
            return fault_set(error_latest(), FAULT_INVALID, "%s: the stream takes none",
                             array_field(role));
        if (array && (array->dtype != old->dtype || array->rank != old->rank ||
                      memcmp(array->shape, old->shape, sizeof old->shape) != 0))
            return fault_set(error_latest(), FAULT_INVALID,
                             "%s: is %s %s, and the stream needs %s %s", array_field(role),
                             dtype_names[array->dtype], shape_text(array->shape, array->rank).text,
                             dtype_names[old->dtype], shape_text(old->shape, old->rank).text);
        if (array && error_report(&array->handle.fault))
            return error_latest()->code;
    }
    return 0;
}

static struct job *create_push(fftd_stream *stream, const struct fftd_piece *given,
                               const struct layout *room)
{
    const struct arrays arrays = { { [RESIDENT_FILTER] = (fftd_array *)given->filter,
                                     [RESIDENT_TUNING] = (fftd_array *)given->tuning } };
    if (arrays_check(arrays, stream->client) || check_replacements(stream, arrays))
        return NULL;
    struct job *job =
        job_create_of_kind(stream->handle.home, &push_kind, room, given->input, given->output);
    if (!job)
        return NULL;
    struct push *push = (struct push *)job;
    job->priority = given->priority;
    push->piece = (struct piece){ .count = given->count,
                                  .lost = given->lost,
                                  .flush = given->flags & FFTD_FLUSH };
    if (check_acceptable(stream, job) || lay_out(stream, push, error_latest())) {
        dispatch_destroy(&job->request);
        return NULL;
    }
    dispatch_hold(&job->request, HELD_SUBJECT, &stream->handle);
    arrays_hold(arrays, &job->request);
    TAILQ_INSERT_TAIL(&stream->pushes, push, link);
    return job;
}

int fftd_stream_push(fftd_stream *stream, const struct fftd_piece *piece, uint64_t *id)
{
    if (id)
        *id = 0;
    if (!stream)
        return error_null("stream");
    fftd_client *client = stream->client;
    struct fftd_piece given;
    struct layout room = { 0 };
    if (sized_read(&given, sizeof given, piece, "piece") ||
        job_check_order(given.flags, FFTD_TIMED | FFTD_NO_WAIT | FFTD_FLUSH, given.priority) ||
        measure(stream, &given, &room) || client_enter(client))
        return error_latest()->code;
    struct job *job = create_push(stream, &given, &room);
    if (job)
        job_submit(client, job, given.flags, given.context, id);
    client_leave(client);
    return job ? 0 : error_latest()->code;
}
