/* Shared memory: sealed memfds that the daemon maps and pins. */
#ifndef CLIENT_LIBRARY_CALLS_BUFFER_H
#define CLIENT_LIBRARY_CALLS_BUFFER_H

#include "client/library/calls/client.h"

struct buffer_place {
    struct handle *buffer; /* NULL for ordinary memory */
    uint64_t offset;
};

/* Finds where a range lies. FAULT_INVALID, naming `field`, if it starts in a buffer but does not
 * end there, or if that buffer has been freed. */
int buffer_locate(const fftd_client *client, const char *field, const void *start, uint64_t bytes,
                  struct buffer_place *place);

/* For a forked child, in which the threads that were making them do not exist. */
void buffers_discard_unfinished(fftd_client *client);

#endif
