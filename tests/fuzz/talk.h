/* A client's end of a connection, which checks the replies that it gets. */
#ifndef FUZZ_TALK_H
#define FUZZ_TALK_H

#include "protocol/frame.h"
#include "protocol/ring.h"
#include "protocol/writer.h"

#define TALK_MOST_REQUESTS 1024
/* It only has to tell a hang: instrumented, on a busy host, a job can take 20 s. */
#define TALK_PATIENCE_MS 120000
#define TALK_ANY_BYTES UINT64_MAX

/* How far a job's wrapped operands have got. The talk keeps them going while it settles. */
struct passage {
    uint64_t input_bytes, input_wrap, output_wrap; /* a wrap of 0: that operand has none */
    uint64_t written, taken;                       /* as sent */
    uint64_t consumed, ready;                      /* as heard */
    bool is_meddled;                               /* other counts were sent too */
};

struct sent {
    bool is_job, is_awaited, is_answered, has_failed, was_busy;
    bool is_on_device;
    uint64_t sequence; /* of such a job */
    uint64_t bytes_due, bytes_received;
    struct passage passage;
};

struct talk {
    int socket;
    bool has_ended;
    /* It has sent something that may get no reply, a wrong one or a very late one. Replies must
     * still be well formed, but nothing else is checked. */
    bool is_unruly;
    struct writer writer;
    struct {
        unsigned at, bits;
    } flip; /* damage to the next frame */

    struct sent requests[TALK_MOST_REQUESTS]; /* by id */
    uint64_t request_count;

    struct ring *ring; /* NULL without one; the talk unmaps it */
    uint32_t completions_taken;

    msgpack_zone *zone;
    struct frame latest;
    uint64_t samples_left;
    size_t held;
    char input[FRAME_PREFIX_BYTES + FRAME_MAX_MAP_BYTES];
};

void talk_open(struct talk *talk, int socket);
void talk_close(struct talk *talk);

/* Starts a request in the talk's writer. Its id is the earlier `request_count`. */
struct sent *talk_begin(struct talk *talk, const char *op);

/* The same for a request that makes a handle, which is its id, and is returned. */
uint64_t talk_begin_handle(struct talk *talk, const char *op);
void talk_begin_notice(struct talk *talk, const char *op);

/* Gives the entry the next id, puts it in the ring, and wakes the daemon if it sleeps. */
void talk_submit(struct talk *talk, struct ring_entry *entry);

/* Sends the writer's frame with so many samples, and with a descriptor unless that is -1. */
void talk_send(struct talk *talk, uint64_t bytes, int descriptor);
void talk_send_raw(struct talk *talk, const void *bytes, size_t size);

/* Tells each wrapped job that its input's window is full, and its output's is empty. */
void talk_advance(struct talk *talk);

/* Waits for the replies that are awaited. */
void talk_settle(struct talk *talk);

/* Ends the output, and reads until the daemon closes. */
void talk_finish(struct talk *talk);

#endif
