#include "client/library/connection/staging.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "client/library/close.h"
#include "client/library/connection/connection.h"
#include "client/library/memfd.h"
#include "protocol/common/clock.h"
#include "protocol/common/sizes.h"

/* Two jobs fit, so that one is copied while the other runs. */
#define WINDOWS_PER_BUFFER 4
#define LEAST_BUFFER_BYTES (256 * KIB)
/* Up to this, a job gains only by taking the ring, and should not wait for room. */
#define SMALL_JOB_BYTES (64 * KIB)
/* Suits every type of sample, and a device's widest loads. */
#define ALIGNMENT 256
#define PATIENCE_NS (100 * NS_PER_MS)
#define PAUSE_AFTER_REFUSAL_NS NS_PER_S
#define PAUSE_AFTER_YIELDING_NS (10 * NS_PER_S)

static void destroy_buffer(struct staging_buffer *buffer)
{
    LIST_REMOVE(buffer, link);
    if (buffer->memory)
        munmap(buffer->memory, buffer->bytes);
    free(buffer);
}

/* For one that no daemon has. */
static void discard(struct staging_buffer *buffer)
{
    if (buffer->free_request)
        request_free(buffer->free_request);
    destroy_buffer(buffer);
}

static void free_if_unused(struct staging *staging, struct staging_buffer *buffer)
{
    if (!buffer || buffer == staging->current || !TAILQ_EMPTY(&buffer->jobs))
        return;
    request_post(buffer->free_request);
    destroy_buffer(buffer);
}

static void replace_current(struct staging *staging, struct staging_buffer *buffer)
{
    struct staging_buffer *old = staging->current;
    staging->current = buffer;
    free_if_unused(staging, old);
}

static const struct request_kind buffer_kind = {
    .op = "buffer",
    .size = sizeof(struct request),
    .sends_descriptor = true,
    .write = request_write_handle,
};

static void end_growth(struct staging *staging, bool has_failed)
{
    struct staging_buffer *buffer = staging->pending;
    staging->pending = NULL;
    close_once(&staging->descriptor);
    if (has_failed) {
        if (buffer)
            discard(buffer);
        staging->grow_after = clock_ns() + PAUSE_AFTER_REFUSAL_NS;
    } else if (staging->grow_after) { /* it was given up meanwhile */
        free_if_unused(staging, buffer);
    } else {
        replace_current(staging, buffer);
    }
}

static void on_answer(struct request *request)
{
    struct staging *staging = &request->connection->staging;
    if (staging->pending)
        end_growth(staging, request->fault.code != 0);
}

static void grow(struct connection *connection, uint64_t bytes)
{
    struct staging *staging = &connection->staging;
    struct staging_buffer *buffer = staging->pending = calloc(1, sizeof *buffer);
    struct request *request = NULL;
    staging->grow_after = staging->inline_bytes = 0;
    staging->pieces_wait_until = clock_ns() + PATIENCE_NS;
    if (buffer) {
        LIST_INSERT_HEAD(&staging->buffers, buffer, link);
        TAILQ_INIT(&buffer->jobs);
        buffer->bytes = bytes;
        buffer->number = ++connection->requests->last_id;
        buffer->memory = memfd_make("fftd-staging", bytes, &staging->descriptor);
        if (buffer->memory)
            buffer->free_request = request_create_free(connection, buffer->number);
        if (buffer->free_request)
            request = request_create(connection, &buffer_kind);
    }
    if (!request) {
        end_growth(staging, true);
        return;
    }
    request->target = buffer->number;
    request->descriptor = staging->descriptor;
    request->on_finish = on_answer;
    request_post(request);
}

/* An operand that is larger than a window wraps round in one. */
static uint64_t room_for(uint64_t bytes, uint64_t window)
{
    return round_up(smaller(bytes, window), ALIGNMENT);
}

static uint64_t room_for_job(const struct request *request, uint64_t window)
{
    uint64_t room =
        room_for(request->input_bytes, window) + room_for(request->output_bytes, window);
    return larger(room, ALIGNMENT);
}

/* Room is given out in a circle: after the newest job's, and up to the oldest one's. */
static bool find_room(const struct staging_buffer *buffer, uint64_t bytes, uint64_t *start)
{
    const struct request *oldest = TAILQ_FIRST(&buffer->jobs);
    *start = 0;
    if (!oldest)
        return true;
    uint64_t head = TAILQ_LAST(&buffer->jobs, request_list)->stage.end, tail = oldest->stage.start;
    if (head + bytes <= (head > tail ? buffer->bytes : tail)) {
        *start = head;
        return true;
    }
    return head > tail && bytes <= tail;
}

static bool suits(const struct connection *connection, const struct request *request,
                  uint64_t window)
{
    return larger(request->input_bytes, request->output_bytes) <= window ||
           ((connection->features & FEATURE_WRAP) && !request->must_not_wrap);
}

enum choice { CHOICE_PLACE, CHOICE_INLINE, CHOICE_WAIT, CHOICE_GROW, CHOICE_GROW_LATER };

