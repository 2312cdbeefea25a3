/* Reading frames: a 4-byte length, a msgpack map of that length, then raw samples. */
#ifndef PROTOCOL_FRAME_H
#define PROTOCOL_FRAME_H

#include <msgpack.h>
#include <stdbool.h>
#include <stdint.h>

#include "protocol/fault.h"

#define PROTOCOL_VERSION 1
#define FRAME_PREFIX_BYTES 4
#define FRAME_MAX_MAP_BYTES 65536

/* A decoded map, with the keys that all frames share. */
struct frame {
    msgpack_object map;
    bool has_id;
    bool more;
    uint64_t id;
    uint64_t bytes;
};

/* Reads a frame's prefix. FAULT_PROTOCOL if the length is out of range. */
int frame_map_length(const void *prefix, size_t *length, struct fault *fault);

/* Decodes a map of untrusted bytes. The frame points into `bytes` and `zone`, which is cleared
 * first. After a failure the end of the frame is unknown, so the connection cannot go on. */
int frame_decode(const void *bytes, size_t length, msgpack_zone *zone, struct frame *frame,
                 struct fault *fault);

/* The first value of `key`; NULL if it has none or `map` is NULL or no map. */
const msgpack_object *frame_find(const msgpack_object *map, const char *key);

/* The same, and NULL too unless the value is an unsigned integer. */
const uint64_t *frame_find_number(const msgpack_object *map, const char *key);

/* For replies: the unsigned value of `key`, or 0. */
uint64_t frame_find_u64(const msgpack_object *map, const char *key);

/* Sets `fault` from the frame's "error" and returns its code; 0 if there is none. */
int frame_error(const struct frame *frame, struct fault *fault);

#endif
