/* The spec as a msgpack map. */
#ifndef PROTOCOL_SPEC_CODEC_H
#define PROTOCOL_SPEC_CODEC_H

#include "protocol/fields.h"
#include "protocol/spec.h"

extern const struct field_table spec_fields;

/* Reads and resolves a spec. */
int spec_decode(const msgpack_object *map, struct spec *spec, struct layout *layout,
                struct fault *fault);

/* The same, but it leaves the spec unresolved, as a stream needs it. */
int spec_read_map(const msgpack_object *map, struct spec *spec, struct fault *fault);

/* Adds a resolved spec to the open map as "spec". */
void spec_encode(const struct spec *spec, struct writer *writer);

#endif
