/* The spec as a msgpack map, and as a line of text. */
#ifndef PROTOCOL_SPEC_CODEC_H
#define PROTOCOL_SPEC_CODEC_H

#include <msgpack.h>

#include "protocol/spec.h"
#include "protocol/writer.h"

/* Reads and resolves a spec. */
int spec_decode(const msgpack_object *map, struct spec *spec, struct layout *layout,
                struct fault *fault);

/* Adds a resolved spec to the open map as "spec". */
void spec_encode(const struct spec *spec, struct writer *writer);

/* Reads and resolves "TRANSFORM DTYPE SHAPE [KEY=VALUE]...", in either letter case, with the keys
 * of the map: "rfft f32 8x4096 axes=1 norm=ortho". A flag's key alone sets it. */
int spec_parse(const char *text, struct spec *spec, struct layout *layout, struct fault *fault);

/* Like spec_decode() and spec_parse(), but they leave the spec unresolved, as a stream needs it. */
int spec_read_map(const msgpack_object *map, struct spec *spec, struct fault *fault);
int spec_read_text(const char *text, struct spec *spec, struct fault *fault);

#endif
