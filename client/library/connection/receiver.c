#include "client/library/connection/receiver.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/socket.h>

#include "client/library/connection/connection.h"
#include "client/library/connection/progress.h"
#include "protocol/common/sizes.h"

/* Some codes are the library's own. As a job's outcome, FFTD_TIMEOUT would pass for no outcome. */
static int read_error(const struct frame *frame, struct fault *fault)
{
    if (!fault_is_on_wire(frame_error(frame, fault)))
        fault->code = FAULT_FAILED;
    return fault->code;
}

/* A frame with no id is the daemon's reason for closing the connection. */
static void read_fatal_error(const struct frame *frame, struct fault *fault)
{
    if (!frame_find(&frame->map, "error"))
        fault_set(fault, FAULT_PROTOCOL, "reply: has no id");
    else if (read_error(frame, fault) == FAULT_BUSY)
        fault->code = FAULT_DISCONNECTED;
}

static const char *find_staged_flaw(const struct request *request, const struct frame *frame,
                                    int error)
{
    if (frame->bytes > 0)
        return "has samples, though the output is shared";
    if (error && frame->more)
        return "goes on after an error";
    if (error == FAULT_BUSY && request->output_received > 0)
        return "is busy after samples";
    if (error || frame->more)
        return NULL;
    if (request->input_sent < request->input_bytes)
        return "ends before the input is sent";
    return transfer_can_finish(request) ? NULL : "ends before the result can fit its window";
}

/* What is wrong with this frame as a reply to `request`, or NULL. */
static const char *find_flaw(const struct request *request, const struct frame *frame, int error)
{
    if (request->stage.buffer)
        return find_staged_flaw(request, frame, error);
    if (frame->bytes > request->output_bytes - request->output_received)
        return "has more samples than the result";
    uint64_t end = request->output_received + frame->bytes;
    if (request->input == request->output && end > request->input_sent)
        return "would overwrite input that is not yet sent";
    if (error && frame->more)
        return "goes on after an error";
    if (error == FAULT_BUSY && end > 0)
        return "is busy after samples";
    if (error || frame->more)
        return NULL;
    if (end < request->output_bytes && !request->kind->is_long_poll)
        return "has fewer samples than the result";
    if (request->input_sent < request->input_bytes)
        return "ends before the input is sent";
    return NULL;
}

/* The request that the frame answers, or NULL with a fault that ends the connection. */
static struct request *match(struct connection *connection, const struct frame *frame,
                             struct fault *fault)
{
    if (!frame->has_id) {
        read_fatal_error(frame, fault);
        return NULL;
    }
    struct request *request = request_find(connection->requests, frame->id);
    const char *flaw = "no such request is in flight";
    if (request && request->connection == connection && !request->answered &&
        (request->state == REQUEST_SENDING || request->state == REQUEST_SENT))
        flaw = find_flaw(request, frame, read_error(frame, &request->fault));
    if (!flaw)
        return request;
    fault_set(fault, FAULT_PROTOCOL, "reply %" PRIu64 ": %s", frame->id, flaw);
    return NULL;
}

static bool begin_frame(struct connection *connection, const struct frame *frame,
                        struct fault *fault)
{
    struct request *request = match(connection, frame, fault);
    if (!request)
        return false;
    if (frame->more && request_wraps(request))
        transfer_read_progress(request, frame);
    if (!request->fault.code && request->kind->read)
        request->kind->read(request, frame);
    request->reply_begun = true;

    struct receiver *receiver = &connection->receiver;
    receiver->request = request;
    receiver->samples_left = frame->bytes;
    receiver->is_last_frame = !frame->more;
    return true;
}

static char *samples_target(const struct receiver *receiver)
{
    return receiver->request->output + receiver->request->output_received;
}

/* Counts samples that are in place, and ends the frame with its last. */
static void advance(struct connection *connection, size_t bytes)
{
    struct receiver *receiver = &connection->receiver;
    struct request *request = receiver->request;
    request->output_received += bytes;
    receiver->samples_left -= bytes;
    if (receiver->samples_left > 0)
        return;
    receiver->request = NULL;
    if (receiver->is_last_frame)
        progress_answered(request);
}

/* It has done its work by making the socket readable. */
static bool is_wake_up(const struct frame *frame)
{
    return !frame->has_id && frame->bytes == 0 && frame_find(&frame->map, "wake");
}

