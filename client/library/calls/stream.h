/* A signal that is pushed in pieces. The library keeps the same cursor as the daemon, and so knows
 * each result's size. A new daemon starts afresh at the first piece that the old one never saw. */
#ifndef CLIENT_LIBRARY_CALLS_STREAM_H
#define CLIENT_LIBRARY_CALLS_STREAM_H

#include "client/library/calls/array.h"
#include "protocol/cursor.h"

struct push;
TAILQ_HEAD(push_list, push);

/* The first sample that has no result yet: as the stream stands, and if it were flushed. */
struct frontier {
    uint64_t pending, after_flush;
};

struct fftd_stream {
    struct handle handle; /* it uses the arrays as they are after the latest outcome */
    /* These three never change, and so need no lock. */
    fftd_client *client;
    struct spec spec;
    struct cursor blank; /* before any sample */

    uint64_t first;       /* the index at which the daemon's stream began */
    struct cursor cursor; /* after the latest piece, as is the sequence */
    uint64_t sequence;
    bool is_reopened;

    struct push_list pushes;  /* those that have no outcome yet, in order */
    struct frontier frontier; /* after the latest that has one */

    uint64_t watch_id, rest_id; /* the request that is open, and the latest that brought a result */
};

#endif
