#include "client/library/connection/transfer.h"

#include <string.h>

#include "client/library/connection/connection.h"
#include "protocol/common/sizes.h"

/* What one thread copies in each direction before it tells the daemon. */
#define LONE_ROUND_BYTES (256 * KIB)
/* What a copy thread claims at a time. A round ends with its slowest thread, so it is small. */
#define SLICE_BYTES (64 * KIB)
/* Less is copied sooner than a thread wakes. */
#define LEAST_PARALLEL_BYTES (512 * KIB)
#define NARROWEST_WINDOW (2 * MIB)
#define WIDEST_WINDOW (8 * MIB)

/* The copies of one job. Each direction may cross the end of its window once. */
struct round {
    struct copy {
        char *to;
        const char *from;
        uint64_t bytes;
    } copies[4];
    unsigned count;
};

uint64_t transfer_widest_window(const struct copier *copier)
{
    uint64_t window = power_of_two_above(copier->most_threads) * MIB;
    return smaller(larger(window, NARROWEST_WINDOW), WIDEST_WINDOW);
}

static void copy_slice(void *context, unsigned index)
{
    const struct copy *copy = ((const struct round *)context)->copies;
    uint64_t start = index * SLICE_BYTES;
    for (; start >= copy->bytes; copy++)
        start -= round_up(copy->bytes, SLICE_BYTES);
    memcpy(copy->to + start, copy->from + start, smaller(copy->bytes - start, SLICE_BYTES));
}

static void run_round(struct copier *copier, struct round *round)
{
    uint64_t slices = 0;
    for (unsigned i = 0; i < round->count; i++)
        slices += divide_up(round->copies[i].bytes, SLICE_BYTES);
    if (copier->most_threads > 0 && slices * SLICE_BYTES >= LEAST_PARALLEL_BYTES) {
        copier_run(copier, copy_slice, round, (unsigned)slices);
        return;
    }
    for (unsigned i = 0; i < round->count; i++)
        memcpy(round->copies[i].to, round->copies[i].from, round->copies[i].bytes);
}

/* Where byte `index` of an operand is staged. It cuts `*bytes` short at the window's end. */
static char *staged_at(const struct request *request, const struct place *place, uint64_t index,
                       uint64_t *bytes)
{
    if (place->wrap) {
        index %= place->wrap;
        *bytes = smaller(*bytes, place->wrap - index);
    }
    return request->stage.buffer->memory + place->offset + index;
}

/* Copies up to these counts, of which neither is more than its room ahead. */
static void copy_up_to(struct request *request, uint64_t input_end, uint64_t output_end)
{
    struct round round;
    round.count = 0;
    while (request->input_sent < input_end) {
        struct copy *copy = &round.copies[round.count++];
        copy->bytes = input_end - request->input_sent;
        copy->from = request->input + request->input_sent;
        copy->to = staged_at(request, &request->input_place, request->input_sent, &copy->bytes);
        request->input_sent += copy->bytes;
    }
    while (request->output_received < output_end) {
        struct copy *copy = &round.copies[round.count++];
        copy->bytes = output_end - request->output_received;
        copy->to = request->output + request->output_received;
        copy->from =
            staged_at(request, &request->output_place, request->output_received, &copy->bytes);
        request->output_received += copy->bytes;
    }
    run_round(request->connection->copier, &round);
}

/* Threads take half a window, and leave the other half to the daemon meanwhile. */
static uint64_t round_bytes(const struct request *request, uint64_t window)
{
    bool has_threads = request->connection->copier->most_threads > 0;
    return has_threads ? window / 2 : smaller(window / 2, LONE_ROUND_BYTES);
}

static uint64_t next_input_end(const struct request *request)
{
    uint64_t window = request->input_place.wrap;
    if (!window)
        return request->input_bytes;
    return smaller(smaller(request->input_bytes, request->stage.consumed + window),
                   request->input_sent + round_bytes(request, window));
}

/* In place, a result must not overtake the input that is still to be copied. */
static uint64_t next_output_end(const struct request *request)
{
    uint64_t end =
        smaller(request->stage.ready,
                request->output_received + round_bytes(request, request->output_place.wrap));
    return request->is_in_place ? smaller(end, request->input_sent) : end;
}

static bool has_work(const struct request *request)
{
    return next_input_end(request) > request->input_sent ||
           next_output_end(request) > request->output_received;
}

static void advance(struct request *request)
{
    copy_up_to(request, next_input_end(request), next_output_end(request));
    request->stage.owes_notice = request_wraps(request);
}

void transfer_begin(struct request *request)
{
    advance(request);
}

/* Whatever a daemon claims, copies stay within the operands and their windows. */
void transfer_read_progress(struct request *request, const struct frame *frame)
{
    struct stage *stage = &request->stage;
    uint64_t consumed = smaller(frame_find_u64(&frame->map, "consumed"), request->input_sent);
    uint64_t ready = smaller(frame_find_u64(&frame->map, "ready"), request->output_bytes);
    stage->consumed = larger(stage->consumed, consumed);
    stage->ready = larger(stage->ready, ready);
}

bool transfer_can_finish(const struct request *request)
{
    uint64_t window = request->output_place.wrap;
    return !window || request->output_bytes - request->output_received <= window;
}

void transfer_finish(struct request *request)
{
    copy_up_to(request, 0, request->output_bytes);
}

void transfers_advance(struct connection *connection)
{
    struct request *request;
    TAILQ_FOREACH (request, &connection->queues.wrapped, stage.wrapped_link)
        if (has_work(request))
            advance(request);
}

bool transfers_have_work(const struct connection *connection)
{
    const struct request *request;
    TAILQ_FOREACH (request, &connection->queues.wrapped, stage.wrapped_link)
        if (has_work(request))
            return true;
    return false;
}

void transfers_write_notices(struct connection *connection, struct writer *writer)
{
    struct request *request;
    TAILQ_FOREACH (request, &connection->queues.wrapped, stage.wrapped_link) {
        if (!request->stage.owes_notice)
            continue;
        writer_begin_frame(writer, NULL);
        writer_text(writer, "op", "advance");
        writer_u64(writer, "job", request->id);
        if (request->input_place.wrap)
            writer_u64(writer, "written", request->input_sent);
        if (request->output_place.wrap)
            writer_u64(writer, "taken", request->output_received);
        request->stage.owes_notice = !writer_end_frame(writer);
    }
}
