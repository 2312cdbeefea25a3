/* A short cut for the maps of small jobs, where msgpack-c took a fifth of the loop's time. */
#ifndef PROTOCOL_PLAIN_MAP_H
#define PROTOCOL_PLAIN_MAP_H

#include <msgpack.h>

/* Gives what msgpack_unpack() would for exactly one map of a few pairs, whose keys are short
 * strings and whose values are those, unsigned integers, booleans or such maps. Else false. */
bool plain_map_decode(const void *bytes, size_t length, msgpack_zone *zone, msgpack_object *map);

#endif
