/* A short cut for the maps of small jobs, where msgpack-c took a fifth of the loop's time. */
#ifndef PROTOCOL_PLAIN_MAP_H
#define PROTOCOL_PLAIN_MAP_H

#include <msgpack.h>

/* Gives what msgpack_unpack() would for exactly one map of a few pairs that has only short strings,
 * unsigned integers, booleans and such maps. False for anything else. */
bool plain_map_decode(const void *bytes, size_t length, msgpack_zone *zone, msgpack_object *map);

#endif
