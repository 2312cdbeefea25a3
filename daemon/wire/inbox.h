/* Cuts a connection's input into frames, and puts their samples where their requests want them. */
#ifndef DAEMON_WIRE_INBOX_H
#define DAEMON_WIRE_INBOX_H

#include "daemon/net/copiers.h"
#include "daemon/net/descriptors.h"
#include "protocol/frame.h"

#define INBOX_READ_BYTES (64 * 1024)
/* Room for what a connection kept from its last read, and a new one. */
#define INBOX_SCRATCH_BYTES (FRAME_PREFIX_BYTES + FRAME_MAX_MAP_BYTES + INBOX_READ_BYTES)

struct connection;

struct inbox {
    struct descriptors descriptors;
    char *kept; /* input that was read but not yet used */
    size_t kept_bytes;
    bool is_held_back; /* for credit or a full outbox, and not for the rest of a frame */
    bool has_ended;

    /* The frame that is being read. */
    uint64_t samples_due;
    struct task *receiver; /* NULL: the samples are discarded */
    bool is_last;

    /* While a copier reads its samples: the block that they go to, which may outlast their task. */
    struct block *copy_block;
    struct socket_copy copy;
};

void inbox_release(struct inbox *inbox, uv_loop_t *loop);

/* Acts on the input that is there, up to a fair share. */
void inbox_read(struct connection *connection);

/* Whether part of a frame has come, and the rest has not. */
bool inbox_is_partway(const struct inbox *inbox);

/* Whether all that was read has been used, to the end of a frame. */
static inline bool inbox_is_empty(const struct inbox *inbox)
{
    return inbox->samples_due == 0 && inbox->kept_bytes == 0;
}

#endif
