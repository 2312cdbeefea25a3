/* A connection's replies until the socket takes them. */
#ifndef DAEMON_WIRE_OUTBOX_H
#define DAEMON_WIRE_OUTBOX_H

#include "daemon/memory/staging.h"
#include "daemon/net/copiers.h"
#include "protocol/writer.h"

struct outbox {
    struct writer frames;
    size_t sent;                   /* of the frames */
    STAILQ_HEAD(, parcel) parcels; /* the samples that go between them */
    bool is_copying; /* a copier sends the first of them, and nothing else may be done with those */
    struct socket_copy copy;
};

/* `on_copied` must call outbox_end_copy(). */
void outbox_init(struct outbox *outbox, void (*on_copied)(struct socket_copy *copy));

/* Drops everything; the outbox stays usable. */
void outbox_clear(struct outbox *outbox);

/* Sends samples, which lie in `block`, after the latest frame. False when out of memory. */
bool outbox_attach(struct outbox *outbox, struct block *block, const char *samples, uint64_t bytes);

bool outbox_is_empty(const struct outbox *outbox);

/* Whether so many frames wait that the client's requests should not be read. */
bool outbox_is_full(const struct outbox *outbox);

/* Writes what the socket takes, up to a fair share, and leaves large samples to `copiers` unless
 * that is NULL. Each of these returns the count that was written, or -1. */
int64_t outbox_flush(struct outbox *outbox, int socket, struct copiers *copiers);
int64_t outbox_end_copy(struct outbox *outbox);

#endif
