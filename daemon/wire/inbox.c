#include "daemon/wire/inbox.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/wire/frames.h"
#include "protocol/common/macros.h"
#include "protocol/common/sizes.h"

#define SHARE_BYTES MIB
/* A gated job hears of its samples when a copy ends. */
#define COPY_BYTES (4 * MIB)
/* A frame takes one unit of credit, and one more for so many bytes of its map. */
#define MAP_BYTES_PER_CREDIT 64
/* From here on, samples are read straight into their place. */
#define DIRECT_BYTES (16 * KIB)

void inbox_release(struct inbox *inbox, uv_loop_t *loop)
{
    descriptors_discard_all(&inbox->descriptors, loop);
    free(inbox->kept);
    *inbox = (struct inbox){ .has_ended = true };
}

bool inbox_is_partway(const struct inbox *inbox)
{
    return inbox->samples_due > 0 || (inbox->kept_bytes > 0 && !inbox->is_held_back);
}

static void count_samples(struct connection *connection, uint64_t bytes)
{
    struct inbox *inbox = &connection->inbox;
    struct task *receiver = inbox->receiver;
    inbox->samples_due -= bytes;
    if (!receiver) {
        /* A client cannot send a refused job again before it has sent it once. */
        if (bytes)
            account_renew_claims(connection->session.account);
        return;
    }
    receiver->received += bytes;
    if (inbox->samples_due == 0)
        inbox->receiver = NULL;
    if (inbox->samples_due == 0 && inbox->is_last)
        task_received(receiver);
    else if (bytes)
        task_received_some(receiver);
}

/* Each of these two returns how many bytes it used; 0 if it needs more. */
static size_t use_samples(struct connection *connection, const char *input, size_t length)
{
    struct inbox *inbox = &connection->inbox;
    size_t bytes = smaller(length, inbox->samples_due);
    if (inbox->receiver)
        memcpy(inbox->receiver->samples + inbox->receiver->received, input, bytes);
    count_samples(connection, bytes);
    return bytes;
}

static size_t use_map(struct connection *connection, const char *input, size_t length)
{
    struct inbox *inbox = &connection->inbox;
    struct fault fault;
    struct frame frame;
    size_t map_bytes;
    if (length < FRAME_PREFIX_BYTES)
        return 0;
    int code = frame_map_length(input, &map_bytes, &fault);
    if (!code && length < FRAME_PREFIX_BYTES + map_bytes)
        return 0;
    if (code || frame_decode(input + FRAME_PREFIX_BYTES, map_bytes, &connection->wire->zone, &frame,
                             &fault)) {
        connection_refuse(connection, &fault);
        return 0;
    }
    credit_spend(&connection->session, 1 + map_bytes / MAP_BYTES_PER_CREDIT);
    inbox->samples_due = frame.bytes;
    inbox->is_last = !frame.more;
    inbox->receiver = frames_take(connection, &frame);
    count_samples(connection, 0);
    return FRAME_PREFIX_BYTES + map_bytes;
}

static bool may_go_on(struct connection *connection)
{
    return connection_takes_input(connection) && credit_left(&connection->session) > 0;
}

static void keep(struct connection *connection, const char *rest, size_t length)
{
    struct inbox *inbox = &connection->inbox;
    free(inbox->kept);
    inbox->kept = length ? malloc(length) : NULL;
    inbox->kept_bytes = inbox->kept ? length : 0;
    inbox->is_held_back = inbox->kept && !may_go_on(connection);
    if (inbox->kept)
        memcpy(inbox->kept, rest, length);
    else if (length)
        connection_drop(connection, "out of memory");
}

static void use(struct connection *connection, const char *input, size_t length)
{
    struct inbox *inbox = &connection->inbox;
    for (size_t used = 1; length > 0 && used > 0 && may_go_on(connection);) {
        used = inbox->samples_due ? use_samples(connection, input, length)
                                  : use_map(connection, input, length);
        input += used;
        length -= used;
    }
    keep(connection, input, length);
}

