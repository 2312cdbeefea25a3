#include "client/library/connection/sender.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "client/library/connection/connection.h"
#include "client/library/connection/progress.h"
#include "client/library/connection/route.h"
#include "protocol/common/sizes.h"

/* Between frames other requests can pass, and a refused or cancelled job can stop. */
#define FRAME_SAMPLE_BYTES MIB

static const struct fault withdrawn = { .code = FAULT_CANCELLED,
                                        .message = "withdrawn by the client" };

static bool prepare_frame(struct sender *sender, const struct request *request)
{
    struct writer *map = &sender->map;
    map->size = sender->map_sent = 0;
    writer_begin_frame(map, &request->id);
    uint64_t left = request->input_bytes - request->input_sent;
    if (request->state == REQUEST_QUEUED) {
        request_write_operation(request, map);
    } else if (request->answered || request->cancelled) {
        writer_error(map, &withdrawn);
        left = 0;
    }
    sender->is_last_frame = left <= FRAME_SAMPLE_BYTES;
    sender->samples_left = smaller(left, FRAME_SAMPLE_BYTES);
    if (left > 0)
        writer_u64(map, "bytes", sender->samples_left);
    if (!sender->is_last_frame)
        writer_bool(map, "more", true);
    return writer_end_frame(map);
}

static ssize_t send_frame(struct connection *connection, const struct request *request)
{
    struct sender *sender = &connection->sender;
    uint64_t samples = connection_is_bulk(connection, sender->samples_left) ? CONNECTION_PROBE_BYTES
                                                                            : sender->samples_left;
    struct iovec parts[2] = { { .iov_base = sender->map.data + sender->map_sent,
                                .iov_len = sender->map.size - sender->map_sent } };
    struct msghdr message = { .msg_iov = parts, .msg_iovlen = 1 };
    if (samples > 0)
        parts[message.msg_iovlen++] =
            (struct iovec){ .iov_base = (char *)request->input + request->input_sent,
                            .iov_len = samples };

    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = { 0 };
    if (request->kind->sends_descriptor && request->state == REQUEST_QUEUED) {
        message.msg_control = control;
        message.msg_controllen = sizeof control;
        struct cmsghdr *header = CMSG_FIRSTHDR(&message);
        header->cmsg_len = CMSG_LEN(sizeof(int));
        header->cmsg_level = SOL_SOCKET;
        header->cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(header), &request->descriptor, sizeof(int));
    }
    ssize_t sent;
    do
        sent = sendmsg(connection->socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
    while (sent < 0 && errno == EINTR);
    sender->had_room = sent == (ssize_t)(parts[0].iov_len + samples);
    return sent;
}

/* True once the frame is whole. */
static bool advance(struct sender *sender, struct request *request, size_t sent)
{
    size_t map_left = sender->map.size - sender->map_sent;
    size_t of_map = smaller(sent, map_left);
    sender->map_sent += of_map;
    sender->samples_left -= sent - of_map;
    request->input_sent += sent - of_map;
    return of_map == map_left && sender->samples_left == 0;
}

static int fail_connection(struct fault *fault)
{
    return fault_set(fault, FAULT_DISCONNECTED,
                     errno == ECONNREFUSED ? "%m" : "cannot write to the daemon: %m");
}

/* Whether errno speaks of the request alone, and not of the connection. */
static bool describe_own_error(struct fault *fault)
{
    if (errno == EFAULT)
        fault_set(fault, FAULT_INVALID, "cannot send the input: %m");
    else if (errno == ENOMEM || errno == ENOBUFS)
        fault_set(fault, FAULT_NO_MEMORY, "cannot send the request: %m");
    else if (errno == ETOOMANYREFS)
        fault_set(fault, FAULT_LIMIT,
                  "cannot share the buffer: this user's processes have more descriptors in flight "
                  "on Unix sockets than this one's RLIMIT_NOFILE (ulimit -n)");
    else
        return false;
    return true;
}

