/* Writes queued requests to the socket, with inline samples straight from the caller's memory. */
#ifndef CLIENT_LIBRARY_CONNECTION_SENDER_H
#define CLIENT_LIBRARY_CONNECTION_SENDER_H

#include "client/library/connection/request.h"

struct sender {
    struct request *request; /* whose frame is partly written, or NULL */
    struct writer map;
    size_t map_sent;
    uint64_t samples_left;
    bool is_last_frame;
    bool had_room;       /* for all of the latest part of that frame */
    struct writer batch; /* notices, and whole requests that count as sent; they go first */
    size_t batch_sent;
    bool peer_closed;  /* the daemon reads no more, or must not; what it wrote before may say why */
    uint64_t alive_at; /* the daemon is known to have been there at this moment */
};

/* For a zeroed one. False when out of memory. */
bool sender_init(struct sender *sender);

/* Writes until the socket is full or nothing more may go. A fault ends the connection. */
int sender_write(struct connection *connection, struct fault *fault);

/* Whether it has left the bulk of a frame unwritten though the socket had room. The second writes
 * that, short of the frame's end. It may run on any thread, beside receiver_move_bulk(). */
bool sender_has_bulk(const struct connection *connection);
void sender_move_bulk(struct connection *connection);

/* Whether anything waits for room in the socket. */
bool sender_has_work(const struct connection *connection);

/* Whether a request that is being sent has frames still to begin, and so can be withdrawn. */
bool sender_can_withdraw(const struct sender *sender, const struct request *request);

#endif
