#include "client/library/connection/route.h"

#include <errno.h>
#include <sys/socket.h>

#include "client/library/connection/connection.h"
#include "client/library/connection/progress.h"
#include "protocol/common/clock.h"
#include "protocol/common/sizes.h"

#define BATCH_BYTES 8192
/* The daemon hears of a job with this much staged input before the next is copied. */
#define LONG_COPY_BYTES (64 * KIB)
#define PROOF_OF_LIFE_NS NS_PER_MS

static bool batch_has_room(const struct sender *sender)
{
    return sender->batch_sent == 0 && sender->batch.size < BATCH_BYTES;
}

static bool add_to_batch(struct sender *sender, const struct request *request)
{
    writer_begin_frame(&sender->batch, &request->id);
    request_write_operation(request, &sender->batch);
    return writer_end_frame(&sender->batch);
}

/* A job in the ring or the batch counts as lost if the daemon is gone, and then a piece or a job in
 * place fails. So after a pause an empty write first finds out, as the job's own would have. */
static bool check_peer(struct connection *connection, struct request *request)
{
    struct sender *sender = &connection->sender;
    request->begun_at = clock_ns();
    if (request->begun_at - sender->alive_at < PROOF_OF_LIFE_NS)
        return true;
    sender->alive_at = request->begun_at;
    sender->peer_closed = send(connection->socket, "", 0, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 &&
                          (errno == EPIPE || errno == ECONNRESET);
    return !sender->peer_closed;
}

/* One that is in a batch when the daemon goes counts as lost, so it must be safe to send again. */
static bool may_share_write(const struct request *request)
{
    return request->may_share_write && request->input_bytes == 0 && !request->is_in_place &&
           request->losses == 0;
}

enum route {
    ROUTE_TAKEN,  /* the job is in the ring or the batch */
    ROUTE_FRAMES, /* it needs frames of its own */
    ROUTE_NONE,   /* it cannot go now */
};

static enum route route_staged(struct connection *connection, struct request *request)
{
    enum staging_result result = staging_place(connection, request);
    if (result != STAGING_PLACED)
        return result == STAGING_INLINE ? ROUTE_FRAMES : ROUTE_NONE;
    transfer_begin(request);
    if ((request->may_use_ring && !request_wraps(request) && ring_submit(connection, request)) ||
        add_to_batch(&connection->sender, request))
        return ROUTE_TAKEN;
    staging_release(request);
    request->input_sent = 0;
    return ROUTE_FRAMES;
}

/* Sends a queued job the fastest way that it can go. */
static enum route route_job(struct connection *connection, struct request *request)
{
    struct sender *sender = &connection->sender;
    if (!batch_has_room(sender))
        return ROUTE_NONE;
    enum route route = ROUTE_FRAMES;
    if (connection->features & FEATURE_RING) {
        if (!check_peer(connection, request))
            return ROUTE_NONE;
        if (!request->held[HELD_INPUT] || !request->held[HELD_OUTPUT])
            route = route_staged(connection, request);
        else if (request->may_use_ring && ring_submit(connection, request))
            route = ROUTE_TAKEN;
    }
    if (route == ROUTE_FRAMES && may_share_write(request) && add_to_batch(sender, request))
        route = ROUTE_TAKEN;
    if (route == ROUTE_TAKEN) {
        request_enter(request, REQUEST_SENDING);
        progress_frame_sent(request, true);
    }
    return route;
}

struct request *route_jobs(struct connection *connection)
{
    for (;;) {
        struct request *request = queues_next(connection);
        if (!request || !request->kind->is_job || request->state != REQUEST_QUEUED)
            return request;
        enum route route = route_job(connection, request);
        if (route == ROUTE_TAKEN) {
            bool daemon_waits = connection->ring.owes_wake || connection->sender.batch.size > 0;
            if (daemon_waits && request->input_sent >= LONG_COPY_BYTES)
                return NULL;
            continue;
        }
        /* Staging may have queued a request for a buffer, which goes first. */
        struct request *next = queues_next(connection);
        return next != request || route == ROUTE_FRAMES ? next : NULL;
    }
}
