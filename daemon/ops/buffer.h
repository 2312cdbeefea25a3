/* Memory that a client shares with the daemon. */
#ifndef DAEMON_OPS_BUFFER_H
#define DAEMON_OPS_BUFFER_H

#include "daemon/ops/handle.h"

struct buffer;

/* Some of a buffer, which stays mapped and pinned until the range is released. */
struct range {
    struct buffer *buffer;
    char *memory;
};

operation buffer_serve;

/* Finds the range that the request's `key` gives as `map`. */
int range_open(struct range *range, const struct connection *connection, const char *key,
               const msgpack_object *map, uint64_t bytes, uint32_t dtype, struct fault *fault);

/* Accepts a zeroed range. */
void range_release(struct range *range);

#endif