static int parse_held(struct connection *connection, struct fault *fault)
{
    struct receiver *receiver = &connection->receiver;
    const char *next = receiver->bytes;
    size_t left = receiver->held;
    while (left >= FRAME_PREFIX_BYTES) {
        size_t length;
        struct frame frame;
        if (frame_map_length(next, &length, fault))
            return fault->code;
        size_t used = FRAME_PREFIX_BYTES + length;
        if (left < used)
            break;
        if (frame_decode(next + FRAME_PREFIX_BYTES, length, receiver->zone, &frame, fault))
            return fault->code;
        next += used;
        left -= used;
        if (is_wake_up(&frame))
            continue;
        if (!begin_frame(connection, &frame, fault))
            return fault->code;
        size_t samples = smaller(receiver->samples_left, left);
        if (samples > 0)
            memcpy(samples_target(receiver), next, samples);
        advance(connection, samples);
        next += samples;
        left -= samples;
    }
    memmove(receiver->bytes, next, left);
    receiver->held = left;
    return 0;
}

static enum reception receive(int peer, struct iovec parts[2], size_t *received,
                              struct fault *fault)
{
    struct msghdr message = { .msg_iov = parts, .msg_iovlen = 2 };
    ssize_t count;
    do
        count = recvmsg(peer, &message, MSG_DONTWAIT);
    while (count < 0 && errno == EINTR);
    *received = count > 0 ? (size_t)count : 0;
    if (count > 0 || (count < 0 && errno == EAGAIN))
        return *received < parts[0].iov_len + parts[1].iov_len ? RECEPTION_DRAINED : RECEPTION_MORE;
    if (count == 0 || errno == ECONNRESET) {
        fault_set(fault, FAULT_DISCONNECTED, "the daemon closed the connection");
        return RECEPTION_ENDED;
    }
    fault_set(fault, FAULT_DISCONNECTED,
              errno == ECONNREFUSED ? "%m" : "cannot read from the daemon: %m");
    return RECEPTION_BROKEN;
}

static enum reception read_socket(struct connection *connection, struct fault *fault)
{
    struct receiver *receiver = &connection->receiver;
    /* Samples that are due land in the caller's memory, and the frames behind them in ours. */
    struct iovec parts[2] = { [1] = { .iov_base = receiver->bytes + receiver->held,
                                      .iov_len = sizeof receiver->bytes - receiver->held } };
    if (receiver->request)
        parts[0] = (struct iovec){ .iov_base = samples_target(receiver),
                                   .iov_len = receiver->samples_left };
    if (connection_is_bulk(connection, parts[0].iov_len)) {
        parts[0].iov_len = CONNECTION_PROBE_BYTES;
        parts[1].iov_len = 0;
    }
    size_t received;
    enum reception reception = receive(connection->socket, parts, &received, fault);
    connection->must_read = reception == RECEPTION_MORE;
    /* What completed before these replies, or before the end, is answered before them. */
    if (ring_reap(connection, fault))
        return RECEPTION_BROKEN;
    if (received == 0)
        return reception;
    size_t samples = receiver->request ? smaller(receiver->samples_left, received) : 0;
    if (samples > 0)
        advance(connection, samples);
    receiver->held += received - samples;
    return parse_held(connection, fault) ? RECEPTION_BROKEN : reception;
}

enum reception receiver_read(struct connection *connection, struct fault *fault)
{
    struct ring_end *ring = &connection->ring;
    if (!ring->is_open || ring_take_socket_news(ring) ||
        (connection->must_read && !ring_has_completions(ring)))
        return read_socket(connection, fault);
    if (ring_reap(connection, fault))
        return RECEPTION_BROKEN;
    return connection->must_read ? RECEPTION_MORE : RECEPTION_DRAINED;
}

bool receiver_has_bulk(const struct connection *connection)
{
    return connection->must_read &&
           connection_is_bulk(connection, connection->receiver.samples_left);
}

void receiver_move_bulk(struct connection *connection)
{
    struct receiver *receiver = &connection->receiver;
    ssize_t count = recv(connection->socket, samples_target(receiver), receiver->samples_left - 1,
                         MSG_DONTWAIT);
    if (count > 0)
        advance(connection, (size_t)count);
}

enum reception receiver_discard(struct connection *connection, struct fault *fault)
{
    struct receiver *receiver = &connection->receiver;
    struct iovec parts[2] = { { .iov_base = receiver->bytes, .iov_len = sizeof receiver->bytes } };
    size_t received;
    return receive(connection->socket, parts, &received, fault);
}