/* `*bytes` is where the room starts, or the size to grow to. */
static enum choice choose(const struct connection *connection, const struct request *request,
                          uint64_t *bytes)
{
    const struct staging *staging = &connection->staging;
    const struct staging_buffer *buffer = staging->current;
    uint64_t total = request->input_bytes + request->output_bytes;
    uint64_t widest = transfer_widest_window(connection->copier);
    bool is_small = total <= SMALL_JOB_BYTES;
    bool takes_ring = request->may_use_ring && connection->ring.is_open;
    if (!(connection->features & FEATURE_RING) || (is_small && !takes_ring) ||
        !suits(connection, request, widest))
        return CHOICE_INLINE;

    uint64_t size = buffer ? buffer->bytes : 0, window = size / WINDOWS_PER_BUFFER;
    uint64_t longest = smaller(larger(request->input_bytes, request->output_bytes), widest);
    bool may_grow = total > 0 && size < WINDOWS_PER_BUFFER * widest &&
                    (!staging->grow_after || clock_ns() >= staging->grow_after);
    bool is_usable =
        buffer && (longest <= window || (!may_grow && suits(connection, request, window)));
    if (is_usable && find_room(buffer, room_for_job(request, window), bytes))
        return CHOICE_PLACE;
    if (staging->pending) {
        /* A small piece waits a little, since on the socket it keeps later ones off the ring. */
        bool is_patient = request->kind->is_sent_once && clock_ns() < staging->pieces_wait_until;
        return !is_small || is_patient ? CHOICE_WAIT : CHOICE_INLINE;
    }
    if (!may_grow)
        return is_usable && !is_small && !request->is_urgent ? CHOICE_WAIT : CHOICE_INLINE;
    *bytes = larger(larger(WINDOWS_PER_BUFFER * power_of_two_above(longest), 2 * size),
                    LEAST_BUFFER_BYTES);
    /* Making a buffer takes about as long as sending its size, which one call would not repay. */
    bool is_worth_it = takes_ring || staging->inline_bytes + total >= *bytes;
    return is_worth_it ? CHOICE_GROW : CHOICE_GROW_LATER;
}

static struct place place_at(const struct staging_buffer *buffer, uint64_t offset, uint64_t bytes)
{
    uint64_t window = buffer->bytes / WINDOWS_PER_BUFFER;
    return (struct place){ .buffer = buffer->number,
                           .offset = offset,
                           .wrap = bytes > window ? window : 0 };
}

static void take_room(struct staging_buffer *buffer, struct request *request, uint64_t start)
{
    uint64_t window = buffer->bytes / WINDOWS_PER_BUFFER;
    request->stage = (struct stage){ .buffer = buffer,
                                     .start = start,
                                     .end = start + room_for_job(request, window) };
    TAILQ_INSERT_TAIL(&buffer->jobs, request, stage.link);
    if (!request->held[HELD_INPUT])
        request->input_place = place_at(buffer, start, request->input_bytes);
    if (!request->held[HELD_OUTPUT])
        request->output_place =
            place_at(buffer, start + room_for(request->input_bytes, window), request->output_bytes);
}

enum staging_result staging_place(struct connection *connection, struct request *request)
{
    struct staging *staging = &connection->staging;
    uint64_t bytes = 0;
    enum choice choice = choose(connection, request, &bytes);
    if (choice == CHOICE_GROW) {
        grow(connection, bytes);
        choice = choose(connection, request, &bytes);
    }
    if (choice == CHOICE_GROW_LATER)
        staging->inline_bytes += request->input_bytes + request->output_bytes;
    if (choice != CHOICE_PLACE)
        return choice == CHOICE_WAIT ? STAGING_WAITING : STAGING_INLINE;
    take_room(staging->current, request, bytes);
    return STAGING_PLACED;
}

bool staging_holds_up(const struct connection *connection, const struct request *request)
{
    uint64_t unused;
    return request->kind->is_job && request->state == REQUEST_QUEUED &&
           !(request->held[HELD_INPUT] && request->held[HELD_OUTPUT]) &&
           choose(connection, request, &unused) == CHOICE_WAIT;
}

uint64_t staging_deadline(const struct staging *staging)
{
    return staging->pending && clock_ns() < staging->pieces_wait_until ? staging->pieces_wait_until
                                                                       : CLOCK_NEVER;
}

static void leave_room(struct request *request)
{
    TAILQ_REMOVE(&request->stage.buffer->jobs, request, stage.link);
    request->stage.buffer = NULL;
    if (!request->held[HELD_INPUT])
        request->input_place = (struct place){ 0 };
    if (!request->held[HELD_OUTPUT])
        request->output_place = (struct place){ 0 };
}

void staging_release(struct request *request)
{
    struct staging_buffer *buffer = request->stage.buffer;
    if (!buffer)
        return;
    leave_room(request);
    free_if_unused(&request->connection->staging, buffer);
}

void staging_yield(struct staging *staging)
{
    staging->grow_after = clock_ns() + PAUSE_AFTER_YIELDING_NS;
    replace_current(staging, NULL);
}

bool staging_is_yielding(const struct staging *staging)
{
    return staging->grow_after && !staging->current && !LIST_EMPTY(&staging->buffers);
}

void staging_close(struct staging *staging)
{
    for (struct staging_buffer *buffer = LIST_FIRST(&staging->buffers), *next; buffer;
         buffer = next) {
        next = LIST_NEXT(buffer, link);
        while (!TAILQ_EMPTY(&buffer->jobs))
            leave_room(TAILQ_FIRST(&buffer->jobs));
        discard(buffer);
    }
    close_once(&staging->descriptor);
    *staging = (struct staging){ .descriptor = -1 };
}

void staging_destroy(struct staging *staging)
{
    for (struct staging_buffer *buffer = LIST_FIRST(&staging->buffers), *next; buffer;
         buffer = next) {
        next = LIST_NEXT(buffer, link);
        destroy_buffer(buffer);
    }
}
