/* msgpack as JSON. A JSON library would be a run-time dependency of every client. */
#ifndef CLIENT_LIBRARY_CALLS_JSON_H
#define CLIENT_LIBRARY_CALLS_JSON_H

#include <msgpack.h>

/* One line of valid JSON for any decoded map, less its keys in the NULL-terminated `left_out`.
 * Bytes that are not printable UTF-8 become '?', values that JSON lacks become null, and keys that
 * are not strings are left out. The caller frees it; NULL when out of memory. */
char *json_from_map(const msgpack_object *map, const char *const *left_out);

#endif
