/* Memory that a client shares with the daemon. */
#ifndef DAEMON_SESSION_BUFFER_H
#define DAEMON_SESSION_BUFFER_H

#include "daemon/session/handle.h"

struct buffer;

/* Some of a buffer. */
struct range {
    struct buffer *buffer;
    char *memory;
};

operation buffer_serve;

/* Finds the range that the request's `key` gives. */
int range_find(struct range *range, const struct session *session, const char *key,
               struct place place, uint64_t bytes, uint32_t dtype, struct fault *fault);

/* The buffer stays mapped and pinned between these two. Both accept a zeroed range. */
void range_hold(const struct range *range);
void range_release(struct range *range);

#endif
