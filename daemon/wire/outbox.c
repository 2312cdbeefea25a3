#include "daemon/wire/outbox.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "protocol/common/sizes.h"

#define MOST_UNREAD_BYTES MIB
#define FLUSH_BYTES MIB
#define KEPT_CAPACITY (8 * KIB)
#define MOST_PIECES 64

struct parcel {
    STAILQ_ENTRY(parcel) link;
    size_t position; /* among the frames */
    struct block *block;
    const char *samples;
    uint64_t bytes;
};

void outbox_init(struct outbox *outbox, void (*on_copied)(struct socket_copy *copy))
{
    *outbox = (struct outbox){ .copy = { .is_send = true, .on_done = on_copied } };
    STAILQ_INIT(&outbox->parcels);
}

static void drop_first_parcel(struct outbox *outbox)
{
    struct parcel *parcel = STAILQ_FIRST(&outbox->parcels);
    STAILQ_REMOVE_HEAD(&outbox->parcels, link);
    block_release(parcel->block);
    free(parcel);
}

void outbox_clear(struct outbox *outbox)
{
    while (!STAILQ_EMPTY(&outbox->parcels))
        drop_first_parcel(outbox);
    writer_release(&outbox->frames);
    outbox->sent = 0;
}

bool outbox_attach(struct outbox *outbox, struct block *block, const char *samples, uint64_t bytes)
{
    struct parcel *parcel = malloc(sizeof *parcel);
    if (!parcel)
        return false;
    *parcel = (struct parcel){ .position = outbox->frames.size,
                               .block = block_hold(block),
                               .samples = samples,
                               .bytes = bytes };
    STAILQ_INSERT_TAIL(&outbox->parcels, parcel, link);
    return true;
}

bool outbox_is_empty(const struct outbox *outbox)
{
    return outbox->sent == outbox->frames.size && STAILQ_EMPTY(&outbox->parcels);
}

bool outbox_is_full(const struct outbox *outbox)
{
    return outbox->frames.size - outbox->sent >= MOST_UNREAD_BYTES;
}

/* It stops before a parcel of `too_large` bytes or more. */
static size_t gather(const struct outbox *outbox, uint64_t too_large, struct iovec *pieces)
{
    const struct parcel *parcel = STAILQ_FIRST(&outbox->parcels);
    size_t count = 0, position = outbox->sent;
    for (uint64_t bytes = 0; count + 2 <= MOST_PIECES; parcel = STAILQ_NEXT(parcel, link)) {
        size_t end = parcel ? parcel->position : outbox->frames.size;
        pieces[count++] = (struct iovec){ outbox->frames.data + position, end - position };
        position = end;
        if (!parcel || parcel->bytes >= too_large)
            break;
        pieces[count++] =
            (struct iovec){ (void *)parcel->samples, smaller(parcel->bytes, FLUSH_BYTES) };
        bytes += parcel->bytes;
        if (bytes >= FLUSH_BYTES)
            break;
    }
    return count;
}

static void advance(struct outbox *outbox, uint64_t bytes)
{
    while (bytes > 0) {
        struct parcel *parcel = STAILQ_FIRST(&outbox->parcels);
        size_t of_frames = parcel ? smaller(bytes, parcel->position - outbox->sent) : bytes;
        outbox->sent += of_frames;
        bytes -= of_frames;
        if (!parcel)
            return;
        uint64_t of_samples = smaller(bytes, parcel->bytes);
        parcel->samples += of_samples;
        parcel->bytes -= of_samples;
        bytes -= of_samples;
        if (parcel->bytes == 0)
            drop_first_parcel(outbox);
    }
}

/* Forgets the frames that were sent, once that is cheap beside having written them. */
static void compact(struct outbox *outbox)
{
    struct writer *frames = &outbox->frames;
    if (outbox->sent <= frames->size / 2)
        return;
    frames->size -= outbox->sent;
    memmove(frames->data, frames->data + outbox->sent, frames->size);
    for (struct parcel *parcel = STAILQ_FIRST(&outbox->parcels); parcel;
         parcel = STAILQ_NEXT(parcel, link))
        parcel->position -= outbox->sent;
    outbox->sent = 0;
    if (frames->capacity > KEPT_CAPACITY && outbox_is_empty(outbox))
        writer_release(frames);
}

static bool is_at_large_parcel(const struct outbox *outbox)
{
    const struct parcel *parcel = STAILQ_FIRST(&outbox->parcels);
    return parcel && parcel->position == outbox->sent && parcel->bytes >= COPIERS_LEAST_BYTES;
}

static bool start_copy(struct outbox *outbox, int socket, struct copiers *copiers)
{
    const struct parcel *parcel = STAILQ_FIRST(&outbox->parcels);
    outbox->copy.socket = socket;
    outbox->copy.memory = (char *)parcel->samples;
    outbox->copy.bytes = parcel->bytes;
    outbox->is_copying = copiers_add(copiers, &outbox->copy);
    return outbox->is_copying;
}

int64_t outbox_end_copy(struct outbox *outbox)
{
    outbox->is_copying = false;
    advance(outbox, outbox->copy.moved);
    compact(outbox);
    return outbox->copy.error && outbox->copy.error != EAGAIN ? -1 : (int64_t)outbox->copy.moved;
}

int64_t outbox_flush(struct outbox *outbox, int socket, struct copiers *copiers)
{
    uint64_t total = 0;
    while (!outbox_is_empty(outbox) && total < FLUSH_BYTES) {
        if (copiers && is_at_large_parcel(outbox)) {
            if (start_copy(outbox, socket, copiers))
                break;
            copiers = NULL;
        }
        struct iovec pieces[MOST_PIECES];
        struct msghdr message = { .msg_iov = pieces,
                                  .msg_iovlen = gather(
                                      outbox, copiers ? COPIERS_LEAST_BYTES : UINT64_MAX, pieces) };
        ssize_t count = sendmsg(socket, &message, MSG_NOSIGNAL);
        if (count < 0 && errno != EAGAIN && errno != EINTR)
            return -1;
        if (count < 0)
            break;
        advance(outbox, (uint64_t)count);
        total += (uint64_t)count;
    }
    compact(outbox);
    return (int64_t)total;
}
