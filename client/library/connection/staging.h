/* The staging buffer: shared memory of the connection's own, through which operands in ordinary
 * memory reach a daemon on this host. This file decides which jobs get room in it, and transfer.h
 * copies their samples.
 *
 * It is made when a job first needs it, is replaced by a larger one up to a bound, and ends with
 * the socket. A job that gets no room sends its samples inline, so no failure here is an error. */
#ifndef CLIENT_LIBRARY_CONNECTION_STAGING_H
#define CLIENT_LIBRARY_CONNECTION_STAGING_H

#include "client/library/connection/request.h"

struct staging_buffer {
    char *memory;
    uint64_t bytes;
    uint64_t number; /* its handle */
    struct request *free_request;
    struct request_list jobs; /* in the order in which they got their room */
    LIST_ENTRY(staging_buffer) link;
};

struct staging {
    LIST_HEAD(, staging_buffer) buffers; /* the next two, and older ones that still have jobs */
    struct staging_buffer *current;      /* which new jobs use; or NULL */
    struct staging_buffer *pending;      /* which the daemon has yet to accept; or NULL */
    int descriptor;                      /* of the pending one; else -1 */
    uint64_t pieces_wait_until;          /* for the pending one */
    uint64_t grow_after;                 /* no buffer is made before then; or 0 */
    uint64_t inline_bytes;               /* of the jobs that were not worth a larger buffer */
};

enum staging_result {
    STAGING_PLACED,  /* the job has its room, and its places say where */
    STAGING_INLINE,  /* its samples are to go through the socket */
    STAGING_WAITING, /* for another job's room, or for a new buffer */
};

/* For a queued job with an operand in ordinary memory. One that is placed must be sent at once. */
enum staging_result staging_place(struct connection *connection, struct request *request);

/* Whether staging_place() would do nothing but let it wait. It takes any request. */
bool staging_holds_up(const struct connection *connection, const struct request *request);

/* When that may change with no news from the daemon; or CLOCK_NEVER. */
uint64_t staging_deadline(const struct staging *staging);

/* Takes its room back, if it has any. */
void staging_release(struct request *request);

/* Gives the buffer up for a while, to leave the quota to the program. Its jobs still finish. */
void staging_yield(struct staging *staging);

/* Whether the daemon still needs a buffer that was given up. */
bool staging_is_yielding(const struct staging *staging);

/* For a socket that has been closed. The jobs lose their room, but keep their counts of bytes. */
void staging_close(struct staging *staging);

/* For a client that is closed, and whose requests are gone. */
void staging_destroy(struct staging *staging);

#endif
