/* Keys that are encoded once, when a job is submitted, and copied into each frame that sends it. */
#ifndef CLIENT_LIBRARY_ENCODED_H
#define CLIENT_LIBRARY_ENCODED_H

#include "protocol/writer.h"

struct encoded {
    const char *bytes;
    size_t size;
    unsigned count;
};

/* The keys of a writer's first frame, which is still open. They point into the writer. */
struct encoded encoded_keys(const struct writer *writer);

/* Adds them to the open map. */
void encoded_write(const struct encoded *keys, struct writer *writer);

/* Lets a writer hold so many bytes in all without allocating. False when out of memory. */
bool encoded_reserve(struct writer *writer, size_t capacity);

#endif
