/* Writing frames into a growing buffer. A zeroed writer is ready, and holds no memory. */
#ifndef PROTOCOL_WRITER_H
#define PROTOCOL_WRITER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "protocol/fault.h"

#define WRITER_MAX_DEPTH 6

struct writer {
    char *data; /* frames, one after another; the owner may reset `size` between frames */
    size_t size, capacity;
    size_t frame_start;
    bool failed;
    unsigned depth;
    struct {
        size_t header;
        unsigned count;
    } open[WRITER_MAX_DEPTH];
};

/* Keys that are encoded once, and copied into each frame that needs them. */
struct encoded_keys {
    const char *bytes;
    size_t size;
    unsigned count;
};

void writer_release(struct writer *writer);

/* Lets it hold so many bytes in all without allocating. False when out of memory. */
bool writer_reserve(struct writer *writer, size_t capacity);

/* The keys of its first frame, which is still open. They point into the writer. */
struct encoded_keys writer_keys(const struct writer *writer);
void writer_add_keys(struct writer *writer, const struct encoded_keys *keys);

/* Starts a frame's map with its id; NULL gives a frame with none. */
void writer_begin_frame(struct writer *writer, const uint64_t *id);

/* False if memory ran out or the map is too long; the frame is then left out. */
bool writer_end_frame(struct writer *writer);

/* Each adds one value to the open map; in an array, `key` is NULL. */
void writer_u64(struct writer *writer, const char *key, uint64_t value);
void writer_i64(struct writer *writer, const char *key, int64_t value);
void writer_double(struct writer *writer, const char *key, double value);
void writer_bool(struct writer *writer, const char *key, bool value);
void writer_text(struct writer *writer, const char *key, const char *value);
void writer_u64s(struct writer *writer, const char *key, const uint64_t *values, size_t count);
void writer_begin_map(struct writer *writer, const char *key);
void writer_begin_array(struct writer *writer, const char *key);
void writer_end(struct writer *writer);

void writer_error(struct writer *writer, const struct fault *fault);

#endif