static void refuse_descriptors(struct connection *connection)
{
    struct fault fault;
    fault_set(&fault, FAULT_PROTOCOL,
              "descriptors: more than %d came ahead of their requests, or the daemon has no room "
              "for them",
              DESCRIPTORS_PENDING);
    descriptors_discard_all(&connection->inbox.descriptors, connection->wire->loop);
    connection_refuse(connection, &fault);
}

/* The count, or 0 if there is nothing more for now. */
static size_t receive(struct connection *connection, void *target, size_t capacity)
{
    uv_loop_t *loop = connection->wire->loop;
    ssize_t count = descriptors_receive(&connection->inbox.descriptors, loop, connection->socket,
                                        target, capacity);
    if (count >= 0)
        ring_catch_up(connection);
    if (count > 0) {
        connection->read_at = running_clock_ms(connection->wire->clock);
        return (size_t)count;
    }
    if (count == 0) {
        connection->inbox.has_ended = true;
    } else if (errno == ETOOMANYREFS) {
        refuse_descriptors(connection);
    } else if (errno != EAGAIN && errno != EINTR) {
        connection_drop(connection, NULL);
    }
    return 0;
}

static void on_copied(struct socket_copy *copy)
{
    struct connection *connection = CONTAINER_OF(copy, struct connection, inbox.copy);
    struct inbox *inbox = &connection->inbox;
    block_release(inbox->copy_block);
    inbox->copy_block = NULL;
    connection_touch(connection);
    if (copy->moved)
        connection->read_at = running_clock_ms(connection->wire->clock);
    else if (!copy->error)
        inbox->has_ended = true;
    if (copy->error && copy->error != EAGAIN)
        connection_drop(connection, NULL);
    count_samples(connection, copy->moved);
    if (!copy->error)
        inbox_read(connection);
}

/* Returns whether a copier has taken over. */
static bool start_copy(struct connection *connection)
{
    struct inbox *inbox = &connection->inbox;
    struct task *receiver = inbox->receiver;
    struct copiers *copiers = connection_copiers(connection);
    if (!copiers || inbox->samples_due < COPIERS_LEAST_BYTES)
        return false;
    inbox->copy = (struct socket_copy){ .socket = connection->socket,
                                        .memory = receiver->samples + receiver->received,
                                        .bytes = smaller(inbox->samples_due, COPY_BYTES),
                                        .on_done = on_copied };
    if (copiers_add(copiers, &inbox->copy))
        inbox->copy_block = block_hold(receiver->block);
    return inbox->copy_block != NULL;
}

/* Returns whether the read filled its space, so that more may wait. */
static bool read_once(struct connection *connection, uint64_t *total)
{
    struct inbox *inbox = &connection->inbox;
    struct task *receiver = inbox->receiver;
    if (receiver && inbox->samples_due >= DIRECT_BYTES && !inbox->kept) {
        if (start_copy(connection))
            return false;
        size_t capacity = smaller(inbox->samples_due, SHARE_BYTES);
        size_t count = receive(connection, receiver->samples + receiver->received, capacity);
        count_samples(connection, count);
        *total += count;
        return count == capacity;
    }
    char *scratch = connection->wire->scratch;
    size_t kept = inbox->kept_bytes;
    bool was_held_back = inbox->is_held_back;
    size_t count = was_held_back ? 0 : receive(connection, scratch + kept, INBOX_READ_BYTES);
    if (count == 0 && !was_held_back)
        return false;
    if (kept)
        memcpy(scratch, inbox->kept, kept);
    use(connection, scratch, kept + count);
    *total += count;
    return count == INBOX_READ_BYTES && inbox->samples_due > 0;
}

void inbox_read(struct connection *connection)
{
    uint64_t total = 0;
    if (connection->inbox.copy_block || !ring_allows_input(connection))
        return;
    while (total < SHARE_BYTES && may_go_on(connection) && read_once(connection, &total)) {
    }
    if (descriptors_hold_reserve(&connection->inbox.descriptors))
        refuse_descriptors(connection);
    engine_flush(connection->wire->service->engine);
    wakeup_stay_awake(connection->wire->wakeup);
}
