/* Reads replies, which are not trusted, and hands each to its request. */
#ifndef CLIENT_LIBRARY_CONNECTION_RECEIVER_H
#define CLIENT_LIBRARY_CONNECTION_RECEIVER_H

#include "client/library/connection/request.h"

/* Zeroed and given a zone, it is ready. */
struct receiver {
    msgpack_zone *zone;
    struct request *request; /* whose samples come next, or NULL */
    uint64_t samples_left;
    bool is_last_frame;
    size_t held; /* the start of a map, kept for the next read */
    char bytes[FRAME_PREFIX_BYTES + FRAME_MAX_MAP_BYTES];
};

enum reception {
    RECEPTION_DRAINED,
    RECEPTION_MORE,   /* the read was full, so another may find more */
    RECEPTION_BROKEN, /* the fault says why the connection cannot go on */
    RECEPTION_ENDED,  /* the daemon has closed its side; the fault says so */
};

/* Takes the ring's completions. Reads once if anything may have come, and handles every frame. */
enum reception receiver_read(struct connection *connection, struct fault *fault);

/* Whether the bulk of a frame is due, and the latest read was full. The second reads that, short of
 * the frame's end. It may run on any thread, beside sender_move_bulk(). */
bool receiver_has_bulk(const struct connection *connection);
void receiver_move_bulk(struct connection *connection);

/* Reads once, only to learn when the daemon closes its side. */
enum reception receiver_discard(struct connection *connection, struct fault *fault);

#endif