/* A request of which nothing has left fails alone, unless the daemon must hear of it. */
static int fail_to_send(struct connection *connection, struct request *request, struct fault *fault)
{
    bool has_begun = request->state != REQUEST_QUEUED;
    if (!has_begun && request->is_sequenced && errno == EFAULT && request->input_bytes > 0) {
        request->is_unreadable = true;
        request->input_bytes = 0;
        return 0;
    }
    if (has_begun || request->is_sequenced || !describe_own_error(&request->fault))
        return fail_connection(fault);
    connection->on_done(request);
    return 0;
}

static bool write_wake(struct writer *writer)
{
    writer_begin_frame(writer, NULL);
    writer_text(writer, "op", "wake");
    return writer_end_frame(writer);
}

/* Its first memory holds any one notice, so a notice that finds none can go in the next batch. */
bool sender_init(struct sender *sender)
{
    bool has_memory = write_wake(&sender->batch);
    sender->batch.size = 0;
    return has_memory;
}

static void add_notices(struct connection *connection)
{
    struct writer *batch = &connection->sender.batch;
    if (connection->ring.owes_wake)
        connection->ring.owes_wake = !write_wake(batch);
    transfers_write_notices(connection, batch);
}

/* Returns whether all of it has left; if not, errno says why. */
static bool send_batch(int peer, struct sender *sender)
{
    ssize_t sent = send(peer, sender->batch.data + sender->batch_sent,
                        sender->batch.size - sender->batch_sent, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0) {
        sender->peer_closed = errno == EPIPE || errno == ECONNRESET;
        return false;
    }
    sender->batch_sent += (size_t)sent;
    if (sender->batch_sent == sender->batch.size)
        sender->batch.size = sender->batch_sent = 0;
    errno = EAGAIN;
    return sender->batch.size == 0;
}

/* Each turn sends the batch or one frame. The batch always leaves before a later frame, so the
 * daemon sees the socket's requests in the order of the queues. */
int sender_write(struct connection *connection, struct fault *fault)
{
    struct sender *sender = &connection->sender;
    while (!sender->peer_closed) {
        struct request *request = sender->request;
        if (!request) {
            request = route_jobs(connection);
            if (sender->batch_sent == 0)
                add_notices(connection);
        }
        if (sender->batch.size > 0) {
            if (!send_batch(connection->socket, sender))
                return sender->peer_closed || errno == EAGAIN ? 0 : fail_connection(fault);
            if (!request)
                continue;
        }
        if (!request)
            break;
        /* A request leaves the queue only with its first byte, so until then it can be dropped. */
        ssize_t sent = -1;
        if (sender->request || prepare_frame(sender, request))
            sent = send_frame(connection, request);
        else
            errno = ENOMEM;
        if (sent < 0) {
            sender->peer_closed = errno == EPIPE || errno == ECONNRESET;
            if (sender->peer_closed || errno == EAGAIN)
                break;
            if (fail_to_send(connection, request, fault))
                return fault->code;
            continue;
        }
        if (!sender->request)
            request_enter(request, REQUEST_SENDING);
        sender->request = advance(sender, request, (size_t)sent) ? NULL : request;
        if (sender->request && (!sender->had_room || sender_has_bulk(connection)))
            break;
        if (sender->request)
            continue;
        progress_frame_sent(request, sender->is_last_frame);
    }
    return 0;
}

bool sender_has_bulk(const struct connection *connection)
{
    const struct sender *sender = &connection->sender;
    return sender->request && sender->had_room &&
           connection_is_bulk(connection, sender->samples_left);
}

void sender_move_bulk(struct connection *connection)
{
    struct sender *sender = &connection->sender;
    struct request *request = sender->request;
    ssize_t sent = send(connection->socket, request->input + request->input_sent,
                        sender->samples_left - 1, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent > 0)
        advance(sender, request, (size_t)sent);
}

bool sender_has_work(const struct connection *connection)
{
    const struct sender *sender = &connection->sender;
    if (sender->peer_closed || sender->request || sender->batch.size > 0)
        return !sender->peer_closed;
    const struct request *next = queues_next(connection);
    return next && !staging_holds_up(connection, next);
}

bool sender_can_withdraw(const struct sender *sender, const struct request *request)
{
    return request->state == REQUEST_SENDING &&
           !(sender->request == request && sender->is_last_frame);
}
